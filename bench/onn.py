"""The ONN paper's Tables I to IV and Figures 7 to 11, with its printed figures beside ours."""

from common import OUTPUT, duration, heading, quick, table, timed

import numpy as np
from checker import worst
from families import make
from matplotlib.figure import Figure

import ontonet as on

SEEDS = range(2 if quick() else 20)
TRAINING_SEEDS = range(1000, 1000 + len(SEEDS))  # tuning sees no other tasks
GENERATIONS = 2 if quick() else 40
BASELINE, V1, V2 = map(on.Logos.preset, ["baseline", "v1", "v2"])

PRINTED_SCALING = {  # N: energy, steps, seconds, success
    2: ("0.45 ± 0.12", 25, 0.3, "100%"),
    4: ("0.78 ± 0.21", 45, 0.8, "100%"),
    6: ("1.15 ± 0.36", 80, 1.8, "95%"),
    8: ("1.89 ± 0.54", 120, 3.2, "92%"),
    10: ("2.67 ± 0.78", 165, 5.1, "88%"),
    12: ("3.54 ± 1.12", 215, 7.8, "85%"),
    15: ("5.12 ± 1.67", 310, 14.2, "78%"),
    20: ("8.34 ± 2.89", 450, 28.7, "65%"),
}


def tuned(logos, count):
    tasks = [on.paper_task(count, seed) for seed in TRAINING_SEEDS]
    return on.tune(tasks, logos=logos, generations=GENERATIONS, threads=1, progress=False).logos


class Runs:
    """Some settings on each seed's task."""

    def __init__(self, logos, count, dim=64):
        self.logos = logos
        self.tasks = [on.paper_task(count, seed, dim=dim) for seed in SEEDS]
        self.results = [logos.project(task) for task in self.tasks]
        self.energies = np.array([result.reference_energy for result in self.results])
        self.energy = f"{self.energies.mean():.3g} ± {self.energies.std():.2g}"
        self.steps = np.mean([result.steps for result in self.results])
        self.success = f"{(self.energies < 2).mean():.0%}"

    @property
    def feasible(self):
        """By the independent checker."""
        return f"{np.mean([worst(result) <= 1e-6 for result in self.results]):.0%}"


def seed_robustness(tuned_v2):
    heading("Table I: final energy at N = 6")
    row = table("Method", "Printed", "Ours", "E < 2", "Feasible")
    methods = {
        "Baseline": (BASELINE, "11.68 ± 8.12"),
        "v1": (V1, "10.23 ± 7.37"),
        "v2": (V2, ""),
        "v2, tuned": (tuned_v2, "1.15 ± 0.36"),
        "Logos()": (on.Logos(), ""),
    }
    runs = {name: Runs(logos, 6) for name, (logos, _) in methods.items()}
    for name, run in runs.items():
        row(name, methods[name][1], run.energy, run.success, run.feasible)

    axes = Figure(layout="constrained").subplots()
    axes.boxplot([run.energies for run in runs.values()], tick_labels=list(runs))
    axes.set_yscale("symlog", linthresh=1e-3)
    axes.set(ylim=0, ylabel="final energy", title="Figure 9: energy over seeds, N = 6")
    axes.figure.savefig(OUTPUT / "onn-9.png")


def scaling():
    heading("Table II: scaling")
    row = table(
        "N",
        "Printed: energy, steps, time, E < 2",
        "Tuned v2: energy, steps, time with tuning, E < 2",
        "Feasible",
        "Logos(): energy, steps, time",
        "E < 2 in 64-d, 3-d",
        "Feasible",
    )
    curves = []
    for count in [2, 20] if quick() else [*PRINTED_SCALING, 200, 2000]:
        ours, paper = Runs(on.Logos(), count), ["", "", ""]
        seconds = np.mean([timed(lambda t=t: on.Logos().project(t), 0.01)[1] for t in ours.tasks])
        if count in PRINTED_SCALING:
            logos, tuning = timed(lambda count=count: tuned(V2, count), most=1)
            v2 = Runs(logos, count)
            paper = [
                "{}, {}, {} s, {}".format(*PRINTED_SCALING[count]),
                f"{v2.energy}, {v2.steps:.0f}, {duration(tuning)}, {v2.success}",
                v2.feasible,
            ]
            curves.append([count, v2.energies.mean(), v2.steps, tuning])
        row(
            f"{count:,}",
            *paper,
            f"{ours.energy}, {ours.steps:.0f}, {duration(seconds)}",
            f"{ours.success}, {Runs(on.Logos(), count, dim=3).success}",
            ours.feasible,
        )
    shares = {Runs(on.Logos(), count).feasible for count in range(2, 21)}
    print(
        f"\nAt each N from 2 to 20, `Logos()` ends feasible on {' or '.join(shares)} of the seeds."
    )

    figure = Figure((10, 3.2), layout="constrained")
    counts, *ours = np.transpose(curves)
    printed = np.transpose([(float(e.split()[0]), n, t) for e, n, t, _ in PRINTED_SCALING.values()])
    labels = "energy", "steps", "seconds"
    for axes, label, mine, theirs in zip(figure.subplots(1, 3), labels, ours, printed, strict=True):
        axes.semilogy(counts, mine, "o-", label="tuned v2")
        axes.semilogy(list(PRINTED_SCALING), theirs, "s--", label="printed")
        axes.set(xlabel="N", ylabel=label)
    axes.legend()
    figure.suptitle("Figure 10: scaling")
    figure.savefig(OUTPUT / "onn-10.png")


