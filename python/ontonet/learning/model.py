"""What a fitted estimator can answer."""

import copy
import html
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ontonet.checks import Floats, between, brief, thread_count, whole
from ontonet.errors import InputError, located, one_of
from ontonet.io.storage import PathLike
from ontonet.learning.answers import Answers
from ontonet.learning.encoder_files import Fingerprint
from ontonet.learning.evaluation import evaluate, right_answers
from ontonet.learning.knowledge import Knowledge, overflow
from ontonet.learning.metrics import Evaluation
from ontonet.learning.network import Network
from ontonet.learning.ownership import Ownership
from ontonet.learning.scaling import Singles
from ontonet.learning.targets import read_targets
from ontonet.learning.text import load_encoder
from ontonet.ontology.graph import Ontology
from ontonet.progress import Reporter, reporter

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_FEATURES, MOST_NUMBERS = 100_000, 2_000_000_000
_DIRECT = np.dtype(np.float32), np.dtype(np.float64)  # what the engine reads as it is


class Model(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The half of `OntologyClassifier` that changes nothing."""

    freeze: bool
    encoder: PathLike | None
    threads: int | None
    progress: Reporter | bool
    target_names_: list[str] | None
    _text_name: str | None
    _fingerprint: Fingerprint | None

    def _knowing(self, known: Knowledge) -> Self:
        self._answers = Answers(known)
        self.classes_ = self._answers.classes
        return self

    @property
    def _known(self) -> Knowledge:
        if "_answers" not in self.__dict__:
            check_is_fitted(self)
        return self._answers.known

    def _rows(self, X: Any, *, first: bool = False) -> NDArray[Any]:
        features = None if first else self._known.network.features
        if first:
            self._text_name, self._fingerprint = None, None
        if self.encoder is not None:
            X = self._embedded(X, first)
        plain = type(X) is np.ndarray and X.dtype in _DIRECT and X.shape[1:] == (features,)
        if plain and len(X) and "feature_names_in_" not in self.__dict__:
            return X  # type: ignore[no-any-return]
        try:
            x = validate_data(
                self,
                X,
                reset=first,
                dtype=_DIRECT[::-1],
                accept_sparse=True,
                ensure_all_finite=False,
            )
        except ValueError as error:
            hint = "; for texts, set encoder=" if "convert string" in str(error) else ""
            raise InputError(f"{error}{hint}") from None
        if x.shape[1] > MOST_FEATURES or x.shape[0] * x.shape[1] > MOST_NUMBERS:
            raise InputError(
                f"X may have {MOST_FEATURES:,} features and {MOST_NUMBERS:,} entries; got {x.shape}"
            )
        return np.asarray(x.astype(np.float32).toarray() if scipy.sparse.issparse(x) else x)

    def _embedded(self, texts: Any, first: bool) -> Singles:
        if not isinstance(self.encoder, str | os.PathLike):
            raise InputError(f"encoder must be a name or a folder; got {brief(self.encoder)}")
        encoder = load_encoder(
            os.fspath(self.encoder), self._fingerprint, thread_count(self.threads)
        )
        if first:
            name = next(iter(getattr(texts, "columns", [getattr(texts, "name", None)])), None)
            self._text_name = name if isinstance(name, str) else None
            self._fingerprint = encoder.fingerprint
        with reporter(self.progress, "text") as report:
            return encoder(texts, report)

    def _outputs(self, X: Any) -> Singles:
        return self._known.outputs(self._rows(X), thread_count(self.threads))[-1]

    def _best(self, X: Any) -> NDArray[np.intp]:
        best = self._known.predictor.best(x := self._rows(X), thread_count(self.threads))
        if best is None:
            raise overflow(x)
        return best

    def predict(
        self, X: Any, *, level: int | str | None = None, min_confidence: float = 0.0
    ) -> NDArray[Any]:
        """The likeliest classes, shaped like y.

        Args:
            level: Give one class for each row, no deeper than this: 0 is the top. Or a column of y.
            min_confidence: Fall back to the nearest ancestor that is at least this likely. Where
                none is, the answer is `None`, or a row of empty levels.
        """
        if level is None and min_confidence == 0:
            best = self._best(X)
            return np.asarray(self._answers.best.take(best, axis=0))
        min_confidence = between(min_confidence, "min_confidence", 0, 1)
        outputs = self._outputs(X)
        if isinstance(level, str):
            names = [
                name.lower() for name in self.target_names_ or () if self._known.catalogue.columns
            ]
            level = names.index(one_of("level", level, names))
        level = None if level is None else whole(level, "level", 0)
        chunks = np.array_split(outputs, 1 + outputs.size // 1_000_000)
        places = [self._answers.fallen_back(chunk, level, min_confidence) for chunk in chunks]
        return self._answers.spelt(np.concatenate(places))

    def predict_proba(self, X: Any, *, classes: Any = None) -> Floats:
        """The probability that a row is in each of `classes_`, or in any `classes` of the ontology.

        No class is likelier than its ancestors.
        """
        outputs = self._outputs(X)
        if classes is None:
            return self._answers.probabilities(outputs, self._answers.order)
        words = [classes] if isinstance(classes, str | int) else classes
        return self._answers.of_classes(outputs, list(map(self.ontology_.resolve, words)))

    def decision_function(self, X: Any) -> Singles:
        """A score for each of `classes_`.

        For two classes and no `freeze`, it is their difference, as scikit-learn requires.
        """
        outputs = self._outputs(X)
        scores = self._answers.scores(outputs)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 and not self.freeze else scores

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """The accuracy in all, by level and by stage, and the hierarchical scores."""
        best = self._best(X)
        with located("y"):
            return evaluate(self._known, best, read_targets(y, len(best)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose answer is their class, or lies below it."""
        best = self._best(X)
        with located("y"):
            hits = right_answers(self._known, best, read_targets(y, len(best)))
        return float(np.average(hits, weights=sample_weight))

    def activations(self, X: Any) -> list[Singles]:
        """Rows × neurons, for each block."""
        return self._known.outputs(self._rows(X), thread_count(self.threads), 0)[:-1]

    def silenced(self, neurons: Any) -> Self:
        """A copy in which nothing reads these neurons."""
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
        """Draw the weights, who owns each neuron, and the activations for the rows of X."""
        from ontonet.learning.pictures import plot_model

        return plot_model(self, path, X)

    def __sklearn_is_fitted__(self) -> bool:
        return "_answers" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def summary(self) -> str:
        """What the model knows, in words."""
        known, owners = self._known, self.ownership_.owners
        owned = sum(owner is not None for owner in owners)
        return (
            f"{len(self.classes_):,} classes from {known.moments.sums[0, 0]:,.0f} rows of "
            f"{known.network.features:,} features, in {len(known.arrivals)} stage(s); "
            f"{known.network.depth} block(s) of {len(owners):,} neurons, {owned:,} of them owned "
            f"by a branch, and {self.free_neurons_:,} more free"
        )

    def _repr_html_inner(self) -> str:
        settings: str = super()._repr_html_inner()
        if not self.__sklearn_is_fitted__():
            return settings
        return f"{settings}<pre>{html.escape(self.summary())}</pre>{self.ontology_._repr_html_()}"
