"""A log from its prices and purchases, given apart as arrays or DataFrames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.validation import by_label, distinct_names, listed_names
from fisher_gym.fisher.fitting.log import Log, check_size, checked_log


def log_of(prices: Any, purchases: Any, buyers: Any, stock: Any, goods: Any) -> Log:
    """Return the log. DataFrames are matched by their labels, and arrays by position."""
    frames = [table for table in (purchases, prices, stock) if isinstance(table, pd.DataFrame)]
    index = frames[0].index if frames else None
    if goods is None and frames:
        goods = frames[0].columns
    elif goods is None and hasattr(prices, "keys"):
        goods = prices.keys()
    goods = listed_names("good", goods)
    x = _table("purchases", purchases, goods, index)
    if x.ndim != 2 or not x.size:
        raise ValueError(
            f"purchases must hold a row per record and a column per good, not shape {x.shape}."
        )
    goods = distinct_names("good", goods, x.shape[1])
    p = _spread("prices", _table("prices", prices, goods, index), x.shape)
    if stock is not None:
        stock = _spread("stock", _table("stock", stock, goods, index), x.shape)
    if isinstance(buyers, pd.Series):
        buyers = _in_order("buyers", buyers, index).to_numpy(na_value=np.nan)
    return checked_log(goods, p, x, record_counts(buyers, len(x)), stock, "Row {}".format)


def record_counts(buyers: Any, records: int) -> Floats:
    """Return the number of buyers in each record, given those or one for all."""
    counts = floats("buyers", 1 if buyers is None else buyers)
    if counts.shape not in ((), (records,)):
        raise ValueError(
            f"buyers must be a number, or one for each of the {records:,} records, not shape "
            f"{counts.shape}."
        )
    return np.broadcast_to(counts, records)


def _table(name: str, table: Any, goods: Sequence[str] | None, index: pd.Index | None) -> Floats:
    if len(shape := getattr(table, "shape", ())) == 2:
        check_size(*shape)  # before the conversion allocates
    if not isinstance(table, pd.DataFrame):
        return floats(name, by_label(name, table, goods))
    labels = distinct_names("good", table.columns, table.shape[1])
    if stray := sorted(set(labels) ^ set(goods or ())):
        raise ValueError(
            f"The columns of {name} do not match the goods: see {stray[:3]}. Give prices and "
            "purchases a column per good, under the same names."
        )
    table = _in_order(name, table, index)
    by_good = dict(zip(labels, (column for _, column in table.items()), strict=True))
    return np.column_stack([_numbers(name, by_good[good]) for good in goods or ()])


def _numbers(name: str, column: pd.Series) -> Floats:
    place = f"The column {column.name!r} of {name}"
    if column.dtype.kind in "mM":
        raise ValueError(f"{place} holds times. Make it the index, or drop it.")
    return floats(place, column.to_numpy(na_value=np.nan))


def _in_order(name: str, table: Any, index: pd.Index | None) -> Any:
    if index is None or table.index.equals(index):
        return table
    alike = len(table) == len(index) and index.isin(table.index).all()
    if not (alike and index.is_unique and table.index.is_unique):
        raise ValueError(
            f"The rows of {name} have other labels than those of purchases. Give them the same "
            "index, or use arrays to match rows by position."
        )
    return table.loc[index]


def _spread(name: str, amounts: Floats, shape: tuple[int, ...]) -> Floats:
    if amounts.shape not in (shape, shape[1:]):
        raise ValueError(
            f"{name} must have the shape of purchases, {shape}, or hold one number per good, not "
            f"shape {amounts.shape}."
        )
    return np.broadcast_to(amounts, shape)
