"""A table's cells before they are interpreted, and where each one stands in its source."""

import re
import reprlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.formatting import printable
from fisher_gym.core.limits import MAX_CELLS, MAX_GOODS, MAX_VALUES, count
from fisher_gym.core.tables.headings import BUYER, GOOD, ID, RECORD, TRAIT, bare

HEAD = 100  # the header is among this many first rows
SAMPLE = 1000  # questions about a column rest on this many first rows
POOL = pa.system_memory_pool()  # unlike Arrow's own, it hands freed memory on to NumPy
MISSING = r"n/?a|[+-]?nan|null|none|<na>|#[a-z/0]+[!?]?|[-–—?.]"
# A number, or what was meant as one.
AMOUNT = (
    "[$€£¥<>~−]? ?[+-]?(?:(?:[0-9]+(?:[.,'’ \xa0\u202f][0-9]{3})*)?[.,]?[0-9]+|inf|infinity)"
    r"(?:e[+-]?[0-9]+)?\s?(?:[$€£¥%]| [gl]|kg|ml|lb|oz|eur|usd|pts)?"
)
DATUM = f"|{AMOUNT}|{MISSING}"

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60


@dataclass(eq=False)
class Column:
    """A heading over trimmed text, or over numbers where the source has types."""

    name: str
    cells: pa.ChunkedArray
    is_index: bool = False  # of a DataFrame

    def headed(self, pattern: str) -> bool:
        """Tell whether the bare heading is as in `pattern`."""
        return re.fullmatch(pattern, bare(self.name)) is not None

    @property
    def is_text(self) -> bool:
        return bool(self.cells.type == pa.string())

    @property
    def is_id(self) -> bool:
        return self.is_index or ID.fullmatch(self.name) is not None

    @property
    def is_label(self) -> bool:
        return self.is_id or self.headed(f"{BUYER}|{GOOD}") or self.is_words

    @cached_property
    def filled(self) -> Bools:
        there = pc.not_equal(self.cells, "") if self.is_text else pc.is_valid(self.cells)
        return pc.fill_null(there, False).to_numpy()

    @cached_property
    def head(self) -> pa.ChunkedArray:
        """The first rows, as text."""
        return pc.fill_null(pc.cast(self.cells[:SAMPLE], pa.string()), "")

    @cached_property
    def sample(self) -> Floats:
        """The first rows, read roughly as numbers, with NaN for any other cell."""
        numbers = self.cells[:SAMPLE]
        if self.is_text:
            text = pc.replace_substring(numbers, ",", ".")
            plain = matches(text, r"-?[0-9]*\.?[0-9]+(e[+-]?[0-9]+)?")
            numbers = pc.cast(pc.if_else(plain, text, None), pa.float64())
        return np.clip(np.asarray(numbers, float), -1e100, 1e100)  # so that sums stay finite

    @property
    def smallest(self) -> float:
        return float(np.nanmin(self.sample, initial=np.inf))

    @property
    def largest(self) -> float:
        return float(np.nanmax(self.sample, initial=0))

    @property
    def is_whole(self) -> bool:
        return np.isfinite(self.smallest) and not (self.sample % 1 > 0).any()

    @cached_property
    def describes_rows(self) -> bool:
        """Whether this is a date, an age or the like, by its heading or its first cell."""
        dated = re.fullmatch(r"\d{1,4}[-/.]\d\d?[-/.](\d\d){1,2}([ T].*)?", str(self.cells[0]))
        serial = self.headed("date") and self.largest > 1000  # or else it is the fruit
        return bool(dated) or serial or self.headed(f"{RECORD}|{TRAIT}")

    @cached_property
    def is_words(self) -> bool:
        """Whether this is text with no number in it, not even a missing one or one with a unit."""
        if not self.is_text or np.isfinite(self.sample).any():
            return False
        text = pa.array(self.labels[0], pa.string())
        gaps = matches(text, f"|true|false|{MISSING}")
        return not gaps.all() and not matches(text, AMOUNT).any()

    @cached_property
    def labels(self) -> tuple[list[str], Ints]:
        """The distinct cells as names, in order of appearance, and each row's index there."""
        text = pc.fill_null(pc.cast(self.cells, pa.string()), "")
        coded = pc.dictionary_encode(text, memory_pool=POOL).combine_chunks(POOL)
        names: dict[str, int] = {}
        merged = [names.setdefault(clean(n), len(names)) for n in coded.dictionary.to_pylist()]
        index = coded.indices.to_numpy()
        return list(names), index if len(names) == len(merged) else np.take(merged, index)

    @property
    def repeats(self) -> bool:
        return len(self.labels[0]) < len(self.cells)

    def pairs_with(self, other: "Column") -> int:
        """Count the distinct pairs of a cell here and the cell of `other` in the same row."""
        return len(pc.unique(self.labels[1].astype(int) * len(other.labels[0]) + other.labels[1]))


