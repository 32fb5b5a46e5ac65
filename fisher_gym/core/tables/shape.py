"""Whether a table is long, and which columns then hold its buyers, goods and values."""

import itertools
from typing import Literal

import numpy as np

from fisher_gym.core.arrays import Ints
from fisher_gym.core.tables.cells import Cells, Column, quoted
from fisher_gym.core.tables.headings import BUYER, GOOD, MONEY, VALUE, WEIGHTS
from fisher_gym.core.tables.how import How, option

Verdict = Literal["long", "likely", "possible", "wide"]
_PER_BUYER = "|".join([MONEY, *WEIGHTS.values()])


def find_long(cells: Cells, how: How) -> str:
    """Put a long table's three columns in `how`. If wide is only likelier, return that doubt."""
    told = how.good is not None or how.value is not None
    if not told and how.goods and all(map(cells.find, how.goods)):
        return ""
    roles = {key: getattr(how, key) or key for key in ("buyer", "good", "value")}
    buyer, good, value = map(cells.find, roles.values())
    if len({buyer, good, value} - {None}) == 3:
        vars(how).update(roles)
        return ""
    spare = [c for c in cells.columns if c.name and not c.describes_rows]
    spare = [c for c in spare if c not in (cells.find(how.budget), cells.find(how.value))]
    for b, g in _pairs(spare, buyer, good):
        values = [cells.column(how.value)] if how.value else _values(spare, b, g)
        verdict = _verdict(b, g, values, how) if values else "wide"
        if verdict == "possible":
            long = option(buyer=b.name, good=g.name, value=values[0].name)
            return f" If it has a row per buyer and good, add {long} instead."
        if verdict != "wide":
            _take(b, g, values, spare, how, sure=verdict == "long")
            return ""
    if told:
        raise ValueError(
            f"{cells.source}: a long table needs a buyer, a good and a value column. Give all "
            f"three; or to keep one column of a wide table, {option(goods=['HEADING'])}."
        )
    return ""


def _pairs(spare: list[Column], buyer: Column | None, good: Column | None) -> list[tuple]:
    """Return the columns that may hold the buyers and the goods, with the likeliest pair first."""
    keys = [c for c in spare if not c.headed(f"{VALUE}|{_PER_BUYER}") and c.filled.all()]
    keys = [c for k, c in enumerate(keys) if c.is_label or (k < 3 and c.is_whole)]
    keys.sort(key=lambda column: not column.repeats)
    buyers = [buyer] if buyer else [c for c in keys if c.headed(BUYER)] or keys
    goods = [c for c in keys if not c.headed(BUYER)]
    goods = [good] if good else [c for c in keys if c.headed(GOOD)] or goods
    pairs = [(b, g) for b, g in itertools.product(buyers[:3], goods[:3]) if b is not g]
    if not (buyer or good):  # of two columns of plain numbers, the buyers' comes first
        pairs = [(b, g) for b, g in pairs if b.is_label or g.is_label or _follows(g, [b], spare)]
    if len(buyers) == 1 and len(pairs) > 1:
        pairs.sort(key=lambda pair: pair[0].pairs_with(pair[1]) < len(pair[0].cells))
    return pairs


def _values(spare: list[Column], b: Column, g: Column) -> list[Column]:
    """Return the columns that may hold the values: numbers, or else counts, or else words."""
    rest = [column for column in spare if column not in (b, g)]
    numbers = list(filter(_is_number, rest))
    amounts = [column for column in numbers if not column.headed(_PER_BUYER)]
    counts = [column for column in numbers if column.headed("counts?|weight")]
    words = [c for c in rest if c.is_words and c.filled.all() and not g.is_label]
    return sorted(amounts or counts or words, key=lambda column: not column.headed(VALUE))


