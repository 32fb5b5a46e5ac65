"""What a report is made of."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure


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


@dataclass
class Section:
    """A part of the page, with its figures by file name, and any `data` for the run's record."""

    title: str
    text: list[str]
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
