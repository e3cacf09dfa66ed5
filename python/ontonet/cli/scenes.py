"""`ontonet repair`, `check` and `schema`."""

import gc
import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import ontonet as on
from ontonet.checks import positive, thread_count
from ontonet.cli.shell import input_stream, output_stream, require_output, say, write_output
from ontonet.errors import InputError, import_extra
from ontonet.figures import picture_format
from ontonet.io.storage import is_stream
from ontonet.progress import reporter
from ontonet.scenes.files import SceneWriter, encode, read_book
from ontonet.scenes.result import MOST_SHOWN, listing
from ontonet.scenes.streams import Entry, scene_batches

MOST_PLOTTED = 12
BATCH_OBJECTS = 200_000  # more than a batch of rooms holds, so that only garbage adds up to it

source_argument = click.argument("source", metavar="[IN]", default="-")
rules_option = click.option("--rules", metavar="FILE", help="Rules for every scene, after its own.")
ontology_option = click.option(
    "--ontology", metavar="FILE", help="A class in a rule then covers its descendants."
)
tolerance_option = click.option(
    "--tolerance", type=float, help="Largest violation allowed. [default: 1e-6 of the smaller body]"
)


class _Input:
    """A command's scenes, in batches. Bad ones are reported and counted."""

    def __init__(self, source: str, rules: str | None, ontology: str | None) -> None:
        self._source, self.book, self.bad = source, read_book(rules, ontology, source), 0

    def __iter__(self) -> Iterator[list[Entry]]:
        thresholds = gc.get_threshold()
        gc.set_threshold(BATCH_OBJECTS)  # or the collector spends its time on live scenes
        try:
            with input_stream(self._source) as (stream, name):
                yield from scene_batches(stream, name, self.book, self.complain)
        finally:
            gc.set_threshold(*thresholds)

    def complain(self, error: InputError | str) -> None:
        self.bad += 1
        say(f"Error: {error}")

    def left_out(self) -> str:
        return f"\nLeft out as bad input: {self.bad}" if self.bad else ""

    def status(self, all_legal: bool) -> int:
        return 2 if self.bad else 0 if all_legal else 1


def _title(entry: Entry) -> str:
    return f"scene {entry.number}" if entry.scene.id is None else str(entry.scene.id)


class _Tally:
    """As much of the results as the summary and the picture need."""

    def __init__(self) -> None:
        self.counts: Counter[on.Status] = Counter()
        self.failed = 0
        self._failures: list[str] = []
        self._notable: list[on.Result] = []

    def add(self, entry: Entry, result: on.Result) -> None:
        self.counts[result.status] += 1
        if not result.feasible:
            self.failed += 1
            if self.failed <= MOST_SHOWN:
                conflict = "; ".join(listing(result.conflict, ""))
                self._failures.append(f"  {_title(entry)} is {result.status}: {conflict}")
        self._notable.append(result)
        if len(self._notable) > 10 * MOST_PLOTTED:
            self._keep_the_worst()

    def _keep_the_worst(self) -> None:
        self._notable.sort(key=lambda result: (result.feasible, -result.cost))
        del self._notable[MOST_PLOTTED:]

    def plot(self, path: str, quiet: bool) -> None:
        from ontonet.scenes.pictures import plot_results

        if self.counts.total() > MOST_PLOTTED:
            self._keep_the_worst()
            if not quiet:
                say(f"The picture shows {MOST_PLOTTED} scenes: failures first, then the costliest.")
        if self._notable:
            plot_results(self._notable, path)

    def __str__(self) -> str:
        if self.counts.total() == 1:
            return str(self._notable[0])
        parts = [f"{self.counts[status]} {status}" for status in on.Status if self.counts[status]]
        more = [f"  and {self.failed - MOST_SHOWN} more"] * (self.failed > MOST_SHOWN)
        first = f"{self.counts.total()} scenes: {', '.join(parts) or 'nothing to do'}"
        return "\n".join([first, *self._failures, *more])


