"""Past each stated limit."""

import sys

import limits
import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", limits.LIMITS)
def test_too_much_is_refused_quickly_in_little_memory(name):
    outcome, *_ = limits.attempt(name, limits.LIMITS[name][0] + 1, gigabytes=2, seconds=60)
    assert outcome.startswith("InputError")
