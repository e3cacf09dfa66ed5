"""The estimator."""

import copy
import html
import numbers
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ontonet.checks import Floats, Ints, brief, thread_count, whole
from ontonet.errors import InputError, located, one_of
from ontonet.learning import files
from ontonet.learning.answers import Answers
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.evaluation import evaluate, right_answers
from ontonet.learning.knowledge import Knowledge, check_size, overflow
from ontonet.learning.metrics import Evaluation
from ontonet.learning.network import Network
from ontonet.learning.ownership import Ownership
from ontonet.learning.recipe import PRESETS, ZIPS, Recipe
from ontonet.learning.scaling import Moments, Singles
from ontonet.learning.stage import Stage
from ontonet.learning.targets import read_targets
from ontonet.learning.text import load_encoder
from ontonet.ontology.graph import Ontology
from ontonet.progress import Reporter, reporter
from ontonet.storage import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_FEATURES, MOST_NUMBERS = 100_000, 2_000_000_000
_DIRECT = np.dtype(np.float32), np.dtype(np.float64)  # what the engine reads as it is


class Snapshot(NamedTuple):
    """A moment of training."""

    phase: str  # "reserve", "learn" or "zip"
    step: int
    steps: int
    pressure: float  # the zip's λ
    model: "OntologyClassifier"


Watch = Callable[[Snapshot], object] | None


class OntologyClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A network that learns a taxonomy in stages, and needs no old rows to keep the old classes.

    Args:
        ontology: The classes and their parents. Without it, they come from the columns of y.
        freeze: Lock all earlier weights at each stage, so that old scores keep every bit.
        random_state: The seed.
        encoder: A sentence encoder, by its name on the model hub or its folder. X is then texts.
        width, depth: The neurons that all classes share in a block, and the number of blocks.
        branch_width: The further neurons that each top branch gets for itself.
        skip: The head reads the features too.
        leak: The slope of the ReLU below 0.
        replay: Rehearse old classes from the memory. Without it, they are forgotten.
        zip: After each stage, make the top block the identity. See `zip_block`.
        lasso, keep: The strength of the group lasso, and the share of neurons that it spares.
        steps: For each stage. By default they follow from the rows and the classes.
        optimizer: "adam" or "sgd".
        threads: For prediction. Default: every core.
        progress: A function to call during training, or whether to show a bar.
    """

    _text_name: str | None
    _encoder_digest: str | None

    def __init__(
        self,
        ontology: Ontology | None = None,
        *,
        freeze: bool = False,
        random_state: Any = 0,
        encoder: PathLike | None = None,
        width: int = 256,
        depth: int = 1,
        branch_width: int = 16,
        skip: bool = True,
        leak: float = 0.01,
        replay: bool = True,
        zip: str | None = None,
        lasso: float = 0.0,
        keep: float = 0.2,
        steps: int | None = None,
        batch_size: int = 128,
        optimizer: str = "adam",
        learning_rate: float = 2e-3,
        weight_decay: float = 0.2,
        label_smoothing: float = 0.2,
        threads: int | None = None,
        progress: Reporter | bool = False,
    ) -> None:
        self.ontology = ontology
        self.freeze = freeze
        self.random_state = random_state
        self.encoder = encoder
        self.width = width
        self.depth = depth
        self.branch_width = branch_width
        self.skip = skip
        self.leak = leak
        self.replay = replay
        self.zip = zip
        self.lasso = lasso
        self.keep = keep
        self.steps = steps
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.label_smoothing = label_smoothing
        self.threads = threads
        self.progress = progress

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """ "paper": four blocks, the ramped zip, no memory. "reservations" adds lasso and lock."""
        return cls(**PRESETS[one_of("preset", name, PRESETS)] | changes)

    # Each of these works on a copy, and takes it over in one step: a failure changes nothing.

    def fit(self, X: Any, y: Any, *, watch: Watch = None) -> Self:
        """Forget everything, and learn a first stage. y has a class for each row, or a path.

        `watch` is called with a `Snapshot` every few steps.
        """
        draft = copy.copy(self)
        x = draft._rows(X, first=True)
        check_size(x)
        recipe = Recipe.of(vars(self))
        network = Network.empty(x.shape[1], recipe.depth, recipe.skip, recipe.leak)
        draft.target_names_ = None
        return self._become(
            draft._taught(Knowledge(Catalogue(), Moments.about(x), network), x, y, watch)
        )

    def extend(
        self, X: Any, y: Any, *, ontology: Ontology | None = None, watch: Watch = None
    ) -> Self:
        """Learn new classes, a finer level or more rows, perhaps under a new taxonomy."""
        draft = copy.copy(self)
        draft.ontology = self.ontology if ontology is None else ontology
        if not self.__sklearn_is_fitted__():
            return self._become(draft.fit(X, y, watch=watch))
        check_size(x := self._rows(X))
        return self._become(draft._taught(self._known, x, y, watch))

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """`extend`, by scikit-learn's name. Classes need not be announced."""
        return self.extend(X, y)

    def reorganise(self, ontology: Ontology) -> Self:
        """Move to a new version of the taxonomy, with no rows."""
        draft = copy.copy(self)
        draft.ontology = ontology
        known = replace(self._known, catalogue=draft._placed(self._known.catalogue))
        return self._become(draft._after(Stage.learn, known))

    def zip_block(self, method: str = "one_shot", X: Any = None, *, watch: Watch = None) -> Self:
        """Make the top block the identity, and keep the scores on X or on the memory's samples.

        "ramp" distils under a rising identity penalty; "one_shot" refits the head by ridge. For
        comparison, "hard" hides the scores from the top block, and "switch" refits nothing.
        """
        method, known = one_of("zip", method, ZIPS), self._known
        if known.network.depth < 2:
            raise InputError("a zip needs a block below the top one: fit with depth 2 or more")
        if self.freeze:
            raise InputError("freeze has locked the weights; with zip=, each stage zips first")
        x = None if X is None else self._rows(X)
        return self._become(
            copy.copy(self)._after(lambda stage: stage.zip(method, x), known, watch=watch)
        )

    def _taught(self, known: Knowledge, x: NDArray[Any], y: Any, watch: Watch) -> Self:
        targets = read_targets(y, len(x))
        with located("y"):
            catalogue, numbers = self._placed(known.catalogue).with_targets(targets)
        if targets.names and targets.columns == catalogue.columns:
            self.target_names_: list[str] | None = targets.names
        rows = x, np.array(numbers, np.int32)[targets.which]
        return self._after(Stage.learn, replace(known, catalogue=catalogue), rows, watch)

    def _placed(self, catalogue: Catalogue) -> Catalogue:
        if not isinstance(self.ontology, Ontology | None):
            raise InputError(f"ontology must be an Ontology; got {brief(self.ontology)}")
        return catalogue if self.ontology is None else catalogue.under(self.ontology)

    def _after(
        self,
        work: Callable[[Stage], Knowledge],
        known: Knowledge,
        rows: tuple[NDArray[Any], Ints] | None = None,
        watch: Watch = None,
    ) -> Self:
        x, classes = rows or (np.zeros((0, known.network.features)), np.zeros(0, np.int32))
        try:
            seed = check_random_state(self.random_state).randint(2**31)
        except ValueError as error:
            raise InputError(f"random_state: {error}") from None
        rng = np.random.default_rng([seed, len(known.arrivals)])

        def show(phase: str, step: int, steps: int, pressure: float, now: Knowledge) -> None:
            assert watch is not None
            watch(Snapshot(phase, step, steps, pressure, copy.copy(self)._knowing(now)))

        with reporter(self.progress, "step") as report:
            stage = Stage(
                known,
                x,
                classes,
                Recipe.of(vars(self)),
                rng,
                report,
                None if watch is None else show,
            )
            return self._knowing(work(stage))

    def _knowing(self, known: Knowledge) -> Self:
        self._answers = Answers(known)
        self.classes_ = self._answers.classes
        return self

    def _become(self, other: Self) -> Self:
        self.__dict__ = other.__dict__
        return self

    @property
    def _known(self) -> Knowledge:
        if "_answers" not in self.__dict__:
            check_is_fitted(self)
        return self._answers.known

    def _rows(self, X: Any, *, first: bool = False) -> NDArray[Any]:
        features = None if first else self._known.network.features
        if first:
            self._text_name, self._encoder_digest = None, None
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
        encoder = load_encoder(os.fspath(self.encoder))
        if first:
            name = next(iter(getattr(texts, "columns", [getattr(texts, "name", None)])), None)
            self._text_name = name if isinstance(name, str) else None
            self._encoder_digest = encoder.digest
        elif self._encoder_digest not in (None, encoder.digest):
            raise InputError(f"{self.encoder} is not the encoder that the model learned with")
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
            return self._answers.best.take(best, axis=0)
        if not isinstance(min_confidence, numbers.Real) or not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence must be from 0 to 1; got {brief(min_confidence)}")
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

    def plot(self, path: PathLike | None = None, X: Any = None) -> "Figure":
        """Draw the weights, who owns each neuron, and the activations for the rows of X."""
        from ontonet.learning.pictures import plot_model

        return plot_model(self, path, X)

    def save(self, path: PathLike) -> None:
        """Write a safetensors file. An earlier one is replaced only once the new one is whole."""
        known, encoder = self._known, self.encoder and os.fspath(self.encoder)
        settings: dict[str, Any] = asdict(Recipe.of(vars(self))) | {
            "random_state": int(self.random_state)
            if isinstance(self.random_state, numbers.Integral)
            else None,
            "encoder": os.path.abspath(encoder) if encoder and os.path.isdir(encoder) else encoder,
        }
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        about = files.About(
            settings, names, self.target_names_, self._text_name, self._encoder_digest
        )
        files.write_model(path, known, about)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model, which can be extended. No code in the file is run."""
        known, about = files.read_model(path)
        model = cls(known.catalogue.graph if known.catalogue.given else None)
        with located(str(path)):
            if strange := about.settings.keys() - model.get_params().keys():
                raise InputError(f"unknown settings: {brief(strange)}")
            Recipe.of(vars(model.set_params(**about.settings)))
        model.n_features_in_, model.target_names_ = known.network.features, about.target_names
        model._text_name, model._encoder_digest = about.text_name, about.encoder_digest
        if about.feature_names is not None:
            model.feature_names_in_ = np.array(about.feature_names, object)
        return model._knowing(known)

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