@dataclass(frozen=True)
class Cells:
    """Columns of equal length."""

    source: str
    unit: str  # what the source calls a row
    lines: Ints  # each row's number in the source
    columns: list[Column]
    separator: str | None = None  # of a text file

    def place(self, row: int | None = None, column: Column | None = None) -> str:
        """Name the source, with a row and a column if given: `a.csv, line 3, column 'tea'`."""
        parts = [self.source]
        if row is not None:
            parts.append(f"{self.unit} {self.lines[row]}")
        if column is not None:
            parts.append(f"column {quoted(column.name) or self.columns.index(column) + 1}")
        return ", ".join(parts)

    def find(self, name: object) -> Column | None:
        """Return the column that the user means by `name`."""
        named = (c for c in self.columns if name is not None and folded(c.name) == folded(name))
        return next(named, None)

    def column(self, name: object) -> Column:
        """Return the same, or raise an error that lists the headings."""
        if column := self.find(name):
            return column
        raise ValueError(f"{self.source} has no column {name!r}. {self.headings}")

    @property
    def headings(self) -> str:
        return f"Its headings are {listed([column.name for column in self.columns], 30)}."

    def rows(self, kept: Bools) -> "Cells":
        """Return only the `kept` rows."""
        if not kept.any():
            raise ValueError(f"{self.source} has no rows of data. Add some.")
        if kept.all():
            return self
        mask = pa.array(kept)
        columns = [replace(column, cells=column.cells.filter(mask)) for column in self.columns]
        return replace(self, lines=self.lines[kept], columns=columns)


def clean(name: str) -> str:
    """Return a name without outer spaces, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", name).strip()


def trimmed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return cells without outer spaces. A look at the bytes often saves a slow copy."""
    codes = (np.frombuffer(chunk.buffers()[-1] or b"", np.int8) for chunk in text.chunks)
    plain = all(signed.min(initial=127) > ord(" ") for signed in codes)  # beyond ASCII is negative
    return text if plain else pc.utf8_trim_whitespace(text, memory_pool=POOL)


def folded(name: object) -> str:
    """Return a name as options match it: in any letter case, and as messages print it."""
    return printable(clean(str(name))).casefold()


def quoted(text: str) -> str:
    """Return users' text fit for a message: short, quoted and without control characters."""
    return _SHORT.repr(text) if text else ""


def listed(names: Sequence[str], most: int = MAX_GOODS) -> str:
    """Return quoted names for a message, up to the `most` that are worth showing."""
    shown = ", ".join(quoted(name) or "''" for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def matches(text: pa.ChunkedArray, pattern: str) -> Bools:
    """Tell which cells match the whole of `pattern`, in any letter case."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return np.asarray(pc.fill_null(found, False))


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a source that is past the limits even after its titles and ids are set aside."""
    spare = 10
    if columns > MAX_GOODS + spare:
        way = "Keep fewer columns. For solve, a long table or a sparse array may have more goods."
        count(f"{source}: the number of columns", columns, MAX_GOODS, way=way)
    if rows > MAX_VALUES + HEAD:  # it may be a long table
        count(f"{source}: the number of rows", rows, MAX_VALUES)
    if max(rows - HEAD, 0) * (columns - spare) > MAX_CELLS:
        count(f"{source}: the number of cells", rows * columns, MAX_CELLS)
