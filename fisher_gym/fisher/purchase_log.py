"""The layout of a log of prices and purchases, which a sale writes and `Market.fit` reads.

A row is one record. `buyers` says how many buyers it stands for. Each good has a `price <good>`, a
`purchase <good>` and, optionally, a `stock <good>`: what was on hand before the record. Since a
heading starts with one of those words, a spreadsheet never takes a good's name for a formula.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats

BUYERS, PRICE, PURCHASE, STOCK = "buyers", "price", "purchase", "stock"


def heading(role: str, good: str) -> str:
    """Return the heading of a good's `PRICE`, `PURCHASE` or `STOCK`."""
    return f"{role} {good}"


def log_frame(
    goods: Sequence[str],
    prices: Floats,
    purchases: Floats,
    buyers: Any = 1,
    stock: Floats | None = None,
    labels: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Lay a log out as a table, which `tables.write_csv` saves.

    Args:
        goods: The goods' names.
        prices: A row per record and a column per good. NaN means that a good was not offered.
        purchases: Likewise, what was taken.
        buyers: How many buyers each record stands for, or one number for all.
        stock: Like `prices`, what was on hand before each record.
        labels: Columns that come first and that a fit ignores, such as `id` and `time`.
    """
    columns = dict(labels or {}) | {BUYERS: np.broadcast_to(buyers, len(prices))}
    for role, amounts in {PRICE: prices, PURCHASE: purchases, STOCK: stock}.items():
        if amounts is not None:
            by_good = np.reshape(amounts, (len(prices), len(goods))).T
            columns |= {heading(role, g): column for g, column in zip(goods, by_good, strict=True)}
    return pd.DataFrame(columns)
