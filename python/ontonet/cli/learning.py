"""`ontonet learn`, `extend`, `predict` and `evaluate`."""

import copy
import json
import re
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click
import msgspec
import numpy as np

import ontonet as on
from ontonet.cli.data import Data, Wanted, numpy_arrays, read_data
from ontonet.cli.shell import read_input, require_output, say, write_output
from ontonet.cli.tables import chosen_options, table_options
from ontonet.errors import InputError, located, unknown
from ontonet.io.cells import to_csv
from ontonet.io.storage import is_stream
from ontonet.io.text import decode
from ontonet.learning.encoder_files import DEFAULT_ENCODER

if TYPE_CHECKING:
    from ontonet.learning.learner import Learner


_YES = "1", "1.0", "true"


class Columns:
    """An array with the names of its columns: what scikit-learn reads from a data frame."""

    def __init__(self, values: Any, names: Sequence[str] | None) -> None:
        self.values, self.columns = values, [None] if names is None else [*names]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self.values[:, 0] if self.values.shape[1] == 1 else self.values, dtype)


def column_options(command: Callable[..., None]) -> Callable[..., None]:
    command = table_options(command)
    for option in (
        click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out."),
        click.option("--text", metavar="COLUMN", help="Embed this column, and use no other."),
        click.option("--feature", multiple=True, metavar="COLUMN", help="[default: all others]"),
        click.option("--labels", metavar="FILE", help="The classes: .npy, or one on each line."),
        click.option(
            "--label", multiple=True, metavar="COLUMN", help="Repeat it for levels, from the top."
        ),
    ):
        command = option(command)
    return command


def load_rows(source: str, model: Learner, labelled: bool, options: dict[str, Any]) -> Data:
    """A model that has learned knows its columns."""
    names = [name for name in [options["text"] or getattr(model, "text_name_", None)] if name]
    wanted = Wanted(
        labelled and not options["labels"],
        options["label"] or getattr(model, "target_names_", None) or (),
        names or options["feature"] or list(getattr(model, "feature_names_in_", ())),
        model.encoder is not None,
        options["ignore"],
        getattr(model, "n_features_in_", None),
        model.multilabel,
    )
    content, name = read_input(source)
    if content.startswith(b"\x93NUMPY"):
        if wanted.labelled:
            raise InputError(f"{name}: an .npy file has no classes; give them with --labels FILE")
        wanted = copy.replace(wanted, features=())
    data = read_data(content, name, wanted, chosen_options(options))
    say(data.summary)
    if labelled and options["labels"]:
        content, name = read_input(options["labels"])
        with located(name):
            binary = content.startswith(b"\x93NUMPY")
            y = numpy_arrays(content)["X"] if binary else decode(content, name).strip().splitlines()
            y = np.atleast_1d(y if binary else list(map(str.strip, y)))
            if len(y) != len(data.x):
                raise InputError(f"{len(y):,} labels for {len(data.x):,} rows")
        data = data._replace(y=y.reshape(len(y), -1))
    return data


def labels_of(data: Data, model: Learner) -> Any:
    """With several labels a row: columns of 0 and 1, or cells that list classes between | or ;."""
    assert data.y is not None
    if not model.multilabel:
        return Columns(data.y, data.labels)
    cells = data.y.astype(str)
    flags = np.char.lower(cells)
    if cells.shape[1] > 1 and np.isin(flags, [*_YES, "", "0", "0.0", "false"]).all():
        marks = np.isin(flags, _YES)
        return Columns(marks, data.labels) if data.labels else marks
    return [list(map(str.strip, re.split("[|;]", "|".join(row)))) for row in cells.tolist()]


def require_model_output(path: str, **others: str | None) -> None:
    """A model is two files."""
    if path == "-":
        raise InputError("a model is two files; give -o a path")
    require_output(path, **others)
    if not is_stream(path):
        require_output(_twin(path), **others)


def _twin(path: str) -> str:
    return path.removesuffix(".memory") if path.endswith(".memory") else f"{path}.memory"


def learner() -> type[Learner]:
    """Other commands need not wait for this import."""
    from ontonet.learning.learner import Learner

    return Learner


def load(path: str, encoder: str | None = None) -> Learner:
    model = learner().load(path, encoder=encoder)
    model.progress = True
    return model


def fit(model: Learner, source: str, options: dict[str, Any]) -> None:
    data, first = load_rows(source, model, True, options), not hasattr(model, "classes_")
    with located(source), warnings.catch_warnings(record=True) as caught:
        model.extend(data.x, labels_of(data, model))
    for warning in caught:
        say(f"Warning: {warning.message}")
    if model.multilabel and data.labels:
        model.target_names_ = list(dict.fromkeys([*(model.target_names_ or ()), *data.labels]))
    if first and model.encoder:
        model.text_name_ = data.features[0] if data.features else None
    elif first and data.features:
        model.feature_names_in_ = np.array(data.features, object)


def _set_all(model: Learner, pairs: Sequence[str]) -> None:
    from ontonet.learning.learner import SETTINGS

    for key, _, value in (pair.partition("=") for pair in pairs):
        if key not in SETTINGS:
            raise InputError(f"--set: {unknown('setting', key, sorted(SETTINGS))}")
        try:
            setattr(model, key, json.loads(value.lower().replace("none", "null")))
        except ValueError:
            setattr(model, key, value)


