"""Which columns of a wide table name the rows, which are goods, and which are in doubt."""

import numpy as np

from fisher_gym.core.tables import headings
from fisher_gym.core.tables.cells import DATUM, Cells, Column, listed, matches, quoted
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
    doubtful = _doubtful(goods, free, layout)
    texts = [c for c in free if c.is_words and c is not names and not c.is_id]
    # Words that begin with a number, such as `3 stars`, may be values all the same.
    worded = [c for c in texts if matches(c.head, r"(\W|[a-z]{3} )?\d+([.,/]\d+)?\D*|").all()]
    if doubtful or worded:
        dates = [column for column in texts if column.describes_rows]
        ignored = [c.name for c in free if c in doubtful + worded + dates]
        everything = option(goods=[column.name for column in goods + worded])
        doubt = f"These columns seem not to be {layout.good}s: {listed(ignored)}."
        how.ask(f"{doubt} To keep those with numbers, add {everything} instead.", ignore=ignored)
    goods = [column for column in goods if column not in doubtful]
    if rival:
        kept = [column.name for column in goods]
        how.ask(f"The {layout.good}s seem to be {listed(kept)}.{rival}", goods=kept)
    return names, goods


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
    found = [c for c in goods if c.headed(unlikely) or (rated and c.describes_rows) or _remarks(c)]
    rest = [column for column in goods if column not in found]
    if len(rest) < 2 or len(rest[0].sample) < 3:
        return found
    x, usual = rest[0].sample, sorted(c.largest for c in rest)[(len(rest) - 1) // 2]
    counting = len(x) >= 20 and (np.diff(x) == 1).all()
    codes = x.min() > 100 * max(1, *(c.largest for c in rest[1:])) and not rest[0].repeats
    if counting or (codes and rest[0].is_whole):
        found.append(rest[0])
    found += [c for c in rest if c.is_whole and c.smallest > max(10_000 * usual, 1e7)]  # times
    values = np.nan_to_num([column.sample for column in rest])
    if len(rest) > 2 and values.all(axis=0).sum() >= 5:
        found += [c for c in rest if np.allclose(values.sum(axis=0), 2 * c.sample)]  # totals
    return found + _off_scale(rest, free) if rated else found


def _off_scale(goods: list[Column], free: list[Column]) -> list[Column]:
    """Return the columns that are not on the scale of a form's answers."""
    # A form puts its own columns before the respondent's id, and the answers after it.
    ids = [j for j, c in enumerate(free[: free.index(goods[-1])]) if c.is_id or c.is_words]
    own = [column for column in free[: max(ids, default=0)] if column in goods]
    top = max(column.largest for column in goods if column not in own)
    found = [c for c in own if c.smallest >= c.largest or c.largest > 4 * top]
    # Or the answers are a block of points, as in 1 to 5 stars, and its own columns are far above.
    points = [k for k, c in enumerate(goods) if c.is_whole and c.largest <= 10]
    if len(points) >= max(2, len(goods) / 2) and (np.diff(points) == 1).all():
        top = max(goods[k].largest for k in points)
        above = [c for c in goods if c.is_whole and c.smallest > 10 and c.largest > 4 * top]
        found += above if len(points) + len(above) == len(goods) else []
    return found


def _remarks(column: Column) -> bool:
    """Tell whether a column is remarks or names, a few of which happen to be numbers."""
    if np.isfinite(column.sample).all():
        return False
    words = column.head.filter(~matches(column.head, f"{DATUM}|true|false")).unique()
    return len(words) > max(np.isfinite(column.sample).sum(), 1)
