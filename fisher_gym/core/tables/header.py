"""Finding the header row in a grid of text, and the columns that name the rows."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.arrays import Ints
from fisher_gym.core.tables.cells import HEAD, Cells, clean, filled, is_text, matches, quoted
from fisher_gym.core.tables.numerals import MISSING, NUMBER, is_number

_PEOPLE = (
    "account|agent|bidder|buyer|client|customer|household|member|participant|person|respondent"
    "|student|subject|user"
)
NUMBERED = r"(?:no\.?|nr\.?|number|#)"
# Headings that name the rows wherever their column stands: id, user_id, userId, pandas' index...
_ID = re.compile(
    rf"(?i:(.*[ _.-]|{_PEOPLE}|u|uu)?id([ _]{NUMBERED})?|name|buyer|unnamed: \d+)|.*[a-z]I[dD]"
)
# ...and those that do so over the first column, or over text.
_WHO = re.compile(
    rf"({_PEOPLE})[ _]?({NUMBERED}|name)?|(first|last|full)[ _]?name|type|index|row"
    rf"|order[ _]?{NUMBERED}?|timestamp|{NUMBERED}",
    re.IGNORECASE,
)
_AMOUNT = rf"[$€£¥<>~−]? ?(?:{NUMBER})\s?(?:[$€£¥%]| [gl]|kg|ml|lb|oz|eur|usd|pts)?"


def below_header(grid: Cells, widths: Ints | None = None) -> Cells:
    """Split a grid of text into header and body, without titles, empty rows and empty margins.

    `widths` holds the number of fields on each line of a text file.
    """
    columns = [pc.utf8_trim_whitespace(column) for column in grid.columns]
    used = np.zeros(len(grid.lines), bool)
    for column in columns:
        used |= filled(column)
    rows = np.flatnonzero(used)
    if len(rows) == 0:
        raise ValueError(f"{grid.source} is empty. It needs a header row and rows of numbers.")
    margin = next(j for j, column in enumerate(columns) if filled(column).any())
    head = list(zip(*(c.take(rows[:HEAD]).to_pylist() for c in columns[margin:]), strict=True))
    top = _header_row(head)
    header = [""] * margin + [clean(name) for name in head[top]]
    body = rows[top + 1 :]
    if len(body) and body[-1] - body[0] == len(body) - 1:
        columns = [column.slice(body[0], len(body)) for column in columns]  # saves a copy
    else:
        columns = [column.take(body) for column in columns]
    cells = replace(grid, lines=grid.lines[body], header=header, columns=columns)
    heading = f"{grid.unit} {grid.lines[rows[top]]}"
    _check_heading(cells, heading, margin)
    _check_widths(cells, heading, None if widths is None else widths[body])
    return cells


def bare(name: str) -> str:
    """Return a label in lower case, without its unit or colon: `Budget (€)` is `budget`."""
    return re.sub(r"[(\[].*[)\]]$", "", name.casefold().rstrip(": ")).rstrip()


def id_columns(cells: Cells, numeric: Collection[str]) -> list[int]:
    """Return the columns that name the rows, the best first. None is headed as in `numeric`."""
    found = []
    for j, (name, column) in enumerate(zip(cells.header, cells.columns, strict=True)):
        if name.casefold() in numeric or bare(name) in numeric:
            continue
        first = j == 0 or (j == 1 and not cells.header[0])  # after the index that pandas writes
        who = _WHO.fullmatch(name)
        if (
            not name
            or _ID.fullmatch(name)
            or (first and who)
            or ((j == 0 or who) and _words(column))
        ):
            found.append(j)
    return sorted(found, key=lambda j: not cells.header[j] or "unnamed" in cells.header[j].lower())


def _words(column: pa.ChunkedArray) -> bool:
    """Tell a column of names from one of numbers, even if those are missing or carry a $ or %."""
    if not is_text(column):
        return False
    return (
        not matches(column, _AMOUNT).any() and not matches(column, f"|true|false|{MISSING}").all()
    )


def _header_row(head: list[tuple[str, ...]]) -> int:
    """Return the first row that is neither a title nor a `key, value` note above the table."""
    spans = [[j for j, cell in enumerate(row) if cell] for row in head]
    last = max(span[-1] for span in spans)
    wide = next(i for i, span in enumerate(spans) if len(span) > 2 or span[-1] == last)
    if _ID.fullmatch(head[wide][0]) or not any(map(is_number, head[wide][1:])):
        return wide
    # That row may be data with a stray cell, so pass over nothing but lone titles.
    titles = (span == [0] and not is_number(row[0]) for span, row in zip(spans, head, strict=True))
    return next(i for i, title in enumerate(titles) if not title)


def _check_heading(cells: Cells, heading: str, margin: int) -> None:
    """Refuse a header that is more likely the first row of data."""
    first, *rest = names = cells.header[margin:]
    numbers = [name for name in names if is_number(name)]
    if not numbers or _ID.fullmatch(first) or _WHO.fullmatch(first) or first.lower() == "budget":
        return
    if any(not re.fullmatch(f"|{_AMOUNT}|{MISSING}", name, re.IGNORECASE) for name in rest):
        return
    counting = all(name in (str(j), "") for j, name in enumerate(rest))
    if not first and (counting or _words(cells.columns[margin])):
        return
    split = cells.separator == "," and len(numbers) == 2 and not any(rest[1:])
    hint = " If this is one column with decimal commas, add a first line 'sep=;'." if split else ""
    raise ValueError(
        f"{cells.source}, {heading}: the table seems to have no header, since this row holds "
        f"numbers such as {numbers[0]}. Add a row of column names. If these numbers are the "
        f"names, put a letter before each, or start the table with a column headed 'id'.{hint}"
    )


def _check_widths(cells: Cells, heading: str, widths: Ints | None) -> None:
    """Refuse rows that stop before the header does, or go on after it."""
    named = max(j for j, name in enumerate(cells.header) if name) + 1
    for j in range(named, len(cells.header)):
        if (stray := filled(cells.columns[j])).any():
            row = int(stray.argmax())
            hint = " Quote any cell that holds a separator." if cells.separator else ""
            raise ValueError(
                f"{cells.place(row, j)}: {quoted(cells.columns[j][row].as_py())} lies beyond the "
                f"header on {heading}, which ends at column {named}. Name the column or remove "
                f"the cell; if {heading} is a title, remove that.{hint}"
            )
    if widths is not None and (short := widths < named).any():
        row = int(short.argmax())
        cause = "The file may be truncated. " if row == len(widths) - 1 else ""
        raise ValueError(
            f"{cells.place(row)}: the row is short, with {widths[row]} of the {named} cells that "
            f"the header on {heading} has. {cause}Complete the row or remove it; an empty cell "
            "still needs its separator."
        )
