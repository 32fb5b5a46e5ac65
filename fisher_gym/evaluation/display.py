"""A comparison as a short table, for a terminal or a notebook."""

import io
import math
from html import escape
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from fisher_gym.evaluation.result import Comparison


def plus_minus(value: float, low: float, high: float) -> str:
    """Return `value ± half-width`, with the digits that the interval supports."""
    half = max(high - value, value - low)
    if not half > 1e-9 * abs(value):
        return f"{value + 0.0:,.6g}"
    digits = max(1 - math.floor(math.log10(half)), 0)
    if digits > 6:
        return f"{value:.3g} ± {half:.2g}"
    return f"{value:,.{digits}f} ± {half:,.{digits}f}"


def heading(result: "Comparison") -> str:
    """Return what was run, in a line."""
    problem, played = result.problem, result.played
    steps = "buyers" if problem.horizon_keyword == "n_buyers" else "steps"
    return (
        f"{problem.market.name}: {len(played):,} episode{'s' * (len(played) > 1)} of "
        f"{problem.n:,} {steps}, seed {played.seed}, {played.split} stream"
    )


def notes(result: "Comparison") -> list[str]:
    """Return how to read the table."""
    interval = " ± is a 95% interval; differences are paired." * (len(result.played) > 1)
    return [f"Lower {result.problem.rank_by} is better.{interval}", *result.problem.notes()]


def summary(result: "Comparison") -> pd.DataFrame:
    """Return the short table, as text cells."""
    table = result.table
    first, *rest = sorted(result.problem.reported, key=lambda name: name != result.problem.rank_by)
    seeds = [f" ({runs} seeds)" * (runs > 1) for runs in table["runs"]]
    cells = {"policy": list(table["policy"] + seeds)}
    for name in (first, "behind", *rest):
        ends = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        cells[name.replace("_", " ")] = [plus_minus(*row) for row in ends]
    cells["behind"][0] = ""
    return pd.DataFrame(cells).rename(columns={"behind": "behind best"})


def text_table(cells: pd.DataFrame) -> Table:
    """Return a table of text cells for a terminal. They are never read as markup, or cut."""
    columns = [
        Column(Text(str(name)), justify="right" if i else "left", overflow="fold")
        for i, name in enumerate(cells.columns)
    ]
    table = Table(
        *columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0)
    )
    for row in cells.to_numpy():
        table.add_row(*(Text(str(cell)) for cell in row))
    return table


def renderable(result: "Comparison") -> Group:
    """Return the heading, the table and the notes, for Rich."""
    footer = [Text(note, "dim") for note in notes(result)]
    return Group(Text(heading(result), "bold"), text_table(summary(result)), *footer)


def text(printable: object) -> str:
    """Return what Rich prints, as plain text."""
    out = io.StringIO()
    Console(file=out, width=120, force_jupyter=False, color_system=None).print(printable)
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def html(result: "Comparison") -> str:
    """Return the same for a notebook, where MathJax must leave users' dollar signs alone."""
    footer = "".join(f"<p><small>{escape(note)}</small></p>" for note in notes(result))
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(heading(result))}</b></p>'
        f"{summary(result).to_html(index=False, border=0)}{footer}</div>"
    )
