"""Following a model as it trains."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ontonet.io.storage import PathLike
from ontonet.learning.pictures import plot_history

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ontonet.learning.learner import Learner, Snapshot


class Moment(NamedTuple):
    step: int  # since the history began
    phase: str
    accuracy: dict[str, float]  # at each level that has been taught
    off_diagonal: float
    pressure: float


def level_accuracy(model: Learner, X: Any, y: Any) -> float | None:
    """As the paper has it: by the best score among the level's classes. `None` if untaught."""
    names, truths = model.classes_.astype(str), np.asarray(y).astype(str)
    columns = np.flatnonzero(np.isin(names, truths))
    if not columns.size:
        return None
    scores = model.decision_function(X)
    scores = np.stack([0 * scores, scores], axis=1) if scores.ndim == 1 else scores
    return float(
        np.mean((names[columns[scores[:, columns].argmax(axis=1)]] == truths)[truths != ""])
    )


class History(list[Moment]):
    """Pass it as `watch=`. It records a `Moment` every few steps of training.

    Args:
        X: The rows to score.
        levels: From a level's name to the rows' labels at that level.
    """

    def __init__(self, X: Any, levels: Mapping[str, Any]) -> None:
        self._x, self._levels, self._last = X, levels, (0, "")

    def __call__(self, now: Snapshot) -> None:
        step, phase = self._last
        taken = now.step - step if now.step > step and now.phase == phase else now.step
        self._last = now.step, now.phase
        scores = {name: level_accuracy(now.model, self._x, y) for name, y in self._levels.items()}
        accuracy = {name: score for name, score in scores.items() if score is not None}
        total = taken + (self[-1].step if self else 0)
        self.append(
            Moment(total, now.phase, accuracy, now.model.network_.off_diagonal(), now.pressure)
        )

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the accuracy at each level, the OffDiag score and λ.

        Args:
            path: A file to save the picture in.
        """
        return plot_history(self, path)
