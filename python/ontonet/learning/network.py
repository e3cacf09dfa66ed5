"""A network's weights, and the ways that it grows and shrinks."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ontonet.checks import Bools, Floats
from ontonet.learning.engine import engine
from ontonet.learning.rows import Singles

if TYPE_CHECKING:
    from ontonet.learning._engine import Predictor

TABLE_SPREAD = 0.1  # of a new neuron's weights from sparse features


@dataclass(frozen=True)
class Network:
    """Blocks of one width, and then the head, as in cpp/network/network.hpp.

    Each matrix has a column for each thing that it writes. Its rows are the bias, the features if
    it reads them, and the neurons below. A *neuron* is the same place in every block, so that a
    block can become the identity without mixing owners.

    The rows for sparse features are in `tables`: the first block's and, with `skip`, the head's.
    """

    layers: tuple[Singles, ...]
    leak: float
    tables: tuple[Singles, ...] = ()

    @classmethod
    def empty(cls, features: int, depth: int, skip: bool, leak: float) -> Self:
        """With 0 features, it is for sparse ones."""
        heights = [1 + features, *[1] * (depth - 1), 1 + skip * features]
        tables = () if features else (np.zeros((0, 0), np.float32),) * (1 + skip)
        return cls(tuple(np.zeros((height, 0), np.float32) for height in heights), leak, tables)

    def blank(self) -> Self:
        """For the same features, with no neurons and no outputs."""
        tables = tuple(np.zeros((len(table), 0), np.float32) for table in self.tables)
        return replace(self.empty(self.features, self.depth, self.skip, self.leak), tables=tables)

    def predictor(self, centre: Any = None, offsets: Any = None) -> Predictor:
        centre = np.zeros(self.features) if centre is None else centre
        offsets = np.zeros(self.outputs) if offsets is None else offsets
        return engine().Predictor(self.layers, self.tables, self.leak, centre, offsets)

    @property
    def features(self) -> int:
        """The dense ones."""
        return len(self.layers[0]) - 1

    @property
    def width(self) -> int:
        return int(self.layers[0].shape[1])

    @property
    def depth(self) -> int:
        return len(self.layers) - 1

    @property
    def outputs(self) -> int:
        return int(self.layers[-1].shape[1])

    @property
    def skip(self) -> bool:
        return len(self.layers[-1]) > 1 + self.width or len(self.tables) > 1

    def from_neurons(self, layer: int) -> Singles:
        """The rows of a layer that read the block below."""
        return self.layers[layer][len(self.layers[layer]) - self.width :]

    def reads(self) -> Bools:
        """The dense features that have weights."""
        readers = [self.layers[0], self.layers[-1]][: 1 + self.skip]
        return np.asarray(np.hstack([m[1 : 1 + self.features] for m in readers]).any(axis=1))

    def weights(self) -> list[Singles]:
        """Each layer without its bias. Of sparse features, an even sample."""
        few = [table[:: 1 + len(table) // 512] for table in self.tables]
        matrices = [layer[1:] for layer in self.layers]
        for index, table in zip((0, -1), few, strict=False):
            matrices[index] = np.vstack([table, matrices[index]])
        return matrices

    def widened(self, places: Any) -> Self:
        """With new sparse features before these places, which nothing reads yet."""
        tables = tuple(np.insert(table, places, 0, axis=0) for table in self.tables if len(places))
        return replace(self, tables=tables or self.tables)

    def with_layers(self, layers: list[Singles]) -> Self:
        return replace(self, layers=tuple(np.ascontiguousarray(m, np.float32) for m in layers))

    def reframed(self, shift: Floats, unit: Floats) -> Self:
        """The same function, of (x − shift) / unit."""
        layers = [layer.copy() for layer in self.layers]
        for layer in [layers[0], layers[-1]] if self.skip else layers[:1]:
            layer[0] += shift @ layer[1 : 1 + self.features]
            layer[1 : 1 + self.features] *= unit[:, None].astype(np.float32)
        return self.with_layers(layers)

    def grown(self, neurons: int, outputs: int, rng: np.random.Generator) -> Self:
        """With random new neurons that nothing old reads, and new outputs that are 0."""
        layers = []
        for index, layer in enumerate(self.layers[:-1]):
            tall = np.pad(layer, ((0, neurons if index else 0), (0, 0)))
            fresh = rng.standard_normal((len(tall), neurons), np.float32)
            fresh[0] = 0
            layers.append(np.hstack([tall, fresh * math.sqrt((2 if index else 1) / len(tall))]))
        layers.append(np.pad(self.layers[-1], ((0, neurons), (0, outputs))))
        added = zip(self.tables, (neurons, outputs), strict=False)
        tables = tuple(np.pad(table, ((0, 0), (0, count))) for table, count in added)
        for table in tables[:1]:
            table[:, self.width :] = rng.standard_normal((len(table), neurons), np.float32)
            table[:, self.width :] *= TABLE_SPREAD
        return replace(self.with_layers(layers), tables=tables)

    def alive(self) -> Bools:
        """The neurons that something reads."""
        read = [self.from_neurons(layer).any(axis=1) for layer in range(1, self.depth + 1)]
        return np.asarray(np.any(read, axis=0))

    def only(self, neurons: Bools) -> Self:
        layers = [self.layers[0]] + [
            layer[np.append(np.ones(len(layer) - self.width, bool), neurons)]
            for layer in self.layers[1:]
        ]
        fewer = self.with_layers([layer[:, neurons] for layer in layers[:-1]] + layers[-1:])
        first = (np.compress(neurons, table, axis=1) for table in self.tables[:1])
        return replace(fewer, tables=(*first, *self.tables[1:]))

    def over(self, locked: Network) -> Self:
        """With the very bits of an earlier, smaller network in their places."""
        layers = [layer.copy() for layer in self.layers]
        for layer, old in zip(layers, locked.layers, strict=True):
            layer[: len(old), : old.shape[1]] = old
        return self.with_layers(layers)

    def reaches(self) -> Bools:
        """Neurons × outputs: whether a weight other than 0 leads from one to the other."""
        found = self.from_neurons(self.depth) != 0
        for layer in range(self.depth - 1, 0, -1):
            found |= (self.from_neurons(layer) != 0).astype(np.float32) @ found > 0
        return np.asarray(found)

    def off_diagonal(self) -> float:
        """The paper's OffDiag score of the top block: ‖W − diag W‖ / √n."""
        if self.depth == 1:
            return math.nan
        top = self.from_neurons(self.depth - 1)
        return float(np.linalg.norm(top - np.diag(np.diag(top))) / math.sqrt(self.width))

    def off_identity(self) -> float:
        """‖W − I‖ / √n, of the top block."""
        if self.depth == 1:
            return math.nan
        top = self.from_neurons(self.depth - 1)
        return float(np.linalg.norm(top - np.eye(self.width)) / math.sqrt(self.width))
