"""Which columns of a wide table name the rows, which are goods, and which are in doubt."""

import statistics

import numpy as np

from fisher_gym.core.tables import headings
from fisher_gym.core.tables.cells import Cells, Column, listed, matches, quoted
from fisher_gym.core.tables.how import How, option
from fisher_gym.core.tables.table import Layout


def names_and_goods(
    cells: Cells, free: list[Column], how: How, layout: Layout, rival: str
) -> tuple[Column | None, list[Column]]:
    """Sort the `free` columns, which have no role. `rival` tells of another reading that fits."""
    chosen, buyer = [cells.column(name) for name in how.goods or ()], cells.find(how.buyer)
    labels = [c for c in _labels(cells, layout.row) if c in free and c not in chosen]
    names = buyer or _names(cells, labels)
    if how.goods is not None or layout.others == "unused":
        return names, chosen
    goods = [c for c in free if c not in labels and c is not buyer and not c.is_words]
    if layout.others == "anything":
        return names, goods
    if layout.others == "values" and names and not buyer and not names.is_index:
        as_buyer = f"names the {layout.row}s, add {option(buyer=names.name)}"
        if names.headed("(good|item|product)s?( ?(id|name))?"):
            raise ValueError(
                f"{cells.place(column=names)} suggests a row per {layout.good}. Transpose the "
                f"table; or if this column {as_buyer}."
            )
        if names.headed(headings.GROUP) and not _numbers_rows(names, goods):
            rival += f" If {quoted(names.name)} {as_buyer} instead."
            goods.insert(0, names)
            names = None
    texts = [c for c in free if c.is_words and c is not names and not c.is_id]
    goods = _without_doubtful(goods, texts, free, how, layout)
    if rival:
        kept = [column.name for column in goods]
        how.ask(f"The {layout.good}s seem to be {listed(kept)}.{rival}", goods=kept)
    elif names and names.repeats and len(goods) == 1:
        _refuse_long(cells, names, [c for c in free if c.is_label], layout)
    return names, goods


def _without_doubtful(
    goods: list[Column], texts: list[Column], free: list[Column], how: How, layout: Layout
) -> list[Column]:
    """Ask about the columns that seem to be no goods, and return the others."""
    doubtful = _doubtful(goods, free, layout)
    # Words that begin with a number, such as `3 stars`, may be values all the same.
    worded = [c for c in texts if matches(c.head, r"(\W|[a-z]{3} )?\d+([.,/]\d+)?\D*|").all()]
    if doubtful or worded:
        dates = [column for column in texts if column.describes_rows]
        ignored = [c.name for c in free if c in doubtful + worded + dates]
        everything = option(goods=[column.name for column in goods + worded])
        doubt = f"These columns seem not to be {layout.good}s: {listed(ignored)}."
        how.ask(f"{doubt} To keep those with numbers, add {everything} instead.", ignore=ignored)
    return [column for column in goods if column not in doubtful]


def _refuse_long(cells: Cells, names: Column, labels: list[Column], layout: Layout) -> None:
    """Refuse to merge into one good what a recurring label tells apart."""
    for c in labels:
        if c.repeats and not c.describes_rows and names.pairs_with(c) == len(c.cells):
            raise ValueError(
                f"{cells.place(column=c)} suggests a row per {layout.row} and {layout.good}. Give "
                f"each {layout.good} a column of its own; or if each row is a whole {layout.row}, "
                f"add {option(ignore=[c.name])}."
            )


def _labels(cells: Cells, noun: str) -> list[Column]:
    """Return the columns that may name the rows, by their heading or as leading text."""
    found, leading = [], True
    first = next((c for c in cells.columns if c.name and not c.is_index), None)
    for c in cells.columns:
        headed = c.is_id or c.headed(noun + headings.SUFFIX)
        headed = headed or (c.headed(headings.NAMES) and (c is first or c.is_words))
        leading = leading and (headed or c.is_words)
        blank = c.headed("comments?|notes?|remarks?") and not c.filled.any()
        if headed or leading or blank:
            found.append(c)
    return found


