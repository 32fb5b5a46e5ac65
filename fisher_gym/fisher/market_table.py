"""A market's fields from a table, wide (a column per good) or long (buyer, good, value)."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.limits import check_table_size
from fisher_gym.core.tables import Cells, Source, Table, read_cells, to_table
from fisher_gym.core.tables.header import bare

_KEYS = {
    "budget": "budgets",
    "budgets": "budgets",
    "probability": "probabilities",
    "probabilities": "probabilities",
    "count": "counts",
    "counts": "counts",
}
_LONG = ("buyer", "good", "value")
_NEAR_KEY = re.compile(r"budgets?[ _](in[ _])?([a-z]{3}|[$€£¥])|probs?\.?")
# The names that people give a row of stock.
STOCK = (
    "((total|max|maximum|initial|available)[ _])?(capacity|capacities|supply|supplies|stocks?"
    "|inventory|inventories|seats|available|availability|limits?|rhs|right.hand.side|on.hand)"
)
_VALUE_RULE = "A buyer's value for a good must be 0 or more."


def table_fields(source: Source) -> dict[str, Any]:
    """Return `Market`'s keyword arguments from a table file or a DataFrame.

    A wide table has a row per buyer and a column per good. A long one has the columns `buyer`,
    `good` and `value`, and a pair that it leaves out is 0. Either may have a `budget` column,
    and a `probability` or a `count` column. Errors name the source's own line and column.
    """
    cells = read_cells(source)
    if is_division(cells.header):
        raise ValueError(
            f"{cells.source} is a division, as solve --out writes: it holds what buyers get, not "
            "what they value. Give the market's file. If 'spent' is really a good, rename it."
        )
    headings = [name.casefold() for name in cells.header]
    if set(_LONG) <= set(headings):
        return _long(cells, *map(headings.index, _LONG))
    try:
        if "value" in headings and {"good", "item", "product"} & set(headings[:-1]):
            raise ValueError(f"{cells.source} seems to have a row per buyer and good.")
        table = to_table(cells, numeric=[name for name in headings if _key(name)])
        if table.rows and re.fullmatch("(good|item|product)s?([ _]?(id|name))?", headings[0]):
            raise ValueError(
                f"{cells.place(column=0)} suggests a row per good. Transpose the table, to have a "
                "row per buyer; if it has that already, head this column 'buyer'."
            )
        return _wide(table)
    except ValueError as error:
        if "good" in headings or "value" in headings:
            raise ValueError(
                f"{error} A long table needs the columns buyer, good, value."
            ) from None
        raise


def is_division(header: Sequence[str]) -> bool:
    """Return whether these are the columns of `Division.to_frame`."""
    names = [name.rstrip("_") for name in header]  # a good with such a name adds an underscore
    return names[:1] == ["buyer"] and names[-3:] == ["budget", "spent", "utility"]


def _key(heading: str) -> str | None:
    """Return the field that a column holds, if it is no good. `Budget (€)` holds budgets."""
    return _KEYS.get(bare(heading))


def _wide(table: Table) -> dict[str, Any]:
    special = _special_columns(table)
    goods = [j for j in range(len(table.columns)) if j not in special.values()]
    if not goods:
        raise ValueError(f"{table.place()} has no goods. Add a column of values for each good.")
    check_table_size(len(table.values), len(goods))
    check_lookalikes(table, goods)
    _check_buyers(table)
    table.require(table.values >= 0, _VALUE_RULE)
    utilities = table.values.take(goods, axis=1) if special else table.values
    fields = {"utilities": utilities, "goods": [table.columns[j] for j in goods]}
    if table.rows is not None:
        fields["buyers"] = table.rows
    fields |= {key: table.values[:, j].copy() for key, j in special.items()}
    return _checked(fields, table, np.arange(len(utilities)))


def _long(cells: Cells, buyer: int, good: int, value: int) -> dict[str, Any]:
    for column, name in enumerate(cells.header):
        if name and column not in (buyer, good, value) and not _key(name):
            raise ValueError(
                f"{cells.place(column=column)} has no meaning in a long table, whose columns are "
                "buyer, good, value and optionally budget, and probability or count. Remove it."
            )
    unnamed = [j for j, name in enumerate(cells.header) if not name]
    table = to_table(cells, ids=[buyer, good, *unnamed])
    special = _special_columns(table)
    table.require(table.values >= 0, _VALUE_RULE)
    (buyers, i), (goods, j) = _names(cells, buyer), _names(cells, good)
    check_table_size(len(buyers), len(goods))
    pairs = i * len(goods) + j
    utilities = np.zeros((len(buyers), len(goods)))
    utilities.flat[pairs] = np.arange(len(pairs))  # of two rows for one cell, one is overwritten
    if (repeated := utilities.flat[pairs] != np.arange(len(pairs))).any():
        one, other = np.flatnonzero(pairs == pairs[repeated.argmax()])[:2]
        raise ValueError(
            f"{table.place(other)}: the value of {buyers[i[one]]!r} for {goods[j[one]]!r} is a "
            f"duplicate of {cells.unit} {cells.lines[one]}. Keep one row for each pair."
        )
    utilities.flat[pairs] = table.values[:, table.find("value")]
    fields = {"utilities": utilities, "goods": goods, "buyers": buyers}
    first = np.unique(i, return_index=True)[1]
    for key, column in special.items():
        fields[key] = own = table.values[first, column]
        rule = "It differs from this buyer's first row. Give the same on all of a buyer's rows."
        table.require(table.values[:, column] == own[i], rule, column)
    return _checked(fields, table, first)


def _names(cells: Cells, column: int) -> tuple[list[str], Ints]:
    """Return a long table's buyers or goods, unless a slip of the hand would split one in two."""
    names, index = cells.labels(column)
    seen: dict[str, str] = {}
    for k, name in enumerate(names):
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (earlier := seen.setdefault(plain, name)) != name:
            raise ValueError(
                f"{cells.place(int((index == k).argmax()), column)}: {name!r} may be another "
                f"spelling of {earlier!r}. Spell them alike, or make them differ more."
            )
    return names, index


