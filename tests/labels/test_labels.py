"""Labels, measured in the pixels of the drawn figure."""

import io
import json
import pickle

import numpy as np
import pytest
import shapely
from legibility import boxes_of, covered, leaders, overlaps
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure

import ontonet as on

pytestmark = pytest.mark.filterwarnings("error")
POINTS = np.random.default_rng(0).normal(size=(40, 2))


def new_axes(projection=None, **figure):
    return FigureCanvasAgg(Figure(**figure)).figure.add_subplot(projection=projection)


def name(axes, points, **style):
    return [axes.text(x, y, f"label {k}", size=8, **style) for k, (x, y) in enumerate(points)]


def pixels(axes, points):
    x, y = zip(*points, strict=True)
    return axes.transData.transform(np.c_[axes.convert_xunits(x), axes.convert_yunits(y)])


def assert_legible(axes, texts, *shapes):
    axes.figure.canvas.draw()
    boxes = boxes_of(texts)
    assert overlaps(boxes) == 0
    assert covered(boxes, np.hstack([[shapely.Point(-9, -9)], *shapes])) == 0
    assert (boxes[:, 0] >= axes.bbox.min).all() and (boxes[:, 1] <= axes.bbox.max).all()
    return boxes


def dots(axes, points, radius=2):
    axes.figure.canvas.draw()
    return shapely.buffer(shapely.points(pixels(axes, points)), radius)


@pytest.mark.parametrize(
    "figure",
    [{}, {"dpi": 250}, {"dpi": 60}, {"layout": "constrained"}, {"layout": "tight"}],
    ids=str,
)
def test_labels_keep_off_points_and_each_other(figure):
    axes = new_axes(**figure)
    axes.scatter(*POINTS.T)
    texts = name(axes, POINTS)
    limits = axes.get_xlim(), axes.get_ylim()
    (lines,) = on.place_labels(texts)
    boxes = assert_legible(axes, texts, dots(axes, POINTS))
    anchors, point = pixels(axes, POINTS), axes.figure.dpi / 72
    lengths, crossings = leaders(boxes, anchors)
    assert crossings <= 1
    assert lengths.mean() < 12 * point
    assert (axes.get_xlim(), axes.get_ylim()) == limits
    drawn = axes.transData.transform(np.vstack(lines.get_segments())).reshape(-1, 2, 2)
    far = lengths >= 5 * point
    assert drawn[:, 0] == pytest.approx(anchors[far])
    assert drawn[:, 1] == pytest.approx(anchors.clip(boxes[:, 0], boxes[:, 1])[far], abs=0.01)


@pytest.mark.parametrize("kind", ["log", "dates", "inverted", "equal", "words"])
def test_any_axes(kind):
    axes, (x, y) = new_axes(), POINTS.T
    if kind == "log":
        x, y = 10 ** (3 * x), 10**y
        axes.set(xscale="log", yscale="log")
    elif kind == "dates":
        x = np.datetime64("2024-01-01") + (100 * x).astype("timedelta64[D]")
    elif kind == "words":
        x = [f"group {k % 6}" for k in range(len(y))]
    axes.plot(x, y, "o")
    axes.set(yinverted=kind == "inverted", aspect="equal" if kind == "equal" else "auto")
    points = list(zip(x, y, strict=True))
    texts = name(axes, points)
    on.place_labels(texts)
    boxes = assert_legible(axes, texts, dots(axes, points))
    assert leaders(boxes, pixels(axes, points))[0].mean() < 25


def test_lines_bars_legends_twins_and_other_texts_are_avoided():
    axes, x = new_axes(), np.arange(12)
    bars, twin = axes.bar(x, 1 + x % 4, label="bars"), axes.twinx()
    wave = np.c_[np.linspace(0, 11, 99), np.sin(np.linspace(0, 9, 99))]
    twin.plot(*wave.T)
    axes.set_ylim(0, 7)
    legend, note = axes.legend(loc="upper left"), axes.text(6, 4.2, "a note", size=20)
    texts = name(axes, np.c_[x, 0.5 + x % 4], rotation=20, bbox={"pad": 2})
    on.place_labels(texts)
    axes.figure.canvas.draw()
    solid = [shapely.box(*one.get_window_extent().extents) for one in (*bars, legend, note)]
    assert_legible(axes, texts, solid, [shapely.LineString(twin.transData.transform(wave))])
    assert (
        overlaps(np.array([t.get_bbox_patch().get_window_extent().get_points() for t in texts]))
        == 0
    )


def test_a_background_is_no_obstacle_and_a_clear_label_stays():
    axes = new_axes()
    axes.imshow(np.eye(9))
    axes.fill([0, 8, 8, 0], [0, 0, 8, 8])
    texts = name(axes, [(1, 1), (5.123, 5)])
    assert on.place_labels(texts) == []
    assert [text.get_position() for text in texts] == [(1, 1), (5.123, 5)]


@pytest.mark.parametrize("form", ["artist", "container", "array", "pairs", "nothing"])
def test_avoid_replaces_what_is_shown(form):
    axes = new_axes()
    bars, line = axes.bar([0, 1], [1, 1]), axes.axhline(0.5, lw=60)
    (text,) = name(axes, [(0, 0.5)], ha="center", va="center")
    choices = {"artist": line, "container": [bars], "array": np.array([[0, 0.5]]), "nothing": []}
    on.place_labels(text, choices.get(form, [(0, 0.5), (1, 1)]), leaders=False)
    gap = leaders(boxes_of([text]), pixels(axes, [(0, 0.5)]))[0][0]
    low, high = {"artist": (41, 46), "container": (90, 120), "nothing": (0, 0)}.get(form, (4, 8))
    assert low <= gap <= high
    assert not axes.collections


