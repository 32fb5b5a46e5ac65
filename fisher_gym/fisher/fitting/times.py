"""The columns of a log that say when each line was entered."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from fisher_gym.core.arrays import Ints
from fisher_gym.core.tables.cells import Cells, Column, listed
from fisher_gym.core.tables.dates import date_columns, dates_in
from fisher_gym.core.tables.how import How

_DAY = r"(.* )?(date|day|week|month|period)"
_TIME = rf"{_DAY}|(.* )?(time|date ?time|time ?stamp)|.+ed at"
_OF_GOODS_OR_PEOPLE = r".*(expir|best before|use by|sell by|birth).*"
_CLOCK = r"\d\d?:\d\d.*$"


def time_columns(cells: Cells, free: list[Column], how: How) -> list[Column]:
    """Return those of the `free` columns that tell one moment from another.

    Only one may hold dates, since a second, such as a date of packing, would split a receipt.
    """
    free = [column for column in free if not column.headed(_OF_GOODS_OR_PEOPLE)]
    headed = [column for column in free if column.headed(_TIME)]
    dated = _dated(cells, free)
    if isinstance(how.date, str):
        chosen = cells.column(how.date)
        return [chosen, *(c for c in headed if c is not chosen and c not in dated)]
    dates = [column for column in dated if column in headed] or dated
    if len(dates) > 1 or (dates and dates[0] not in headed):
        names = [column.name for column in dates]
        doubt = f"There are dates in {listed(names)}. If none is the day of the sale, ignore them."
        how.ask(doubt, date=names[0])
    return dates[:1] + [column for column in headed if column not in dated]


def calendar_order(cells: Cells, times: list[Column], lines: Ints, how: How) -> Ints:
    """Return the order that sorts these lines by day, however dates are written."""
    written = [column for column in times if np.isnan(column.sample).all()]  # numbers are in order
    if not (dated := _dated(cells, written)):
        return np.arange(len(lines))
    asked = How(date=dated[0].name, dayfirst=how.dayfirst)
    days = np.asarray(dates_in(replace(cells, columns=dated[:1]), asked).days)
    return np.argsort(days[lines], kind="stable")


def check_not_daily(cells: Cells, free: list[Column], how: How) -> None:
    """Refuse a table with a row for each day, week or month, whose rows would pass for buyers."""
    named = [cells.column(how.date)] if isinstance(how.date, str) else []
    for column in named or _dated(cells, free) + [c for c in free if c.headed(_DAY)]:
        days = pc.replace_substring_regex(column.head, _CLOCK, "")
        if len(pc.unique(days)) == len(days) > 1:
            raise ValueError(
                f"{cells.place(column=column)} has another value in every row, so the rows seem "
                "to be totals. Give the number of buyers behind each, as a column 'buyers', or "
                "with --buyers (in Python, buyers=), which takes a number or a column's heading. "
                "If each row is one buyer, give 1."
            )


def _dated(cells: Cells, columns: list[Column]) -> list[Column]:
    return date_columns(replace(cells, columns=columns), How()).columns