def encoder_for(name: str | None, columns: dict[str, Any]) -> str | None:
    return name or (DEFAULT_ENCODER if columns["text"] else None)


encoder_option = click.option(
    "--encoder", metavar="NAME", help=f"For --text.  [default: {DEFAULT_ENCODER}]"
)
trusted_encoder = click.option(
    "--encoder", metavar="NAME", help="The model's encoder, if it has moved or is to be downloaded."
)
replacing_output = click.option("-o", "--output", metavar="MODEL", help="[default: replace MODEL]")
_ontology = click.option("--ontology", metavar="FILE", help="A taxonomy, or its new version.")
_set = click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="Any other setting.")


@click.command()
@click.argument("source", metavar="DATA")
@click.option("-o", "--output", required=True, metavar="MODEL")
@column_options
@_ontology
@encoder_option
@click.option("--freeze", is_flag=True, help="Later stages leave old scores as they are.")
@click.option("--multilabel", is_flag=True, help="A row may have several classes.")
@click.option("--seed", type=int, default=0, show_default=True)
@_set
def learn(
    source: str, output: str, ontology: str | None, encoder: str | None, freeze: bool,
    multilabel: bool, seed: int, pairs: Sequence[str], **columns: Any,
) -> None:  # fmt: skip
    """Learn a new model from a CSV, Excel, Parquet or NumPy file."""
    require_model_output(output, data=source, labels=columns["labels"], taxonomy=ontology)
    model = learner()(
        on.Ontology.read(ontology) if ontology else None,
        encoder=encoder_for(encoder, columns),
        freeze=freeze,
        multilabel=multilabel,
        random_state=seed,
        progress=True,
    )
    _set_all(model, pairs)
    fit(model, source, columns)
    model.save(output)
    say(model.summary())


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("source", metavar="DATA")
@replacing_output
@column_options
@_ontology
@trusted_encoder
@_set
def extend(
    path: str, source: str, output: str | None, ontology: str | None, encoder: str | None,
    pairs: Sequence[str], **columns: Any,
) -> None:  # fmt: skip
    """Teach a model new classes, a finer level or more rows. It needs no old rows."""
    require_model_output(output or path, data=source, labels=columns["labels"], taxonomy=ontology)
    model = load(path, encoder)
    _set_all(model, pairs)
    model.ontology = on.Ontology.read(ontology) if ontology else model.ontology
    fit(model, source, columns)
    model.save(output or path)
    say(model.summary())


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("source", metavar="[DATA]", default="-")
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
@column_options
@trusted_encoder
@click.option("--level", help="Answer no deeper than this: 0 is the top. Or a column's name.")
@click.option("--min-confidence", type=float, default=0.0, help="Else fall back to an ancestor.")
@click.option("--probabilities", is_flag=True, help="Add a column for each class.")
@click.option("--novelty", is_flag=True, help="Add a column: how strange the row is, 0 to 1.")
def predict(
    path: str, source: str, output: str, encoder: str | None, level: str | None,
    min_confidence: float, probabilities: bool, novelty: bool, **columns: Any,
) -> None:  # fmt: skip
    """Write the class of each row, as CSV. An empty row gets an empty answer."""
    require_output(output, data=source, model=path, **{"model's other": _twin(path)})
    model = load(path, encoder)
    data = load_rows(source, model, False, columns)
    with located(source):
        if not len(data.x):
            raise InputError("no row has features")
        x = data.x if model.encoder is None else model.embed(data.x)
        model.encoder = None  # so that the texts are embedded once
        depth = int(level) if level and level.isdecimal() else level
        answers = model.predict(x, level=depth, min_confidence=min_confidence)
        numbers = [model.predict_proba(x)] if probabilities else []
        numbers += [model.novelty(x)[:, None]] if novelty else []
    if model.multilabel:
        lists = answers if answers.ndim == 1 else map(model.classes_.compress, answers)
        answers = np.array(["|".join(map(str, classes)) for classes in lists], object)
    answers, header = answers.reshape(len(x), -1), model.target_names_ or []
    if len(header) != answers.shape[1]:
        header = (
            [f"level {k}" for k in range(answers.shape[1])] if answers.shape[1] > 1 else ["label"]
        )
    header = [*header, *model.classes_.tolist() * probabilities, *["novelty"] * novelty]
    rows = np.full((len(data.filled), len(header)), "", object)
    rows[data.filled] = np.hstack([answers.astype(object), *(part.round(6) for part in numbers)])
    if data.ids:
        header = ["id", *header]
        rows = np.column_stack([np.fromiter(data.ids, object), rows])
    write_output(output, to_csv(header, rows.tolist()))


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("source", metavar="[DATA]", default="-")
@column_options
@trusted_encoder
@click.option("--json", "as_json", is_flag=True, help="Write JSON, not words.")
def evaluate(path: str, source: str, encoder: str | None, as_json: bool, **columns: Any) -> None:
    """Report the accuracy on labelled rows: in all, by level and by stage."""
    model = load(path, encoder)
    data = load_rows(source, model, True, columns)
    with located(source):
        report = model.evaluate(data.x, labels_of(data, model))
    fields = report._asdict() | {"hierarchical": report.hierarchical._asdict()}
    say(msgspec.json.encode(fields).decode() if as_json else str(report), err=False)
