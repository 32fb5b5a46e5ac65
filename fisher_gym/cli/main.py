"""The entry point: the commands, and errors without a traceback."""

import io
import logging
import sys
from typing import Annotated

import typer

from fisher_gym import __version__
from fisher_gym.cli.fit import fit
from fisher_gym.cli.reading import EachReadingOnce
from fisher_gym.cli.sale import sale_app
from fisher_gym.cli.scoring import compare, scale, suite
from fisher_gym.cli.solve import solve
from fisher_gym.cli.train import train

app = typer.Typer(
    help="Benchmark pricing policies in online Fisher markets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (compare, scale, suite, solve, train, fit):
    app.command()(command)
app.add_typer(sale_app, name="sale")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a good's name may lie outside its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("fisher_gym")
    log.setLevel(logging.INFO)
    handler = logging.StreamHandler()
    handler.addFilter(EachReadingOnce())
    log.addHandler(handler)
    try:
        app()
    except (ValueError, OSError, RuntimeError, ModuleNotFoundError, MemoryError) as error:
        sys.exit(f"Error: {error}")