def _names(cells: Cells, labels: list[Column]) -> Column | None:
    """Return the first label that is complete, and neither a shared date nor pandas' index."""

    def faults(c: Column) -> tuple[bool, bool, bool]:
        unnamed = c.headed(r"|unnamed: \d+") and not c.is_index
        return not c.filled.all(), c.repeats and c.describes_rows, unnamed

    names = min((c for c in labels if c.filled.any()), key=faults, default=None)
    if names and not names.filled.all():
        raise ValueError(
            f"{cells.place(int(names.filled.argmin()), names)}: the name is empty. Fill it in; or "
            f"if no row needs a name, add {option(ignore=[column.name for column in labels])}."
        )
    return names


def _numbers_rows(column: Column, goods: list[Column]) -> bool:
    """Tell whether a column's values agree that it names the rows."""
    x = column.sample
    if np.isnan(x).any() or matches(column.head, "0[0-9]+").any():
        return True
    counting = (np.diff(np.sort(x)) == 1).all() and (x.min() <= 1 or len(x) > 3)
    rising = len(x) > 5 and (np.diff(x) > 0).all()
    top = max((good.largest for good in goods), default=0)
    codes = x.min() > min(5 * top, max(top, 99))
    return column.is_whole and bool(counting or rising or codes)


def _doubtful(goods: list[Column], free: list[Column], layout: Layout) -> list[Column]:
    """Return the columns of numbers whose heading, place or values are not those of a good."""
    rated = layout.others == "values"
    unlikely = f"{headings.RECORD}|{layout.unlikely}"
    found = [c for c in goods if c.headed(unlikely) or (rated and c.describes_rows)]
    rest = [column for column in goods if column not in found]
    if len(rest) < 2 or len(rest[0].sample) < 3:
        return found
    if _is_index(rest[0], rest[1:]):
        found.append(rest[0])
    usual = statistics.median_low(column.largest for column in rest)
    times = [c for c in rest if c.is_whole and c.smallest > max(10_000 * usual, 1e7)]
    found += times + _sums(rest)
    return found + _before_ids(rest, free) + _off_scale(rest) if rated else found


def _is_index(first: Column, others: list[Column]) -> bool:
    """Tell whether the first column of numbers counts the rows, or holds their codes."""
    steps = np.diff(first.sample)
    counting = len(first.sample) >= 20 and (steps == 1).all()
    from_r = first.name in ("X", "...1") and others[0].name != "Y" and (steps > 0).all()
    codes = first.smallest > 100 * max(1, *(c.largest for c in others)) and not first.repeats
    return bool(counting or (first.is_whole and (from_r or codes)))


def _sums(goods: list[Column]) -> list[Column]:
    """Return the columns that are the sum of the others, on too many rows for chance."""
    values = np.nan_to_num([column.sample for column in goods])
    if len(goods) < 3 or values.all(axis=0).sum() < 5:
        return []
    return [c for c in goods if np.allclose(values.sum(axis=0) - c.sample, c.sample)]


def _before_ids(goods: list[Column], free: list[Column]) -> list[Column]:
    """Return a form's own columns: before the respondent's id, and constant or far too large."""
    ids = [j for j, c in enumerate(free[: free.index(goods[-1])]) if c.is_id or c.is_words]
    before = [column for column in free[: max(ids, default=0)] if column in goods]
    top = max(column.largest for column in goods if column not in before)
    return [c for c in before if c.smallest >= c.largest or c.largest > 4 * top]


def _off_scale(goods: list[Column]) -> list[Column]:
    """Return the other columns, if they are far above one block of points from 0 to 10."""
    points = [c for c in goods if c.is_whole and c.largest <= 10]
    if len(points) < max(2, len(goods) / 2):
        return []
    one_block = goods.index(points[-1]) - goods.index(points[0]) == len(points) - 1
    top = max(column.largest for column in points)
    others = [column for column in goods if column not in points]
    far_above = all(c.is_whole and c.smallest > 10 and c.largest > 4 * top for c in others)
    return others if one_block and far_above else []
