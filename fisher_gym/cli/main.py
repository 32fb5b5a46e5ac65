"""The entry point: the commands, and errors without a traceback."""

import logging
import sys

import typer

from fisher_gym.cli.compare import compare
from fisher_gym.cli.scale import scale
from fisher_gym.cli.solve import solve

app = typer.Typer(
    help="Benchmark pricing policies in online Fisher markets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (compare, scale, solve):
    app.command()(command)


def main() -> None:
    """Run the command line."""
    log = logging.getLogger("fisher_gym")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        app()
    except (ValueError, OSError, RuntimeError, ModuleNotFoundError, MemoryError) as error:
        sys.exit(f"Error: {error}")