def _special_columns(table: Table) -> dict[str, int]:
    """Find and check the columns of budgets, probabilities and counts."""
    special: dict[str, int] = {}
    for j, name in enumerate(table.columns):
        if (key := _key(name)) is None:
            continue
        if key in special or {key, *special} >= {"counts", "probabilities"}:
            raise ValueError(
                f"{table.place(column=j)} is one too many. Keep one budget column, and either a "
                "probability or a count column."
            )
        special[key] = j
        if key == "budgets":
            table.require(table.values[:, j] > 0, "Give a positive budget, or remove the row.", j)
        else:
            table.require(table.values[:, j] >= 0, f"Give {key} of 0 or more.", j)
    return special


def check_lookalikes(table: Table, goods: list[int], noun: str = "good") -> None:
    """Refuse columns that would be priced by mistake."""
    for j in goods:
        name = table.columns[j].casefold()
        if name in ("total", "grand total", "row total", "sum") or _sums(table.values, goods, j):
            raise ValueError(
                f"{table.place(column=j)} looks like totals, not a {noun}. Remove it; if it is a "
                f"{noun}, rename it and put it between two others."
            )
        if _NEAR_KEY.fullmatch(name):
            raise ValueError(
                f"{table.place(column=j)} would be priced as a {noun}. Head it 'budget' or "
                "'probability' if it holds those, and rename it if not."
            )
    if _numbers_rows(table.values, goods):
        raise ValueError(
            f"{table.place(column=goods[0])} counts the rows, or holds codes, so it may be an id. "
            f"If it is, head it 'id'. If it is a {noun}, put it after another {noun}."
        )


def _check_buyers(table: Table) -> None:
    stock = re.compile(STOCK)
    for i, name in enumerate(table.rows or ()):
        if stock.fullmatch(bare(name)):
            raise ValueError(
                f"{table.place(i)}: {name!r} would be read as a buyer. Remove the row, and give "
                "these amounts as the capacity (--capacity) or in a JSON or TOML market file."
            )


def _sums(values: Floats, goods: list[int], j: int) -> bool:
    """Tell whether the first or last good is the sum of the others, beyond chance."""
    if j not in (goods[0], goods[-1]) or len(goods) < 3 or len(values) < 5:
        return False
    head = values[:100, goods]
    return bool(np.allclose(head.sum(axis=1), 2 * values[:100, j]) and head.all(axis=1).sum() >= 5)


def _numbers_rows(values: Floats, goods: list[int]) -> bool:
    """Tell whether the first good runs 1, 2, 3…, or is distinct codes that dwarf all the others."""
    column = values[:, goods[0]]
    if len(column) >= 20 and (np.diff(column) == 1).all():
        return True
    head = values[:1000, goods]
    if len(goods) < 2 or len(head) < 3 or (head[:, 0] % 1).any():
        return False
    return head[:, 0].min() > 100 * max(head[:, 1:].max(), 1) and len(set(head[:, 0])) == len(head)


def _checked(fields: dict[str, Any], table: Table, rows: Ints) -> dict[str, Any]:
    """Check what concerns whole buyers, the first of whose rows in `table` are `rows`."""
    if not (wanting := fields["utilities"].any(axis=1)).all():
        i = int(wanting.argmin())
        who = f"buyer {fields['buyers'][i]!r}" if "buyers" in fields else "this buyer"
        raise ValueError(
            f"{table.place(rows[i])}: {who} wants nothing, since every value is 0 or empty. Give "
            "a positive value, or remove the buyer."
        )
    if "counts" in fields and not fields["counts"].any():
        raise ValueError(f"{table.place()}: every count is 0 or empty. Give some row a buyer.")
    if "probabilities" in fields and abs((total := fields["probabilities"].sum()) - 1) > 1e-6:
        raise ValueError(
            f"{table.place()}: the probability column sums to {total:.9g}, not 1. Correct it, or "
            "head it 'count' to have it divided by its sum."
        )
    return fields
