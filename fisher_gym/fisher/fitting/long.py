"""A log with a line for each good in each record, such as a till's or a list of daily sales."""

from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.tables.cells import Cells, Column, folded, quoted
from fisher_gym.core.tables.headings import BUYER, GOOD, SUFFIX
from fisher_gym.core.tables.how import How, option
from fisher_gym.core.tables.roles import rows_named
from fisher_gym.fisher.fitting.arrays import record_counts
from fisher_gym.fisher.fitting.columns import HOW_A_LOG_LOOKS, Reading, amounts, only_column
from fisher_gym.fisher.fitting.log import check_amounts, check_size, checked_log
from fisher_gym.fisher.fitting.times import calendar_order, time_columns
from fisher_gym.fisher.log_headings import WORDS
from fisher_gym.fisher.purchase_log import PRICE, PURCHASE, STOCK

_GOOD = f"{GOOD}|(sku|article){SUFFIX}"
_VISIT = f"(order|receipt|transaction|invoice|basket|visit|sale|record){SUFFIX}"
_PERSON = f"{BUYER}|(family|guest|visitor|shopper|recipient){SUFFIX}"
_LISTS_UNSOLD = 0.1  # of the lines; a few with no quantity may just be cancelled ones


def is_long(cells: Cells, how: How) -> bool:
    """Tell whether one column names the goods, and another holds all their prices."""
    return how.good is not None or all(
        any(column.headed(pattern) for column in cells.columns) for pattern in (_GOOD, WORDS[PRICE])
    )


def long_log(cells: Cells, how: How, buyers: Any) -> Reading:
    """Return the log. `buyers` is a column, or what the user gave."""
    good = _column(cells, _GOOD, "the good", how.good, "good")
    if how.goods is not None:
        kept = rows_named(cells, [good], how.goods)
        cells = cells.rows(kept)
        good = cells.column(good.name)
        buyers = cells.column(buyers.name) if isinstance(buyers, Column) else buyers
    price = _column(cells, WORDS[PRICE], "the price")
    quantity = _column(cells, WORDS[PURCHASE], "the quantity", how.value, "value")
    stock = only_column(cells, WORDS[STOCK], "the stock")
    numeric = [column for column in (price, quantity, stock, buyers) if isinstance(column, Column)]
    values = amounts(cells, numeric, how)
    goods, j = _goods(cells, good, how.goods)
    p, x = values[price], np.nan_to_num(values[quantity], posinf=np.inf)
    check_amounts(p[:, None], x[:, None], lambda line, _: (cells.place(line), goods[j[line]]))

    free = [column for column in cells.columns if column not in [good, *numeric]]
    times = time_columns(cells, free, how)
    visits = [cells.column(how.buyer)] if how.buyer else _visits(cells, free, times, j)
    moment, record = _records(cells, times, visits, j, counted=buyers is not None)
    first = np.unique(record, return_index=True)[1]
    shape = len(first), len(goods)
    check_size(*shape)

    prices, purchases = _by_record(np.nan_to_num(p), x, (record, j), shape)
    remark, absent, unsold = "", np.isnan(prices).sum(), np.count_nonzero(x == 0)
    if absent and unsold < min(absent, _LISTS_UNSOLD * len(x)):
        order = calendar_order(cells, times, first, how)
        prices[order] = _carried(prices[order], moment[first][order])
        remark = "A good with no line in a record is taken to be on offer at its latest price."
    elif absent:
        remark = "A good with no line in a record is taken not to be on offer."
    on_hand = None
    if stock is not None:
        on_hand = np.full(shape, np.nan)
        np.fmax.at(on_hand, (record, j), values[stock])
    if isinstance(buyers, Column):
        buyers = _per_record(cells, buyers, values[buyers], record)
    counts = record_counts(buyers, len(first))
    log = checked_log(goods, prices, purchases, counts, on_hand, lambda i: cells.place(first[i]))
    return Reading(log, [good, *numeric, *times, *visits], remark)


def _by_record(
    p: Floats, x: Floats, places: tuple[Ints, Ints], shape: tuple[int, int]
) -> tuple[Floats, Floats]:
    """Return the lines' mean prices, which are NaN where there is no line, and their totals."""
    purchases, spent, prices = np.zeros(shape), np.zeros(shape), np.full(shape, np.nan)
    np.add.at(purchases, places, x)
    np.add.at(spent, places, p * x)
    prices[places] = p
    np.divide(spent, purchases, out=prices, where=purchases > 0)
    return prices, purchases


