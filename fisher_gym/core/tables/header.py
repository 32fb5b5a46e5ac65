"""Finding the header row in a grid of text."""

import itertools
import re
from dataclasses import replace

import numpy as np

from fisher_gym.core.arrays import Ints
from fisher_gym.core.tables.cells import DATUM, HEAD, Cells, Column, clean, quoted, trimmed
from fisher_gym.core.tables.headings import ID, NAMES, bare
from fisher_gym.core.tables.how import How, option
from fisher_gym.core.tables.numerals import is_number

_DATUM = re.compile(DATUM, re.IGNORECASE)


def below_header(grid: Cells, how: How, widths: Ints | None = None) -> Cells:
    """Return a grid's body under its header, without titles, empty rows and empty margins.

    `widths` holds the number of cells on each line of a text file.
    """
    columns = [Column("", trimmed(column.cells)) for column in grid.columns]
    used = np.any([column.filled for column in columns], axis=0)
    if not used.any():
        raise ValueError(f"{grid.source} is empty. It needs a header row and rows of numbers.")
    rows = np.fromiter(itertools.islice(itertools.compress(itertools.count(), used), HEAD), int)
    margin = next(j for j, column in enumerate(columns) if column.filled.any())
    first = (c.cells[: rows[-1] + 1].take(rows).to_pylist() for c in columns[margin:])
    head = list(zip(*first, strict=True))
    top = _header_row(head)
    heading = f"{grid.unit} {grid.lines[rows[top]]}"
    if how.names is None:
        _ask_if_data(head[top:], heading, how)
    if how.names is None:
        header, below = _joined(head[top], head[top + 1 :]), top + 1
        if header != head[top]:
            below += 1
        elif widths is not None and _omits_row_names(head[top:], widths[rows[top]], grid.separator):
            header = ("", *header[:-1])
        start = below + _subheadings(head[below:])
        how.left_out += [f"{grid.unit} {line}" for line in grid.lines[rows[below:start]]]
    else:
        headed = not any(map(_DATUM.fullmatch, head[top]))  # then the names replace the header
        header, start, heading = tuple(how.names), top + int(headed), "names"
        how.left_out += [f"{grid.unit} {line}" for line in grid.lines[rows[top:start]]]
    if len(header) > len(columns) - margin:
        raise ValueError(f"{grid.source} has fewer columns than the {len(header)} names.")
    if start == len(rows):
        raise ValueError(f"{grid.source} has a header but no rows of data. Add some.")
    names = [""] * margin + list(map(clean, header)) + [""] * len(columns)
    body = slice(rows[start], None)
    columns = [Column(name, c.cells[body]) for name, c in zip(names, columns, strict=False)]
    cells = replace(grid, lines=grid.lines[body], columns=columns).rows(used[body])
    _check_widths(cells, heading, None if widths is None else widths[body][used[body]])
    return cells


def _header_row(head: list[tuple[str, ...]]) -> int:
    """Return the first row that is neither a title nor a `key, value` note above the table."""
    spans = [[j for j, cell in enumerate(row) if cell] for row in head]
    last = max(span[-1] for span in spans)
    wide = next(i for i, span in enumerate(spans) if len(span) > 2 or span[-1] == last)
    corner, *rest = head[wide]
    if (corner and ID.fullmatch(corner)) or not any(map(is_number, rest)):
        return wide
    # That row may be data with a stray cell, so pass over nothing but lone titles.
    titles = (span == [0] and not is_number(row[0]) for span, row in zip(spans, head, strict=True))
    return next(i for i, title in enumerate(titles) if not title)


def _joined(header: tuple[str, ...], body: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the header, with a question that spans columns replaced by the items below it."""
    if len(body) < 2 or body[0][0] or any(map(is_number, body[0])):
        return header
    spanned = [j for j, item in enumerate(body[0]) if item and not header[j]]
    items = {*spanned, *(j - 1 for j in spanned if body[0][j - 1])}
    return tuple(body[0][j] if j in items else name for j, name in enumerate(header))


def _omits_row_names(rows: list[tuple[str, ...]], width: int, separator: str | None) -> bool:
    """Tell whether the header lacks its first cell, as in R. A comma may be a decimal mark."""
    header, *body = rows
    short = width == len(header) - 1 and all(row[0] and row[-1] for row in body)
    return short and separator != "," and not ID.fullmatch(header[0])


def _subheadings(body: list[tuple[str, ...]]) -> int:
    """Count the rows of units or of a survey's questions: words over several columns of numbers."""
    numeric = [j for j, cells in enumerate(zip(*body, strict=True)) if any(map(is_number, cells))]
    for k, row in enumerate(body[:3]):
        worded = len(numeric) > 1 and not any(_DATUM.fullmatch(row[j]) for j in numeric)
        if not worded and (row[0] or any(re.search(r"\d", row[j]) for j in numeric)):
            return k
    return 0


def _ask_if_data(rows: list[tuple[str, ...]], heading: str, how: How) -> None:
    """Ask about a header that is more likely the first row of data."""
    header, *body = rows
    corner, *rest = header
    if how.goods or not any(map(is_number, header)):
        return
    if corner and (re.fullmatch(f"{NAMES}|budget", bare(corner)) or ID.fullmatch(corner)):
        return
    over_numbers = [name for j, name in enumerate(header) if any(is_number(r[j]) for r in body)]
    if not all(map(_DATUM.fullmatch, over_numbers if body else rest)):
        return
    counting = all(name in (str(j), "") for j, name in enumerate(rest))
    if not corner and (counting or not any(_DATUM.fullmatch(row[0]) for row in body)):
        return
    width = max(j for row in rows for j, cell in enumerate(row) if cell) + 1
    how.ask(
        f"It seems to have no header, since {heading} holds numbers. If those are the goods' "
        f"names, add {option(goods=[name for name in header if is_number(name)])} instead.",
        names=[f"column{j + 1}" for j in range(width)],
    )


def _check_widths(cells: Cells, heading: str, widths: Ints | None) -> None:
    """Refuse rows that stop before the header does, or go on after it."""
    named = max((j + 1 for j, column in enumerate(cells.columns) if column.name), default=0)
    for column in cells.columns[named:]:
        if column.filled.any():
            row = int(column.filled.argmax())
            raise ValueError(
                f"{cells.place(row, column)}: {quoted(column.cells[row].as_py())} lies beyond the "
                f"header ({heading}), which ends at column {named}. Name the column, or quote a "
                "cell that holds a separator."
            )
    if widths is not None and (short := widths < named).any():
        row = int(short.argmax())
        raise ValueError(
            f"{cells.place(row)}: the row is short, with {widths[row]} of the {named} cells of the "
            f"header ({heading}). The file may be truncated; an empty cell needs its separator."
        )
