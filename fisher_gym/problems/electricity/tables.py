"""Suppliers' costs and demand, from users' tables."""

import dataclasses
from typing import Any

from fisher_gym.core.errors import unknown
from fisher_gym.core.tables import read_cells, to_table
from fisher_gym.problems.instance import Fields
from fisher_gym.problems.tables import read_named

_COSTS = ("linear", "quadratic", "capacity", "sensitivity")
_DEMAND = ("demand", "load")


def supplier_fields(source: Any) -> Fields:
    """Return the fields of a table with a row per supplier."""
    table = read_named(source, "supplier", _COSTS)
    table.require(table.values >= 0, "Costs and capacities must be 0 or more.")
    fields: Fields = {"suppliers": table.rows}
    for j, heading in enumerate(table.columns):
        if (key := heading.casefold()) not in _COSTS:
            raise ValueError(f"{table.place(column=j)}: {unknown('column', heading, _COSTS)}")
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
    cells, used = read_cells(source), (*_DEMAND, "context")
    kept = [j for j, heading in enumerate(cells.header) if heading.casefold() in used]
    if 0 not in kept and len(cells.labels(0)[0]) == len(cells.lines):
        kept.insert(0, 0)  # as the rows' names, which give away a row of totals
    if sum(heading.casefold() in _DEMAND for heading in cells.header) != 1:
        raise ValueError(f"{cells.source} needs one column named 'demand' or 'load'. Rename one.")
    header, columns = [cells.header[j] for j in kept], [cells.columns[j] for j in kept]
    table = to_table(dataclasses.replace(cells, header=header, columns=columns), numeric=used)
    demand, context = table.find(*_DEMAND) or 0, table.find("context")
    table.require(table.values[:, demand] > 0, "Give a positive demand, or remove the row.", demand)
    if context is None:
        return {"demand": table.values[:, demand]}
    table.require(table.values[:, context] >= 0, "Shift the contexts to be 0 or more.", context)
    return {"demand": table.values[:, demand], "context": table.values[:, context]}
