"""The learner: its settings, its stages and its file."""

import copy
import functools
import inspect
import numbers
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, Self

import numpy as np

from ontonet.checks import brief, flag, thread_count
from ontonet.errors import InputError, located, one_of
from ontonet.io.storage import PathLike
from ontonet.learning import corrections, files
from ontonet.learning.calibration import platt, temperature
from ontonet.learning.catalogue import Catalogue
from ontonet.learning.contents import About
from ontonet.learning.encoder_files import Fingerprint, loaded_name, stored_name
from ontonet.learning.evaluation import right_outcomes, true_marks
from ontonet.learning.knowledge import Knowledge
from ontonet.learning.model import Model
from ontonet.learning.network import Network
from ontonet.learning.recipe import PRESETS, ZIPS, Recipe
from ontonet.learning.rows import Matrix, Taught, as_dense, as_sparse, check_size
from ontonet.learning.stage import Stage
from ontonet.learning.targets import listed, read_targets
from ontonet.learning.teaching import announced, nothing, read_lesson, read_weights, some_weights
from ontonet.learning.turns import turn_at, turn_of
from ontonet.learning.vocabulary import Vocabulary, stays_sparse
from ontonet.learning.warp import Warp
from ontonet.ontology.graph import Ontology
from ontonet.progress import Reporter, reporter


class Snapshot(NamedTuple):
    """A moment of training."""

    phase: str  # "reserve", "learn" or "zip"
    step: int
    steps: int
    pressure: float  # the zip's λ
    model: Learner


Watch = Callable[[Snapshot], object] | None


