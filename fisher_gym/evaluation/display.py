"""Results as short tables, for a terminal or a notebook."""

import io
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.table import Column, Table
from rich.text import Text

from fisher_gym.core.formatting import printable


class Displayed(ABC):
    """A result that shows itself as a heading, tables of text cells and notes."""

    @abstractmethod
    def heading(self) -> str:
        """Return what was run, in a line."""

    @abstractmethod
    def summaries(self) -> list[pd.DataFrame]:
        """Return the short tables, as text cells."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Return how to read the tables."""

    def __rich__(self) -> Group:
        first, *rest = map(text_table, self.summaries())
        spaced = [part for table in rest for part in (Text(), table)]
        footer = [Text(printable(note), "dim") for note in self.notes()]
        return Group(Text(printable(self.heading()), "bold"), first, *spaced, *footer)

    def __repr__(self) -> str:
        return text(self)

    def _repr_html_(self) -> str:
        tables = "".join(cells.to_html(index=False, border=0) for cells in self.summaries())
        footer = "".join(f"<p><small>{escape(note)}</small></p>" for note in self.notes())
        # MathJax must leave users' dollar signs alone.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.heading())}</b></p>{tables}{footer}</div>"
        )


def plus_minus(value: float, low: float, high: float) -> str:
    """Return `value ± half-width`, with the digits that the interval supports."""
    half = max(high - value, value - low)
    if not half > 1e-9 * abs(value):
        return f"{value + 0.0:,.6g}"
    digits = max(1 - math.floor(math.log10(half)), 0)
    if digits > 6:
        return f"{value:.3g} ± {half:.2g}"
    return f"{value:,.{digits}f} ± {half:,.{digits}f}"


def pages(items: Sequence[Any], most: int) -> list[Sequence[Any]]:
    """Cut items into the fewest pages of at most `most`, about equally full."""
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]


def text_table(cells: pd.DataFrame) -> Table:
    """Return a table of text cells for a terminal. They are never read as markup, or cut."""
    columns = [
        Column(Text(printable(name)), justify="right" if i else "left", overflow="fold")
        for i, name in enumerate(cells.columns)
    ]
    table = Table(
        *columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0)
    )
    for row in cells.to_numpy():
        table.add_row(*(Text(printable(cell)) for cell in row))
    return table


def text(shown: object) -> str:
    """Return what Rich prints, as plain text that standard output can encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    out = io.TextIOWrapper(io.BytesIO(), encoding, errors="backslashreplace")
    Console(file=out, width=120, force_jupyter=False, color_system=None).print(shown)
    out.seek(0)
    return "\n".join(line.rstrip() for line in out.read().splitlines())
