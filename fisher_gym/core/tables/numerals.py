"""Numbers as people write them: with a decimal point or comma, and perhaps grouped digits."""

import contextlib
import re
from collections.abc import Container, Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.tables.cells import MISSING, POOL, Cells, Column, folded, matches, quoted
from fisher_gym.core.tables.how import How, option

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


def is_number(text: str) -> bool:
    """Tell whether `text` is a number under either decimal mark."""
    return re.fullmatch("|".join(_NUMBER.values()), text, re.IGNORECASE) is not None


def parse_numbers(
    cells: Cells, columns: Sequence[Column], how: How, optional: Container[Column]
) -> Floats:
    """Return columns as a C-ordered matrix of finite numbers. Empty or `missing` text is 0."""
    mark = _decimal_mark(cells, [column for column in columns if column.is_text])
    values = np.empty((len(cells.lines), len(columns)))
    for k, column in enumerate(columns):
        numbers = np.asarray(_parsed(cells, column, mark) if column.is_text else column.cells)
        if len(gaps := np.flatnonzero(~np.isfinite(numbers))):
            texts = pc.fill_null(
                pc.cast(column.cells.take(gaps), pa.string()), "" if column in optional else "NaN"
            )
            for text in pc.unique(texts).to_pylist():
                if text and folded(text) not in map(folded, how.missing or ()):
                    _ask_or_refuse(cells, gaps[pc.equal(texts, text).to_numpy()], column, text, how)
        values[:, k] = numbers
        values[gaps, k] = 0
    return values


def clear_codes(values: Floats, amounts: Bools, how: How, ask: bool) -> None:
    """Set to 0 the `missing` numbers in the columns of `amounts`, and `ask` about a likely one."""
    x = values if amounts.all() else values[:, amounts]
    if ask and (code := x.min(initial=0) or x.max(initial=0)) in (99, 999, 9999, -1, -9, -99, -999):
        coded = x == code
        far = not (x < 0)[~coded].any() if code < 0 else not ((x >= code / 5) & ~coded).any()
        if far and coded.sum() > 1 and x[~coded].any():
            doubt = f"{code:g} is far from all other values, and may mean none. If it is one, add"
            how.ask(f"{doubt} {option(missing=[])} instead.", missing=[f"{code:g}"])
    for text in filter(is_number, how.missing or ()):
        values[(values == float(text.replace(",", "."))) & amounts] = 0


def _decimal_mark(cells: Cells, columns: list[Column]) -> str:
    """Return the mark of the first number that can be read in only one way."""
    doubt = None
    for mark, other in _OTHER.items():
        for column in columns:
            if not pc.any(pc.match_substring(column.cells, mark)).as_py():
                continue
            decimal, grouping = (matches(column.cells, _NUMBER[m]) for m in (mark, other))
            if (decimal & ~grouping).any():
                return mark
            # Outside text files, 1.234 may be a true number, so 1,234 is never a thousand.
            if (grouping & ~decimal).any() and cells.separator:
                return other
            doubtful = matches(column.cells, _DOUBTFUL[mark])
            if doubtful.any() and (mark == "," or _points_may_group(cells, column)):
                doubt = doubt or (int(doubtful.argmax()), column)
    if doubt:
        _refuse(cells, *doubt)
    return "."


def _points_may_group(cells: Cells, column: Column) -> bool:
    if cells.separator in ("\t", "|"):  # as in 950 and 1.200, unlike 9.500 and 1.200
        return bool(matches(column.cells, "[+-]?[1-9][0-9]*").any())
    return cells.separator == ";"


def _parsed(cells: Cells, column: Column, mark: str) -> pa.ChunkedArray:
    """Return a text column's numbers, with a null for each cell that is none."""
    text = column.cells
    if not column.filled.all():
        text = pc.if_else(pc.equal(text, ""), "0", text)
    other = _OTHER[mark]
    if mark == ".":
        with contextlib.suppress(pa.ArrowInvalid):  # the slower way copes with grouped digits
            return pc.cast(text, pa.float64(), memory_pool=POOL).combine_chunks(POOL)
    valid = matches(text, _NUMBER[mark])
    if cells.separator is None or (cells.separator, mark) == (",", ","):
        valid &= ~matches(text, _DOUBTFUL[other])
    # In pyarrow 16 to 21, if_else with a null garbles text that is a slice.
    numerals = pc.case_when(pc.make_struct(valid), text)
    ungrouped = pc.replace_substring_regex(numerals, f"[{other}{_SPACES}]", "")
    return pc.cast(pc.replace_substring(ungrouped, mark, "."), pa.float64())


def _ask_or_refuse(cells: Cells, rows: Ints, column: Column, text: str, how: How) -> None:
    """Ask whether a mark or a recurring phrase, such as `no answer`, means 0."""
    phrase = len(rows) > 1 and not re.search(r"\d|^[+-]?inf|^true$", text, re.IGNORECASE)
    if not phrase and not re.fullmatch(MISSING, text, re.IGNORECASE):
        _refuse(cells, rows[0], column)
    place = cells.place(rows[0], column)
    how.ask(f"{place}: {quoted(text)} marks a missing value, which may mean 0.", missing=[text])


def _refuse(cells: Cells, row: int, column: Column) -> NoReturn:
    text = str(column.cells[row].as_py())
    if re.fullmatch("|".join(_DOUBTFUL.values()), text):
        problem = (
            f"is ambiguous: it may be {re.sub('[.,]', '', text)} or a number with three decimals. "
            f"Save the numbers without thousands separators, or with more decimals ({text}0)."
        )
    elif re.fullmatch(r"[+-]?(inf|infinity|[0-9.,]+e\+?[0-9]{3,})", text, re.IGNORECASE):
        problem = "is infinite. Use a finite number."
    elif is_number(text):
        problem = "has another decimal mark than other cells. Use one mark throughout."
    else:
        problem = "is text, not a number. Write a plain number, with no unit or remark."
        if not re.search(r"\d", text):
            problem += f" If it means 0, add {option(missing=[text])}; or ignore the column."
    raise ValueError(f"{cells.place(row, column)}: {quoted(text)} {problem}")
