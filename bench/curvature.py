"""Forman curvature from arrays, against SciPy, NetworKit and GraphRicciCurvature.

Set RICCI_PYTHON to the Python of an environment that has GraphRicciCurvature.
"""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from common import ROOT, duration, heading, quick, table, timed, verdict

import networkit
import numpy as np
import scipy.sparse

import ontonet as on


def random_graph(size, hubs):
    """About `size` distinct edges at the mean degree 10. With hubs, degrees follow a power law."""
    rng, count = np.random.default_rng(size), size // 5
    ends = np.sort((count * rng.random((size, 2)) ** (3 if hubs else 1)).astype(np.int64))
    keys = np.unique((ends[:, 0] * count + ends[:, 1])[ends[:, 0] != ends[:, 1]])
    edges = rng.permutation(count)[np.stack(np.divmod(rng.permutation(keys), count), axis=1)]
    return edges, rng.uniform(0.5, 2, len(edges))


def numpy_1d(edges, weights):
    u, v = edges.T
    if weights is None:
        degree = np.bincount(edges.ravel())
        return 4.0 - degree[u] - degree[v]
    root, count = np.sqrt(weights), edges.max() + 1
    total = np.bincount(u, 1 / root, count) + np.bincount(v, 1 / root, count)
    return 4 - root * (total[u] + total[v])


def scipy_1d(edges, weights):
    """With repeats of an edge merged, as ontonet merges them."""
    low, high, count = np.minimum(*edges.T), np.maximum(*edges.T), edges.max() + 1
    merged = scipy.sparse.csr_array((weights, (low, high)), (count, count))
    roots = np.sqrt(merged[low, high])
    merged.data **= -0.5
    total = merged.sum(axis=0) + merged.sum(axis=1)
    return 4 - roots * (total[low] + total[high])


def scipy_augmented(edges, weights):
    """Triangles by sparse products along edges that point to the end of higher degree."""
    degree, (u, v) = np.bincount(edges.ravel()), edges.T
    swap = (degree[u] > degree[v]) | ((degree[u] == degree[v]) & (u > v))
    low, high, count = np.where(swap, v, u), np.where(swap, u, v), len(degree)
    number = scipy.sparse.csr_array((np.arange(1, len(u) + 1), (low, high)), (count, count))
    starts, ends = number[low], number[high]
    first, second = starts.multiply(ends > 0).tocoo(), ends.multiply(starts > 0).tocoo()
    sides = np.array([first.row, first.data - 1, second.data - 1])
    triangles = np.bincount(sides.ravel(), minlength=len(u))
    if weights is None:
        return numpy_1d(edges, None) + 3 * triangles
    inverse = weights[sides] ** -0.5
    others = np.bincount(sides.ravel(), (inverse.sum(axis=0) - inverse).ravel(), len(u))
    return numpy_1d(edges, weights) + triangles * weights**2 + np.sqrt(weights) * others


def networkit_augmented(edges, weights):
    graph = networkit.Graph(edges.max() + 1, edgesIndexed=True)
    graph.addEdges(tuple(np.ascontiguousarray(edges.T)))
    triangles = networkit.sparsification.TriangleEdgeScore(graph).run().scores()
    return numpy_1d(edges, None) + 3 * np.array(triangles)


def ricci(edges, weights):
    with tempfile.TemporaryDirectory() as folder:
        given, answers = Path(folder, "given.npz"), Path(folder, "answers.npz")
        np.savez(given, edges=edges, weights=weights)
        script = ROOT / "bench" / "peers" / "ricci.py"
        subprocess.run([os.environ["RICCI_PYTHON"], script, given, answers], check=True)
        return dict(np.load(answers))


def main():
    heading("Curvature from arrays, against the fastest vectorised peer")
    networkit.setNumberOfThreads(1)
    cases = {
        "1d, weighted": ("1d", True, {"SciPy": scipy_1d}),
        "1d, if the peer may assume no repeats": ("1d", True, {"NumPy": numpy_1d}),
        "augmented": (
            "augmented",
            False,
            {"SciPy": scipy_augmented, "NetworKit": networkit_augmented},
        ),
        "augmented, weighted": ("augmented", True, {"SciPy": scipy_augmented}),
    }
    row = table("Edges", *cases, "2×", "GraphRicciCurvature: 1d, augmented (100×)")
    for size in [1000] if quick() else [1000, 100_000, 10_000_000]:
        for hubs in False, True:
            edges, weights = random_graph(size, hubs)
            slow = ricci(edges, weights) if size <= 1e5 and "RICCI_PYTHON" in os.environ else {}
            cells, ratios, far = [], [], []
            for method, weighted, peers in cases.values():
                given = edges, weights if weighted else None
                ours, seconds = timed(partial(on.forman_curvature, *given, method, threads=1))
                times = {}
                for name, peer in peers.items():
                    theirs, times[name] = timed(partial(peer, *given))
                    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)
                best = min(times, key=times.get)
                ratios.append(times[best] / seconds)
                cells.append(f"{duration(seconds)}, {ratios[-1]:.1f}× {best}")
                if slow and weighted and "NumPy" not in peers:
                    error = np.abs(ours - slow[method]).max()
                    far.append(f"{slow[f'{method} seconds'] / seconds:,.0f}× (within {error:.0e})")
            name = f"{size:,}" + ", hubs" * hubs
            row(
                name,
                *cells,
                ", ".join(verdict(ratio >= 2) for ratio in ratios),
                ", ".join(far) or "not run",
            )


if __name__ == "__main__":
    main()
