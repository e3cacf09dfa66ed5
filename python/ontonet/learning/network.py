"""A network's weights, and the ways that it grows and shrinks."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ontonet.checks import Bools, Floats
from ontonet.learning.scaling import Singles


@dataclass(frozen=True)
class Network:
    """Blocks of one width, and then the head, as in cpp/network/network.hpp.

    Each matrix has a column for each thing that it writes. Its rows are the bias, the features if
    it reads them, and the neurons below. A *neuron* is the same place in every block, so that a
    block can become the identity without mixing owners.
    """

    layers: tuple[Singles, ...]
    leak: float

    @classmethod
    def empty(cls, features: int, depth: int, skip: bool, leak: float) -> Self:
        heights = [1 + features, *[1] * (depth - 1), 1 + skip * features]
        return cls(tuple(np.zeros((height, 0), np.float32) for height in heights), leak)

    @property
    def features(self) -> int:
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
        return len(self.layers[-1]) > 1 + self.width

    def from_neurons(self, layer: int) -> Singles:
        """The rows of a layer that read the block below."""
        return self.layers[layer][len(self.layers[layer]) - self.width :]

    def with_layers(self, layers: list[Singles]) -> Self:
        return replace(self, layers=tuple(np.ascontiguousarray(m, np.float32) for m in layers))

    def reframed(self, shift: Floats, unit: Floats) -> Self:
        """The same function, of (x − shift) / unit."""
        layers = [layer.copy() for layer in self.layers]
        for layer in [layers[0], layers[-1]] if self.skip else layers[:1]:
            layer[0] += shift @ layer[1 : 1 + self.features]
            layer[1 : 1 + self.features] *= unit[:, None]
        return self.with_layers(layers)

    def grown(self, neurons: int, outputs: int, rng: np.random.Generator) -> Self:
        """With random new neurons that nothing old reads, and new outputs that are 0."""
        layers = []
        for index, layer in enumerate(self.layers[:-1]):
            tall = np.pad(layer, ((0, neurons if index else 0), (0, 0)))
            fresh = rng.standard_normal((len(tall), neurons), np.float32)
            fresh[0] = 0
            layers.append(np.hstack([tall, fresh * math.sqrt((2 if index else 1) / len(tall))]))
        return self.with_layers([*layers, np.pad(self.layers[-1], ((0, neurons), (0, outputs)))])

    def alive(self) -> Bools:
        """The neurons that something reads."""
        read = [self.from_neurons(layer).any(axis=1) for layer in range(1, self.depth + 1)]
        return np.asarray(np.any(read, axis=0))

    def only(self, neurons: Bools) -> Self:
        layers = [self.layers[0]] + [
            layer[np.append(np.ones(len(layer) - self.width, bool), neurons)]
            for layer in self.layers[1:]
        ]
        return self.with_layers([layer[:, neurons] for layer in layers[:-1]] + layers[-1:])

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
