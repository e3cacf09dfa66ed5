"""The synthetic families, shuffled, as scenes."""

import dataclasses

from common import shared_module

import numpy as np

import ontonet as on

instances = shared_module("instances")

FAMILIES = {
    "spheres 0.3": lambda n, seed: instances.spheres(n, 0.3, seed=seed),
    "spheres 0.5": lambda n, seed: instances.spheres(n, 0.5, seed=seed),
    "spheres 0.6": lambda n, seed: instances.spheres(n, 0.6, seed=seed),
    "boxes": lambda n, seed: instances.boxes(n, seed=seed),
    "dag": lambda n, seed: instances.dag(n, seed=seed),
    "chain": lambda n, seed: instances.dag(n, chain=n, cross=0, seed=seed),
    "rigid": lambda n, seed: instances.network(n, 0.9, seed=seed),
    "flexible": lambda n, seed: instances.network(n, 0.35, seed=seed),
}


def make(family, n, seed):
    """An instance whose objects, and rows, come in random order."""
    given = FAMILIES[family](n, seed)
    rng = np.random.default_rng([seed, 1])
    order, dim = rng.permutation(n), given.x0.shape[1]
    place = np.argsort(order)
    rows, edges = rng.permutation(len(given.lin_ij)), rng.permutation(len(given.dist_ij))
    per_object = ("x0", "planted", "lo", "hi", "radius", "half")
    return dataclasses.replace(
        given,
        **{key: value[order] for key in per_object if (value := getattr(given, key)) is not None},
        lin_ij=(place[given.lin_ij // dim] * dim + given.lin_ij % dim)[rows],
        lin_gap=given.lin_gap[rows],
        lin_eq=given.lin_eq[rows],
        dist_ij=place[given.dist_ij][edges],
        dist_len=given.dist_len[edges],
    )


def to_scene(instance):
    import scipy.sparse

    n, dim = instance.x0.shape
    locked = instance.lo == instance.hi
    rules = []
    bounded = np.flatnonzero((np.isfinite(instance.lo) & ~locked).ravel())
    if bounded.size:
        entries = (np.ones(len(bounded)), bounded, np.arange(len(bounded) + 1))
        rows = scipy.sparse.csr_array(entries, shape=(len(bounded), n * dim))
        rules.append(on.Linear(rows, instance.lo.ravel()[bounded], instance.hi.ravel()[bounded]))
    (a, b), axis = instance.lin_ij.T // dim, instance.lin_ij[:, 0] % dim
    if len(a):
        rules.append(on.Order(a, b, axis, instance.lin_gap))
    if (equal := instance.lin_eq).any():
        rules.append(on.Order(b[equal], a[equal], axis[equal], -instance.lin_gap[equal]))
    if len(instance.dist_ij):
        rules.append(on.Distance(*instance.dist_ij.T, instance.dist_len, instance.dist_len))
    if instance.radius is not None or instance.half is not None:
        rules.append(on.NoOverlap())
    sizes = None if instance.half is None else 2 * instance.half
    return on.Scene(instance.x0, sizes=sizes, radii=instance.radius, locked=locked, rules=rules)


def near_pairs(instance, x, margin=0.0):
    from scipy.spatial import cKDTree

    if instance.radius is None and instance.half is None:
        return np.zeros((0, 2), int)
    if instance.radius is not None:
        return cKDTree(x).query_pairs(2 * instance.radius.max() + margin, output_type="ndarray")
    pairs = cKDTree(x).query_pairs(2 * instance.half.max() + margin, np.inf, output_type="ndarray")
    return pairs[clearance(instance, x, pairs) < margin]


def clearance(instance, x, pairs):
    i, j = pairs.T
    if instance.radius is not None:
        return np.linalg.norm(x[i] - x[j], axis=1) - instance.radius[i] - instance.radius[j]
    if instance.half is None:
        return np.zeros(0)
    return (np.abs(x[i] - x[j]) - instance.half[i] - instance.half[j]).max(axis=1)


def violation(instance, x):
    """The largest violation, computed without ontonet."""
    slack = np.diff(x.ravel()[instance.lin_ij], axis=1)[:, 0] - instance.lin_gap
    lengths = np.linalg.norm(x[instance.dist_ij[:, 0]] - x[instance.dist_ij[:, 1]], axis=1)
    parts = [
        instance.lo - x,
        x - instance.hi,
        np.where(instance.lin_eq, np.abs(slack), -slack),
        np.abs(lengths - instance.dist_len),
        -clearance(instance, x, near_pairs(instance, x)),
    ]
    return max(part.max(initial=0) for part in parts)
