"""From a file or a DataFrame to named columns of numbers."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.limits import MAX_ROWS, count
from fisher_gym.core.tables.cells import Cells, filled, quoted
from fisher_gym.core.tables.delimited import read_delimited
from fisher_gym.core.tables.frames import read_frame, read_parquet
from fisher_gym.core.tables.header import id_columns
from fisher_gym.core.tables.numerals import parse_numbers
from fisher_gym.core.tables.workbook import read_workbook

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_BINARY = {
    ".xlsx": ("an Excel workbook", read_workbook),
    ".xlsm": ("an Excel workbook", read_workbook),
    ".parquet": ("a Parquet file", read_parquet),
    ".pq": ("a Parquet file", read_parquet),
}
_SUMMARY = re.compile(r"(grand |sub-?)?totals?:?|(sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Finite numbers under distinct column names.

    `values` is a C-ordered float64 matrix with one column for each name in `columns`. `rows`
    holds the distinct names in the id column, or is None if the source has no such column.
    """

    columns: list[str]
    rows: list[str] | None
    values: Floats
    origin: Cells  # the places of the cells, without their text

    def place(self, row: int | None = None, column: int | None = None) -> str:
        """Name a row, column or cell of `values` for an error: `a.csv, line 3, column 'tea'`."""
        return self.origin.place(row, column)

    def find(self, *names: str) -> int | None:
        """Return the index of the column that has one of `names`, in any letter case."""
        wanted = {name.casefold() for name in names}
        return next((j for j, name in enumerate(self.columns) if name.casefold() in wanted), None)

    def require(self, valid: Bools, rule: str, column: int | None = None) -> None:
        """Raise a ValueError that names the first cell that is not `valid` and ends with `rule`.

        `valid` has the shape of `values`, or one entry per row if it is about one `column`.
        """
        if not valid.all():
            first = int(valid.argmin())
            row, column = divmod(first, len(self.columns)) if column is None else (first, column)
            value = self.values[row, column]
            shown = (
                f"negative ({value:g})" if value < 0 else f"{value:g}" if value else "0 or empty"
            )
            raise ValueError(f"{self.place(row, column)}: the value is {shown}. {rule}")


def read_table(source: Source, *, numeric: Collection[str] = ()) -> Table:
    """Read a table of numbers from a CSV, TSV, text, Excel or Parquet file, or from a DataFrame.

    Titles above the header and empty rows are passed over, and an empty cell is 0. A first column
    that is all text or unnamed, or any column headed like an id, names the rows; the lower-case
    headings in `numeric` never do. Anything else that is not a number, a short row, a repeated
    name or a row of totals raises a ValueError that names the place.

    >>> table = read_table("costs.csv", numeric=["cost"])
    >>> table.require(table.values >= 0, "Costs cannot be negative.")
    >>> costs = table.values[:, table.find("cost")]
    """
    return to_table(read_cells(source), numeric=numeric)


def read_cells(source: Source) -> Cells:
    """Do the first half of `read_table`: find the header, but leave the cells as they are."""
    cells = read_frame(source) if isinstance(source, pd.DataFrame) else _read_file(Path(source))
    pa.default_memory_pool().release_unused()  # NumPy cannot reuse what Arrow has freed
    if len(cells.lines) == 0:
        raise ValueError(f"{cells.source} has a header but no rows of data. Add some.")
    count(f"{cells.source}: the number of rows", len(cells.lines), MAX_ROWS)
    kept: dict[str, int] = {}
    for j, name in enumerate(cells.header):
        if not name and not filled(cells.columns[j]).any():
            continue
        if not name and kept:
            raise ValueError(f"{cells.place(column=j)} has no name. Name it or remove it.")
        if (earlier := kept.setdefault(name.casefold(), j)) != j:
            raise ValueError(
                f"{cells.source}: columns {earlier + 1} and {j + 1} have the duplicate name "
                f"{quoted(name)}. Rename or remove one."
            )
    return replace(
        cells,
        header=[cells.header[j] for j in kept.values()],
        columns=[cells.columns[j] for j in kept.values()],
    )


def to_table(cells: Cells, *, numeric: Collection[str] = (), ids: list[int] | None = None) -> Table:
    """Do the second half of `read_table`. A caller that reads the names itself passes `ids`."""
    labels = id_columns(cells, numeric) if ids is None else ids
    columns = [j for j in range(len(cells.header)) if j not in labels]
    if not columns:
        raise ValueError(
            f"{cells.source} has no column of numbers. Under a header row, give numbers that are "
            "separated by commas, semicolons or tabs."
        )
    values = parse_numbers(cells, columns)
    header = [cells.header[j] for j in columns]
    table = Table(header, None, values, replace(cells, header=header, columns=[]))
    if ids is not None:
        return table
    _check_last_row(table)
    named = [j for j in labels if filled(cells.columns[j]).any()]
    return replace(table, rows=_row_names(cells, named[0])) if named else table


def _read_file(path: Path) -> Cells:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    if suffix not in _BINARY:
        return read_delimited(path)
    if path.stat().st_size == 0:
        raise ValueError(f"{path} is empty. Save it again.")
    kind, read = _BINARY[suffix]
    try:
        return read(path)
    except (PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # damage surfaces as a zip, XML, Thrift or look-up error
        if str(error).startswith(str(path)):
            raise
        raise ValueError(
            f"{path} is truncated, damaged or not {kind} ({error}). Save it again."
        ) from error


def _row_names(cells: Cells, column: int) -> list[str]:
    names, index = cells.labels(column)
    if len(names) < len(index):
        row = int((index != np.arange(len(index))).argmax())
        raise ValueError(
            f"{cells.place(row, column)}: {quoted(names[index[row]])} is a duplicate of the name "
            f"on {cells.unit} {cells.lines[index[row]]}. Give each row its own name; if "
            "the same buyer came twice, number the visits or remove this column."
        )
    for row, name in enumerate(names):
        if _SUMMARY.fullmatch(name):
            raise ValueError(
                f"{cells.place(row)}: {quoted(name)} looks like a row of totals. Remove the row, "
                "or rename it if it is data."
            )
    return names


def _check_last_row(table: Table) -> None:
    above, last = table.values[:-1], table.values[-1]
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.allclose(above.sum(axis=0), last, rtol=1e-9, atol=0)
    # With fewer terms than this, a row of data can be such a sum by chance.
    if sums and np.count_nonzero(above) >= max(len(last) + 2, 4):
        raise ValueError(
            f"{table.place(len(above))}: this looks like a row of totals, since it is the sum of "
            "the rows above. Remove it, or move it up if it is data."
        )
