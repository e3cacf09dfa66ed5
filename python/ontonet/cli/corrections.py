"""`ontonet forget`, `rename`, `merge` and `calibrate`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from ontonet.cli.learning import (
    column_options,
    labels_of,
    learner,
    load,
    load_rows,
    replacing_output,
    require_model_output,
    trusted_encoder,
)
from ontonet.cli.shell import say
from ontonet.errors import InputError, located

if TYPE_CHECKING:
    from ontonet.learning.learner import Learner


def _correct(path: str, output: str | None, change: Callable[[Learner], Any]) -> None:
    require_model_output(output or path)
    model = load(path)
    with located(path):
        change(model)
    model.save(output or path)
    say(model.summary())


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("classes", metavar="CLASS...", nargs=-1, required=True)
@replacing_output
def forget(path: str, classes: Sequence[str], output: str | None) -> None:
    """Remove classes, with their descendants, from a model and from its memory."""
    _correct(path, output, lambda model: model.forget(classes))


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("names", metavar="OLD NEW [OLD NEW]...", nargs=-1, required=True)
@replacing_output
def rename(path: str, names: Sequence[str], output: str | None) -> None:
    """Rename classes. Those that end with one name become one class."""
    if len(names) % 2:
        raise InputError(f"{names[-1]!r} has no new name")
    pairs = dict(zip(names[::2], names[1::2], strict=True))
    if 2 * len(pairs) < len(names):
        raise InputError("a class is given two new names")
    _correct(path, output, lambda model: model.rename(pairs))


@click.command()
@click.argument("paths", metavar="MODEL...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="MODEL")
def merge(paths: Sequence[str], output: str) -> None:
    """Make one model from several that were trained on other rows or other classes."""
    require_model_output(output)
    model = learner().merge([load(path) for path in paths])
    model.save(output)
    say(model.summary())


@click.command()
@click.argument("path", metavar="MODEL")
@click.argument("source", metavar="DATA")
@replacing_output
@column_options
@trusted_encoder
def calibrate(
    path: str, source: str, output: str | None, encoder: str | None, **columns: Any
) -> None:
    """Fit a model's probabilities and novelty to labelled rows that it was not taught."""
    require_model_output(output or path, data=source, labels=columns["labels"])
    model = load(path, encoder)
    data = load_rows(source, model, True, columns)
    with located(source):
        model.calibrate(data.x, labels_of(data, model))
    model.save(output or path)
