"""Real rooms and diagrams."""

import csv

import numpy as np
import pytest
from checker import worst

import ontonet as on


def rows(path):
    with path.open() as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_rooms_get_their_known_answers(data):
    known = rows(data / "rooms-optimum.csv")
    for result in on.repair_many(on.read_scenes(data / "rooms.jsonl")):
        answer = known.pop(result.original.id)
        assert answer["status"] in (result.status, "open")
        if answer["cost"]:
            assert result.cost == pytest.approx(float(answer["cost"]), rel=1e-6, abs=1e-5)
        if result.feasible:
            assert worst(result) <= 1e-5
        else:
            blamed = {(item.rule, item.objects) for item in result.conflict}
            assert (
                blamed
                >= {(violation.rule, violation.objects) for violation in result.violations}
                != set()
            )
    assert not known


def test_diagrams_move_less_than_under_graphviz(data):
    large = []
    for name, peers in rows(data / "diagrams-peers.csv").items():
        (scene,) = on.read_scenes(data / "diagrams" / f"{name}.json")
        result = on.repair(scene)
        x, sizes = result.positions, scene.sizes
        apart = (np.abs(x[:, None] - x) - (sizes[:, None] + sizes) / 2).max(axis=2)
        assert apart[np.triu_indices(len(x), 1)].min() >= -1e-6 * sizes.max()
        ratio = np.sqrt(result.cost / len(x)) / min(
            float(peers["vpsc_rms_move"]), float(peers["prism_rms_move"])
        )
        assert ratio <= 1.005
        large += [ratio] * (len(x) > 200)
    assert np.exp(np.log(large).mean()) <= 0.65
