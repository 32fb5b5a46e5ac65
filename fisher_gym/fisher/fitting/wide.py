"""A log with a row per record, and columns for each good's price and purchase."""

import re
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.tables.cells import Cells, Column, folded, listed, quoted
from fisher_gym.core.tables.headings import TOTAL
from fisher_gym.core.tables.how import How, option
from fisher_gym.fisher.fitting.arrays import record_counts
from fisher_gym.fisher.fitting.columns import HOW_A_LOG_LOOKS, WORDS, Reading, amounts
from fisher_gym.fisher.fitting.log import check_size, checked_log
from fisher_gym.fisher.fitting.times import check_not_daily
from fisher_gym.fisher.purchase_log import PRICE, PURCHASE, STOCK, heading

Goods = dict[str, dict[str, Column]]  # by good and role

_EXPORTED = "{role} (?P<good>.+)"
_FIRST = r"(?i:{words})(?:[ _.:-]+(?:of )?|(?=[A-Z]))(?:\((?P<inner>.+)\)|(?P<good>.+))"
_LAST = r"(?P<good>.+?)(?:[ _.:-]+|(?<=[a-z])(?=[A-Z]))\(?(?i:{words})\)?(?: ?[(\[].*[)\]])?"
# A good's own name may hold a word such as "stock", so one style is tried on all headings at once.
_STYLES = ([_EXPORTED], [_FIRST], [_LAST], [_LAST, _FIRST])
_NO_GOOD = f"{TOTAL}|id|date|time|number"


def wide_log(cells: Cells, how: How, buyers: Any) -> Reading:
    """Return the log. `buyers` is a column, or what the user gave."""
    if how.buyer or how.value:
        raise ValueError("The options buyer and value apply to a long table, with a column 'good'.")
    free = [column for column in cells.columns if column is not buyers]
    goods = _complete(cells, max((_goods(free, style) for style in _STYLES), key=_pairs), how)
    check_size(len(cells.lines), len(goods))
    used = [column for roles in goods.values() for column in roles.values()]
    values = amounts(cells, [*used, buyers] if isinstance(buyers, Column) else used, how)

    def table(role: str) -> Floats:
        unknown = np.full(len(cells.lines), np.nan)
        return np.column_stack([values[g[role]] if role in g else unknown for g in goods.values()])

    stock = table(STOCK) if any(STOCK in roles for roles in goods.values()) else None
    counts = record_counts(
        values[buyers] if isinstance(buyers, Column) else buyers, len(cells.lines)
    )
    log = checked_log(list(goods), table(PRICE), table(PURCHASE), counts, stock, cells.place)
    goods_taken = np.count_nonzero(log.spent, axis=1)
    if buyers is None and np.median(goods_taken) >= min(len(goods), 2):
        check_not_daily(cells, [column for column in free if column not in used], how)
    return Reading(log, list(values))


def has_log_headings(columns: list[Column]) -> bool:
    """Tell whether some good has a column for its price and one for its purchases."""
    if not any(PRICE in column.name.casefold() for column in columns):  # the styles are slow
        return False
    return any(_pairs(_goods(columns, style))[0] for style in _STYLES)


def _goods(columns: list[Column], style: list[str]) -> Goods:
    """Return the columns whose headings are in this style."""
    patterns = [
        (role, re.compile(form.format(role=role, words=words), re.DOTALL))
        for form in style
        for role, words in WORDS.items()
    ]
    goods: Goods = {}
    spelling: dict[str, str] = {}
    others = {}
    for column in columns:
        matches = ((role, pattern.fullmatch(column.name)) for role, pattern in patterns)
        if not (first := next(((role, found) for role, found in matches if found), None)):
            others[folded(column.name)] = column
            continue
        role, name = first[0], (first[1]["good"] or first[1]["inner"]).strip()
        roles = goods.setdefault(spelling.setdefault(folded(name), name), {})
        if roles.setdefault(role, column) is not column:
            raise ValueError(
                f"Both {quoted(roles[role].name)} and {quoted(column.name)} seem to hold the "
                f"{role} of {quoted(name)}. Leave one out, with {option(ignore=[column.name])}."
            )
    for name, roles in goods.items():  # beside 'tea price', a plain 'tea' is the purchase
        if PRICE in roles and folded(name) in others:
            roles.setdefault(PURCHASE, others[folded(name)])
    return goods


def _pairs(goods: Goods) -> tuple[int, int]:
    """Count the goods with both a price and a purchase, and then all the columns in use."""
    whole = sum(PRICE in roles and PURCHASE in roles for roles in goods.values())
    return whole, sum(map(len, goods.values()))


def _complete(cells: Cells, goods: Goods, how: How) -> Goods:
    """Return the goods that are wanted, each of which must have a price and a purchase."""
    if not _pairs(goods)[0]:
        raise ValueError(f"{cells.source} is no log. {cells.headings} {HOW_A_LOG_LOOKS}")
    if how.goods is not None:
        named = {folded(name): name for name in goods}
        if absent := [name for name in how.goods if folded(name) not in named]:
            raise ValueError(f"{cells.source} has no good {listed(absent)}. {cells.headings}")
        goods = {named[key]: goods[named[key]] for key in map(folded, how.goods)}
    else:
        goods = {name: roles for name, roles in goods.items() if _is_good(name, roles)}
    for name, roles in goods.items():
        if lacking := [role for role in (PRICE, PURCHASE) if role not in roles]:
            names = [column.name for column in roles.values()]
            raise ValueError(
                f"{cells.source} has {listed(names)}, but no {quoted(heading(lacking[0], name))}. "
                f"Add that column, or leave the good out with {option(ignore=names)}."
            )
    if not goods:
        raise ValueError(f"{cells.source} has only totals. {HOW_A_LOG_LOOKS}")
    return goods


def _is_good(name: str, roles: dict[str, Column]) -> bool:
    """Tell a good from a column such as 'total sold' or 'purchase date'."""
    exported = {heading(role, name) for role in (PRICE, PURCHASE)}
    in_full = exported <= {column.name for column in roles.values()}
    paired = PRICE in roles and PURCHASE in roles
    return in_full or not re.fullmatch(TOTAL if paired else _NO_GOOD, name, re.IGNORECASE)
