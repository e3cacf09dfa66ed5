"""Algorithm 2 on the paper's task, written plainly for NumPy, PyTorch or JAX arrays."""

import numpy as np


def arrays(task, pairs=None):
    """The task as NumPy arrays. `pairs` limits the collisions that are looked at."""
    scene, references, anchors = task
    within, _, order = scene.rules
    count = len(scene)
    return {
        "references": references,
        "anchored": np.isin(np.arange(count), anchors)[:, None] * 1.0,
        "pairs": np.array(np.triu_indices(count, 1)) if pairs is None else pairs,
        "orders": np.array([order.a, order.b]),
        "edges": np.unique(np.sort(scene.edges), axis=0).T,
        "side": np.array(float(within.upper)),
    }


def misses(states, task):
    """Signed violations: of the cube, of the separations and of the orderings."""
    x, (i, j), (a, b) = states[:, :3], task["pairs"], task["orders"]
    outside = x.clip(None, 0) + (x - task["side"]).clip(0, None)
    close = (0.1 - (((x[i] - x[j]) ** 2).sum(1)) ** 0.5).clip(0, None)
    return outside, close, (x[a, 0] + 0.1 - x[b, 0]).clip(0, None)


def factors(logos, task):
    count = len(task["anchored"])
    counts = count, count * (count - 1) / 2 + 3 * count, len(task["orders"][0])
    weights = logos.data, logos.physics, logos.logic
    return [
        weight / (n if logos.normalise else 1) for weight, n in zip(weights, counts, strict=True)
    ]


def loss(states, logos, task):
    outside, close, disorder = misses(states, task)
    data, physics, logic = factors(logos, task)
    distance = (task["anchored"] * (states - task["references"]) ** 2).sum()
    return (
        data * distance
        + physics * ((outside**2).sum() + (close**2).sum())
        + logic * (disorder**2).sum()
    )


def delta_step(states, gradient, logos, reach, size=1.0):
    """Lines 6 to 11, for the target s − reach · g."""
    if logos.clip_gradient:
        gradient = gradient / ((gradient**2).sum() ** 0.5).clip(1, None)
    if logos.target == "none":
        return states - size * reach * gradient
    norms = ((gradient**2).sum(1) ** 0.5)[:, None]
    k = gradient / norms.clip(1e-8, None) * (norms >= 1e-8)
    residual = (states - reach * gradient) - states
    return states + size * logos.beta * (k * residual).sum(1)[:, None] * k


def numpy_gradient(states, logos, task):
    """The loss's gradient, and each node's stiffness, which places the real target."""
    outside, close, disorder = misses(states, task)
    data, physics, logic = (2 * factor for factor in factors(logos, task))
    gradient = data * task["anchored"] * (states - task["references"])
    stiffness = data * task["anchored"][:, 0] + physics * (outside != 0).sum(1)
    gradient[:, :3] += physics * outside
    line = states[task["pairs"][0], :3] - states[task["pairs"][1], :3]
    line /= np.linalg.norm(line, axis=1, keepdims=True)
    for end, sense in (0, 1), (1, -1):
        np.add.at(gradient[:, :3], task["pairs"][end], -sense * physics * close[:, None] * line)
        np.add.at(gradient[:, 0], task["orders"][end], sense * logic * disorder)
        np.add.at(stiffness, task["pairs"][end], 2 * physics * (close > 0))
        np.add.at(stiffness, task["orders"][end], 2 * logic * (disorder > 0))
    return gradient, stiffness


def step_sizes(states, logos, task):
    """From Eq. 2's curvature, under the weights (1 + cosine) / 2."""
    (u, v), unit = task["edges"], states / np.linalg.norm(states, axis=1, keepdims=True)
    weights, ends = (1 + (unit[u] * unit[v]).sum(1)) / 2, task["edges"].ravel()
    degree, total = np.bincount(ends), np.bincount(ends, np.tile(weights, 2))
    nearby = (total[u] + total[v] - 2 * weights) / np.sqrt(degree[u] * degree[v])
    curvature = (
        np.bincount(ends, np.tile(weights * (1 / degree[u] + 1 / degree[v] - nearby), 2)) / degree
    )
    return (
        1
        - logos.curvature
        * np.tanh((curvature - curvature.mean()) / (curvature.std() + 1e-9))[:, None]
    )
