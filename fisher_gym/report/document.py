"""What a report is made of."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

BOLD = "Bold marks the best, and the next ones that cannot be told from it."


@dataclass
class Table:
    """Text cells. A cell is addressed by its row's and its column's position.

    Attributes:
        words: The columns that hold words, and align left.
        strong: The cells in bold.
        faint: The cells in grey.
    """

    cells: pd.DataFrame
    words: Collection[int] = (0,)
    strong: Collection[tuple[int, int]] = ()
    faint: Collection[tuple[int, int]] = ()

    def transposed(self, corner: str) -> "Table":
        """Return the table with its first column as its header."""
        grid = [[corner, *self.cells.columns[1:]], *self.cells.to_numpy()]
        header, *rows = zip(*grid, strict=True)
        strong, faint = ({(j - 1, i + 1) for i, j in at} for at in (self.strong, self.faint))
        return Table(pd.DataFrame(rows, columns=list(header)), (0,), strong, faint)


def numbered(name: str, figures: list[Figure]) -> dict[str, Figure]:
    """Return figures by file name: `name`, or `name-1`, `name-2` and so on if there are several."""
    return {name + f"-{i}" * (len(figures) > 1): figure for i, figure in enumerate(figures, 1)}


def leaders(ranked: pd.DataFrame) -> list[str]:
    """Return the best policy of a ranked table, and the next ones that cannot be told from it."""
    level = (ranked["rank"] == 1) | (ranked["behind_low"] <= 0)
    return list(ranked["policy"][level.cummin()])


@dataclass
class Section:
    """A part of the page, with its figures by file name, and any `data` for the run's record."""

    title: str
    text: list[str]
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
