# The types of the modules ontonet._network_*.
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Singles = NDArray[np.float32]

_Rows = Mapping[str, ArrayLike]  # "rows", or the three arrays of compressed ones

class Predictor:
    def __init__(
        self,
        layers: Sequence[_Singles],
        tables: Sequence[_Singles],
        leak: float,
        centre: ArrayLike,
        offsets: ArrayLike,
        /,
    ) -> None: ...
    def outputs(self, x: _Rows, first: int, threads: int, /) -> list[_Singles] | None: ...
    def best(self, x: _Rows, threads: int, /) -> NDArray[np.intp] | None: ...

class Training:
    def __init__(
        self,
        layers: Sequence[_Singles],
        tables: Sequence[_Singles],
        leak: float,
        masks: Sequence[NDArray[np.bool_]],
        arrays: Mapping[str, ArrayLike],
        settings: Mapping[str, object],
        seed: int,
        /,
    ) -> None: ...
    def run(
        self, steps: int, progress: Callable[[int, float, float], object] | None, /
    ) -> bool: ...
    def layers(self) -> list[_Singles]: ...
    @property
    def step(self) -> int: ...
    @property
    def pressure(self) -> float: ...

class Engine:
    dense_kernel: object
    Predictor: type[Predictor]
    Training: type[Training]
    def sample(self, arrays: Mapping[str, ArrayLike], seed: int, /) -> _Singles: ...
