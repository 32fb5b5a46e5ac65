"""Excel workbooks."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from fisher_gym.core.tables.cells import HEAD, Cells, check_size, quoted
from fisher_gym.core.tables.header import below_header
from fisher_gym.core.tables.numerals import is_number


def read_workbook(path: Path) -> Cells:
    """Return the header and cells of the one visible sheet that holds numbers."""
    with warnings.catch_warnings():
        # openpyxl warns of styles and extensions that it would lose on saving. We only read.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        with pd.ExcelFile(path, "openpyxl", engine_kwargs={"data_only": False}) as book:
            sheet = _sheet_with_numbers(path, book)
            text = _text(book, sheet)
        source = f"{path}, sheet {quoted(sheet)}"
        formulas = text.map(lambda cell: cell.startswith(("=", "<openpyxl"))).to_numpy(bool)
        if formulas.any():
            with pd.ExcelFile(path, "openpyxl") as book:
                text = _text(book, sheet)
                _check_calculated(source, book, sheet, formulas)
    columns = [pa.chunked_array([text[j].tolist()], pa.string()) for j in text]
    return below_header(Cells(source, "row", np.arange(1, len(text) + 1), [], columns))


def _text(book: pd.ExcelFile, sheet: str, rows: int | None = None) -> pd.DataFrame:
    frame = pd.read_excel(book, sheet, header=None, nrows=rows, dtype=object, na_filter=False)
    # With the filter off, only a cell that holds an error such as #DIV/0! is NaN.
    return frame.map(lambda cell: "#ERROR!" if pd.isna(cell) else str(cell))


def _sheet_with_numbers(path: Path, book: pd.ExcelFile) -> str:
    visible = [sheet for sheet in book.book.worksheets if sheet.sheet_state == "visible"]
    names = []
    for sheet in visible:
        check_size(
            f"{path}, sheet {quoted(sheet.title)}", sheet.max_row or 0, sheet.max_column or 0
        )
        head = _text(book, sheet.title, HEAD).to_numpy().ravel()
        if sum(is_number(cell) or cell.startswith("=") for cell in head) > 1:
            names.append(sheet.title)
    if len(names) > 1:
        raise ValueError(
            f"{path} has numbers on several sheets: {', '.join(map(quoted, names))}. Hide or "
            "remove the others, or save the one you want as CSV."
        )
    return str(names[0] if names else visible[0].title)


def _check_calculated(source: str, book: pd.ExcelFile, sheet: str, formulas: np.ndarray) -> None:
    """Refuse a formula with no saved result, which would pass for an empty cell."""
    for row, marks in zip(book.book[sheet].iter_rows(), formulas, strict=False):
        for cell, formula in zip(row, marks, strict=False):
            if formula and cell.value is None and cell.data_type != "str":  # "str" is a result ""
                raise ValueError(
                    f"{source}, cell {cell.coordinate}: the formula has no saved value. Open the "
                    "workbook in a spreadsheet program and save it again."
                )