def test_annotations_keep_their_points_and_arrows():
    axes = new_axes()
    axes.scatter(*POINTS.T)
    style = {"xytext": (3, 3), "textcoords": "offset points", "arrowprops": {"arrowstyle": "-"}}
    texts = [axes.annotate(f"label {k}", point, size=8, **style) for k, point in enumerate(POINTS)]
    assert on.place_labels(texts) == []
    assert_legible(axes, texts, dots(axes, POINTS))
    assert np.array_equal([text.xy for text in texts], POINTS)


def test_polar_labels_stay_in_the_circle():
    axes, points = new_axes("polar"), np.c_[np.linspace(0, 6, 25), np.ones(25)]
    axes.plot(*points.T, "o")
    texts = name(axes, points)
    on.place_labels(texts)
    boxes, (centre,) = assert_legible(axes, texts), pixels(axes, [(0, 0)])
    assert np.hypot(*np.abs(boxes - centre).max(axis=1).T).max() <= axes.bbox.width / 2 + 1


def test_what_finds_no_place_is_hidden_and_the_first_stay():
    axes = new_axes()
    axes.plot(0, 0, "o")
    texts = [axes.text(0, 0, "label", size=8) for _ in range(40)]
    on.place_labels(texts, max_distance=20)
    shown = [text for text in texts if text.get_visible()]
    assert 6 <= len(shown) < 30 and shown[:6] == texts[:6]
    boxes = assert_legible(axes, shown)
    assert leaders(boxes, pixels(axes, [(0, 0)] * len(shown)))[0].max() <= 20 * 100 / 72 + 1e-6
    on.place_labels(texts)
    assert all(text.get_visible() for text in texts)


def test_too_little_room_is_reported():
    axes = new_axes(figsize=(2, 1))
    axes.scatter(*POINTS.T, s=200)
    texts = name(axes, POINTS)
    with pytest.warns(UserWarning, match="of 40 labels, .* on top of the plot"):
        on.place_labels(texts)
    assert all(text.get_visible() for text in texts)


def test_placing_again_starts_from_the_points():
    axes = new_axes()
    axes.scatter(*POINTS.T)
    texts = name(axes, POINTS)
    on.place_labels(texts)
    first = [text.get_position() for text in texts]
    axes.figure.set_size_inches(5, 4)
    on.place_labels(texts)
    assert_legible(axes, texts, dots(axes, POINTS))
    axes.figure.set_size_inches(6.4, 4.8)
    (lines,) = on.place_labels(texts, leaders={"color": "red"})
    assert [text.get_position() for text in texts] == first
    assert list(axes.collections[1:]) == [lines]
    assert lines.get_color().tolist() == [[1, 0, 0, 1]]
    pickle.loads(pickle.dumps(axes.figure)).savefig(io.BytesIO(), format="pdf")


def test_several_axes_and_texts_with_nothing_to_place():
    left, right = FigureCanvasAgg(Figure((12, 5))).figure.subplots(1, 2)
    left.scatter(*POINTS.T), right.scatter(*POINTS.T)
    groups = name(left, POINTS), name(right, POINTS)
    idle = [left.text(99, 0, "far"), left.text(np.nan, 0, "none"), left.text(0, 0, "")]
    on.place_labels(iter([*groups[0], *idle, *groups[1], groups[0][0]]))
    for axes, texts in zip((left, right), groups, strict=True):
        assert_legible(axes, texts, dots(axes, POINTS))
    assert idle[0].get_position() == (99, 0)
    assert on.place_labels([]) == on.place_labels(idle) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": ["word"]}, "text 0 must be a text"),
        ({"texts": 3}, "texts must be a list"),
        ({"avoid": "points"}, "avoid must be"),
        ({"avoid": [1, 2, 3]}, "avoid must be"),
        ({"max_distance": -1}, "max_distance must be"),
        ({"leaders": "yes"}, "leaders must be"),
        ({"leaders": {"colour": "red"}}, "leaders: .*colour"),
    ],
)
def test_bad_arguments_move_nothing(arguments, message):
    texts = name(new_axes(), [(0.5, 0.5)] * 2)
    with pytest.raises(on.InputError, match=message):
        on.place_labels(**{"texts": texts, **arguments})
    assert texts[1].get_position() == (0.5, 0.5)


def test_a_volcano_plot(data):
    volcano = json.loads((data / "layouts" / "volcano.json").read_text())
    axes, points = new_axes(figsize=(8, 6)), np.array(volcano["xy"])
    axes.scatter(*points.T, s=6)
    texts = [
        axes.text(*point, word, size=8)
        for point, word in zip(points, volcano["text"][:50], strict=False)
    ]
    on.place_labels(texts)
    boxes = assert_legible(axes, texts, shapely.points(pixels(axes, points)))
    assert leaders(boxes, pixels(axes, points[:50]))[1] <= 4


def test_texts_share_one_renderer(monkeypatch):
    """Each holds all of the figure's pixels. A bare figure makes one whenever it is asked."""
    made, make = [], RendererAgg.__init__
    monkeypatch.setattr(RendererAgg, "__init__", lambda *given: made.append(1) or make(*given))
    on.place_labels(name(Figure().add_subplot(xlim=(-3, 3), ylim=(-3, 3)), POINTS))
    assert len(made) == 1
