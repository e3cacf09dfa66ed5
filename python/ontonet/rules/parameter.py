"""Numbers that come with each call of a projector."""

from dataclasses import dataclass

from ontonet.checks import brief
from ontonet.errors import InputError

RESERVED = ("x", "threads", "effort", "tolerance")  # a call's own arguments


@dataclass(frozen=True)
class Parameter:
    """Stands for numbers that a `Projector` is given with each call, under this name.

    It may be a bound of `Linear` or `Within`, or a projector's `sizes`, `radii` or `weights`.
    Parameters with one name are one.

    Args:
        name: The keyword that takes its value.
    """

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or self.name in RESERVED:
            raise InputError(
                f"a parameter needs a name other than {RESERVED}; got {brief(self.name)}"
            )