def _column(
    cells: Cells, pattern: str, meaning: str, given: str | None = None, key: str = ""
) -> Column:
    if column := cells.column(given) if given else only_column(cells, pattern, meaning):
        return column
    way = f"To use one of them, add {option(**{key: 'HEADING'})}." if key else HOW_A_LOG_LOOKS
    raise ValueError(f"{cells.source} has no column for {meaning}. {cells.headings} {way}")


def _goods(cells: Cells, good: Column, wanted: list[str] | None) -> tuple[list[str], Ints]:
    """Return the goods, as the user or else their first line spells them, and each line's good."""
    if not good.filled.all():
        raise ValueError(f"{cells.place(int(good.filled.argmin()), good)} is blank. Name the good.")
    labels, index = good.labels
    spelling: dict[str, str] = {}
    for name in wanted or labels:
        spelling.setdefault(folded(name), name)
    place = {key: j for j, key in enumerate(spelling)}
    return list(spelling.values()), np.array([place[folded(label)] for label in labels])[index]


def _visits(cells: Cells, free: list[Column], times: list[Column], j: Ints) -> list[Column]:
    """Return the columns that tell one buyer's visit from another's."""
    receipts = [c for c in free if c.headed(_VISIT) or (c.headed("id") and c.repeats)]
    if receipts:
        return receipts
    people = [column for column in free if column.headed(_PERSON)]
    if people and not times and (twice := _repeated(_groups(people, len(j)), j)).any():
        raise ValueError(
            f"{cells.place(int(twice.argmax()))}: this buyer has the same good on an earlier line. "
            f"Add a date to tell visits apart. If each buyer came once, add "
            f"{option(buyer=people[0].name)}."
        )
    return people


def _records(
    cells: Cells, times: list[Column], visits: list[Column], j: Ints, counted: bool
) -> tuple[Ints, Ints]:
    """Return each line's time and record, both numbered in the order of time."""
    for column in times:
        if not column.filled.all():
            place = cells.place(int(column.filled.argmin()), column)
            raise ValueError(f"{place} is blank. Fill it in on every line, or ignore the column.")
    moment = _groups(times, len(j))
    own_line = np.arange(len(j))
    if visits:
        named = np.any([column.filled for column in visits], axis=0)
        visit = np.where(named, _groups(visits, len(j)), -1 - own_line)  # a walk-in has no name
    elif counted and times:
        visit = np.zeros(len(j), int)
    elif not counted and not times:
        visit = own_line
    elif not counted and (_repeated(moment, j).any() or moment.max() + 1 == len(j)):
        visit = own_line  # a till's roll
    else:
        raise ValueError(
            f"{cells.source} has no column that names the buyer. If its lines are totals, it needs "
            "a date, and the number of buyers behind each date, as a column 'buyers' or with "
            "--buyers (in Python, buyers=). If each date or time is one buyer, give 1."
        )
    record = pd.DataFrame({"at": moment, "who": pd.factorize(visit)[0]}).groupby(["at", "who"])
    return moment, record.ngroup().to_numpy()


def _groups(columns: list[Column], lines: int) -> Ints:
    """Number the distinct rows of these columns."""
    groups = np.zeros(lines, int)
    for column in columns:
        labels, index = column.labels
        groups = np.unique(groups * len(labels) + _ranks(labels)[index], return_inverse=True)[1]
    return groups


def _ranks(labels: list[str]) -> Ints:
    """Rank labels that are all numbers or all ISO dates. Others keep their order in the table."""
    keys = pd.to_numeric(pd.Series(labels), errors="coerce")
    if keys.isna().any():
        keys = pd.to_datetime(pd.Series(labels), format="ISO8601", errors="coerce", utc=True)
    if keys.isna().any():
        return np.arange(len(labels))
    return np.asarray(keys.rank(method="first"), int) - 1


def _repeated(groups: Ints, j: Ints) -> Any:
    return pd.Series(groups * (j.max() + 1) + j).duplicated().to_numpy()


def _carried(prices: Floats, moment: Ints) -> Floats:
    """Fill each gap with the good's price at the same time, or else before, or else after."""
    frame = pd.DataFrame(prices).groupby(moment).ffill().groupby(moment).bfill()
    return np.asarray(frame.ffill().bfill(), float)


def _per_record(cells: Cells, column: Column, buyers: Floats, record: Ints) -> Floats:
    """Return each record's number of buyers, which may stand on one of its lines or on all."""
    counts = np.full(record.max() + 1, np.nan)
    np.fmax.at(counts, record, buyers)
    if (differs := buyers < counts[record]).any():
        raise ValueError(
            f"{cells.place(int(differs.argmax()))}: {quoted(column.name)} differs between the "
            "lines of one record. It must count all of the record's buyers, whatever they took."
        )
    return counts
