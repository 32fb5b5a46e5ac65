"""Orders and customers, from users' tables."""

from typing import Any

import numpy as np

from fisher_gym.core.tables import Layout, Table, read_as
from fisher_gym.core.tables.headings import COSTS, STOCK, WEIGHTS, bare

_NEEDS = "A table of orders needs a column 'bid', and a column for each resource."
_STOCK = {"capacity": "capacity", "capacities": "capacity", "supply": "supply"}
_ROLES = {"bid": "bids?", **WEIGHTS}
_ORDERS = Layout("order", "resource", _ROLES, "bid", "amounts", _NEEDS, row_roles=_STOCK)
_NEEDS = "A table of customers needs a column for each coupon, and their costs in a row 'cost'."
_COSTS = {"cost": "costs", "costs": "costs"}
_CUSTOMERS = Layout("customer", "coupon", WEIGHTS, None, "values", _NEEDS, COSTS, _COSTS)


def order_fields(source: Any, **how: Any) -> dict[str, Any]:
    """Return the fields of a table with a row per order."""
    way = "Name a row of total stock 'capacity', and one of stock per order 'supply'."
    fields = read_as(_ORDERS, source, how, lambda table: _fields(table, _ORDERS, way))
    return {"bids": fields.pop("bid"), "bundles": fields.pop("values")} | fields


def customer_fields(source: Any, **how: Any) -> dict[str, Any]:
    """Return the fields of a table with a row per customer."""
    way = "Give the costs in a row named 'cost', and the budget only as the capacity (--capacity)."
    return read_as(_CUSTOMERS, source, how, lambda table: _fields(table, _CUSTOMERS, way))


def _fields(table: Table, layout: Layout, way: str) -> dict[str, Any]:
    """Return the rows that arrive, and those that have a role, each as the field that it holds."""
    goods, arrives = table.having(None), np.ones(len(table.values), bool)
    if not goods:
        raise ValueError(f"{table.place()} has no {layout.good}.")
    fields: dict[str, Any] = {f"{layout.good}s": table.names(goods)}
    for i, name in table.rows_like("|".join(layout.row_roles)):
        key, arrives[i] = layout.row_roles[bare(name)], False
        if key in fields:
            raise ValueError(f"{table.place(i)} is a second row of {key}. Remove one.")
        valid = np.ones(table.values.shape, bool)
        fields[key] = table.values[i, goods]
        valid[i, goods] = fields[key] > 0
        table.require(valid, f"The row of {key} needs a positive number in this column.")
    if not arrives.any():
        raise ValueError(f"{table.place()} has no row that can arrive. Add some.")
    table = table.only(arrives)
    table.refuse_rows(f"{STOCK}|{COSTS}", layout.row, way, blank=table.having("bid"))
    roles = {key: table.values[:, j] for key, j in table.single().items()}
    return fields | roles | {"values": table.values[:, goods]}
