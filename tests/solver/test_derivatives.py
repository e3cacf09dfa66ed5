"""The derivatives of a projector, against central differences."""

import numpy as np
import pytest
from projectors import CASES


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", CASES)
def test_both_modes_match_central_differences(name, seed):
    rng = np.random.default_rng(seed)
    projector, x, values = CASES[name](rng)
    batch = projector(x, **values)
    assert batch.feasible
    dx = rng.normal(size=x.shape)
    changes = {key: rng.normal(size=value.shape) * (value != 0) for key, value in values.items()}

    def at(step):
        return projector(x + step * dx, **{k: values[k] + step * changes[k] for k in values})

    measured = (at(1e-6).positions - at(-1e-6).positions).reshape(1, -1) / 2e-6
    solved = *batch._inputs, batch._codes, batch._tape
    tangents = [one[None] for one in projector._align(np, dx, changes)]
    dy = projector._core.push_forward(*solved, *tangents, 1)
    np.testing.assert_allclose(dy, measured, atol=2e-6, rtol=1e-5)

    g = rng.normal(size=dy.shape)
    pulled = projector._core.pull_back(*solved, g, 1)
    along = sum(np.vdot(one, other) for one, other in zip(pulled, tangents, strict=True))
    assert along == pytest.approx(np.vdot(g, dy), rel=1e-6, abs=1e-7)
