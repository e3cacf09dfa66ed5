"""`ontonet explore`."""

import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np

import ontonet as on
from ontonet.cli.learning import column_options, encoder_for, encoder_option, load_rows
from ontonet.cli.scenes import ontology_option, rules_option
from ontonet.cli.shell import say
from ontonet.errors import InputError, import_extra, located


@click.command()
@click.option("--data", metavar="FILE", help="Rows to learn from.  [default: a toy world]")
@column_options
@encoder_option
@click.option("--model", "path", metavar="FILE", help="A model to start from. It is never written.")
@click.option("--scene", metavar="FILE", help="Scenes to drag.  [default: a toy room]")
@rules_option
@ontology_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def explore(
    data: str | None, encoder: str | None, path: str | None, scene: str | None, rules: str | None,
    ontology: str | None, port: int, no_browser: bool, **columns: Any,
) -> None:  # fmt: skip
    """Watch a network learn and a scene being repaired, on a local page."""
    import tempfile
    import webbrowser

    import_extra("bokeh", "explorer")
    from ontonet.explorer.server import serve
    from ontonet.explorer.toy_room import toy_room
    from ontonet.explorer.workshop import Subject, toy_subject

    graph = on.Ontology.read(ontology) if ontology else None
    scenes = on.read_scenes(scene, rules=rules, ontology=graph) if scene else [toy_room()]
    if not scenes or (rules and not scene):
        raise InputError("--scene must name a file with at least one scene")
    subject = toy_subject()
    if path or data:
        if path:
            model = on.OntologyClassifier.load(path, encoder=encoder)
        else:
            encoder = encoder_for(encoder, columns)
            model = on.OntologyClassifier(graph, depth=2, width=64, encoder=encoder)
        subject = Subject(model, np.zeros((0, 0)), {})
    if data:
        rows = load_rows(data, model, True, columns)
        # The columns have been matched, so scikit-learn need not miss their names.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        assert rows.y is not None
        names = rows.labels or [f"level {k}" for k in range(rows.y.shape[1])]
        levels = {name: rows.y[:, : k + 1] if k else rows.y[:, 0] for k, name in enumerate(names)}
        x = rows.x if model.encoder is None else model.embed(rows.x)
        subject = Subject(model.set_params(encoder=None), x, levels)
        if path:
            with located(data):
                model.predict(x)  # says now if the rows do not suit the model

    def ready(address: str) -> None:
        say(f"The explorer is at {address} until Ctrl-C.", err=False)
        if not no_browser:
            # Other users can read a browser's arguments, so the token goes through a private file.
            folder = tempfile.TemporaryDirectory(prefix="ontonet-")
            page = Path(click.get_current_context().with_resource(folder), "explorer.html")
            page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            webbrowser.open(page.as_uri())

    serve(subject, scenes, bool(scene and not (path or data)), port, ready)
