"""What a fitted estimator can answer."""

import copy
import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ontonet.checks import Bools, Floats, between, brief, floats, thread_count, whole
from ontonet.errors import InputError, located, one_of
from ontonet.io.storage import PathLike
from ontonet.learning.answers import Answers
from ontonet.learning.encoder_files import Fingerprint
from ontonet.learning.evaluation import (
    evaluate,
    evaluate_marks,
    right_answers,
    right_marks,
    true_marks,
)
from ontonet.learning.knowledge import CHUNK, Knowledge
from ontonet.learning.marks import MarkAnswers
from ontonet.learning.metrics import Evaluation
from ontonet.learning.network import Network
from ontonet.learning.ownership import Ownership
from ontonet.learning.rows import Matrix, Singles, check_size, chunks
from ontonet.learning.targets import listed, read_targets
from ontonet.learning.teaching import some_weights
from ontonet.learning.text import load_encoder
from ontonet.learning.vocabulary import SKETCH
from ontonet.ontology.graph import Ontology
from ontonet.progress import Reporter, reporter

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ENGINE_TYPES = np.dtype(np.float64), np.dtype(np.float32)  # what the engine reads as it is


class Model:
    """The half of a `Learner` that changes nothing."""

    freeze: bool
    multilabel: bool
    encoder: PathLike | None
    threads: int | None
    progress: Reporter | bool
    target_names_: list[str] | None
    text_name_: str | None
    n_features_in_: int
    feature_names_in_: NDArray[Any]
    _fingerprint: Fingerprint | None

    def _knowing(self, known: Knowledge) -> Self:
        self._answers = (MarkAnswers if known.catalogue.several else Answers)(known)
        self.classes_ = self._answers.classes
        return self

    @property
    def _fitted(self) -> Answers:
        """Each call takes this once, so a stage in another thread cannot change it midway."""
        if "_answers" not in self.__dict__:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return self._answers

    @property
    def _known(self) -> Knowledge:
        return self._fitted.known

    def _rows(self, X: Any, *, first: bool = False) -> Matrix:
        features = None if first else self.n_features_in_
        if first:
            name = next(iter(getattr(X, "columns", [getattr(X, "name", None)])), None)
            self.text_name_ = name if self.encoder is not None and isinstance(name, str) else None
            self._fingerprint = None
        if self.encoder is not None:
            X, fingerprint = self._embedded(X, self._fingerprint)
            self._fingerprint = fingerprint if first else self._fingerprint
        plain = type(X) is np.ndarray and X.dtype in ENGINE_TYPES and X.shape[1:] == (features,)
        if plain and len(X) and "feature_names_in_" not in self.__dict__:
            return X
        return self._validated(X, first)

    def _validated(self, X: Any, first: bool) -> Matrix:
        x = X if type(X) is np.ndarray and X.dtype in ENGINE_TYPES else floats(X, "X")
        if x.ndim != 2 or not x.size:
            raise InputError(f"X needs rows of features; got the shape {x.shape}")
        self.n_features_in_ = x.shape[1] if first else self.n_features_in_
        if x.shape[1] != self.n_features_in_:
            raise InputError(f"X has {x.shape[1]} features, and the model {self.n_features_in_}")
        return x

    def _embedded(self, texts: Any, expected: Fingerprint | None) -> tuple[Singles, Fingerprint]:
        if not isinstance(self.encoder, str | os.PathLike):
            raise InputError(f"encoder must be a name or a folder; got {brief(self.encoder)}")
        encoder = load_encoder(os.fspath(self.encoder), expected, thread_count(self.threads))
        with reporter(self.progress, "text") as report:
            return encoder(texts, report), encoder.fingerprint

    def embed(self, texts: Any) -> Singles:
        """The encoder's vectors. With `encoder` set to `None`, the model takes them as X.

        Args:
            texts: A list or a column.
        """
        return self._embedded(texts, getattr(self, "_fingerprint", None))[0]

    def _each_chunk(
        self, answers: Answers, x: Matrix, answer: Callable[[Matrix, Singles], NDArray[Any]]
    ) -> NDArray[Any]:
        """`answer` gets some of the rows at a time, and their outputs."""
        known, threads = answers.known, thread_count(self.threads)
        width = max(known.network.outputs, known.network.features, SKETCH)
        parts = list(chunks(x.shape[0], width, CHUNK))
        if parts[1:]:
            check_size(x)  # so that an error has the row's own number
        found: Any = None
        for chunk in parts:
            part = answer(x[chunk], known.outputs(x[chunk], threads)[0])
            if found is None:
                found = np.empty((x.shape[0], *part.shape[1:]), part.dtype)
            found[chunk] = part
        return np.asarray(found)

    def _chosen(self, answers: Answers, X: Any, least: float = 0.0) -> Bools:
        """With several labels a row: rows × `classes_`."""

        def chosen(x: Matrix, outputs: Singles) -> Bools:
            chances = answers.chances(
                outputs, answers.trust(x, outputs), thread_count(self.threads)
            )
            return chances >= least if least else chances > 0.5

        return self._each_chunk(answers, self._rows(X), chosen)

    def predict(
        self, X: Any, *, level: int | str | None = None, min_confidence: float = 0.0
    ) -> NDArray[Any]:
        """The likeliest classes, shaped like y.

        Args:
            X: The rows.
            level: Give one class for each row, no deeper than this: 0 is the top. Or a column of y.
            min_confidence: Fall back to the nearest ancestor that is at least this likely. Where
                none is, the answer is `None`, or a row of empty levels. With several labels a row,
                give the classes that are this likely, rather than those above a half.
        """
        answers = self._fitted
        if level is None and min_confidence == 0 and type(answers) is Answers:
            best = answers.known.best(self._rows(X), thread_count(self.threads))
            return np.asarray(answers.best.take(best, axis=0))
        least = between(min_confidence, "min_confidence", 0, 1)
        if isinstance(answers, MarkAnswers):
            if level is not None:
                raise InputError("level needs one label a row; use predict_proba(X, classes=)")
            return answers.shaped(self._chosen(answers, X, least))
        if isinstance(level, str):
            columns = self.target_names_ if answers.known.catalogue.columns else None
            names = [name.lower() for name in columns or ()]
            level = names.index(one_of("level", level, names))
        depth = None if level is None else whole(level, "level", 0)

        def places(x: Matrix, outputs: Singles) -> NDArray[Any]:
            trust = answers.trust(x, outputs) if least else 1
            return answers.fallen_back(outputs, trust, depth, least)

        return answers.spelt(self._each_chunk(answers, self._rows(X), places))

    def predict_proba(self, X: Any, *, classes: Any = None) -> Floats:
        """The probability that a row is in each class or below it, so none is above an ancestor.

        On rows unlike any that were taught, the probabilities fade towards uniform.

        Args:
            X: The rows.
            classes: Any classes of the ontology. Default: `classes_`.
        """
        answers, threads = self._fitted, thread_count(self.threads)
        keys = (
            None if classes is None else list(map(answers.known.catalogue.resolve, listed(classes)))
        )

        def chances(x: Matrix, outputs: Singles) -> Floats:
            if keys is None:
                return answers.chances(outputs, answers.trust(x, outputs), threads)
            return answers.of_classes(outputs, answers.trust(x, outputs), keys, threads)

        return self._each_chunk(answers, self._rows(X), chances)

    def novelty(self, X: Any) -> Floats:
        """From 0 to 1: the share of rows like the taught ones that are less strange than each row.

        So rejecting rows above 0.95 loses about 5% of those.

        Args:
            X: The rows.
        """
        answers = self._fitted
        return answers.novelty.shares(self._each_chunk(answers, self._rows(X), answers.strangeness))

    def decision_function(self, X: Any) -> Singles:
        """A score for each of `classes_`.

        For two classes and no `freeze`, it is their difference, as scikit-learn requires.

        Args:
            X: The rows.
        """
        answers = self._fitted
        scores = self._each_chunk(
            answers, self._rows(X), lambda _, outputs: answers.scores(outputs)
        )
        binary = scores.shape[1] == 2 and not (self.freeze or isinstance(answers, MarkAnswers))
        return scores[:, 1] - scores[:, 0] if binary else scores

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """The accuracy in all, by level and by stage, and the hierarchical scores.

        Args:
            X, y: Rows and their true classes.
        """
        answers = self._fitted
        if isinstance(answers, MarkAnswers):
            chosen = self._chosen(answers, X)
            with located("y"):
                return evaluate_marks(chosen, true_marks(answers.known, y, len(chosen)))
        best = answers.known.best(self._rows(X), thread_count(self.threads))
        with located("y"):
            return evaluate(answers.known, best, read_targets(y, len(best)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose answer is their class, or lies below it.

        With several labels a row, it is the share whose classes are all right.

        Args:
            X, y: Rows and their true classes.
            sample_weight: How much each row counts.
        """
        answers = self._fitted
        if isinstance(answers, MarkAnswers):
            chosen = self._chosen(answers, X)
            with located("y"):
                hits = right_marks(chosen, true_marks(answers.known, y, len(chosen)))
        else:
            best = answers.known.best(self._rows(X), thread_count(self.threads))
            with located("y"):
                hits = right_answers(answers.known, best, read_targets(y, len(best)))
        return float(np.average(hits, weights=some_weights(sample_weight, len(hits))))

    def activations(self, X: Any) -> list[Singles]:
        """Rows × neurons, for each block.

        Args:
            X: The rows.
        """
        return self._known.outputs(self._rows(X), thread_count(self.threads), 0)[:-1]

    def silenced(self, neurons: Any) -> Self:
        """A copy in which nothing reads these neurons.

        Args:
            neurons: Their numbers, as `ownership_` gives them.
        """
        network, chosen = self._known.network, np.ravel(neurons)
        if not np.isin(chosen, range(network.width)).all() or chosen.dtype == bool:
            raise InputError(f"the neurons are 0 to {network.width - 1}; got {brief(neurons)}")
        quiet = network.with_layers([layer.copy() for layer in network.layers])
        for layer in range(1, quiet.depth + 1):
            quiet.from_neurons(layer)[chosen.astype(int)] = 0
        return copy.copy(self)._knowing(replace(self._known, network=quiet))

    @property
    def ontology_(self) -> Ontology:
        """The given ontology, or the one that the columns of y describe."""
        return self._known.catalogue.graph

    @property
    def ownership_(self) -> Ownership:
        """Which neurons hold which classes: `neurons(name)`, `owned_by(name)`, `classes(neuron)`
        and `owners`.
        """
        return Ownership(self._known)

    @property
    def network_(self) -> Network:
        """With `layers`, `width`, `depth`, `off_diagonal()` and `off_identity()`."""
        return self._known.network

    @property
    def free_neurons_(self) -> int:
        """Those that the group lasso returned to the pool."""
        return self._known.capacity - self._known.network.width

    def plot(self, path: PathLike | None = None, X: Any = None) -> Figure:
        """Draw the weights, and who owns each neuron.

        Args:
            path: A file to save the picture in.
            X: Rows whose activations to draw too.
        """
        from ontonet.learning.pictures import plot_model

        return plot_model(self, path, X)

    def __sklearn_is_fitted__(self) -> bool:
        return "_answers" in self.__dict__

    def summary(self) -> str:
        """What the model knows, in words."""
        known, owners = self._known, self.ownership_.owners
        owned = sum(owner is not None for owner in owners)
        return (
            f"{len(self.classes_):,} classes from {known.rows:,} rows of "
            f"{known.intake.features:,} features, in {len(known.arrivals)} stage(s); "
            f"{known.network.depth} block(s) of {len(owners):,} neurons, {owned:,} of them owned "
            f"by a branch, and {self.free_neurons_:,} more free"
        )
