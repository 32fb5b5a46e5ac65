"""A table's cells before they are interpreted, and where each one stands in its source."""

import reprlib
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.arrays import Bools, Ints
from fisher_gym.core.limits import MAX_CELLS, MAX_GOODS, MAX_ROWS, count

HEAD = 100  # the header is among this many first rows

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60


@dataclass(frozen=True)
class Cells:
    """Arrow columns of trimmed text, or of numbers where the source has types."""

    source: str
    unit: str  # what the source calls a row
    lines: Ints  # each row's number in the source
    header: list[str]
    columns: list[pa.ChunkedArray]
    separator: str | None = None  # of a text file

    def place(self, row: int | None = None, column: int | None = None) -> str:
        """Name the source, with a row and a column if given: `a.csv, line 3, column 'tea'`."""
        parts = [self.source]
        if row is not None:
            parts.append(f"{self.unit} {self.lines[row]}")
        if column is not None:
            parts.append(f"column {quoted(self.header[column]) or column + 1}")
        return ", ".join(parts)

    def labels(self, column: int) -> tuple[list[str], Ints]:
        """Return a column's distinct names, in order of appearance, and each row's index there."""
        text = pc.cast(self.columns[column], pa.string())
        if not (named := filled(text)).all():
            raise ValueError(
                f"{self.place(int(named.argmin()), column)}: the name is empty. Fill it in."
            )
        spellings = pc.unique(text)
        distinct: dict[str, int] = {}
        merged = [distinct.setdefault(clean(name), len(distinct)) for name in spellings.to_pylist()]
        return list(distinct), np.array(merged)[pc.index_in(text, spellings).to_numpy()]


def clean(name: str) -> str:
    """Return a name without outer spaces, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", name).strip()


def quoted(text: str) -> str:
    """Return users' text fit for a message: short, quoted and without control characters."""
    return _SHORT.repr(text) if text else ""


def filled(column: pa.ChunkedArray) -> Bools:
    """Tell which cells hold something."""
    there = pc.not_equal(column, "") if is_text(column) else pc.is_valid(column)
    return pc.fill_null(there, False).to_numpy()


def matches(column: pa.ChunkedArray, pattern: str) -> Bools:
    """Tell which cells of a text column match the whole of `pattern`, in any letter case."""
    found = pc.match_substring_regex(column, f"^(?:{pattern})$", ignore_case=True)
    return pc.fill_null(found, False).to_numpy()


def is_text(column: pa.ChunkedArray) -> bool:
    """Tell whether a column holds text rather than numbers."""
    return bool(column.type == pa.string())


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a source that is past the limits even after its titles and ids are set aside."""
    spare = 10
    if columns > MAX_GOODS + spare:
        count(f"{source}: the number of columns", columns, MAX_GOODS)
    if rows > MAX_ROWS + HEAD:
        count(f"{source}: the number of rows", rows, MAX_ROWS)
    if max(rows - HEAD, 0) * (columns - spare) > MAX_CELLS:
        count(f"{source}: the number of cells", rows * columns, MAX_CELLS)
