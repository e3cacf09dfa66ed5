"""The `ontonet` command: a thin shell over the public interface."""

from typing import Any

import click

from ontonet import __version__
from ontonet.cli import corrections, explore, graphs, learning, ontologies, records, scenes
from ontonet.errors import InputError, MissingExtraError


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)
        except BrokenPipeError:
            raise
        except (InputError, MissingExtraError, OSError) as error:
            raise _BadInput(str(error)) from None
        except MemoryError:
            pass  # leaving the handler frees what the failed work holds
        raise _BadInput("out of memory; give a smaller input, or split it into parts")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Repair states so that they obey rules, and learn a taxonomy in stages."""


for command in (
    scenes.repair,
    scenes.check,
    scenes.schema,
    records.table,
    graphs.curvature,
    ontologies.ontology,
    learning.learn,
    learning.extend,
    learning.predict,
    learning.evaluate,
    corrections.forget,
    corrections.rename,
    corrections.merge,
    corrections.calibrate,
    explore.explore,
):
    main.add_command(command)