@click.command()
@source_argument
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
@click.option("--plot", metavar="FILE", help="Draw before and after, as .png, .svg or .pdf.")
@rules_option
@ontology_option
@tolerance_option
@click.option("--time-limit", type=float, help="Seconds for each scene.")
@click.option("--effort", type=float, default=1, help="Scales every budget of work. [default: 1]")
@click.option("--threads", type=int, help="[default: every core]")
@click.option("-q", "--quiet", is_flag=True, help="No summary or progress.")
def repair(
    source: str,
    output: str,
    plot: str | None,
    rules: str | None,
    ontology: str | None,
    quiet: bool,
    **settings: Any,
) -> None:
    """Move the objects of each scene as little as possible, so that its rules hold.

    IN is JSON or JSON Lines, or - for standard input. Lines are answered as they arrive. The exit
    status is 0 if every scene is feasible, 1 if one is not, and 2 for bad input.
    """
    # A file may be repaired in place, but answers that are appended to it would be read again.
    streamed = output == "-" or is_stream(output)
    require_output(output, rules=rules, ontology=ontology, input=source if streamed else None)
    if plot:
        require_output(plot, rules=rules, ontology=ontology, input=source, output=output)
        picture_format(plot)
        import_extra("matplotlib", "plot")
    scenes, tally, began = _Input(source, rules, ontology), _Tally(), time.perf_counter()
    with output_stream(output) as stream, reporter(not quiet, "scene") as report:

        def progress(now: on.Progress) -> None:
            done = tally.counts.total() + now.done
            report(now._replace(done=done, total=0, seconds=time.perf_counter() - began))

        writer = SceneWriter(stream, output)
        for batch in scenes:
            results = on.repair_many(
                [entry.scene for entry in batch], progress=progress, **settings
            )
            for entry, result in zip(batch, results, strict=True):
                try:
                    writer.add(result)
                    tally.add(entry, result)
                except InputError as error:
                    scenes.complain(f"{entry.place}: {error}")
            stream.flush()
        if scenes.bad and not streamed and Path(output).exists():
            raise InputError(f"{output} is left as it was, because of the bad input")
        if scenes.bad and not tally.counts:
            raise SystemExit(2)
        writer.finish()
        for file in scenes.book.files:
            require_output(output, ontology=str(file))
        if plot:
            tally.plot(plot, quiet)
    if not quiet:
        say(f"{tally}{scenes.left_out()}")
    raise SystemExit(scenes.status(all_legal=not tally.failed))


@click.command()
@source_argument
@rules_option
@ontology_option
@tolerance_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each scene.")
def check(
    source: str, rules: str | None, ontology: str | None, tolerance: float | None, as_json: bool
) -> None:
    """List the rules that each scene breaks, and move nothing.

    Lines are answered as they arrive. The exit status is 0 if every hard rule holds, 1 if one does
    not, and 2 for bad input.
    """
    require_output("-", rules=rules, ontology=ontology, input=source)
    if tolerance is not None:
        positive(tolerance, "tolerance")
    scenes, threads, legal, total = _Input(source, rules, ontology), thread_count(None), 0, 0
    for batch in scenes:
        lines = []
        for entry in batch:
            try:
                violations = on.check(entry.scene, tolerance=tolerance, threads=threads)
                if as_json:
                    lines.append(_json_report(entry, violations))
                elif violations:
                    lines.append("\n  ".join([f"{_title(entry)}:", *map(str, violations)]))
            except InputError as error:
                scenes.complain(f"{entry.place}: {error}")
                continue
            total += 1
            legal += all(violation.soft for violation in violations)
        if lines and as_json:
            write_output("-", "\n".join([*lines, ""]).encode())
        elif lines:
            say("\n".join(lines), err=False)
    if total or not scenes.bad:
        say(f"{legal} of {total} scenes obey their rules{scenes.left_out()}", err=as_json)
    raise SystemExit(scenes.status(all_legal=legal == total))


def _json_report(entry: Entry, violations: list[on.Violation]) -> str:
    found = [
        {"rule": one.rule, "objects": one.objects, "amount": one.amount, "soft": one.soft}
        for one in violations
    ]
    return encode({"id": entry.scene.id, "violations": found}).decode()


@click.command()
@click.option("--strict", is_flag=True, help="Make every key required, with null for its default.")
@click.option(
    "--small", is_flag=True, help="Only rooms of boxes, within the limits of structured output."
)
def schema(strict: bool, small: bool) -> None:
    """Print the JSON Schema of a scene. Use --small for a language model's structured output."""
    click.echo(json.dumps(on.scene_schema(strict=strict, small=small), indent=2))
