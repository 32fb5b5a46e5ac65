"""A market's fields from a table, wide (a column per good) or long (buyer, good, value)."""

import os
from pathlib import Path
from typing import Any

from fisher_gym.core.arrays import is_sparse
from fisher_gym.core.tables import Layout, Table, read_as
from fisher_gym.core.tables.headings import MONEY, STOCK, WEIGHTS
from fisher_gym.fisher.log_headings import has_log_headings

_MATRICES = (".npz", ".mtx", ".mtx.gz")
_BUYERS = Layout(
    "buyer", "good", {"budget": "budgets?", **WEIGHTS}, others="values", unlikely=MONEY, dated=True
)


def table_fields(source: Any, **how: Any) -> dict[str, Any]:
    """Return `Market`'s keyword arguments from a table's or a sparse array's file, or a frame."""
    if isinstance(source, str | os.PathLike) and str(source).lower().endswith(_MATRICES):
        from fisher_gym.fisher.matrix_file import matrix_fields

        return matrix_fields(Path(source), how)

    def fields(table: Table) -> dict[str, Any]:
        if how.get("goods") is None:
            _refuse_log(table)
        return _fields(table)

    return read_as(_BUYERS, source, how, fields)


def _refuse_log(table: Table) -> None:
    if has_log_headings(table.origin.columns):
        raise ValueError(
            f"{table.place()} seems to be a log of prices and purchases, and not buyers' values. "
            "Make a market from it with fisher-gym fit (in Python, Market.fit). If its columns "
            "are goods, list them with --read goods= (in Python, goods=)."
        )


def _fields(table: Table) -> dict[str, Any]:
    goods, roles = table.having(None), table.single()
    if not goods:
        raise ValueError(f"{table.place()} has no goods. Add a column of values for each good.")
    table.refuse_rows(STOCK, "buyer", "Give its amounts as the capacity (--capacity).")
    fields: dict[str, Any] = {"goods": table.names(goods)}
    u = table.values
    if roles:
        u = u[:, goods] if is_sparse(u) else u.take(goods, axis=1)
    fields["utilities"] = u
    if table.rows is not None:
        fields["buyers"] = table.rows
    if table.dates.days is not None or table.dates.fault:
        fields["arrival_dates"] = table.dates
    if (j := roles.pop("budget", None)) is not None:
        table.require(table.column(j) > 0, "Give a positive budget, or remove the row.", j)
        fields["budgets"] = table.column(j)
    if len(roles) > 1:
        raise ValueError(f"{table.place()} has both probabilities and counts. Ignore one column.")
    fields |= {key: table.column(j) for key, j in roles.items()}
    if "counts" in fields and not fields["counts"].any():
        raise ValueError(f"{table.place()}: every count is 0 or empty. Give some row a buyer.")
    if "probabilities" in fields and abs((total := fields["probabilities"].sum()) - 1) > 1e-6:
        raise ValueError(
            f"{table.place()}: the probability column sums to {total:.9g}, not 1. Correct it, or "
            "head it 'count' to have it divided by its sum."
        )
    return fields
