"""The build of the C++ network that suits this processor."""

import functools
import importlib
import os
from typing import TYPE_CHECKING, cast

from ontonet import _core
from ontonet.errors import located, one_of

if TYPE_CHECKING:
    from ontonet.learning._engine import Engine


@functools.cache
def instruction_set() -> str:
    """The best that the processor has, unless ONTONET_INSTRUCTIONS names a lesser one."""
    known = _core.instruction_sets()
    with located("ONTONET_INSTRUCTIONS"):
        chosen = os.environ.get("ONTONET_INSTRUCTIONS") or known[-1]
        return one_of("instruction set for this processor", chosen, known)


def engine() -> Engine:
    return cast("Engine", importlib.import_module(f"ontonet._network_{instruction_set()}"))