def jacobian(logos, task):
    """Of one step at the start, by central differences."""
    step = logos.replace(steps=1, gate=False, physics_start=False, projection=False)
    states = task.scene.positions

    def after(nudge):
        return step.project(task._replace(scene=task.scene.replace(positions=states + nudge)))

    nudges = 1e-6 * np.eye(states.size).reshape(-1, *states.shape)
    return np.array([(after(h).positions - after(-h).positions).ravel() / 2e-6 for h in nudges])


def delta_statistics():
    heading("Table III: the Delta operator at N = 6")
    columns = []
    for logos in V2, V2.replace(target="none"), V2.replace(target="real", beta=1):
        run = Runs(logos, 6)
        traces = [result.trace for result in run.results]
        norms = np.concatenate([trace.gradient_norms for trace in traces])
        moves = [np.linalg.norm(np.diff(trace.states, axis=0), axis=(1, 2)) for trace in traces]
        jacobians = [jacobian(logos, task) for task in run.tasks]
        columns.append(
            [
                norms.max(),
                norms.mean(),
                norms.var(),
                np.mean([np.abs(np.linalg.eigvals(j)).max() for j in jacobians]),
                np.median([np.linalg.cond(j) for j in jacobians]),
                np.concatenate(moves).std(),
                run.steps,
                100 * np.mean([trace.losses[-1] > trace.losses[0] for trace in traces]),
            ]
        )
    printed = {
        "Largest gradient norm": (0.038, 0.312),
        "Mean gradient norm": (0.012, 0.084),
        "Its variance": (0.0004, 0.0089),
        "Largest eigenvalue of J": (1.02, 8.34),
        "Condition number of J": (12.4, 156.7),
        "Deviation of the step": (0.018, 0.142),
        "Steps": (80, 120),
        "Diverged, %": (0, 18),
    }
    row = table("", "Printed: with", "without", "Ours: printed target", "without", "real target")
    for (name, theirs), ours in zip(printed.items(), np.transpose(columns), strict=True):
        row(name, *theirs, *(f"{value:.3g}" for value in ours))


def ablation(tuned_v2):
    heading("Table IV: what each part is worth at N = 6")
    additions = {
        "Baseline": ({}, 11.68),
        "+ MSE normalisation": ({"normalise": True}, 7.89),
        "+ gradient clipping": ({"clip_gradient": True}, 5.23),
        "+ physics-aware start": ({"physics_start": True}, 3.89),
        "+ Deep Delta": ({"target": "printed", "beta": 0.8}, 2.12),
        "+ curvature and gate": ({"curvature": 0.5, "gate": True}, 1.45),
    }
    logos, steps = BASELINE, {}
    for name, (change, printed) in additions.items():
        logos = logos.replace(**change)
        steps[name] = logos, printed
    removals = {
        "+ CMA-ES": (tuned_v2, 1.15),
        "Full − Deep Delta": (tuned_v2.replace(target="none"), 3.47),
        "Full − curvature": (tuned_v2.replace(curvature=0), 4.12),
        "Full − MSE normalisation": (tuned_v2.replace(normalise=False), 7.89),
    }
    ours = {
        "v2 with the real target": (V2.replace(target="real", beta=1), ""),
        "+ projection": (V2.replace(target="real", beta=1, projection=True), ""),
    }
    row = table("Settings", "Printed energy", "Ours", "Steps", "E < 2", "Feasible")
    runs = {}
    for name, (logos, printed) in (steps | removals | ours).items():
        run = runs[name] = Runs(logos, 6)
        row(name, printed, run.energy, f"{run.steps:.0f}", run.success, run.feasible)

    axes = Figure(layout="constrained").subplots()
    energies = np.array([runs[name].energies for name in removals])
    axes.barh(["Full", *list(removals)[1:]], energies.mean(axis=1), xerr=energies.std(axis=1))
    axes.set(xlabel="final energy", title="Figure 11: ablation, N = 6")
    axes.figure.savefig(OUTPUT / "onn-11.png")


