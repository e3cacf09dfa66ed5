"""What every picture shares. matplotlib is imported only when one is drawn."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ontonet.errors import InputError, import_extra, unknown
from ontonet.io.storage import PathLike, write_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' text stays text
FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")


def new_figure(size: tuple[float, float], *, shown: bool) -> Figure:
    """Only a figure to be `shown` goes through pyplot, which keeps it until it is closed."""
    if shown:
        make = import_extra("matplotlib.pyplot", "plot").figure
    else:
        make = import_extra("matplotlib.figure", "plot").Figure
    figure: Figure = make(figsize=size, layout="constrained")
    return figure


def picture_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"{path}: {unknown('picture format', suffix, FORMATS)}")
    return suffix


def save_figure(figure: Figure, path: PathLike) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=picture_format(path), dpi=110)
    write_bytes(path, buffer.getvalue())
