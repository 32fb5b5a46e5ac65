"""Orders and customers, from users' tables."""

from collections.abc import Mapping

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.instance import Fields
from fisher_gym.core.tables import Cells, Source, Table
from fisher_gym.core.tables.header import bare
from fisher_gym.fisher.market_table import check_lookalikes
from fisher_gym.problems.tables import check_rows, find_column, headings, read_named

_WEIGHTS = {"counts": ("count", "counts"), "probabilities": ("probability", "probabilities")}
_NUMERIC = [name for names in _WEIGHTS.values() for name in names]
_STOCK = {"capacity": "capacity", "capacities": "capacity", "supply": "supply"}


def order_fields(source: Source) -> Fields:
    """Return the fields of a table with a row per order."""
    table, cells = read_named(source, "order", ["bid", "bids", *_NUMERIC])
    bid = find_column(table, "bid", "bids")
    columns = [j for j in _unweighted(table, "resource") if j != bid]
    if bid is None or not columns:
        raise ValueError(
            f"{table.place()} needs a column named 'bid', and a column for each resource. "
            f"{headings(cells)}"
        )
    way = "Name a row of total stock 'capacity', and one of stock per order 'supply'."
    values, fields = _arrivals(table, cells, "order", way, [bid], columns, _STOCK)
    names = [table.columns[j] for j in columns]
    return fields | {"bids": values[:, bid], "bundles": values[:, columns], "resources": names}


def customer_fields(source: Source) -> Fields:
    """Return the fields of a table with a row per customer."""
    table, cells = read_named(source, "customer", ["budget", *_NUMERIC])
    way = "Give the costs in a row named 'cost', and the budget only as the capacity (--capacity)."
    if any(bare(name) in ("budget", "budgets", "cost", "costs") for name in table.columns):
        raise ValueError(
            f"{table.place()}: a column of budgets or costs would be read as a coupon. {way}"
        )
    columns, named = _unweighted(table, "coupon"), {"cost": "costs", "costs": "costs"}
    values, fields = _arrivals(table, cells, "customer", way, [], columns, named)
    return fields | {"values": values[:, columns], "coupons": [table.columns[j] for j in columns]}


def _unweighted(table: Table, noun: str) -> list[int]:
    """Return the columns that hold no weights."""
    table.require(table.values >= 0, "Values and amounts must be 0 or more.")
    columns = [j for j, name in enumerate(table.columns) if bare(name) not in _NUMERIC]
    if not columns:
        raise ValueError(f"{table.place()} has only weights. Add columns of values.")
    check_lookalikes(table, columns, noun)
    return columns


def _arrivals(
    table: Table,
    cells: Cells,
    noun: str,
    way: str,
    worth: list[int],
    columns: list[int],
    named: Mapping[str, str],
) -> tuple[Floats, Fields]:
    """Return the rows that arrive, and as fields their weights and the `named` rows' `columns`."""
    fields: Fields = {}
    special = {i: named[key] for i, key in enumerate(map(bare, table.rows or ())) if key in named}
    for i, key in special.items():
        if key in fields:
            raise ValueError(f"{table.place(i)} is a second row of {key}. Remove one.")
        valid = np.ones(table.values.shape, bool)
        fields[key] = table.values[i, columns]
        valid[i, columns] = fields[key] > 0
        table.require(valid, f"The row of {key} needs a positive number in this column.")
    check_rows(table, cells, noun, way, worth, special)
    values = np.delete(table.values, list(special), axis=0)
    if not len(values):
        raise ValueError(f"{table.place()} has no row that can arrive. Add some.")
    for key, names in _WEIGHTS.items():
        if (j := find_column(table, *names)) is not None:
            fields[key] = values[:, j]
    return values, fields
