"""What the headings of a log mean, and the numbers under them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from fisher_gym.core.arrays import Floats
from fisher_gym.core.tables.cells import Cells, Column, listed, quoted
from fisher_gym.core.tables.how import How
from fisher_gym.core.tables.numerals import clear_codes, parse_numbers
from fisher_gym.fisher.fitting.log import Log
from fisher_gym.fisher.purchase_log import BUYERS

_PEOPLE = f"{BUYERS}|customers|visitors|shoppers|clients|guests|households|families"
_BUYERS = (
    rf"((n|no\.?|num|number|#|total) ?(of )?)?({_PEOPLE})( served)?"
    "|(buyer|customer|visitor|client|guest) count|footfall"
)
_CURRENCY = r"^[$€£¥]\s?|[\s\xa0]?[$€£¥]$"

HOW_A_LOG_LOOKS = (
    "A log has the columns 'price tea' and 'purchase tea' (or 'tea_price' and 'tea_sold') for each "
    "good, or else the columns 'date' or 'buyer', 'good', 'price' and 'quantity'."
)


class Reading(NamedTuple):
    """A log, the columns that it came from, and anything that the reader had to assume."""

    log: Log
    used: list[Column]
    remark: str = ""


def only_column(cells: Cells, pattern: str, meaning: str) -> Column | None:
    """Return the column with such a heading, if there is one, and refuse several."""
    found = [column for column in cells.columns if column.headed(pattern)]
    if len(found) > 1:
        raise ValueError(
            f"{cells.source}: each of {listed([column.name for column in found])} may hold "
            f"{meaning}. Leave out all but one, with --read ignore= (in Python, ignore=)."
        )
    return found[0] if found else None


def buyers_column(cells: Cells, buyers: Any) -> Column | None:
    """Return the column that counts each record's buyers, which `buyers` may name."""
    if isinstance(buyers, str):
        return cells.column(buyers)
    column = only_column(cells, _BUYERS, "the number of buyers")
    if column and buyers is not None:
        raise ValueError(
            f"{cells.source}: the number of buyers is given twice, also as the column "
            f"{quoted(column.name)}. Give it once, or ignore the column."
        )
    return column


def amounts(cells: Cells, columns: Sequence[Column], how: How) -> dict[Column, Floats]:
    """Return each column's numbers, with NaN for a blank. A sign of currency is passed over."""
    plain = {column: _without_currency(column) for column in columns}
    bare = replace(cells, columns=[plain.get(column, column) for column in cells.columns])
    parsed = list(plain.values())
    values = parse_numbers(bare, parsed, how, optional=parsed)
    clear_codes(values, np.ones(len(parsed), bool), how, ask=False)
    for k, column in enumerate(plain):
        values[~column.filled, k] = np.nan
    return dict(zip(plain, values.T, strict=True))


def _without_currency(column: Column) -> Column:
    if not column.is_text or not pc.any(pc.match_substring_regex(column.head, _CURRENCY)).as_py():
        return column
    return replace(column, cells=pc.replace_substring_regex(column.cells, _CURRENCY, ""))