def _in_turn[M, **P, R](method: Callable[Concatenate[M, P], R]) -> Callable[Concatenate[M, P], R]:
    @functools.wraps(method)
    def locked(model: M, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with turn_of(model):
            return method(model, *args, **kwargs)

    return locked


def _is_empty(rows: Any) -> bool:
    shape = getattr(rows, "shape", None)
    return shape[:1] == (0,) if shape is not None else isinstance(rows, list | tuple) and not rows


def _seed(state: Any) -> int:
    """As in scikit-learn, `None` draws from NumPy's global generator."""
    try:
        ready = state is None or isinstance(state, np.random.RandomState)
        return int(((state or np.random) if ready else np.random.RandomState(state)).randint(2**31))
    except (TypeError, ValueError) as error:
        raise InputError(f"random_state: {error}") from None


class Learner(Model):
    """`OntologyClassifier` without scikit-learn, whose import is slower than most commands.

    It has the same settings, methods and files, and reads plain arrays.
    """

    _changes: int  # counts the stages and corrections
    _origins: dict[Path, tuple[files.Checksums, int]]  # with `_changes`, when each was last seen

    def __init__(
        self,
        ontology: Ontology | None = None,
        *,
        multilabel: bool = False,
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
        self.multilabel = multilabel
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
        """A model with the settings of the ROGUE-Zip paper.

        Args:
            name: "paper" has four blocks, the ramped zip and no replay. "reservations" adds the
                lasso and the lock.
            changes: Settings that differ from those.
        """
        return cls(**PRESETS[one_of("preset", name, PRESETS)] | changes)

    # Each of these works on a copy, and takes it over in one step: a failure changes nothing.

    @_in_turn
    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, watch: Watch = None) -> Self:
        """Forget everything, and learn a first stage.

        Args:
            X: An array, a data frame or a sparse matrix, with NaN for missing values; or texts.
            y: A class for each row, or a path: one column for each level.
            sample_weight: How much each row counts. A weight of 2 is the row twice.
            watch: Called with a `Snapshot` every few steps.
        """
        return self._become(copy.copy(self)._begun(X, y, sample_weight, None, watch))

    @_in_turn
    def extend(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        ontology: Ontology | None = None,
        watch: Watch = None,
    ) -> Self:
        """Learn new classes, a finer level or more rows.

        Args:
            X, y, sample_weight, watch: As in `fit`. With no rows, nothing is learned.
            ontology: A new version of the taxonomy.
        """
        draft = copy.copy(self)
        draft.ontology = self.ontology if ontology is None else ontology
        return self._become(draft._extended(X, y, sample_weight, None, watch))

    @_in_turn
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """`extend`, by scikit-learn's name.

        Args:
            X, y, sample_weight: As in `fit`.
            classes: Classes to come. They join `classes_` now, with a probability of 0 until they
                have rows. Classes need not be announced.
        """
        return self._become(copy.copy(self)._extended(X, y, sample_weight, classes, None))

    @_in_turn
    def reorganise(self, ontology: Ontology) -> Self:
        """Move to a new version of the taxonomy, with no rows.

        Args:
            ontology: A class that it renames under the same id takes the new name. One that it
                lacks keeps its old place, with a warning.
        """
        draft = copy.copy(self)
        draft.ontology = ontology
        known = replace(self._known, catalogue=draft._placed(self._known.catalogue))
        return self._become(draft._after(Stage.learn, known))

    @_in_turn
    def forget(self, classes: Any) -> Self:
        """Unlearn classes: a new network learns the others from the memory, even with `freeze`.

        Args:
            classes: One or several. Their descendants go too.
        """
        if not (chosen := listed(classes)):
            return self
        return self._become(copy.copy(self)._corrected(corrections.without(self._known, chosen)))

    @_in_turn
    def rename(self, names: Mapping[Any, Any]) -> Self:
        """Give classes new names. No score changes, unless classes merge or change places.

        Args:
            names: From old to new. Classes that end with one name become one.
        """
        if not isinstance(names, Mapping):
            raise InputError(f"names must map old classes to new ones; got {brief(names)}")
        return self._become(copy.copy(self)._corrected(corrections.renamed(self._known, names)))

    @classmethod
    def merge(cls, models: Iterable[Self]) -> Self:
        """One model from several that were trained apart, on other rows or other classes.

        Args:
            models: With their memories, and the same features. The first gives its settings.
        """
        models = list(models) if np.iterable(models) else []
        if not models or not all(isinstance(model, Learner) for model in models):
            raise InputError(f"models must be a list of fitted classifiers; got {brief(models)}")
        draft, first = copy.copy(models[0]), models[0]._inputs()
        for number, model in enumerate(models):
            if differing := [key for key, value in model._inputs().items() if value != first[key]]:
                raise InputError(f"models 0 and {number} differ in their {differing[0]}")
        known = corrections.merged([model._known for model in models])
        draft._origins = {key: seen for one in models[::-1] for key, seen in one._origins.items()}
        draft._changes = max(model._changes for model in models)
        return draft._corrected(known)

    @_in_turn
    def calibrate(self, X: Any, y: Any) -> Self:
        """Fit the probabilities, and with 100 rows or more the novelty too. No answer changes.

        Args:
            X, y: Rows that the model was not taught, and their classes.
        """
        answers, x = self._fitted, self._rows(X)
        known, outputs = answers.known, answers.known.outputs(x, thread_count(self.threads))[0]
        with located("y"):
            if known.catalogue.several:
                truth = true_marks(known, y, len(outputs))[:, : len(answers.classes)]
                fitted = platt(answers.scores(outputs).astype(float), truth)
                usual = np.ones(len(outputs), bool)
            else:
                right = right_outcomes(known, read_targets(y, len(outputs)))
                if not (usual := np.asarray(right.any(axis=1))).any():
                    raise InputError("no row is of a class that the model was taught")
                scores = outputs[usual][:, list(known.outcomes)].astype(float)
                fitted = temperature(known.sharpness * scores, right[usual])
        novelty = answers.novelty
        if len(outputs[usual]) >= 100:
            novelty = novelty.fitted(self._each_chunk(answers, x, answers.strangeness)[usual])
        known = replace(known, calibration=fitted, novelty=novelty)
        return self._become(copy.copy(self)._corrected(known))

    @_in_turn
    def zip_block(self, method: str = "one_shot", X: Any = None, *, watch: Watch = None) -> Self:
        """Make the top block the identity, and keep the scores.

        Args:
            method: "ramp" distils under a rising identity penalty; "one_shot" refits the head by
                ridge. For comparison, "hard" hides the scores from the top block, and "switch"
                refits nothing.
            X: The rows whose scores to keep. Default: samples from the memory.
            watch: As in `fit`.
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

    # These change the copy.

    def _begun(self, X: Any, y: Any, weights: Any, classes: Any, watch: Watch) -> Self:
        x, recipe = self._rows(X, first=True), Recipe.of(vars(self))
        intake: Warp | Vocabulary
        if stays_sparse(x) and not recipe.zip:
            intake, dense = Vocabulary.about(as_sparse(x)), 0
        else:
            intake, dense = Warp(np.zeros((x := as_dense(x)).shape[1])), x.shape[1]
        check_size(x)
        network = Network.empty(dense, recipe.depth, recipe.skip, recipe.leak)
        self.target_names_, self._origins, self._changes = None, {}, 0
        known, weights = Knowledge(Catalogue(), intake, network), some_weights(weights, x.shape[0])
        return self._taught(known, x, y, weights, classes, watch)

    def _extended(self, X: Any, y: Any, weights: Any, classes: Any, watch: Watch) -> Self:
        waiting = self.__dict__.pop("_announced", None)
        classes, empty = waiting if classes is None else classes, _is_empty(X) and _is_empty(y)
        if not self.__sklearn_is_fitted__():
            self.__dict__ |= {"_announced": classes} if empty else {}
            return self if empty else self._begun(X, y, weights, classes, watch)
        known = self._known
        if bool(known.catalogue.several) != self.multilabel:
            raise InputError("multilabel cannot change after the first stage")
        if not empty:
            check_size(x := self._rows(X))
            if (weights := read_weights(weights, x.shape[0])).any():
                return self._taught(known, x, y, weights, classes, watch)
        catalogue = self._placed(known.catalogue)
        if catalogue.graph != known.catalogue.graph:
            known = self._after(Stage.learn, replace(known, catalogue=catalogue))._known
        if classes is not None:
            catalogue = announced(known.catalogue, classes)
            scoring = known.scoring + ((),) * (len(catalogue.ids) - len(known.scoring))
            return self._corrected(replace(known, catalogue=catalogue, scoring=scoring))
        return self

    def _taught(
        self, known: Knowledge, x: Matrix, y: Any, weights: Any, classes: Any, watch: Watch
    ) -> Self:
        several = flag(self.multilabel, "multilabel")
        catalogue, taught, names = read_lesson(
            self._placed(known.catalogue), x, y, weights, several
        )
        self.target_names_ = names or self.target_names_
        catalogue = catalogue if classes is None else announced(catalogue, classes)
        return self._after(Stage.learn, replace(known, catalogue=catalogue), taught, watch)

    def _placed(self, catalogue: Catalogue) -> Catalogue:
        if not isinstance(self.ontology, Ontology | None):
            raise InputError(f"ontology must be an Ontology; got {brief(self.ontology)}")
        placed = catalogue if self.ontology is None else catalogue.under(self.ontology)
        if vanished := [key for key in placed.strays if key not in catalogue.strays]:
            warnings.warn(
                f"the ontology lacks {len(vanished):,} of the model's classes, which keep their "
                f"old places until you forget or rename them: "
                f"{brief(list(map(placed.graph.name, vanished)))}",
                skip_file_prefixes=(os.path.dirname(__file__),),
                stacklevel=2,
            )
        return placed

    def _corrected(self, known: Knowledge) -> Self:
        """With knowledge that may have lost its network, and may have changed its ontology."""
        if known.catalogue.given:
            self.ontology = known.catalogue.graph
        if not known.network.outputs:
            return self._after(Stage.learn, known)
        self._changes += 1
        return self._knowing(known)

    def _inputs(self) -> dict[str, Any]:
        """What models must share to merge."""
        return {
            "number of features": self._known.intake.features,
            "features' names": list(getattr(self, "feature_names_in_", ())),
            "encoder": self._fingerprint and self._fingerprint.digest,
            "multilabel": bool(self._known.catalogue.several),
        }

    def _after(
        self,
        work: Callable[[Stage], Knowledge],
        known: Knowledge,
        taught: Taught | None = None,
        watch: Watch = None,
    ) -> Self:
        rng = np.random.default_rng([_seed(self.random_state), len(known.arrivals)])

        def show(phase: str, step: int, steps: int, pressure: float, now: Knowledge) -> None:
            assert watch is not None
            watch(Snapshot(phase, step, steps, pressure, copy.copy(self)._knowing(now)))

        taught = taught or nothing(known.intake.features, known.catalogue)
        with reporter(self.progress, "step") as report:
            recipe = Recipe.of(vars(self))
            stage = Stage(known, taught, recipe, rng, report, None if watch is None else show)
            self._changes += 1
            return self._knowing(work(stage))

    def _become(self, other: Self) -> Self:
        self.__dict__ = other.__dict__
        return self

    @_in_turn
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write two files: `path`, which is for sharing, and the private `path.memory`.

        Earlier files are replaced only once the new ones are whole.

        Args:
            path: The shared file.
            overwrite: Replace them even if someone else has saved while this model learned.
        """
        answers, target = self._fitted, files.paths_of(path)[0].resolve()
        seed = self.random_state
        settings: dict[str, Any] = asdict(Recipe.of(vars(self))) | {
            "random_state": int(seed) if isinstance(seed, numbers.Integral) else None,
            "encoder": self.encoder and stored_name(os.fspath(self.encoder), target),
        }
        del settings["threads"]  # they belong to the machine
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        digest, revision = self._fingerprint or (None, None)
        about = About(settings, names, self.target_names_, self.text_name_, digest, revision)
        known = replace(answers.known, novelty=answers.novelty)
        with turn_at(path):
            seen, changes = self._origins.get(target, ((None, None), self._changes))
            foreign = any(
                now not in (None, then)
                for now, then in zip(files.checksums(path), seen, strict=True)
            )
            if foreign and changes != self._changes and not overwrite:
                raise InputError(
                    f"{path}: someone else has saved it meanwhile, and their changes would be "
                    "lost; load it and repeat yours, or save under another name"
                )
            files.write_model(path, known, about)
            self._origins = self._origins | {target: (files.checksums(path), self._changes)}

    @classmethod
    def load(cls, path: PathLike, *, encoder: PathLike | None = None) -> Self:
        """Read a model, with its memory if that lies beside it. No code in the files is run.

        Args:
            path: The shared file, or the memory's, which holds the whole model.
            encoder: The folder or hub name of the model's encoder. Without it, none but the
                default encoder is ever downloaded.
        """
        known, about, checksums = files.read_model(path)
        model = cls(known.catalogue.graph if known.catalogue.given else None)
        with located(str(path)):
            if strange := about.settings.keys() - SETTINGS:
                raise InputError(f"unknown settings: {brief(strange)}")
            vars(model).update(about.settings)
            Recipe.of(vars(model))
        model.multilabel = bool(known.catalogue.several)
        if isinstance(model.encoder, str):
            model.encoder = loaded_name(model.encoder, Path(path))
        model.encoder = encoder or model.encoder
        model.n_features_in_, model.target_names_ = known.intake.features, about.target_names
        model.text_name_, model._fingerprint = about.text_name, None
        if about.encoder_digest:
            model._fingerprint = Fingerprint(about.encoder_digest, about.encoder_revision)
        if about.feature_names is not None:
            model.feature_names_in_ = np.array(about.feature_names, object)
        model._origins, model._changes = {files.paths_of(path)[0].resolve(): (checksums, 0)}, 0
        return model._knowing(known)


SETTINGS = inspect.signature(Learner).parameters.keys() - {"ontology", "progress"}  # plain values
