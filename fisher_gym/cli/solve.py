"""`fisher-gym solve`: divide goods fairly among known buyers."""

import csv
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fisher_gym.cli.options import merged, numbers
from fisher_gym.cli.reading import Read, reading_options
from fisher_gym.core.registry import FISHER, make_problem

if TYPE_CHECKING:
    from rich.table import Table

    from fisher_gym.fisher.division import Division

_GOODS_SHOWN, _BUYERS_SHOWN, _BUNDLE_SHOWN = 60, 30, 4


def solve(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A CSV, TSV, Excel, Parquet, JSON or TOML market, or a preset."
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
        typer.Option(help="linear, cobb-douglas, leontief or ces, in place of the market's own."),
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
    from fisher_gym.fisher.division import divide
    from fisher_gym.fisher.market import Market

    totals = None if capacity is None else numbers("--capacity", capacity)
    how = reading_options(read)
    if env != FISHER:
        if (utility, rho, out) != (None, None, None):
            raise ValueError(f"--utility, --rho and --out apply only to {FISHER}.")
        given = {"market": file, "capacity": totals, "instance": instance, "read": how or None}
        _solve_problem(env, given, more or [], as_json)
        return
    if instance is not None or more:
        raise ValueError("--instance and --set go with --env, as in --env OnlineLP-v0.")
    if out is not None:
        _check_out(out, Path(file), overwrite)
    market = Market.load(file, **how)
    changes = {
        key: value for key, value in [("utility", utility), ("rho", rho)] if value is not None
    }
    if isinstance(totals, list) and len(totals) != len(market.goods):
        raise ValueError(
            f"--capacity has {len(totals)} numbers, but there are {len(market.goods)} goods, from "
            f"{market.goods[0]!r} to {market.goods[-1]!r}. Give one for each, or one for all."
        )
    division = divide(market.replace(**changes), totals)
    if out is not None:
        from fisher_gym.core.tables import write_csv

        write_csv(division.to_frame(), out)
    if as_json:
        print(json.dumps(_plain(division), allow_nan=False))
    else:
        _show(division, out)


def _solve_problem(env: str, given: dict[str, Any], more: list[str], as_json: bool) -> None:
    from rich.console import Console

    from fisher_gym.evaluation.policies import assignments
    from fisher_gym.problems.solvable import SolvableProblem

    keywords = {key: value for key, value in given.items() if value is not None}
    problem = make_problem(env, **merged(keywords, assignments(more)))
    if not isinstance(problem, SolvableProblem):
        raise ValueError(f"{env} has no offline program to print. Use compare.")
    solution = problem.solution()
    if as_json:
        print(json.dumps(solution, allow_nan=False))
        return
    console = Console(markup=False, emoji=False, highlight=False)
    for keys in problem.solution_tables:
        console.print(_table({k: solution[k] for k in keys}, _GOODS_SHOWN, "--json lists them all"))
    console.print(f"Optimal value {solution['value']:.12g}.")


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


def _bundle(division: "Division", row: int) -> dict[str, float]:
    amounts = division.allocation[row]
    return {division.goods[j]: float(amounts[j]) for j in amounts.nonzero()[0]}


def _plain(division: "Division") -> dict[str, Any]:
    def finite(number: float) -> float | None:
        return number if math.isfinite(number) else None

    checks = {name: finite(error) for name, error in vars(division.checks).items()}
    return {
        "goods": division.goods,
        "prices": division.prices.tolist(),
        "welfare": division.welfare,
        "gap": division.gap,
        "capacity": division.capacity.tolist(),
        "checks": checks | {"passed": division.checks.passed},
        "buyers": division.buyers,
        "counts": division.counts.tolist(),
        "utilities": [finite(worth) for worth in division.utilities.tolist()],
        "bundles": [_bundle(division, row) for row in range(len(division.buyers))],
    }


def _show(division: "Division", out: Path | None) -> None:
    from rich.console import Console

    from fisher_gym.fisher.division import TOLERANCE

    sold = division.counts @ division.allocation
    goods = {"good": division.goods, "price": division.prices}
    goods |= {"capacity": division.capacity, "handed out": sold}
    buyers: dict[str, Any] = {"buyer": division.buyers}
    if grouped := (division.counts != 1).any():
        buyers["count"] = division.counts
    buyers |= {"budget": division.budgets, "utility": division.utilities}
    shown = range(min(len(division.buyers), _BUYERS_SHOWN))
    buyers["each gets" if grouped else "gets"] = [_words(_bundle(division, row)) for row in shown]
    errors = vars(division.checks).values()
    checks = {
        "check": ["budgets spent", "goods cleared", "no envy per unit of budget"],
        "result": ["passed" if error <= TOLERANCE else "FAILED" for error in errors],
        "worst relative error": [f"{error:.1e}" for error in errors],
    }
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(_table(goods, _GOODS_SHOWN, "--json lists them all"))
    console.print(_table(buyers, _BUYERS_SHOWN, "--out FILE.csv writes them all"))
    console.print(_table(checks, len(errors)))
    console.print(f"Welfare {division.welfare:.10g}, with a duality gap of {division.gap:.2g}.")
    if out is not None:
        console.print(f"Wrote {out}.", soft_wrap=True)


def _words(bundle: dict[str, float]) -> str:
    largest = sorted(bundle, key=lambda good: -bundle[good])[:_BUNDLE_SHOWN]
    rest = [f"{len(bundle) - len(largest)} more"] if len(bundle) > len(largest) else []
    return ", ".join([f"{bundle[good]:.4g} of {good}" for good in largest] + rest) or "nothing"


def _table(columns: dict[str, Any], most: int, hint: str = "") -> "Table":
    """Lay out the first `most` rows, with control characters in names made visible."""
    from rich import box
    from rich.table import Table

    def cell(value: str | float) -> str:
        if not isinstance(value, str):
            return f"{value:.6g}"
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in value)

    hidden = max(map(len, columns.values())) - most
    caption = f"and {hidden:,} more; {hint}" if hidden > 0 else None
    table = Table(box=box.SIMPLE_HEAD, caption=caption, caption_justify="left")
    for heading, values in columns.items():
        text = isinstance(values[0], str)
        table.add_column(heading, justify="left" if text else "right", overflow="fold")
    for row in zip(*(values[:most] for values in columns.values()), strict=True):
        table.add_row(*map(cell, row))
    return table
