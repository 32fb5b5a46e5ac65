"""From a file or a DataFrame to cells under distinct headings."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from fisher_gym.core.limits import MAX_VALUES, count
from fisher_gym.core.tables.cells import Cells, Column, quoted
from fisher_gym.core.tables.delimited import FORMATS, read_delimited
from fisher_gym.core.tables.frames import Nested, read_array, read_frame, read_nested, read_parquet
from fisher_gym.core.tables.how import How
from fisher_gym.core.tables.workbook import read_workbook

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Nested

_READERS = {".xlsx": read_workbook, ".xlsm": read_workbook, ".npy": read_array}
_READERS |= {".parquet": read_parquet, ".pq": read_parquet}


def read_cells(source: Source, how: How) -> Cells:
    """Find the header, but leave the cells as they are."""
    cells = _cells(source, how)
    if not count(f"{cells.source}: the number of rows", len(cells.lines), MAX_VALUES, least=0):
        raise ValueError(f"{cells.source} has a header but no rows of data. Add some.")
    kept: dict[str, Column] = {}
    for column in cells.columns:
        if not column.name and not column.filled.any():
            continue
        if not column.name and kept:
            raise ValueError(f"{cells.place(column=column)} has no name. Name it or remove it.")
        if kept.setdefault(column.name.casefold(), column) is not column:
            raise ValueError(
                f"{cells.source}: {quoted(column.name)} heads two columns. Rename one."
            )
    return replace(cells, columns=list(kept.values()))


def _cells(source: Source, how: How) -> Cells:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, how)
    if isinstance(source, Nested):
        return read_nested(source, how)
    path = Path(source)
    suffix = ".parquet" if path.is_dir() else path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".npz", ".jsonl", ".xml", ".html"):
        raise ValueError(f"{path} {FORMATS} Save it as one of them.")
    try:
        return _READERS.get(suffix, read_delimited)(path, how)
    except (PermissionError, FileNotFoundError, MemoryError):
        raise
    except Exception as error:  # damage surfaces as a zip, XML, Thrift or look-up error
        if str(error).startswith(str(path)):
            raise
        raise ValueError(f"{path} is truncated, damaged or in another format ({error}).") from error
