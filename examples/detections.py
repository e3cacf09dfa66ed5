"""Noisy detections are classified, take their classes' rules, and are repaired.

Then the classifier learns a new branch, whose objects obey the same rules through their ancestors.
"""

import numpy as np

import ontonet as on

SIZES = {
    "desk": [1.4, 0.7, 0.75],
    "chair": [0.45, 0.45, 0.9],
    "desk lamp": [0.2, 0.2, 0.4],
    "cabinet": [0.9, 0.5, 1.1],
    "candle": [0.1, 0.1, 0.2],
    "lantern": [0.2, 0.2, 0.3],
}
RULES = [
    on.Within([0, 0, 0], [5, 4, 2.5]),
    on.Within([0, 0, 0], [5, 4, 1.1], objects="furniture"),
    on.NoOverlap(allow=[("seat", "table")]),
    on.On("light", on.Some("surface")),
]
rng = np.random.default_rng(0)
looks = {kind: rng.normal(size=32) for kind in SIZES}


def features(kinds):
    """What a detector's last layer might give for objects of these kinds."""
    return rng.normal([looks[kind] for kind in kinds], 0.7)


def tidy(model, seen):
    kinds = model.predict(features([kind for kind, _ in seen]))
    positions = rng.normal([place for _, place in seen], 0.15)
    sizes = [SIZES[kind] for kind in kinds]
    scene = on.Scene(positions, sizes=sizes, classes=kinds, rules=RULES, ontology=model.ontology_)
    result = on.repair(scene)
    print(f"Saw {', '.join(kinds)}, with {len(on.check(scene))} violations.\n{result}\n")
    assert result.feasible
    return result


paths = [
    "furniture > surface > table > desk",
    "furniture > surface > cabinet",
    "furniture > seat > chair",
    "light > desk lamp",
]
taught = ["desk", "chair", "desk lamp", "cabinet"] * 40
model = on.OntologyClassifier(on.Ontology.from_paths(paths)).fit(features(taught), taught)
room = [
    ("desk", [1, 3.5, 0.4]),
    ("chair", [1, 3.1, 0.45]),
    ("desk lamp", [1.6, 3.7, 0.9]),
    ("cabinet", [4.5, 0.3, 0.55]),
]
tidy(model, room)

paths += ["light > flame > candle", "light > flame > lantern"]
taught = ["candle", "lantern"] * 40
model.extend(features(taught), taught, ontology=on.Ontology.from_paths(paths))
result = tidy(model, [*room, ("candle", [4.2, 0.8, 1]), ("lantern", [0.4, 3.4, 1.2])])

bottoms = result.positions[:, 2] - result.scene.sizes[:, 2] / 2
assert np.isclose(bottoms[4], bottoms[3] + 1.1)  # the candle stands on the cabinet
result.plot("detections.png")
