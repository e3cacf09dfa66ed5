"""Writes reference.md from the docstrings. A test fails when the page is out of date."""

import annotationlib
import functools
import inspect
import re
from pathlib import Path

import ontonet as on

PAGE = Path(__file__).with_name("reference.md")
SECTIONS = {
    "Scenes": ("scenes", "labels"),
    "Rules": ("rules",),
    "Batches and tables": ("projector", "scores", "tables"),
    "Ontologies": ("ontology",),
    "Learning": ("learning",),
    "The ONN system": ("logos",),
    "Errors and progress": ("errors", "progress"),
}
INTRODUCTION = """# Reference

Every public name of `ontonet`, with its arguments and the start of its docstring. `help(name)`
explains each argument. Every rule also takes `weight=`, which makes it soft, or `priority=`.
`ontonet.torch.Repair` and `ontonet.jax.repair` need their frameworks, and are on
[the page about layers](layers.md). `python docs/write_reference.py` rewrites this page.
"""


def parameters(thing):
    """Those that a caller may pass. Results and the like are not made by callers."""
    if isinstance(thing, type) and not is_made_by_callers(thing):
        return []
    found = inspect.signature(
        thing.__init__ if inspect.isfunction(thing.__init__) else thing,
        annotation_format=annotationlib.Format.STRING,
    ).parameters.values()
    shared = (
        ("weight", "priority") if isinstance(thing, type) and issubclass(thing, on.Rule) else ()
    )
    return [
        one.replace(annotation=one.empty)
        for one in found
        if one.name not in ("self", "misspelt", *shared) and not one.name.startswith("_")
    ]


def is_made_by_callers(kind):
    return issubclass(kind, on.Rule) or "Args:" in (kind.__doc__ or "")


def members(kind):
    """The public methods and properties that ontonet gives a class."""
    if not isinstance(kind, type) or issubclass(kind, on.Rule):
        return {}
    return {
        name: getattr(kind, name)
        for base in reversed(kind.__mro__)
        if base.__module__.startswith("ontonet") and base.__name__ not in ("Objects", "Named")
        for name, value in vars(base).items()
        if not name.startswith(("_", "set_"))
        and (inspect.isroutine(value) or isinstance(value, property | functools.cached_property))
    }


def is_called(thing):
    if isinstance(thing, type):
        return is_made_by_callers(thing)
    return inspect.isfunction(thing) or inspect.ismethod(thing)


def line(name, thing):
    call = str(inspect.Signature(parameters(thing))) if is_called(thing) else ""
    summary = " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())
    return re.sub(r"\|", r"\|", f"`{name}{call}`\0{summary}").replace("\0", " | ")


def text():
    sections = {title: [] for title in SECTIONS}
    for name in sorted(on.__all__, key=str.lower):
        thing = getattr(on, name)
        folder = thing.__module__.split(".")[1]
        rows = sections[next(title for title in SECTIONS if folder in SECTIONS[title])]
        rows.append(line(name, thing))
        rows += [line(f"{name}.{key}", member) for key, member in members(thing).items()]
    return INTRODUCTION + "".join(
        f"\n## {title}\n\n| Name | Meaning |\n|---|---|\n" + "".join(f"| {row} |\n" for row in rows)
        for title, rows in sections.items()
    )


if __name__ == "__main__":
    PAGE.write_text(text())
