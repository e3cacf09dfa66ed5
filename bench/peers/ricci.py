"""GraphRicciCurvature, as a script for its own environment: it pins an old SciPy."""

import sys
import time

import networkx as nx
import numpy as np
from GraphRicciCurvature.FormanRicci import FormanRicci

given, answers = np.load(sys.argv[1]), {}
edges = given["edges"].tolist()
graph = nx.Graph()
graph.add_weighted_edges_from(
    (u, v, w) for (u, v), w in zip(edges, given["weights"].tolist(), strict=True)
)
for method in "1d", "augmented":
    forman = FormanRicci(graph, method=method)
    began = time.perf_counter()
    forman.compute_ricci_curvature()
    answers[f"{method} seconds"] = time.perf_counter() - began
    answers[method] = [forman.G[u][v]["formanCurvature"] for u, v in edges]
np.savez(sys.argv[2], **answers)
