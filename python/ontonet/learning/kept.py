"""A memory of the rows themselves, for sparse rows and for rows with several labels.

A sparse row is smaller than its share of a cell would be, and a cell has but one class.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ontonet.checks import Bools, Floats, Ints
from ontonet.learning.rows import Matrix, Sparse, Taught, renumbered, stacked

MOST_NUMBERS, LEAST_ROWS = 5_000_000, 5000  # beyond both, a sample of the rows is kept


@dataclass(frozen=True)
class Kept:
    x: Matrix  # as it was given
    weights: Floats
    marks: Sparse  # rows × outputs
    scopes: Bools  # kinds of row × outputs: whether the lack of a mark means no
    scope_of: Ints  # by row

    @property
    def rows(self) -> int:
        return len(self.weights)

    @classmethod
    def of(cls, taught: Taught, outputs: int) -> Self:
        """`taught` has its marks and its named classes by output."""
        scope = np.isin(np.arange(outputs), taught.named or ()) | (not taught.partial)
        scope_of = np.zeros(len(taught.weights), np.int32)
        return cls(taught.x, taught.weights, taught.marks.tocsr(), scope[None], scope_of)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = np.cumsum([0, *(len(part.scopes) for part in parts)])
        scope_of = [part.scope_of + first for part, first in zip(parts, firsts, strict=False)]
        scopes, which = np.unique(
            np.vstack([part.scopes for part in parts]), axis=0, return_inverse=True
        )
        return cls(
            stacked([part.x for part in parts]),
            np.concatenate([part.weights for part in parts]),
            stacked([part.marks for part in parts]),
            scopes,
            which[np.concatenate(scope_of)].astype(np.int32),
        )

    def only(self, rows: Any) -> Self:
        parts = self.x[rows], self.weights[rows], self.marks[rows]
        return type(self)(*parts, self.scopes, self.scope_of[rows])

    def renumbered(self, outputs: Any, count: int, *, silent: bool = False) -> Self:
        """Output k becomes `outputs[k]`, or goes if that is −1. To any others the rows say no,
        unless they are `silent`."""
        scopes, kept = np.zeros((count, len(self.scopes)), bool), np.greater_equal(outputs, 0)
        np.logical_or.at(scopes, np.compress(kept, outputs), self.scopes.T[kept])
        scopes[~np.isin(np.arange(count), outputs)] = not silent
        return replace(self, marks=renumbered(self.marks, outputs, count), scopes=scopes.T)

    def followed_by(self, new: Self, named: Bools | None) -> Self:
        """With `named`, a row that comes again takes the place of the earlier one, and keeps that
        one's marks for the outputs that are not named."""
        if named is None:
            return self.joined([self, new])
        earlier = defaultdict(list)
        for row, key in reversed(list(enumerate(_keys(self.x)))):
            earlier[key].append(row)
        twins = np.array([earlier[key].pop() if earlier[key] else -1 for key in _keys(new.x)], int)
        again = twins >= 0
        before = self.only(twins[again])
        marks = new.marks[again] + before.marks.multiply(~named).tocsr()
        marks.eliminate_zeros()
        both = replace(new.only(again), marks=marks, scope_of=before.scope_of)
        others = self.only(~np.isin(np.arange(self.rows), twins))
        return self.joined([others, replace(both, scopes=self.scopes | named), new.only(~again)])

    def thinned(self, rng: np.random.Generator) -> Self:
        """Rows of rare classes are the last to go, and those that stay take the others' weight."""
        room = max(LEAST_ROWS, self.rows * MOST_NUMBERS // max(self.x.size, 1))
        if self.rows <= room:
            return self
        counts = np.maximum(self.marks.T @ self.weights, 1e-300)
        rarity = self.marks.multiply(1 / counts).max(axis=1).toarray().ravel()
        rarity[rarity == 0] = 1 / self.weights.sum()
        # Priority sampling (Duffield, Lund and Thorup), which keeps every sum of weights unbiased.
        sizes = self.weights * rarity
        priorities = sizes / (1 - rng.random(self.rows))
        threshold = np.partition(priorities, -room - 1)[-room - 1]
        heavier = replace(self, weights=self.weights * np.maximum(1, threshold / sizes))
        return heavier.only(priorities > threshold)


def _keys(x: Matrix) -> list[bytes]:
    if isinstance(x, np.ndarray):
        return [row.tobytes() for row in x.astype(float)]
    entries = np.c_[x.indices, x.data].astype(float)
    return [row.tobytes() for row in np.split(entries, x.indptr[1:-1])][: x.shape[0]]