def dynamics():
    losses, norms = (Figure((9, 3.4), layout="constrained") for _ in range(2))
    methods = {"v2, as printed": V2, "Logos()": on.Logos()}
    panels = zip(methods.items(), losses.subplots(1, 2), norms.subplots(1, 2), strict=True)
    for (name, logos), left, right in panels:
        trace = logos.project(on.paper_task(6)).trace
        left.semilogy(trace.losses, "k", label="total")
        left.plot(trace.parts, "--", label=["data", "physics", "logic"])
        for count in 6, 12, 20:
            right.semilogy(logos.project(on.paper_task(count)).trace.gradient_norms, label=count)
        for axes in left, right:
            axes.set(xlabel="step", title=name)
            axes.legend()
    losses.suptitle("Figure 7: losses, N = 6")
    losses.savefig(OUTPUT / "onn-7.png")
    norms.suptitle("Figure 8: gradient norms, by N")
    norms.savefig(OUTPUT / "onn-8.png")


def tuning_and_curvature():
    heading("Tuning and curvature: mean energy (steps) on unseen tasks")
    counts = [6] if quick() else [6, 20, 100]
    row = table("Settings", *(f"N = {count}" for count in counts))
    ours = on.Logos()
    variants = {
        "v2, with the paper's weights": lambda count: V2,
        "v2, tuned": lambda count: tuned(V2, count),
        "Logos()": lambda count: ours,
        "Logos(), tuned": lambda count: tuned(ours, count),
    }
    for method in "onn", "augmented":
        for strength in 0.5, -0.5:
            logos = ours.replace(curvature=strength, curvature_method=method)
            variants[f"Logos(), {method} curvature at {strength:+}"] = lambda _, logos=logos: logos
    for name, settings in variants.items():
        runs = [Runs(settings(count), count) for count in counts]
        row(name, *(f"{run.energies.mean():.4g} ({run.steps:.0f})" for run in runs))


def sweeps_needed(x, edges, lengths, most=300):
    """Project onto each distance in turn, until all hold to 1% of the mean."""
    x = x.copy()
    for sweep in range(most):
        if (
            np.abs(np.linalg.norm(np.diff(x[edges], axis=1)[:, 0], axis=1) - lengths).max()
            < lengths.mean() / 100
        ):
            return max(sweep, 1)
        for (a, b), length in zip(edges.tolist(), lengths.tolist(), strict=True):
            apart = x[a] - x[b]
            move = apart * (1 - length / np.sqrt(apart @ apart)) / 2
            x[a] -= move
            x[b] += move
    return most


def sweep_order():
    heading(
        "Curvature as the order of a sweep over 200 linked points: sweeps against a random order"
    )
    ratios = {"Rising curvature": [], "Falling curvature": [], "Another random order": []}
    for seed in SEEDS:
        instance = make("flexible", 20 if quick() else 200, seed)  # in random order
        edges, lengths = instance.dist_ij, instance.dist_len
        curvature = on.forman_curvature(edges)
        shuffled = np.random.default_rng(seed).permutation(len(edges))
        orders = slice(None), curvature.argsort(), (-curvature).argsort(), shuffled
        first, *others = (sweeps_needed(instance.x0, edges[k], lengths[k]) for k in orders)
        for name, sweeps in zip(ratios, others, strict=True):
            ratios[name].append(sweeps / first)
    row = table("Order", "Median", "Quartiles")
    for name, values in ratios.items():
        low, median, high = np.percentile(values, [25, 50, 75])
        row(name, f"{median:.2f}×", f"{low:.2f} to {high:.2f}")


if __name__ == "__main__":
    OUTPUT.mkdir(exist_ok=True)
    best = tuned(V2, 6)
    seed_robustness(best)
    scaling()
    delta_statistics()
    ablation(best)
    dynamics()
    tuning_and_curvature()
    sweep_order()
