"""CMA-ES over LOGOS's weights and β: Algorithm 3 of the paper."""

import hashlib
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from ontonet import _core
from ontonet.checks import Floats, thread_count, whole
from ontonet.errors import InputError
from ontonet.io.storage import PathLike, read_bytes, write_bytes
from ontonet.logos.loop import REFERENCE_WEIGHTS, Logos
from ontonet.logos.tasks import Observed, as_observed, lower_task
from ontonet.progress import Reporter, reporter, timed_reports
from ontonet.scenes.scene import Scene

if TYPE_CHECKING:
    from concurrent.futures import Executor

SIGMA = 0.3
POPULATION = 4 + int(3 * math.log(4))
DECADES = 6  # a weight is searched from 1e-6 to 1e6
STEP_SHARE = 0.01  # of the fitness, for using every step


class Theta(NamedTuple):
    data: float
    physics: float
    logic: float
    beta: float


class Generation(NamedTuple):
    candidates: list[Theta]
    fitness: list[float]


@dataclass(frozen=True)
class Tuned:
    """The best settings found. `history[0]` holds the starting settings alone."""

    start: Logos
    seed: int
    fingerprint: str  # of the scenes
    history: list[Generation]
    version: int = 1

    def _best(self) -> tuple[float, Theta]:
        scored = (
            pair
            for made in self.history
            for pair in zip(made.fitness, made.candidates, strict=True)
        )
        return min(scored, key=lambda pair: pair[0])

    @property
    def fitness(self) -> float:
        """The best fitness so far; lower is better."""
        return self._best()[0]

    @property
    def theta(self) -> Theta:
        """The weights and β that gave it."""
        return self._best()[1]

    @property
    def logos(self) -> Logos:
        """The starting settings, with those in place."""
        return self.start.replace(**self.theta._asdict())

    def save(self, path: PathLike) -> None:
        """Write the run to `path` as JSON."""
        write_bytes(path, msgspec.json.encode(self))

    @staticmethod
    def load(path: PathLike) -> Tuned:
        """Read the run that `save` wrote to `path`."""
        try:
            tuned = msgspec.json.decode(read_bytes(path), type=Tuned)
        except msgspec.MsgspecError as error:
            raise InputError(f"{path}: not a saved tuning run: {error}") from None
        sizes = [(len(made.candidates), len(made.fitness)) for made in tuned.history]
        if tuned.version != 1 or sizes != [(1, 1)] + [(POPULATION, POPULATION)] * (len(sizes) - 1):
            raise InputError(f"{path}: the tuning run is damaged, or from a newer ontonet")
        return tuned

    def __repr__(self) -> str:
        return f"<Tuned: {self.theta}, fitness {self.fitness:.6g}>"


