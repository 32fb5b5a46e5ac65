"""Suppliers' costs and demand, from users' tables."""

from typing import Any

from fisher_gym.core.tables import Layout, Table, read_as
from fisher_gym.core.tables.cells import listed
from fisher_gym.core.tables.headings import WEIGHTS
from fisher_gym.core.tables.how import option

_COSTS = {key: key for key in ("linear", "quadratic", "capacity", "sensitivity")}
_NEEDS = (
    "A table of suppliers needs a column 'quadratic', and may have linear, capacity, sensitivity."
)
_SUPPLIERS = Layout("supplier", "column", _COSTS, "quadratic", "anything", _NEEDS)
_PERIODS = Layout(
    "period",
    "column",
    {
        "demand": "demand|load",
        "context": "context",
        "weights": "|".join([*WEIGHTS.values(), r"(prob|weight)s?\.?"]),
    },
    value="demand",
    others="unused",
    needs="A table of periods needs a column 'demand' or 'load', and may have 'context'.",
)


def supplier_fields(source: Any, **how: Any) -> dict[str, Any]:
    """Return the fields of a table with a row per supplier."""
    return read_as(_SUPPLIERS, source, how, _suppliers)


def demand_fields(source: Any, **how: Any) -> dict[str, Any]:
    """Return the fields of a table with a row per period. Other columns are passed over."""
    return read_as(_PERIODS, source, how, _periods)


def _suppliers(table: Table) -> dict[str, Any]:
    if others := table.names(table.having(None)):
        raise ValueError(
            f"{table.place()} has unknown columns: {listed(others)}. Rename any that means one of "
            f"{listed(list(_COSTS))}, and leave out the rest with {option(ignore=['HEADING'])}."
        )
    return {"suppliers": table.rows, **_columns(table, positive=("quadratic", "capacity"))}


def _periods(table: Table) -> dict[str, Any]:
    for j in table.having("weights"):
        raise ValueError(
            f"{table.place(column=j)}: periods take no weights, since each row is as likely as "
            "any other. Remove the column, and repeat a row to make it likelier."
        )
    return _columns(table, positive=("demand",))


def _columns(table: Table, positive: tuple[str, ...]) -> dict[str, Any]:
    roles = table.single()
    for key, j in roles.items():
        table.require(
            (table.values[:, j] > 0) | (key not in positive), f"Give a positive {key}.", j
        )
    return {key: table.values[:, j] for key, j in roles.items()}