def _verdict(b: Column, g: Column, values: list[Column], how: How) -> Verdict:
    """Judge the reading with buyers in `b`, goods in `g` and values in one of `values`."""
    if how.good is not None:
        return "long"
    headed = sum(column.headed(VALUE) for column in values) == 1
    named, single = headed or how.value is not None, len(values) == 1
    labelled = b.is_label and g.is_label
    if labelled and named and (b.repeats or (g.is_id and g.repeats) or g.headed(GOOD)):
        return "long"
    if not b.repeats:  # then only a heading such as `rating`, beside codes, speaks for long
        codes = g.is_label or g.largest > 4 * values[0].largest
        return "likely" if b.is_label and headed and single and codes else "wide"
    if len(g.labels[0]) == 1:
        return "wide"
    if labelled and single:
        return "long" if g.repeats else "likely"
    unique, telling = _shape(b, g, single, named, headless="names" in how.answers)
    if telling:
        return "long" if g.is_label or (b.is_label and headed) else "likely"
    # The wide reading would lose the labels in `g`, or would have `g` as its only good.
    lossy = g.is_label or values[0].is_words or values[0].headed(_PER_BUYER)
    if b.is_label and (named or (unique and lossy)):
        return "likely"
    return "possible" if unique and len(values) < 3 and (b.is_label or g.is_label) else "wide"


def _shape(b: Column, g: Column, single: bool, named: bool, headless: bool) -> tuple[bool, bool]:
    """Tell whether goods recur while pairs do not, and whether that is more than chance."""
    (buyers, i), (goods, j) = b.labels, g.labels
    # In a wide table, two rows agree in both columns about as often as chance would have it.
    by_chance = _ties(i) * _ties(j) / _ties(np.zeros_like(i))
    unique = g.repeats and _ties(i.astype(int) * len(goods) + j) <= by_chance / 10
    # A table that is too small to show this needs another sign.
    grouped = (i[1:] >= i[:-1]).all() or b.is_label or g.is_label
    complete = len(i) == len(buyers) * len(goods)
    hinted = single and (complete or headless or (named and grouped))
    return unique, bool(unique and (by_chance >= 5 or hinted))


def _take(
    b: Column, g: Column, values: list[Column], spare: list[Column], how: How, sure: bool
) -> None:
    """Put a long reading in `how`, and ask unless the table allows no other."""
    found = {"buyer": b.name, "good": g.name, "value": values[0].name}
    goods = [g] if how.good else [g, *_rivals(b, g, [c for c in spare if c not in values])]
    oriented = b.headed(BUYER) or g.headed(GOOD) or how.buyer or how.good
    usual = oriented or len(b.labels[0]) >= len(g.labels[0])
    last = how.value or how.good or values[0].headed(VALUE) or _follows(values[0], [b, g], spare)
    if not (sure and usual and last and len(goods) == len(values) == 1) or "names" in how.answers:
        swap = "" if oriented else " Buyers and goods may be the other way round: then swap them."
        wide = [c.name for c in spare if _is_number(c) and not c.headed(_PER_BUYER)]
        how.ask(
            f"It seems to be long: a row has a buyer in {quoted(b.name)}, a good in "
            f"{_one_of(goods)} and a value in {_one_of(values)}.{swap} If it is wide, add "
            f"{option(goods=wide or ['HEADING'])} instead.",
            **found,
        )
        # Where nothing favours one column, the user must choose.
        if len(goods) > 1:
            how.answers["good"] = "HEADING"
        if len(values) > 1 and values[0].headed(VALUE) == values[1].headed(VALUE):
            how.answers["value"] = "HEADING"
    vars(how).update(found)


def _rivals(b: Column, g: Column, spare: list[Column]) -> list[Column]:
    """Return the other labels that could be the goods, and are not just other names for them."""
    if g.is_id or g.headed(GOOD):
        return []
    labels = [c for c in spare if c.is_label and c.filled.all() and not c.headed(VALUE)]
    others = [c for c in labels if c is not b and not np.array_equal(c.labels[1], g.labels[1])]
    return [c for c in others if b.pairs_with(c) == len(c.cells) and (c.repeats or c.is_words)]


def _is_number(column: Column) -> bool:
    return not column.is_label and column.smallest < 1e8  # larger ones are times


def _follows(column: Column, others: list[Column], order: list[Column]) -> bool:
    return not set(others) & set(order[order.index(column) :])


def _one_of(columns: list[Column]) -> str:
    return " or ".join(quoted(column.name) for column in columns)


def _ties(codes: Ints) -> float:
    """Return the number of pairs of rows that have the same code."""
    sizes = np.unique(codes, return_counts=True)[1].astype(float)
    return float(sizes @ (sizes - 1)) / 2
