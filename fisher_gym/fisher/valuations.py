"""Buyers' valuations as users give them: an array, or a DataFrame that is read as a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_gym.core.arrays import is_sparse
from fisher_gym.core.limits import check_table_size
from fisher_gym.core.validation import SMALLEST, Axis, Names, by_label, checked, checked_sparse

_PER_ROW = ("budgets", "probabilities", "counts")


def checked_utilities(value: Any, buyers: Names = None, goods: Names = None) -> Any:
    """Return a buyers × goods matrix of non-negative numbers in which everyone wants something."""
    axes = [
        Axis(noun, None if names is None else len(names), names)
        for noun, names in (("buyer", buyers), ("good", goods))
    ]
    if is_sparse(value):
        u = checked_sparse("utilities", value, *axes)
    else:
        u = checked("utilities", value, *axes, copy=False)
    wanting = u @ np.ones(u.shape[1]) >= SMALLEST
    if not wanting.all():
        i = int(wanting.argmin())
        who = f"buyer {buyers[i]!r}" if buyers else f"the buyer in row {i}"
        raise ValueError(
            f"There is nothing that {who} wants: every utility in that row is 0. Give the row a "
            "positive utility, or remove it."
        )
    return u


def with_labels(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a market's fields with a DataFrame read as a table, and labelled numbers in order."""
    fields = {key: value for key, value in fields.items() if value is not None}
    if isinstance(fields.get("utilities"), Mapping) and not is_sparse(fields["utilities"]):
        fields |= _nested(fields["utilities"], fields.get("buyers"), fields.get("goods"))
    frame, rows = fields.get("utilities"), fields.get("buyers")
    if frame is not None and hasattr(frame, "columns") and hasattr(frame, "iloc"):
        from fisher_gym.fisher.market_table import table_fields

        table = table_fields(fields.pop("utilities"))
        if twice := sorted(set(table) & set(fields) & set(_PER_ROW)):
            raise ValueError(f"{twice[0]} is given twice, also as a column of utilities. Keep one.")
        goods = list(map(str, fields.get("goods", ())))
        if sorted(goods) == sorted(table["goods"]):  # another order, not other names
            place = {good: j for j, good in enumerate(table["goods"])}
            table["utilities"] = table["utilities"][:, [place[good] for good in goods]]
        fields = table | fields
        rows = fields.get("buyers", frame.index)
        for key in _PER_ROW:  # a column of the same frame carries its index, not its names
            if hasattr(fields.get(key), "iloc") and np.array_equal(fields[key].index, frame.index):
                fields[key] = fields[key].to_numpy()
    for key in fields.keys() & _PER_ROW:
        fields[key] = by_label(key, fields[key], rows)
    return fields


def _nested(utilities: Mapping[Any, Any], buyers: Names, goods: Names) -> dict[str, Any]:
    """Return the fields of a dict from buyer to good to value. A good that is left out is 0."""
    buyers = buyers or tuple(map(str, utilities))
    rows = by_label("utilities", utilities, buyers)
    if not all(isinstance(row, Mapping) for row in rows):
        return {"utilities": rows, "buyers": buyers}
    rows = [{str(good): value for good, value in row.items()} for row in rows]
    named = tuple(dict.fromkeys(good for row in rows for good in row))
    if stray := sorted(set(named) - set(goods or named)):
        raise ValueError(f"utilities has the good {stray[0]!r}, but goods does not. List it there.")
    if not goods and "budget" in map(str.lower, named):
        raise ValueError("utilities has 'budget' among its goods. Give those under 'budgets'.")
    goods = goods or named
    check_table_size(len(rows), len(goods))
    values = [[row.get(good, 0) for good in goods] for row in rows]
    return {"utilities": values, "buyers": buyers, "goods": goods}
