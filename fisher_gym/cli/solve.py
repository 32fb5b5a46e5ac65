"""`fisher-gym solve`: divide goods fairly among known buyers."""

import csv
import json
from pathlib import Path
from typing import Annotated

import typer

from fisher_gym.cli.options import merged, numbers
from fisher_gym.cli.reading import Read, reading_options
from fisher_gym.core.assignments import assignments
from fisher_gym.core.formatting import printable
from fisher_gym.core.registry import FISHER, problem_class
from fisher_gym.core.solution import Solution


def solve(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A CSV, TSV, Excel, Parquet, JSON, TOML, .npz or .mtx market, or a preset.",
        ),
    ],
    capacity: Annotated[
        str | None,
        typer.Option(
            metavar="3,5,2",
            help="Each good's total amount, or one for all. By default, supply × number of buyers.",
        ),
    ] = None,
    utility: Annotated[
        str | None,
        typer.Option(
            help="linear, quasi-linear, cobb-douglas, leontief or ces, for the market's own."
        ),
    ] = None,
    rho: Annotated[float | None, typer.Option(help="The exponent of ces.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv", help="Write who gets what to this file. Fisher market only."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --out replace a file that solve did not write.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    env: Annotated[
        str, typer.Option(help="Solve another problem's offline program, such as OnlineLP-v0's.")
    ] = FISHER,
    instance: Annotated[
        int | None, typer.Option(help="With --env: which problem of an OR-Library file, from 0.")
    ] = None,
    more: Annotated[
        list[str] | None, typer.Option("--set", help="With --env: any env keyword, as key=value.")
    ] = None,
    read: Read = None,
) -> None:
    """Divide goods fairly among known buyers: prices, who gets what, and checks of fairness."""
    if out is not None:
        _check_out(out, Path(file), overwrite)
    given = {
        "market": file,
        "capacity": None if capacity is None else numbers("--capacity", capacity),
        "utility": utility,
        "rho": rho,
        "instance": instance,
        "read": reading_options(read) or None,
    }
    keywords = {key: value for key, value in given.items() if value is not None}
    solution = problem_class(env).solve(merged(keywords, assignments(more or [])))
    if out is not None:
        from fisher_gym.core.tables import write_csv

        if solution.frame is None:
            raise ValueError(f"--out does not apply to {env}. Use --json.")
        write_csv(solution.frame(), out)
    if as_json:
        print(json.dumps(solution.record(), allow_nan=False))
        return
    _show(solution)
    if out is not None:
        print(f"Wrote {printable(out)}.")


def _show(solution: Solution) -> None:
    from rich.console import Console

    from fisher_gym.core.terminal import text_table

    for columns, most, hint in solution.listings:
        words = [name for name, values in columns.items() if isinstance(values[0], str)]
        cells = {
            name: [value if name in words else f"{value:.6g}" for value in values[:most]]
            for name, values in columns.items()
        }
        Console().print(text_table(cells.items(), words))
        hidden = max(map(len, columns.values())) - most
        print(f"and {hidden:,} more; {hint}\n" if hidden > 0 else "")
    print(solution.summary)


def _check_out(out: Path, source: Path, overwrite: bool) -> None:
    if out.suffix.lower() != ".csv":
        raise ValueError(f"--out writes CSV. Give a file name that ends in .csv, not {out}.")
    if out.exists() and source.exists() and out.samefile(source):
        raise ValueError(f"--out would overwrite the market in {source}. Choose another name.")
    if out.is_dir():
        raise ValueError(f"--out writes a file, but {out} is a folder. Choose another name.")
    if out.exists() and not overwrite and not _replaceable(out):
        raise ValueError(
            f"{out} exists, and solve did not write it. Choose another name, or pass --overwrite "
            "to replace it."
        )


def _replaceable(path: Path) -> bool:
    """Return whether a file is empty, or holds an earlier division."""
    from fisher_gym.core.tables.headings import is_division

    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            header = next(csv.reader(file), None)
        except csv.Error:
            return False
    return header is None or is_division(header)
