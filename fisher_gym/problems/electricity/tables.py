"""Suppliers' costs and demand, from users' tables."""

from typing import Any

from fisher_gym.core.errors import unknown
from fisher_gym.core.tables import read_table
from fisher_gym.problems.instance import Fields

_COSTS = ("linear", "quadratic", "capacity", "sensitivity")
_DEMAND = ("demand", "load")


def supplier_fields(source: Any) -> Fields:
    """Return the fields of a table with a row per supplier."""
    table = read_table(source, numeric=_COSTS)
    table.require(table.values >= 0, "Costs and capacities must be 0 or more.")
    fields: Fields = {"suppliers": table.rows}
    for j, heading in enumerate(table.columns):
        if (key := heading.casefold()) not in _COSTS:
            raise ValueError(
                f"{table.place(column=j)}: {unknown('column', heading, _COSTS)} If it numbers the "
                "suppliers, head it 'id'."
            )
        if key in ("quadratic", "capacity"):
            table.require(table.values[:, j] > 0, f"Give a positive {key} for every supplier.", j)
        fields[key] = table.values[:, j]
    if "quadratic" not in fields:
        raise ValueError(
            f"{table.place()} needs a column named 'quadratic'. With linear costs alone, output "
            "jumps, and no price need match it to demand."
        )
    return fields


def demand_fields(source: Any) -> Fields:
    """Return the fields of a table with a row per period. Other columns are passed over."""
    table = read_table(source, numeric=[*_DEMAND, "context"])
    demand, context = table.find(*_DEMAND), table.find("context")
    if demand is None and (len(table.columns) > 1 or context is not None):
        raise ValueError(f"{table.place()} needs a column named 'demand'. Rename the one to use.")
    demand = demand or 0
    table.require(table.values[:, demand] > 0, "Give a positive demand, or remove the row.", demand)
    if context is None:
        return {"demand": table.values[:, demand]}
    table.require(table.values[:, context] >= 0, "Shift the contexts to be 0 or more.", context)
    return {"demand": table.values[:, demand], "context": table.values[:, context]}
