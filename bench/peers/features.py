"""5,000 random ReLU features and ridge, in the manner of RanPAC. Its sums forget nothing."""

import numpy as np
import scipy.linalg


class RandomFeatures:
    def __init__(self, seed, size=5000):
        self.rng, self.size, self.classes = np.random.default_rng(seed), size, {}
        self.gram, self.moments = np.zeros((size, size), "f4", "F"), np.zeros((size, 0), "f4")

    def features(self, x):
        hidden = (x - self.centre) @ self.projection
        return np.maximum(hidden, 0, out=hidden)

    def add(self, x, y):
        if not self.classes:
            self.centre = x.mean(axis=0)
            scale = np.linalg.norm(x - self.centre) / len(x) ** 0.5
            self.projection = self.rng.standard_normal((x.shape[1], self.size), "f4") / float(scale)
        which = [self.classes.setdefault(label, len(self.classes)) for label in y.tolist()]
        hidden, count = self.features(x), len(self.classes)
        self.gram = scipy.linalg.blas.ssyrk(1, hidden.T, 1, self.gram, lower=1, overwrite_c=1)
        self.moments = np.pad(self.moments, ((0, 0), (0, count - self.moments.shape[1])))
        self.moments += hidden.T @ np.eye(count, dtype="f4")[which]

    def solve(self, ridge):
        gram = self.gram.copy("F")
        gram[np.diag_indices(self.size)] += ridge
        factor = scipy.linalg.cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
        self.weights = scipy.linalg.cho_solve(factor, self.moments, check_finite=False)
        return self

    def score(self, x, y):
        return np.mean(
            np.array(list(self.classes))[(self.features(x) @ self.weights).argmax(1)] == y
        )

    @property
    def nbytes(self):
        return self.gram.nbytes + self.moments.nbytes + self.projection.nbytes
