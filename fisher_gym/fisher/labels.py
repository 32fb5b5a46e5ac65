"""Labelled input, such as a pandas Series, is matched by its labels and never by position."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

_PER_ROW = ("budgets", "probabilities", "counts")


def by_label(name: str, value: Any, names: Iterable[Any] | None) -> Any:
    """Return a dict or a Series as a list in the order of `names`, and anything else as it is."""
    series = hasattr(value, "iloc") and value.ndim == 1
    if not isinstance(value, Mapping) and not (series and names is not None):
        return value
    labels, wanted = list(map(str, value.keys())), list(map(str, () if names is None else names))
    if labels == wanted:
        return value if series else list(value.values())
    if len(set(labels)) == len(labels) == len(wanted) and set(labels) == set(wanted):
        found = dict(zip(labels, value.tolist() if series else value.values(), strict=True))
        return [found[label] for label in wanted]
    if series and labels == list(map(str, range(len(labels)))):
        return value  # pandas' default index is no label
    stray = sorted(set(labels) ^ set(wanted))[:3] or "that repeat"
    raise ValueError(
        f"The labels of {name} do not match the market's names: see {stray}. Use the same names, "
        "or give a list in the market's order."
    )


def with_labels(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a market's fields with a DataFrame read as a table, and labelled numbers in order."""
    fields = {key: value for key, value in fields.items() if value is not None}
    frame, rows = fields.get("utilities"), fields.get("buyers")
    if frame is not None and hasattr(frame, "columns") and hasattr(frame, "iloc"):
        from fisher_gym.fisher.market_table import table_fields

        table = table_fields(fields.pop("utilities"))
        if twice := sorted(set(table) & set(fields) & set(_PER_ROW)):
            raise ValueError(f"{twice[0]} is given twice, also as a column of utilities. Keep one.")
        goods = list(map(str, fields.get("goods", ())))
        if sorted(goods) == sorted(table["goods"]):  # another order, not other names
            table["utilities"] = table["utilities"][:, list(map(table["goods"].index, goods))]
        fields = table | fields
        rows = fields.get("buyers", frame.index)
        for key in _PER_ROW:  # a column of the same frame carries its index, not its names
            if hasattr(fields.get(key), "iloc") and np.array_equal(fields[key].index, frame.index):
                fields[key] = fields[key].to_numpy()
    for key in {"supply", *_PER_ROW} & set(fields):
        fields[key] = by_label(key, fields[key], fields.get("goods") if key == "supply" else rows)
    return fields
