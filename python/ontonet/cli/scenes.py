"""`ontonet repair`, `check` and `schema`."""

import json
from collections import Counter

import click

import ontonet as on
from ontonet.cli.shell import read_input, require_folder, say, write_output
from ontonet.collection import collector_paused
from ontonet.errors import import_extra
from ontonet.figures import picture_format
from ontonet.progress import reporter
from ontonet.scenes.files import encode, parse_scenes, read_book
from ontonet.scenes.result import listing

MOST_PLOTTED = 12

source_argument = click.argument("source", metavar="[IN]", default="-")
rules_option = click.option("--rules", metavar="FILE", help="Rules for every scene, after its own.")
ontology_option = click.option(
    "--ontology", metavar="FILE", help="A class in a rule then covers its descendants."
)
tolerance_option = click.option(
    "--tolerance", type=float, help="Largest violation allowed. [default: 1e-6 of the smaller body]"
)


def _title(scene: on.Scene, index: int) -> str:
    return f"scene {index}" if scene.id is None else str(scene.id)


def _summary(results: list[on.Result]) -> str:
    if len(results) == 1:
        return str(results[0])
    counts = Counter(result.status for result in results)
    parts = [f"{counts[status]} {status}" for status in on.Status if counts[status]]
    failures = [
        f"{_title(result.original, index)} is {result.status}: "
        + "; ".join(listing(result.conflict, ""))
        for index, result in enumerate(results)
        if not result.feasible
    ]
    return "\n".join(
        [f"{len(results)} scenes: {', '.join(parts) or 'nothing to do'}", *listing(failures)]
    )


def _plot(results: list[on.Result], path: str, quiet: bool) -> None:
    from ontonet.scenes.pictures import plot_results

    if len(results) > MOST_PLOTTED:
        results = sorted(results, key=lambda result: (result.feasible, -result.cost))[:MOST_PLOTTED]
        if not quiet:
            say(f"The picture shows {MOST_PLOTTED} scenes: failures first, then the costliest.")
    if results:
        plot_results(results, path)


@click.command()
@source_argument
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
@click.option("--plot", metavar="FILE", help="Draw before and after, as .png, .svg or .pdf.")
@rules_option
@ontology_option
@tolerance_option
@click.option("--time-limit", type=float, help="Seconds for each scene.")
@click.option("--threads", type=int, help="[default: every core]")
@click.option("-q", "--quiet", is_flag=True, help="No summary or progress.")
@collector_paused()
def repair(
    source: str,
    output: str,
    plot: str | None,
    rules: str | None,
    ontology: str | None,
    tolerance: float | None,
    time_limit: float | None,
    threads: int | None,
    quiet: bool,
) -> None:
    """Move the objects of each scene as little as possible, so that its rules hold.

    IN is JSON or JSON Lines, or - for standard input. The exit status is 0 if every scene is
    feasible, 1 if one is not, and 2 for bad input.
    """
    require_folder(output)
    if plot:
        require_folder(plot)
        picture_format(plot)
        import_extra("matplotlib", "plot")
    scenes = parse_scenes(*read_input(source), read_book(rules, ontology))
    with reporter(not quiet, "scene") as report:
        results = on.repair_many(
            scenes,
            tolerance=tolerance,
            time_limit=time_limit,
            threads=threads,
            progress=report,
        )
    data = encode([on.scene_to_dict(result) for result in results], output)
    if plot:
        _plot(results, plot, quiet)
    write_output(output, data)
    if not quiet:
        say(_summary(results))
    raise SystemExit(0 if all(result.feasible for result in results) else 1)


@click.command()
@source_argument
@rules_option
@ontology_option
@tolerance_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each scene.")
@collector_paused()
def check(
    source: str, rules: str | None, ontology: str | None, tolerance: float | None, as_json: bool
) -> None:
    """List the rules that each scene breaks, and move nothing.

    The exit status is 0 if every hard rule holds, 1 if one does not, and 2 for bad input.
    """
    scenes = parse_scenes(*read_input(source), read_book(rules, ontology))
    reports = [on.check(scene, tolerance=tolerance) for scene in scenes]
    illegal = sum(any(not violation.soft for violation in report) for report in reports)
    if as_json:
        keys = "rule", "objects", "amount", "soft"
        lines = [
            {"id": scene.id, "violations": [{k: getattr(v, k) for k in keys} for v in report]}
            for scene, report in zip(scenes, reports, strict=True)
        ]
        write_output("-", encode(lines))
    else:
        for index, (scene, report) in enumerate(zip(scenes, reports, strict=True)):
            if report:
                say("\n  ".join([f"{_title(scene, index)}:", *map(str, report)]), err=False)
    say(f"{len(scenes) - illegal} of {len(scenes)} scenes obey their rules", err=as_json)
    raise SystemExit(1 if illegal else 0)


@click.command()
@click.option("--strict", is_flag=True, help="Make every key required, with null for its default.")
def schema(strict: bool) -> None:
    """Print the JSON Schema of a scene, for a language model's structured output."""
    click.echo(json.dumps(on.scene_schema(strict=strict), indent=2))
