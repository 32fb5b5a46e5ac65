"""A log with a row per record, and columns for each good's price and purchase."""

import re
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.tables.cells import Cells, Column, folded, listed, quoted
from fisher_gym.core.tables.headings import TOTAL
from fisher_gym.core.tables.how import How, option
from fisher_gym.fisher.fitting.arrays import record_counts
from fisher_gym.fisher.fitting.columns import HOW_A_LOG_LOOKS, Reading, amounts
from fisher_gym.fisher.fitting.log import check_size, checked_log
from fisher_gym.fisher.fitting.times import check_not_daily
from fisher_gym.fisher.log_headings import Goods, goods_by_heading, has_pair
from fisher_gym.fisher.purchase_log import PRICE, PURCHASE, STOCK, heading

_NO_GOOD = f"{TOTAL}|id|date|time|number"


def wide_log(cells: Cells, how: How, buyers: Any) -> Reading:
    """Return the log. `buyers` is a column, or what the user gave."""
    if how.buyer or how.value:
        raise ValueError("The options buyer and value apply to a long table, with a column 'good'.")
    free = [column for column in cells.columns if column is not buyers]
    goods = _complete(cells, goods_by_heading(free), how)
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


def _complete(cells: Cells, goods: Goods, how: How) -> Goods:
    """Return the goods that are wanted, each of which must have a price and a purchase."""
    if not has_pair(goods):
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
