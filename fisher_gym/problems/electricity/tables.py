"""Suppliers' costs and demand, from users' tables."""

import dataclasses
import re
from typing import Any

from fisher_gym.core.errors import unknown
from fisher_gym.core.instance import Fields
from fisher_gym.core.tables import read_cells, to_table
from fisher_gym.core.tables.header import bare
from fisher_gym.problems.tables import find_column, headings, read_named

_COSTS = ("linear", "quadratic", "capacity", "sensitivity")
_DEMAND = ("demand", "load")
_WEIGHT = re.compile(r"probability|probabilities|(prob|count|weight)s?\.?")


def supplier_fields(source: Any) -> Fields:
    """Return the fields of a table with a row per supplier."""
    table, cells = read_named(source, "supplier", _COSTS)
    table.require(table.values >= 0, "Costs and capacities must be 0 or more.")
    fields: Fields = {"suppliers": table.rows}
    for j, heading in enumerate(table.columns):
        if (key := bare(heading)) not in _COSTS:
            raise ValueError(f"{table.place(column=j)}: {unknown('column', heading, _COSTS)}")
        if key in ("quadratic", "capacity"):
            table.require(table.values[:, j] > 0, f"Give a positive {key} for every supplier.", j)
        fields[key] = table.values[:, find_column(table, key)]
    if "quadratic" not in fields:
        raise ValueError(
            f"{table.place()} needs a column named 'quadratic'. With linear costs alone, output "
            f"jumps, and no price need match it to demand. {headings(cells)}"
        )
    return fields


def demand_fields(source: Any) -> Fields:
    """Return the fields of a table with a row per period. Other columns are passed over."""
    cells, used = read_cells(source), (*_DEMAND, "context")
    kept = [j for j, heading in enumerate(cells.header) if bare(heading) in used]
    for j, heading in enumerate(cells.header):
        if _WEIGHT.fullmatch(bare(heading)):
            raise ValueError(
                f"{cells.place(column=j)}: periods take no weights, since each row is as likely as "
                "any other. Remove the column, and repeat a row to make it likelier."
            )
    if 0 not in kept and len(cells.labels(0)[0]) == len(cells.lines):
        kept.insert(0, 0)  # as the rows' names, which give away a row of totals
    if find_column(cells, *_DEMAND) is None:
        raise ValueError(
            f"{cells.source} needs one column named 'demand' or 'load'. {headings(cells)}"
        )
    header, columns = [cells.header[j] for j in kept], [cells.columns[j] for j in kept]
    table = to_table(dataclasses.replace(cells, header=header, columns=columns), numeric=used)
    demand, context = find_column(table, *_DEMAND) or 0, find_column(table, "context")
    table.require(table.values[:, demand] > 0, "Give a positive demand, or remove the row.", demand)
    if context is None:
        return {"demand": table.values[:, demand]}
    table.require(table.values[:, context] >= 0, "Shift the contexts to be 0 or more.", context)
    return {"demand": table.values[:, demand], "context": table.values[:, context]}
