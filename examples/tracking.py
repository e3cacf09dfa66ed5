"""Clean up noisy detections of people in a corridor, frame by frame."""

import numpy as np

import ontonet as on

rng = np.random.default_rng(0)
lane, place = np.divmod(np.arange(160), 40)
names = np.array([f"person {k}" for k in range(160)])
rules = [on.Within([None, 0], [None, 2.1]), on.NoOverlap()]

result, raw_error, repaired_error = None, [], []
for frame in range(50):
    truth = np.c_[0.55 * place + 0.05 * frame * (1 + lane / 4) - 3, 0.27 + 0.52 * lane]
    seen = (truth[:, 0] > 0) & (truth[:, 0] < 20)  # people walk into view, and out of it
    detected = truth[seen] + rng.normal(0, 0.1, (seen.sum(), 2))

    scene = on.Scene(detected, radii=0.25, names=names[seen], rules=rules)
    result = on.repair(scene, start=result)  # people are matched by name
    assert result.feasible
    raw_error.append(np.mean((detected - truth[seen]) ** 2))
    repaired_error.append(np.mean((result.positions - truth[seen]) ** 2))

raw, repaired = np.sqrt(np.mean([raw_error, repaired_error], axis=1))
print(f"RMS error: {100 * raw:.1f} cm as detected, {100 * repaired:.1f} cm after repair")
assert repaired < raw
