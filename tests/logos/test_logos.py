"""The Deep Delta operator, LOGOS and its tuning."""

import concurrent.futures
import pickle

import numpy as np
import plain_logos as plain
import pytest
from checker import worst
from generate import furnished_room

import ontonet as on


def test_deep_delta_keeps_projects_and_reflects():
    x, normal, target = [3.0, 1], [5, 0], [1, 9]
    assert on.deep_delta(x, normal, [0, 1, 2], target).tolist() == [[3, 1], [1, 1], [-1, 1]]
    assert on.deep_delta([x, x], [normal, [1e-9, 0]], 0.5, target, clip=True).tolist() == [
        [1, 1],
        x,
    ]
    for beta, gradient in (2.5, normal), (1, [1, 2, 3]), (1, [np.nan, 0]):
        with pytest.raises(on.InputError):
            on.deep_delta(x, gradient, beta, target)


@pytest.mark.parametrize(
    "logos",
    [
        on.Logos.preset("baseline"),
        on.Logos.preset("v1"),
        on.Logos.preset("v2", gate=False, physics_start=False),
        on.Logos.preset(
            "baseline", target="printed", clip_gradient=True, clip_states=True, beta=1.7
        ),
        on.Logos(gate=False, physics_start=False, projection=False, beta=0.7, tolerance=0),
    ],
)
@pytest.mark.parametrize("count", [6, 40, 1100])
def test_the_loop_matches_a_plain_version_step_for_step(logos, count):
    task = on.paper_task(20 if logos.clip_states else count, 1, dim=8)  # clipping needs a unit cube
    logos = logos.replace(steps=40 if count < 1000 else 4)
    trace, arrays = logos.project(task).trace, plain.arrays(task)
    states = task.scene.positions
    for step in range(logos.steps + 1):
        gradient, stiffness = plain.numpy_gradient(states, logos, arrays)
        np.testing.assert_allclose(trace.states[step], states, atol=1e-9)
        assert trace.losses[step] == pytest.approx(plain.loss(states, logos, arrays))
        assert trace.gradient_norms[step] == pytest.approx(np.linalg.norm(gradient))
        reach = 1 / stiffness.clip(1e-300)[:, None] if logos.target == "real" else logos.alpha
        states = plain.delta_step(
            states, gradient, logos, reach, plain.step_sizes(states, logos, arrays)
        )
        states = states.clip(-1, 1) if logos.clip_states else states
    np.testing.assert_allclose(trace.parts.sum(axis=1), trace.losses)


def test_the_printed_delta_step_is_gradient_descent():
    task = on.paper_task(10)
    printed = on.Logos.preset("baseline", target="printed", beta=0.8).project(task)
    descent = on.Logos.preset("baseline", alpha=0.008).project(task)
    np.testing.assert_allclose(printed.positions, descent.positions, atol=1e-7)


@pytest.mark.parametrize(("beta", "gap"), [(1, 1), (2, 1.6)])
def test_the_real_target_projects_and_reflects(beta, gap):
    scene = on.Scene([[0, 0], [0.4, 0]], radii=0.5, rules=[on.NoOverlap()])
    logos = on.Logos.preset("baseline", target="real", beta=beta, steps=1)
    assert np.diff(logos.project(scene, anchors=[]).positions[:, 0]) == pytest.approx(gap)


@pytest.mark.parametrize("count", [2, 3, 6, 20, 200])
@pytest.mark.parametrize("dim", [3, 64])
def test_the_default_ends_feasible(count, dim):
    for seed in range(5):
        task = on.paper_task(count, seed, dim=dim)
        result = on.Logos().project(task)
        assert result.feasible
        assert worst(result) <= 1e-6
        assert result.energy == pytest.approx(
            plain.loss(result.positions, on.Logos(), plain.arrays(task))
        )


def test_it_takes_any_scene():
    scene = furnished_room(3)[0]
    result = pickle.loads(pickle.dumps(on.Logos(curvature=True).project(scene)))
    assert result.feasible
    assert worst(result) <= 2e-6
    assert result.trace.states.shape == (result.steps + 1, *scene.positions.shape)
    assert on.Logos().project(on.Scene([])).status == "optimal"
    impossible = on.Scene([[0], [0]], rules=[on.Order([0, 1], [1, 0], gap=1)])
    assert on.Logos().project(impossible).status == "infeasible"


