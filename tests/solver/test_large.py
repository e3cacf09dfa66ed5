"""Large scenes, threads, warm starts and interruption."""

import concurrent.futures
import multiprocessing
import pickle
import signal
import threading

import numpy as np
import pytest
from generate import furnished_room, small_scene
from scipy.spatial import cKDTree

import ontonet as on

SHAPES = {"balls": {"radii": 0.5}, "boxes": {"sizes": 1}}


def scattered(count, shape, room=1.6, seed=0, dim=2):
    """Bodies of size 1, shaken off a grid with the spacing `room`."""
    rng = np.random.default_rng(seed)
    side = int(np.ceil(count ** (1 / dim)))
    grid = rng.permutation(np.indices([side] * dim).reshape(dim, -1).T)[:count] * room
    rules = [on.Within(-0.5, (side - 1) * room + 0.5), on.NoOverlap()]
    return on.Scene(grid + rng.normal(0, 0.3, grid.shape), rules=rules, **SHAPES[shape])


def assert_apart(result):
    assert result.feasible
    metric = np.inf if result.original.sizes.any() else 2
    assert not cKDTree(result.positions).query_pairs(1 - 1e-6, metric)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("room", [1.3, 2.2])
def test_threads_do_not_change_the_answer(shape, room):
    scene = scattered(40_000, shape, room)
    one, two = on.repair(scene, threads=1), on.repair(scene, threads=2)
    assert_apart(one)
    assert (one.status, one.cost, one.positions.tobytes()) == (
        two.status,
        two.cost,
        two.positions.tobytes(),
    )


def test_batches_match_single_calls():
    scenes = [small_scene(seed)[0] for seed in range(30)] + [furnished_room(0)[0]]
    alone = [on.repair(scene).positions.tobytes() for scene in scenes]
    for threads in 1, 2:
        assert [
            result.positions.tobytes() for result in on.repair_many(iter(scenes), threads=threads)
        ] == alone


@pytest.mark.parametrize("shape", SHAPES)
def test_a_tight_pack_ends_feasible(shape):
    assert_apart(on.repair(scattered(400, shape, room=1.12)))


def test_coincident_balls_end_as_a_close_pack():
    """A disc of hexagons has the area N·√3/2, and costs N·R²/2."""
    result = on.repair(on.Scene(np.zeros((600, 2)), radii=0.5, rules=[on.NoOverlap()]))
    assert result.feasible and result.cost < 1.1 * 600**2 * 3**0.5 / (4 * np.pi)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_loose_network_ends_legal_and_nearer_than_planted(seed):
    rng, grid = np.random.default_rng(seed), np.indices((55, 55)).reshape(2, -1).T
    planted = grid + rng.uniform(-0.25, 0.25, grid.shape)
    pairs = cKDTree(grid).query_pairs(1.5, output_type="ndarray")
    a, b = pairs[rng.random(len(pairs)) < 0.35].T
    lengths, noise = np.hypot(*(planted[a] - planted[b]).T), rng.normal(0, 0.15, grid.shape)
    result = on.repair(on.Scene(planted + noise, rules=[on.Distance(a, b, lengths, lengths)]))
    assert result.feasible and result.cost < 0.8 * (noise**2).sum()
    np.testing.assert_allclose(
        np.hypot(*(result.positions[a] - result.positions[b]).T), lengths, atol=1e-5
    )


def test_one_huge_ball_among_small_ones():
    positions = np.vstack([np.random.default_rng(0).uniform(0, 60, (20_000, 3)), [[30, 30, -20]]])
    radii = np.append(np.full(20_000, 0.4), 22)
    result = on.repair(on.Scene(positions, radii=radii, rules=[on.NoOverlap()]))
    assert result.feasible
    assert np.linalg.norm(result.positions[:-1] - result.positions[-1], axis=1).min() >= 22.4 - 1e-6
    assert not cKDTree(result.positions[:-1]).query_pairs(0.8 - 1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_overfull_room_is_never_feasible(shape):
    result = on.repair(scattered(64, shape, room=0.8))
    assert not result.feasible
    assert result.conflict


@pytest.mark.parametrize("shape", SHAPES)
def test_a_warm_start_follows_objects_that_move_arrive_and_leave(shape):
    rng = np.random.default_rng(0)
    scene = scattered(3000, shape)
    scene = scene.replace(names=[f"o{k}" for k in range(3000)])
    result = on.repair(scene)
    for frame in range(4):
        kept = rng.permutation(len(scene))[5:]
        positions = np.vstack([scene.positions[kept], rng.uniform(5, 50, (5, 2))])
        positions[:30] += rng.normal(0, 0.3, (30, 2))
        names = [scene.names[k] for k in kept] + [f"new{frame}-{k}" for k in range(5)]
        scene = scene.replace(positions=positions, names=names)
        result = on.repair(scene, start=result)
        assert_apart(result)
        assert result.cost == pytest.approx(on.repair(scene).cost, rel=0.02)


def test_a_warm_start_lets_go_of_what_no_longer_pushes():
    for scene in scattered(2000, "balls"), scattered(2000, "boxes"), furnished_room(0)[0]:
        freed = scene.replace(rules=[on.NoOverlap(objects=[])])
        result = on.repair(freed, start=on.repair(scene))
        assert (result.status, result.cost) == ("optimal", 0)


def test_a_warm_start_sees_new_sizes_and_rules():
    scene = scattered(2000, "balls", room=1.8)
    earlier = pickle.loads(pickle.dumps(on.repair(scene.replace(radii=0.4))))
    assert_apart(on.repair(scene, start=earlier))
    assert_apart(on.repair(scene, start=on.repair(scene.replace(radii=0.4))))


def test_progress_is_reported_and_can_stop_the_solve():
    reports = []
    on.repair_many([scattered(100, "balls")] * 3, progress=reports.append)
    assert reports[-1][:2] == (3, 3)

    def stop(progress):
        raise TimeoutError(progress.done)

    with pytest.raises(TimeoutError, match="0"):
        on.repair(scattered(100_000, "balls", room=1.05), progress=stop)


@pytest.mark.parametrize("shape", SHAPES)
def test_ctrl_c_stops_the_solve(shape):
    scenes, reports = [scattered(100_000, shape, room=1.02)] * 2, []
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        on.repair_many(scenes, threads=2, progress=reports.append)
    assert all(report.done < 2 for report in reports)


def assert_executor_agrees(executor):
    scenes = [small_scene(seed)[0] for seed in range(8)] + [furnished_room(1)[0]]
    for theirs, ours in zip(
        on.repair_many(scenes, executor=executor), on.repair_many(scenes), strict=True
    ):
        assert (theirs.status, theirs.cost) == (ours.status, ours.cost)
        assert np.array_equal(theirs.positions, ours.positions)
        assert np.array_equal(theirs.yaw, ours.yaw)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_pool_as_executor():
    on.repair(scattered(20_000, "balls"), threads=2)
    with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert_executor_agrees(pool)


def test_a_dask_cluster_as_executor():
    from distributed import Client, LocalCluster

    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        assert_executor_agrees(client.get_executor())
        assert_executor_agrees(client)
