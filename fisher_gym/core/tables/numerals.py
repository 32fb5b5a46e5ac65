"""Numbers as people write them: with a decimal point or comma, and perhaps grouped digits."""

import re
from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.arrays import Floats
from fisher_gym.core.tables.cells import Cells, is_text, matches, quoted

_OTHER = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f'’"
# What a number may look like under each decimal mark.
_NUMBER = {
    mark: rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_SPACES}][0-9]{{3}})+)"
    rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"
    for mark, other in _OTHER.items()
}
# The one shape that is a number under both marks, but not the same number.
_DOUBTFUL = {mark: rf"[+-]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}" for mark in _OTHER}

NUMBER = "|".join(_NUMBER.values())
MISSING = r"n/?a|[+-]?nan|null|none|[+-]?inf(?:inity)?|<na>|#[a-z/0]+[!?]?|[-–—?.]"


def is_number(text: str) -> bool:
    """Tell whether `text` is a number under either decimal mark."""
    return re.fullmatch(NUMBER, text, re.IGNORECASE) is not None


def parse_numbers(cells: Cells, columns: Sequence[int]) -> Floats:
    """Return the chosen columns as a C-ordered matrix of finite numbers. Empty text is 0."""
    texts = [j for j in columns if is_text(cells.columns[j])]
    mark = _decimal_mark(cells, texts)
    values = np.empty((len(cells.lines), len(columns)))
    for k, j in enumerate(columns):
        column = _parsed(cells, j, mark) if is_text(cells.columns[j]) else cells.columns[j]
        numbers = column.to_numpy()
        if not (finite := np.isfinite(numbers)).all():
            _refuse(cells, int(finite.argmin()), j)
        values[:, k] = numbers
    return values


def _decimal_mark(cells: Cells, columns: list[int]) -> str:
    """Return the mark of the first number that can be read in only one way."""
    doubt = None
    for mark in _OTHER:
        for j in columns:
            marked = pc.match_substring(cells.columns[j], mark)
            if not pc.any(marked).as_py():
                continue
            column = cells.columns[j]
            for reading in (mark, _OTHER[mark]):
                only = matches(column, _NUMBER[reading]) & ~matches(
                    column, _NUMBER[_OTHER[reading]]
                )
                # Outside text files, 1.234 may be a true number, so 1,234 is never a thousand.
                if only.any() and (cells.separator or reading == mark):
                    return reading
            doubtful = matches(column, _DOUBTFUL[mark])
            if doubtful.any() and (mark == "," or _points_may_group(cells, column)):
                doubt = doubt or (int(doubtful.argmax()), j)
    if doubt:
        _refuse(cells, *doubt)
    return "."


def _points_may_group(cells: Cells, column: pa.ChunkedArray) -> bool:
    if cells.separator in ("\t", "|"):  # as in 950 and 1.200, unlike 9.500 and 1.200
        return bool(matches(column, "[+-]?[1-9][0-9]*").any())
    return cells.separator == ";"


def _parsed(cells: Cells, j: int, mark: str) -> pa.ChunkedArray:
    column = cells.columns[j]
    column = pc.if_else(pc.equal(column, ""), "0", column)
    other = _OTHER[mark]
    if not pc.any(pc.match_substring(column, other)).as_py():
        try:
            return pc.cast(pc.replace_substring(column, mark, "."), pa.float64())
        except pa.ArrowInvalid:
            pass  # the slower way below copes with grouped digits and finds a bad cell
    valid = matches(column, _NUMBER[mark])
    if cells.separator is None or (cells.separator, mark) == (",", ","):
        valid &= ~matches(column, _DOUBTFUL[other])
    if not valid.all():
        _refuse(cells, int(valid.argmin()), j)
    ungrouped = pc.replace_substring_regex(column, f"[{other}{_SPACES}]", "")
    return pc.cast(pc.replace_substring(ungrouped, mark, "."), pa.float64())


def _refuse(cells: Cells, row: int, j: int) -> NoReturn:
    cell = cells.columns[j][row].as_py()
    text = "NaN" if cell is None else str(cell)
    raise ValueError(f"{cells.place(row, j)}: {quoted(text)} {_problem(cells, row, j, text)}")


def _problem(cells: Cells, row: int, j: int, text: str) -> str:
    if re.fullmatch("|".join(_DOUBTFUL.values()), text):
        return (
            f"is ambiguous: it may be {re.sub('[.,]', '', text)} or a number with three decimals. "
            f"Save the numbers without thousands separators, or with more decimals ({text}0)."
        )
    if re.fullmatch(r"[+-]?(inf|infinity|[0-9.,]+e\+?[0-9]{3,})", text, re.IGNORECASE):
        return "is infinite. Use a finite number."
    if is_number(text):
        return "has another decimal mark than other cells. Use the point or the comma throughout."
    neighbours = [str(column[row].as_py()) for column in cells.columns]
    missing = re.fullmatch(MISSING, text, re.IGNORECASE)
    if row == 0 and not any(map(is_number, neighbours)) and not (missing and len(neighbours) == 1):
        return "is not a number, and the row has none. Remove any row of units, or a second title."
    if missing:
        zero = "leave the cell empty" if cells.columns[j][row].is_valid else "use fillna(0)"
        return f"marks a missing value, not a number. Give the number, or {zero} if it is 0."
    if j == 0 or not matches(cells.columns[j], NUMBER).any():
        return (
            "is text, not a number. Write plain numbers; or if the column names the rows, head it "
            "'id'; or remove the column."
        )
    return "is text, not a number. Write a plain number, with no unit or remark."
