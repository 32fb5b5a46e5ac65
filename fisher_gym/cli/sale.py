"""`fisher-gym sale`: run a policy from day to day."""

import codecs
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fisher_gym.cli.options import Buyers, buyer_count, by_good, horizon, with_env_options
from fisher_gym.core.formatting import counted, printable, span_text
from fisher_gym.core.registry import FISHER

if TYPE_CHECKING:
    from fisher_gym.sale.sale import Sale

sale_app = typer.Typer(help="Run a policy in a live sale, kept in one file.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE", help="The sale's file.")]
Amounts = Annotated[
    list[str],
    typer.Argument(help="By name, as in tea=2 jam=1, or for every good in order, as in 2,1,0."),
]
Id = Annotated[str | None, typer.Option(help="A name for this entry. Repeating it adds nothing.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@sale_app.command()
@with_env_options
def start(
    keywords: dict[str, Any],
    file: File,
    policy: Annotated[
        str, typer.Option(help="NAME, NAME:key=value, NAME:tuned or a saved agent's folder.")
    ] = "guarded",
    buyers: Buyers = None,
    as_json: Json = False,
) -> None:
    """Start a sale in a new file."""
    from fisher_gym.sale.sale import Sale

    keywords |= horizon(keywords, buyers)
    if keywords.pop("env") != FISHER:
        raise ValueError(f"A sale is for {FISHER} only. Leave out --env.")
    if "market" not in keywords:
        raise ValueError("A sale needs --market: a file of buyers, or a preset's name.")
    _show_status(Sale.create(file, policy=policy, **keywords), as_json)


@sale_app.command()
def prices(file: File, as_json: Json = False) -> None:
    """Show the prices to post."""
    posted = _open(file).prices()
    if as_json:
        print(json.dumps(posted.to_dict()))
    else:
        _show_table(posted.to_frame())


@sale_app.command()
def record(
    file: File,
    purchase: Amounts,
    buyers: Annotated[int, typer.Option(help="How many buyers this is the total of.")] = 1,
    id: Id = None,
    prices: Annotated[
        list[str] | None,
        typer.Option(help="What was charged, as in tea=1.5 or 1.5,2,0.8, if not as posted."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Enter what one buyer took, or the total of several."""
    sale = _open(file)
    sale.prices()  # the purchase was made at these, whatever another process enters meanwhile
    charged = by_good("--prices", prices, sale.goods) if prices else None
    new = sale.record(by_good("A purchase", purchase, sale.goods), buyers, id, charged)
    _show_entry(sale, new, as_json)


@sale_app.command()
def restock(
    file: File,
    amounts: Amounts,
    id: Id = None,
    planned: Annotated[
        bool, typer.Option("--planned", help="This is the next planned delivery, come early.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add stock that has come besides the planned deliveries, which add themselves."""
    sale = _open(file)
    _show_entry(sale, sale.restock(by_good("A restock", amounts, sale.goods), id, planned), as_json)


@sale_app.command()
def expect(
    file: File,
    buyers: Annotated[str, typer.Argument(help="A number, or a range as in 300-400.")],
    as_json: Json = False,
) -> None:
    """Revise the number of buyers in the whole sale, counting those who have come."""
    sale = _open(file)
    sale.expect(buyer_count(buyers, "expect"))  # type: ignore[arg-type]
    _show_status(sale, as_json)


@sale_app.command()
def undo(file: File, as_json: Json = False) -> None:
    """Take back the latest entry. Repeat it to go further back."""
    sale = _open(file)
    entry = sale.undo()
    if not as_json:
        print(printable(f"Undid {_described(entry)}."))
    _show_status(sale, as_json, undone=entry)


@sale_app.command()
def status(file: File, as_json: Json = False) -> None:
    """Show the stock, the prices and how long each good will last."""
    _show_status(_open(file), as_json)


@sale_app.command()
def log(
    file: File,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write to this file, and not the screen."),
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Let --out replace a file that is not this sale's log."),
    ] = False,
) -> None:
    """Export the records as the CSV that fit reads."""
    from fisher_gym.core.tables import write_csv

    table = _open(file).log()
    if out is None:
        sys.stdout.buffer.write(_as_csv(table))
        return
    _check_out(out, file)
    if out.exists() and not overwrite and not _is_earlier_log(out, table):
        raise ValueError(
            f"{out} exists, and is no sale's log, or starts otherwise than this one. Choose "
            "another name, or pass --overwrite to replace it."
        )
    write_csv(table, out)
    print(f"Wrote {counted(len(table), 'record')} to {printable(out)}.")


def _open(file: Path) -> "Sale":
    from fisher_gym.sale.sale import Sale

    return Sale.open(file)


def _described(entry: dict[str, Any]) -> str:
    if "expected" in entry:
        return f"the expectation of {span_text(*entry['expected'])} buyers"
    taken = " ".join(f"{good}={amount:g}" for good, amount in entry["amounts"].items() if amount)
    named = f" {entry['id']!r}" if entry["id"] else ""
    whose = f" for {counted(entry['buyers'], 'buyer')}" if "buyers" in entry else ""
    return f"the {entry['kind']}{named} of {taken or 'nothing'}{whose}"


def _show_entry(sale: "Sale", new: bool, as_json: bool) -> None:
    if not new and not as_json:
        print("That id was entered before, so nothing has changed.")
    _show_status(sale, as_json, new=new)


def _show_status(sale: "Sale", as_json: bool, **outcome: Any) -> None:
    table = sale.status()
    facts = table.attrs
    if as_json:
        goods = {
            good: {key: value if math.isfinite(value) else None for key, value in row.items()}
            for good, row in table.to_dict("index").items()
        }
        print(json.dumps(outcome | facts | {"goods": goods}, allow_nan=False))
        return
    _show_table(table.rename(columns={"pace": "per buyer", "lasts": "lasts (buyers)"}))
    expected = span_text(*facts["expected"])
    print(printable(f"{facts['served']:,} of {expected} buyers served. Policy: {facts['policy']}."))
    if facts["guessed"]:
        print(
            f"All the expected buyers have come, so {expected} is a guess. Revise it with expect."
        )
    if facts["deliveries"]:
        t, _ = facts["deliveries"][0]
        print(f"The next planned delivery adds itself after buyer {t:,}. Do not restock it too.")


def _show_table(table: Any) -> None:
    from rich.console import Console

    from fisher_gym.core.terminal import text_table

    cells = {name: [f"{value:.6g}" for value in table[name]] for name in table}
    Console().print(text_table([("good", list(table.index)), *cells.items()]))


def _as_csv(table: Any) -> bytes:
    from fisher_gym.core.tables import write_csv

    with tempfile.TemporaryDirectory() as folder:
        write_csv(table, scratch := Path(folder, "log.csv"))
        return scratch.read_bytes()


def _check_out(out: Path, sale: Path) -> None:
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise ValueError(f"--out writes CSV. Give a file name that ends in .csv, not {out}.")
    if out.exists() and out.samefile(sale):
        raise ValueError(f"--out would overwrite the sale in {sale}. Choose another name.")


def _is_earlier_log(out: Path, table: Any) -> bool:
    """Tell whether a file has this log's headings and first record, as far as the file goes."""
    ours = _as_csv(table.head(1)).removeprefix(codecs.BOM_UTF8)
    with out.open("rb") as file:
        theirs = file.read(len(codecs.BOM_UTF8) + len(ours) + 1).removeprefix(codecs.BOM_UTF8)
    return ours.startswith(theirs) or (len(table) > 0 and theirs.startswith(ours))
