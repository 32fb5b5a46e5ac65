"""A table's column of dates, as people save them. The time of day and its zone are dropped."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.arrays import Floats
from fisher_gym.core.calendar import Dates, Days
from fisher_gym.core.tables.cells import Cells, Column, listed, matches, quoted
from fisher_gym.core.tables.frames import read_frame
from fisher_gym.core.tables.headings import DATE
from fisher_gym.core.tables.how import TABLE, How, option

_MOST_UNASKED = 1_000_000  # rows: a larger table is not slowed by dates that it may never need

_TIME = r"(T|,? +(at )?)\d\d?:\d\d.*$"
_NUMBER = r"\d+([.,]\d*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_YEAR_FIRST = r"(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?"
_YEAR_LAST = r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)"
_WORDED = rf"([a-z]+,? )?({_DAY}[- /]{_MONTH}|{_MONTH}[- /]{_DAY}),?[- /](\d{{4}}|\d\d)"
# Each way to write a day as a number has its own range.
_EXCEL, _DIGITS, _SECONDS, _MILLISECONDS = (2e4, 1e5), (1.9e7, 2.2e7), (1e8, 1e10), (1e11, 1e13)


def date_columns(cells: Cells, how: How) -> Cells:
    """Return the column that `date` names, or else all that seem to hold dates."""
    if isinstance(how.date, str) and (cells.find(how.date) or TABLE.get() != "forecast"):
        return replace(cells, columns=[cells.column(how.date)])
    return replace(cells, columns=[column for column in cells.columns if _seems_dated(column)])


def _seems_dated(column: Column) -> bool:
    if np.isfinite(column.smallest):
        return column.headed(DATE) and column.smallest >= min(_EXCEL)
    text = pc.replace_substring_regex(column.head, _TIME, "")
    return bool(matches(text, f"{_YEAR_FIRST}|{_YEAR_LAST}|{_WORDED}").any())


def dates_in(found: Cells, how: How) -> Dates:
    """Return each row's day, from the `date_columns`. A fault is raised only if they were asked."""
    asked = bool(how.date)
    # A forecast shares the market's options, but needs no dates.
    if not found.columns and (not asked or TABLE.get() == "forecast"):
        return Dates()
    try:
        return Dates(_days(found, _only_column(found, asked), how.dayfirst), asked=asked)
    except ValueError as error:
        if asked:
            raise
        return Dates(fault=str(error))


def _only_column(found: Cells, asked: bool) -> Column:
    names = [column.name for column in found.columns]
    if not names:
        raise ValueError(
            f"{found.source} seems to have no column of dates such as 2025-03-31. Add one, or "
            f"name it with {option(date='HEADING')}."
        )
    if len(names) > 1 or (len(found.lines) > _MOST_UNASKED and not asked):
        raise ValueError(
            f"{found.source} has dates in {listed(names)}. Say which column tells when each row "
            f"came, as in {option(date=names[0])}."
        )
    return found.columns[0]


def listed_dates(dates: Any, rows: int) -> Dates:
    """Return a market's `arrival_dates`, which may have any form that a table's have."""
    if np.shape(dates) != (rows,):
        raise ValueError(f"arrival_dates must list a date for each of the {rows:,} rows.")
    cells = read_frame(pd.DataFrame({"date": list(dates)}), How(), "arrival_dates")
    return Dates(_days(cells, cells.columns[0], None), asked=True)


def _days(cells: Cells, column: Column, dayfirst: bool | None) -> Days:
    text = pc.fill_null(pc.cast(column.cells, pa.string()), "")
    if not column.is_text or matches(text, f"{_NUMBER}|").all():
        numbers = pd.to_numeric(pc.replace_substring(text, ",", ".").to_numpy(), errors="coerce")
        readings = [_from_numbers(np.asarray(numbers, float))]
    else:
        labels, index = Column("", pc.replace_substring_regex(text, _TIME, "")).labels
        orders = (True, False) if dayfirst is None else (dayfirst,)
        readings = [_from_text(pd.Series(labels, dtype=object), first)[index] for first in orders]
    whole = [days for days in readings if not np.isnat(days).any()]
    if not whole:
        row = max(int(np.isnat(days).argmax()) for days in readings)
        fault = f"{quoted(str(text[row]))} is no date, or not one in the order of the others"
        raise ValueError(
            f"{cells.place(row, column)}: {fault if column.filled[row] else 'the date is empty'}. "
            "Give every row a date such as 2025-03-31."
        )
    if (differs := whole[0] != whole[-1]).any():
        row = int(differs.argmax())
        raise ValueError(
            f"{cells.place(row, column)}: the date {quoted(str(text[row]))} is ambiguous. For "
            f"{whole[0][row]}, with the day first, add {option(dayfirst=True)}. For "
            f"{whole[-1][row]}, with the month first, add {option(dayfirst=False)}."
        )
    return whole[0]


def _from_text(labels: pd.Series, dayfirst: bool) -> Days:
    """Return NaT for a date that does not fit the order, where pandas would swap day and month."""

    def parsed(text: pd.Series, layout: str) -> pd.Series:
        return pd.to_datetime(text, format=layout, errors="coerce").astype("datetime64[s]")

    def joined(pattern: str) -> pd.Series:
        written = labels.where(labels.str.fullmatch(pattern), "")
        return written.str.replace(pattern, r"\1-\2-\3", regex=True)

    order, year_last = "%d-%m-" if dayfirst else "%m-%d-", joined(_YEAR_LAST)
    days = parsed(joined(_YEAR_FIRST), "%Y-%m-%d")
    days = days.fillna(parsed(year_last, order + "%y")).fillna(parsed(year_last, order + "%Y"))
    worded = labels.where(labels.str.fullmatch(_WORDED, flags=re.IGNORECASE), "")
    return days.fillna(parsed(worded, "mixed")).to_numpy("datetime64[D]")


def _from_numbers(x: Floats) -> Days:
    """Read Excel's serial numbers, digits such as 20250331, or Unix time, which is in UTC."""

    def within(ends: tuple[float, float]) -> Any:
        return (min(ends) <= x) & (x < max(ends))

    days = np.full(len(x), "NaT", "datetime64[D]")
    days[within(_EXCEL)] = np.datetime64("1899-12-30") + x[within(_EXCEL)].astype(int)
    digits = x[within(_DIGITS)].astype(int).astype(str)
    days[within(_DIGITS)] = pd.to_datetime(digits, format="%Y%m%d", errors="coerce").to_numpy(
        "datetime64[D]"
    )
    for ends, unit in ((_SECONDS, "s"), (_MILLISECONDS, "ms")):
        days[within(ends)] = x[within(ends)].astype(np.int64).astype(f"datetime64[{unit}]")
    return days
