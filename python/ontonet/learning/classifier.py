"""The estimator: its settings, its stages and its file."""

import copy
import functools
import numbers
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from ontonet.checks import Ints, brief
from ontonet.errors import InputError, located, one_of
from ontonet.io.storage import PathLike
from ontonet.learning import files
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.encoder_files import Fingerprint, loaded_name, stored_name
from ontonet.learning.knowledge import Knowledge, check_size
from ontonet.learning.model import Model
from ontonet.learning.network import Network
from ontonet.learning.recipe import PRESETS, ZIPS, Recipe
from ontonet.learning.scaling import Moments
from ontonet.learning.stage import Stage
from ontonet.learning.targets import read_targets
from ontonet.learning.turns import turn_at, turn_of
from ontonet.ontology.graph import Ontology
from ontonet.progress import Reporter, reporter


class Snapshot(NamedTuple):
    """A moment of training."""

    phase: str  # "reserve", "learn" or "zip"
    step: int
    steps: int
    pressure: float  # the zip's λ
    model: OntologyClassifier


Watch = Callable[[Snapshot], object] | None


def _in_turn[M, **P, R](method: Callable[Concatenate[M, P], R]) -> Callable[Concatenate[M, P], R]:
    @functools.wraps(method)
    def locked(model: M, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with turn_of(model):
            return method(model, *args, **kwargs)

    return locked


class OntologyClassifier(Model):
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
        threads: For prediction and the encoder. Default: every core.
        progress: A function to call during training, or whether to show a bar.
    """

    _changes: int  # counts the stages and corrections
    _origins: dict[Path, tuple[str, int]]  # by file: its checksum and `_changes`, when last seen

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

    @_in_turn
    def fit(self, X: Any, y: Any, *, watch: Watch = None) -> Self:
        """Forget everything, and learn a first stage. y has a class for each row, or a path.

        `watch` is called with a `Snapshot` every few steps.
        """
        draft = copy.copy(self)
        x = draft._rows(X, first=True)
        check_size(x)
        recipe = Recipe.of(vars(self))
        network = Network.empty(x.shape[1], recipe.depth, recipe.skip, recipe.leak)
        draft.target_names_, draft._origins, draft._changes = None, {}, 0
        return self._become(
            draft._taught(Knowledge(Catalogue(), Moments.about(x), network), x, y, watch)
        )

    @_in_turn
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

    @_in_turn
    def reorganise(self, ontology: Ontology) -> Self:
        """Move to a new version of the taxonomy, with no rows."""
        draft = copy.copy(self)
        draft.ontology = ontology
        known = replace(self._known, catalogue=draft._placed(self._known.catalogue))
        return self._become(draft._after(Stage.learn, known))

    @_in_turn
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
            self.target_names_ = targets.names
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
            self._changes += 1
            return self._knowing(work(stage))

    def _become(self, other: Self) -> Self:
        self.__dict__ = other.__dict__
        return self

    @_in_turn
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model. An earlier file is replaced only once the new one is whole.

        Args:
            path: The file.
            overwrite: Replace it even if someone else has changed it while this model learned.
        """
        known, target = self._known, Path(path).resolve()
        settings: dict[str, Any] = asdict(Recipe.of(vars(self))) | {
            "random_state": int(self.random_state)
            if isinstance(self.random_state, numbers.Integral)
            else None,
            "encoder": self.encoder and stored_name(os.fspath(self.encoder), target),
        }
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        digest, revision = self._fingerprint or (None, None)
        about = files.About(settings, names, self.target_names_, self._text_name, digest, revision)
        with turn_at(path):
            checksum, changes = self._origins.get(target, (None, self._changes))
            stale = changes != self._changes and files.checksum_of(path) not in (None, checksum)
            if stale and not overwrite:
                raise InputError(
                    f"{path}: someone else has saved it meanwhile, and their changes would be "
                    "lost; load it and repeat yours, or save under another name"
                )
            checksum = files.write_model(path, known, about)
        self._origins = self._origins | {target: (checksum, self._changes)}

    @classmethod
    def load(cls, path: PathLike, *, encoder: PathLike | None = None) -> Self:
        """Read a model, which can be extended. No code in the file is run.

        Args:
            path: The file.
            encoder: The folder or hub name of the model's encoder. Without it, none but the
                default encoder is ever downloaded.
        """
        known, about, checksum = files.read_model(path)
        model = cls(known.catalogue.graph if known.catalogue.given else None)
        with located(str(path)):
            if strange := about.settings.keys() - model.get_params().keys():
                raise InputError(f"unknown settings: {brief(strange)}")
            Recipe.of(vars(model.set_params(**about.settings)))
        if isinstance(model.encoder, str):
            model.encoder = loaded_name(model.encoder, Path(path))
        model.encoder = encoder or model.encoder
        model.n_features_in_, model.target_names_ = known.network.features, about.target_names
        model._text_name, model._fingerprint = about.text_name, None
        if about.encoder_digest:
            model._fingerprint = Fingerprint(about.encoder_digest, about.encoder_revision)
        if about.feature_names is not None:
            model.feature_names_in_ = np.array(about.feature_names, object)
        model._origins, model._changes = {Path(path).resolve(): (checksum, 0)}, 0
        return model._knowing(known)
