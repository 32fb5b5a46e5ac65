"""Excel workbooks."""

import re
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from fisher_gym.core.errors import unknown
from fisher_gym.core.tables.cells import HEAD, Cells, Column, check_size, listed, quoted
from fisher_gym.core.tables.header import below_header
from fisher_gym.core.tables.how import How
from fisher_gym.core.tables.numerals import is_number


def read_workbook(path: Path, how: How) -> Cells:
    """Return the cells of the chosen sheet, or of the one visible sheet that holds numbers."""
    with warnings.catch_warnings(), zipfile.ZipFile(path) as archive:
        # openpyxl warns of styles and extensions that it would lose on saving. We only read.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        with pd.ExcelFile(path, "openpyxl", engine_kwargs={"data_only": False}) as book:
            sheet = _sheet(path, book, how)
            source = f"{path}, sheet {quoted(sheet)}"
            check_size(source, book.book[sheet].max_row or 0, _text(book, sheet, HEAD).shape[1])
            text = _text(book, sheet)
        formulas = text.map(lambda cell: cell.startswith(("=", "<openpyxl"))).to_numpy(bool)
        if formulas.any():
            with pd.ExcelFile(path, "openpyxl") as book:
                text = _text(book, sheet)
                rows = zip(book.book[sheet].iter_rows(), formulas, strict=False)
                results = [row[j] for row, marks in rows for j in np.flatnonzero(marks)]
            _check_calculated(source, results, archive.read("xl/workbook.xml"))
        # Only openpyxl's slow reader knows of merged cells, so it runs only if there are some.
        if any(b"mergeCell " in archive.read(name) for name in archive.namelist()):
            with pd.ExcelFile(path, "openpyxl", engine_kwargs={"read_only": False}) as book:
                spans = book.book[sheet].merged_cells.ranges
            for span in spans:
                block = slice(span.min_row - 1, span.max_row), slice(span.min_col - 1, span.max_col)
                for corner in text.iloc[block].to_numpy().ravel()[:1]:
                    if is_number(corner) or span.min_col == span.max_col:  # a title stays one cell
                        text.iloc[block] = corner
    columns = [Column("", pa.chunked_array([text[j].tolist()], pa.string())) for j in text]
    return below_header(Cells(source, "row", np.arange(1, len(text) + 1), columns), how)


def _text(book: pd.ExcelFile, sheet: str, rows: int | None = None) -> pd.DataFrame:
    frame = pd.read_excel(book, sheet, header=None, nrows=rows, dtype=object, na_filter=False)
    # With the filter off, only a cell that holds an error such as #DIV/0! is NaN.
    return frame.map(lambda cell: "#ERROR!" if pd.isna(cell) else str(cell))


def _sheet(path: Path, book: pd.ExcelFile, how: How) -> str:
    names = [sheet.title for sheet in book.book.worksheets]
    if how.sheet is not None:
        choices = {str(k): name for k, name in enumerate(names)} | {name: name for name in names}
        if str(how.sheet) not in choices:
            raise ValueError(f"{path}: {unknown('sheet', how.sheet, map(quoted, names))}")
        return str(choices[str(how.sheet)])
    visible = [name for name in names if book.book[name].sheet_state == "visible"]
    heads = {name: _text(book, name, HEAD).to_numpy().ravel() for name in visible}
    full = [n for n in visible if sum(is_number(c) or c.startswith("=") for c in heads[n]) > 1]
    if len(full) > 1:
        how.ask(f"Of several sheets, {listed(full)}, the first may be meant.", sheet=full[0])
    return str((full or visible)[0])


def _check_calculated(source: str, results: list, workbook: bytes) -> None:
    """Refuse formulas that a library wrote. It saves no result, or 0 and an order to calculate."""
    stubs = re.search(b'fullCalcOnLoad="(1|true)"', workbook) and all(c.value == 0 for c in results)
    for cell in results:
        if stubs or (cell.value is None and cell.data_type != "str"):  # "str" is a result ""
            raise ValueError(
                f"{source}, cell {cell.coordinate}: the formula has no saved value. Open the "
                "workbook in a spreadsheet program and save it again."
            )
