"""A model under study, and the work done on it in the background. It knows nothing of the page."""

import copy
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

import ontonet as on
from ontonet.learning.classifier import OntologyClassifier
from ontonet.learning.learner import Snapshot

PACE = 1 / 40  # seconds between snapshots, at least: the toy world would be over in a blink
MOST_SCORED = 1000  # rows
EXPERIMENTS = {"A": ("category", "kind"), "B": ("motion", "category")}


class Subject(NamedTuple):
    """A model, perhaps untrained, and rows with a label at each level."""

    model: OntologyClassifier
    x: NDArray[Any]
    levels: dict[str, NDArray[Any]]  # the labels, or the paths down to them


def toy_subject(**settings: Any) -> Subject:
    world = on.toy_world()
    edges = [*world.ontology.edges, (None, "moving"), (None, "static")]
    settings = {"width": 16, "zip": None, "branch_width": 2, "replay": True} | settings
    model = OntologyClassifier.preset("paper", ontology=on.Ontology.from_edges(edges), **settings)
    return Subject(
        model, world.X, {"category": world.category, "kind": world.kind, "motion": world.motion}
    )


class _Abandoned(Exception):
    pass


class Workshop:
    """A fifth of the rows is held out, to score and to show."""

    def __init__(self, subject: Subject) -> None:
        self._first = subject
        self._worker: threading.Thread | None = None
        self._running, self._abandon = threading.Event(), False
        self._due = 0.0  # when the next snapshot may come
        self._open(subject)

    def _open(self, subject: Subject) -> None:
        self.subject, self.model = subject, copy.copy(subject.model)
        order = np.random.default_rng(0).permutation(len(subject.x))
        held, self._taught = np.split(order, [min(MOST_SCORED, (len(order) + 3) // 5)])
        self.held_out = subject.x[held]
        labels = {
            name: (y if y.ndim == 1 else y[:, -1])[held] for name, y in subject.levels.items()
        }
        self.history = on.History(self.held_out, labels)
        self.shown, self.message = self.model, "Ready."

    @property
    def busy(self) -> bool:
        return self._worker is not None and self._worker.is_alive()

    def pause(self, paused: bool) -> None:
        (self._running.clear if paused else self._running.set)()

    def stop(self) -> None:
        self._abandon = True
        self._running.set()
        if self._worker is not None:
            self._worker.join()

    def reset(self) -> None:
        self.stop()
        self._open(self._first)

    def train(self, level: str) -> None:
        self._start(lambda: self._learn(self.model.fit, level))

    def extend(self, level: str) -> None:
        self._start(lambda: self._learn(self.model.extend, level))

    def zip(self, method: str) -> None:
        self._start(lambda: self._zip(method))

    def experiment(self, letter: str) -> None:
        """The paper's protocol, on the toy world: learn, zip, and learn more with no memory."""
        self.stop()
        self._open(toy_subject(branch_width=0, replay=False))
        first, second = EXPERIMENTS[letter]

        def work() -> None:
            self._learn(self.model.fit, first)
            self._zip("ramp")
            self._learn(self.model.extend, second)

        self._start(work)

    def _learn(self, method: Callable[..., object], level: str) -> None:
        if level not in self.subject.levels:
            raise on.InputError("there are no rows to learn from; start with --data FILE")
        self._doing = f"Learning {level}"
        method(
            self.subject.x[self._taught],
            self.subject.levels[level][self._taught],
            watch=self._watch,
        )

    def _zip(self, method: str) -> None:
        if not self.model.__sklearn_is_fitted__():
            raise on.InputError("train a level first")
        self._doing = "Zipping"
        self.model.zip_block(method, watch=self._watch)

    def _watch(self, now: Snapshot) -> None:
        self.history(now)
        self.shown = cast("OntologyClassifier", now.model)
        self.message = f"{self._doing}: step {now.step:,}"
        time.sleep(max(0, self._due - time.monotonic()))
        self._running.wait()
        self._due = time.monotonic() + PACE
        if self._abandon:
            raise _Abandoned

    def _start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            moments = len(self.history)
            try:
                work()
                outcome = "Done."
            except _Abandoned:
                outcome = "Stopped."
            except Exception as error:  # the model is as it was
                del self.history[moments:]
                outcome = f"That failed, and nothing changed: {error}"
            self.shown, self.message = copy.copy(self.model), outcome

        if not self.busy:
            self._abandon = False
            self._running.set()
            self._worker = threading.Thread(target=run, daemon=True)
            self._worker.start()