def tune(
    scenes: Iterable[Scene | Observed],
    *,
    logos: Logos | None = None,
    generations: int = 40,
    seed: int = 0,
    resume: Tuned | None = None,
    checkpoint: PathLike | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Reporter | bool = True,
) -> Tuned:
    """Search for the weights and β under which `logos` (default: `Logos()`) does best.

    The fitness is the mean of (E + violation²) · (1 + 0.01 · the share of steps used). E is taken
    under the fixed weights (1, 10, 2), so shrinking the weights gains nothing.

    Args:
        scenes: The tasks to do well on.
        logos: The settings to start from.
        seed: For the search.
        threads: Default: every core.
        generations: In all, with those of a resumed run.
        resume: An earlier run with the same scenes, settings and seed, to continue.
        checkpoint: A file that is written after each generation, and resumed if it exists.
        executor: Evaluates the candidates, in place of this process's threads.
        progress: A function to call after each generation, or whether to show a bar.
    """
    one = isinstance(scenes, Scene | Observed) or not np.iterable(scenes)
    tasks = [as_observed(scene) for scene in ([scenes] if one else scenes)]
    if not tasks:
        raise InputError("tune needs at least one scene")
    start = Logos() if logos is None else logos
    if not isinstance(start, Logos) or min(start.data, start.physics, start.logic) <= 0:
        raise InputError("logos must be a Logos whose three weights are positive")
    generations, cores = whole(generations, "generations", 0), thread_count(threads)
    tuned = Tuned(start, whole(seed, "seed", 0), _fingerprint(tasks), [])
    if resume is None and checkpoint is not None and Path(checkpoint).exists():
        resume = Tuned.load(checkpoint)
    if resume is not None:
        if (resume.start, resume.seed, resume.fingerprint) != (start, seed, tuned.fingerprint):
            raise InputError("the run to resume had other scenes, settings or another seed")
        tuned.history.extend(resume.history)
    lowered = [lower_task(task, with_graph=start.curvature != 0) for task in tasks]

    def evaluate(candidates: list[Theta]) -> Generation:
        settings = [start.replace(**theta._asdict()) for theta in candidates]
        if executor is None:
            return Generation(candidates, _fitness(lowered, settings, cores))
        futures = [executor.submit(_fitness_remotely, tasks, one) for one in settings]
        return Generation(candidates, [future.result() for future in futures])

    first = Theta(start.data, start.physics, start.logic, start.beta)
    if not tuned.history:
        tuned.history.append(evaluate([first]))
    strategy = _strategy(first, seed)
    with reporter(progress, "generation") as report:
        tell = timed_reports(report, generations)
        # A resumed run is replayed: the seed gives the same candidates, and their scores are known.
        for number in range(1, generations + 1):
            points = strategy.ask()
            candidates = [
                Theta._make([*(10 ** point[:3]).tolist(), float(point[3])]) for point in points
            ]
            if number == len(tuned.history):
                tuned.history.append(evaluate(candidates))
                if checkpoint is not None:
                    tuned.save(checkpoint)
            elif not np.allclose(candidates, tuned.history[number].candidates):
                raise InputError("the run to resume was made with another version of cma or NumPy")
            strategy.tell(points, tuned.history[number].fitness)
            tell(number)
    return tuned


def _strategy(first: Theta, seed: int) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns if matplotlib is missing
        import cma

    rng = np.random.default_rng(seed)
    options = {
        "popsize": POPULATION,
        "bounds": [[-DECADES] * 3 + [0], [DECADES] * 3 + [2]],
        "seed": math.nan,  # its own seeding would change NumPy's global state
        "randn": lambda *shape: rng.standard_normal(shape),
        "verbose": -9,
    }
    mean = [*np.log10(first[:3]).clip(-DECADES, DECADES), first.beta]
    return cma.CMAEvolutionStrategy(mean, SIGMA, options)


def _fitness(tasks: list[_core.Task], settings: list[Logos], threads: int) -> list[float]:
    scores: Floats = _core.score(tasks, [one._settings() for one in settings], threads)
    energy = (scores[:, :3] * REFERENCE_WEIGHTS).sum(axis=1) + scores[:, 3] ** 2
    each = energy * (1 + STEP_SHARE * scores[:, 4] / max(settings[0].steps, 1))
    return [math.fsum(row) / len(tasks) for row in each.reshape(len(settings), -1)]


def _fitness_remotely(tasks: list[Observed], logos: Logos) -> float:
    return _fitness(
        [lower_task(task, with_graph=logos.curvature != 0) for task in tasks], [logos], 1
    )[0]


def _fingerprint(tasks: list[Observed]) -> str:
    digest = hashlib.sha256()
    for scene, references, anchors in tasks:
        for array in (
            scene.positions,
            scene.sizes,
            scene.radii,
            scene.weights,
            scene.select(anchors),
        ):
            digest.update(array.tobytes())
        digest.update(np.array(() if references is None else references, float).tobytes())
        digest.update(" ".join(rule.word for rule in scene.rules).encode())
    return digest.hexdigest()
