"""What a report is made of. Nothing here needs matplotlib."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

BOLD = "Bold marks the best, and the next ones that cannot be told from it."


@dataclass(frozen=True)
class Cell:
    """A table's text, in bold if it is `strong`, and in grey if it is `faint`."""

    text: str
    strong: bool = False
    faint: bool = False


@dataclass
class Table:
    """Texts or `Cell`s. The first column holds words, which align left, and so do `words`."""

    cells: pd.DataFrame
    words: Collection[str] = ()

    @property
    def left(self) -> list[bool]:
        """Whether each column aligns left."""
        return [True, *(name in self.words for name in self.cells.columns[1:])]

    @property
    def rows(self) -> list[list[Cell]]:
        """Every cell as a `Cell`."""
        rows = self.cells.to_numpy()
        return [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in rows]


@dataclass
class Section:
    """A part of the page, with its figures by file name, and any `data` for the run's record.

    The page's first tables go to LaTeX too, and so do those of a section that is `in_latex`.
    """

    title: str
    text: list[str]
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    in_latex: bool = False


@dataclass
class Report:
    """All that goes into a report's folder.

    Attributes:
        sections: Made one at a time, so that few figures are in memory.
        files: By file name, a DataFrame for CSV or a dict for JSON.
        names: The user's texts in the figures, which choose the fonts.
    """

    heading: str
    sections: Iterable[Section]
    files: dict[str, Any]
    record: dict[str, Any]
    names: list[str]


class Legend:
    """Policies in groups of one kind, each group at the place of its best member.

    Args:
        kinds: The kind of each label, best first. A default row and its tuned row share one.

    Attributes:
        groups: The labels of each group, with the default before the tuned.
        labels: All the labels, in that order.
    """

    def __init__(self, kinds: Mapping[str, Hashable], tuned: set[str]) -> None:
        groups: dict[Hashable, list[str]] = {}
        for label, kind in kinds.items():
            groups.setdefault(kind, []).append(label)
        self.tuned = tuned
        self.groups = [sorted(group, key=tuned.__contains__) for group in groups.values()]
        self.labels = [label for group in self.groups for label in group]


def numbered(name: str, figures: list[Any]) -> dict[str, Any]:
    """Return figures by file name: `name`, or `name-1`, `name-2` and so on if there are several."""
    if len(figures) == 1:
        return {name: figures[0]}
    return {f"{name}-{i}": figure for i, figure in enumerate(figures, 1)}


def leaders(ranked: pd.DataFrame, level: float = 0) -> list[str]:
    """Return the best policy of a ranked table, and the next ones that cannot be told from it.

    A policy as good as the best is `behind` by `level`: 0 for a difference, and 1 for a ratio.
    """
    close = (ranked["rank"] == 1) | (ranked["behind_low"] <= level)
    return list(ranked["policy"][close.cummin()])


def against_better(ranking: list[str], cell: Callable[[str, str], Cell]) -> Table:
    """Return a triangle, with a cell for each policy against every better one."""
    rows = [
        {"policy": f"{i + 1}. {label}"}
        | {f"against {j}": cell(label, better) for j, better in enumerate(ranking[:i], 1)}
        for i, label in enumerate(ranking)
    ]
    return Table(pd.DataFrame(rows).fillna(""))


def with_interval(table: pd.DataFrame, score: str) -> pd.DataFrame:
    """Return a score's columns as `value`, `low` and `high`."""
    columns = table[[score, f"{score}_low", f"{score}_high"]]
    return columns.set_axis(["value", "low", "high"], axis=1)
