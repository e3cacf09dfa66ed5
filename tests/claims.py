"""Judges the claims on generated scenes."""

import numpy as np
from checker import Layout, worst
from generate import small_scene

import ontonet as on


def check_scene(seed, folder=None):
    """Each has a planted solution, so none is infeasible."""
    scene, planted, unit = small_scene(seed)
    result = on.repair(scene)
    assert result.status != "infeasible"
    if result.feasible:
        assert worst(result) <= 1e-5 * unit
        cost = Layout(scene, result.positions, result.yaw).cost()
        assert np.isclose(result.cost, cost, rtol=1e-6, atol=1e-12)
    if result.status == "optimal":
        assert result.cost <= Layout(scene, planted).cost() * (1 + 1e-6)
        other = on.repair(scene.replace(positions=(scene.positions + planted) / 2))
        rival = Layout(scene, other.positions, other.yaw).cost() if other.feasible else np.inf
        assert result.cost <= rival * (1 + 1e-4) + 1e-9 * unit**2
    return str(result.status)
