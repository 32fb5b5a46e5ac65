"""`fisher-gym fit`: turn a log of prices and purchases into a market."""

from pathlib import Path
from typing import Annotated

import typer

import fisher_gym
from fisher_gym.cli.options import by_good
from fisher_gym.cli.reading import Read, reading_options
from fisher_gym.core.formatting import printable


def fit(
    log: Annotated[
        Path,
        typer.Argument(metavar="LOG", help="A CSV, TSV, Excel or Parquet log of sales."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="MARKET", help="Save the market to this .json or .toml file."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --out replace a file that exists.")
    ] = False,
    supply: Annotated[
        str,
        typer.Option(
            metavar="3,5,2",
            help="Each good's supply per buyer, in order or as in tea=3,jam=5, or one for all.",
        ),
    ] = "1",
    buyers: Annotated[
        str | None,
        typer.Option(
            metavar="N",
            help="How many buyers each record stands for, or the column that says so. By default, "
            "the column 'buyers', or else 1.",
        ),
    ] = None,
    utility: Annotated[
        str, typer.Option(help="linear, quasi-linear, cobb-douglas, leontief or ces.")
    ] = "linear",
    rho: Annotated[float | None, typer.Option(help="The exponent of ces.")] = None,
    whole_units: Annotated[
        bool, typer.Option("--whole-units", help="Buyers could take whole units only.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(help="For totals of quasi-linear buyers: their mean budget.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of the tastes that are drawn.")] = 0,
    read: Read = None,
) -> None:
    """Fit a market to a log of prices and purchases, and say how far it can be trusted."""
    how = reading_options(read)
    if unfit := how.keys() & {"budget", "forecast", "demand"}:
        raise ValueError(f"--read {min(unfit)} has no meaning in reading a log.")
    if out is not None:
        _check_out(out, overwrite)
    market = fisher_gym.Market.fit(
        log,
        supply=by_good("--supply", [supply]),
        buyers=float(buyers) if buyers and _is_number(buyers) else buyers,
        utility=utility,
        rho=rho,
        whole_units=whole_units,
        budget=budget,
        seed=seed,
        name=(out or log).stem,
        **how,
    )
    if out is not None:
        market.save(out, overwrite=overwrite)
    print(market.fit_report)
    print(f"\nWrote {printable(out)}." if out else "\nAdd --out MARKET.json to save the market.")


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdecimal()


def _check_out(out: Path, overwrite: bool) -> None:
    if out.suffix.lower() not in (".json", ".toml") or out.is_dir():
        raise ValueError(f"--out writes a market. Give it a .json or .toml file, not {out}.")
    if out.exists() and not overwrite:
        raise ValueError(f"{out} exists. Choose another name, or pass --overwrite to replace it.")