def test_without_the_projection_the_status_is_truthful():
    result = on.Logos.preset("v2").project(on.paper_task(20))
    assert result.status == "unknown"
    assert result.max_violation == pytest.approx(worst(result))


def test_the_start_is_separated_and_in_bounds():
    task = on.paper_task(200)
    start = on.Logos(steps=0, projection=False).project(task)
    assert {violation.word for violation in on.check(task.scene)} == {"no_overlap", "order"}
    assert {violation.word for violation in start.violations} == {"order"}


def test_the_gate_stops_a_divergence_and_branches_at_a_stall():
    task, wild = on.paper_task(20), on.Logos.preset("baseline", alpha=2)
    assert wild.project(task).energy > 1e6
    gated = wild.replace(gate=True, steps=2000).project(task)
    assert gated.energy < 0.1
    assert set(gated.trace.decisions) == {"continue", "shrink", "branch"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beta": 3}, "beta"),
        ({"physics": -1}, "physics"),
        ({"target": "reel"}, "'real'"),
        ({"gat": True}, "'gate'"),
        ({"steps": 1.5}, "steps"),
        ({"gate": "no"}, "gate"),
        ({"alpha": np.nan}, "alpha"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(on.InputError, match=message):
        on.Logos(**settings)


def test_a_rule_beyond_the_position_pushes_there():
    scene = on.Scene([[0, 0, 1, 0]], dim=2, rules=[on.Implies(2, 3)])
    result = on.Logos(projection=False, logic=1).project(scene)
    # It minimises (1 − a)² + b² + (a − b)².
    np.testing.assert_allclose(result.positions, [[0, 0, 2 / 3, 1 / 3]], atol=1e-2)


class TestTuning:
    tasks = tuple(on.paper_task(8, seed) for seed in range(6))

    def on_unseen_tasks(self, logos):
        """The mean reference energy and steps, before and after tuning."""
        tuned = on.tune(self.tasks, logos=logos, generations=25).logos
        unseen = [on.paper_task(8, seed) for seed in range(100, 140)]
        results = [[one.project(task) for task in unseen] for one in (logos, tuned)]
        return np.mean([[(r.reference_energy, r.steps) for r in row] for row in results], axis=1)

    def test_it_beats_the_papers_defaults_on_unseen_tasks(self):
        (before, _), (after, _) = self.on_unseen_tasks(on.Logos.preset("v2"))
        assert after < before / 2

    def test_our_defaults_reach_the_same_energy_in_fewer_steps(self):
        (before, steps), (after, fewer) = self.on_unseen_tasks(on.Logos())
        assert after < 1.01 * before and fewer < steps

    def test_a_saved_run_may_leave_a_setting_out(self, tmp_path):
        on.tune(self.tasks, generations=0).save(path := tmp_path / "run.json")
        path.write_text(path.read_text().replace('"data":1.0,', ""))
        assert on.Tuned.load(path).start == on.Logos()

    def test_tiny_weights_do_not_game_the_fitness(self):
        def fitness(**weights):
            return on.tune(
                self.tasks, logos=on.Logos.preset("v2", **weights), generations=0
            ).fitness

        assert fitness(data=1e-6, physics=1e-6, logic=1e-6) > fitness()

    def test_it_repeats_exactly_and_resumes(self, tmp_path):
        random_state = np.random.get_state()[1].copy()
        whole = on.tune(self.tasks, generations=6, seed=3, threads=1)
        on.tune(self.tasks, generations=3, seed=3, checkpoint=tmp_path / "run.json")
        assert len(on.Tuned.load(tmp_path / "run.json").history) == 4
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            resumed = on.tune(
                self.tasks, generations=6, seed=3, checkpoint=tmp_path / "run.json", executor=pool
            )
        assert resumed == whole != on.tune(self.tasks, generations=6, seed=4)
        assert np.array_equal(np.random.get_state()[1], random_state)
        with pytest.raises(on.InputError, match="other scenes"):
            on.tune(self.tasks[1:], seed=3, resume=whole)
