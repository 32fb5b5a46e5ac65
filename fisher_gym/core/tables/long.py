"""Long tables, which have a row per buyer and good, as triples."""

import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.calendar import Dates
from fisher_gym.core.limits import check_sparse_size, fits_dense
from fisher_gym.core.tables.cells import Cells, Column, quoted
from fisher_gym.core.tables.how import option
from fisher_gym.core.tables.table import Table


@dataclass(frozen=True)
class Triples:
    """Buyer `i[k]` has the value `values[k]` for good `j[k]`. No pair comes twice."""

    buyers: Table  # their names, and their budgets and weights if there are any
    goods: list[str]
    i: Ints
    j: Ints
    values: Floats

    def wide(self) -> Table:
        """Return the table with a column per good. Past the limits of a dense one, it is sparse."""
        own, n, m = self.buyers, len(self.buyers.values), len(self.goods)
        if fits_dense(n, m):
            values = np.zeros((n, m + len(own.roles)))
            values[self.i, self.j], values[:, m:] = self.values, own.values
        else:
            from scipy.sparse import csr_array, hstack

            check_sparse_size(n, m, len(self.values))
            values = csr_array((self.values, (self.i, self.j)), shape=(n, m))
            values = hstack([values, csr_array(own.values)], "csr") if own.roles else values
        unplaced = pa.chunked_array([pa.nulls(n)])
        columns = [Column(name, unplaced) for name in [*self.goods, *own.columns]]
        return Table(own.rows, values, [None] * m + own.roles, replace(own.origin, columns=columns))


def zeroed(cells: Cells, value: Column, chosen: Bools) -> tuple[Cells, Column]:
    """Return the table and its `value` column with 0 outside the `chosen` rows."""
    if pa.types.is_null(value.cells.type):
        return cells, value
    zero = pa.scalar("0").cast(value.cells.type)
    new = replace(value, cells=pc.if_else(pa.array(chosen), value.cells, zero))
    return replace(cells, columns=[new if c is value else c for c in cells.columns]), new


def triples(
    cells: Cells, buyer: Column, good: Column, numbers: Table, chosen: Bools, dates: Dates
) -> Triples:
    """Return every buyer, and the triples in the `chosen` rows.

    `numbers` holds the value, and any budget and weight. If `dates` were asked for, a buyer
    arrives anew on each day.
    """
    kept, rows = cells.rows(chosen), slice(None) if chosen.all() else chosen
    buyers, owner = _names(cells, buyer)
    if dates.asked and dates.days is not None:
        owner, visits = pd.factorize(dates.days.astype(np.int64) * len(buyers) + owner)
        buyers = [buyers[k] for k in visits % len(buyers)]
    goods, j = _names(kept, kept.columns[cells.columns.index(good)])
    i = owner[rows]
    pairs = np.ravel_multi_index((i, j), (len(buyers), len(goods)))
    pairs.sort()
    if len(repeated := pairs[1:][pairs[1:] == pairs[:-1]]):
        one, other = np.flatnonzero(
            (i == repeated[0] // len(goods)) & (j == repeated[0] % len(goods))
        )[:2]
        pair = f"{quoted(buyers[i[one]])} for {quoted(goods[j[one]])}"
        way = "Keep one row for each pair."
        if dates.days is not None and not dates.asked:
            way += f" If buyers come again on other days, add {option(date='HEADING')}."
        raise ValueError(
            f"{kept.place(other)}: the value of {pair} is a duplicate of {cells.unit} "
            f"{kept.lines[one]}. {way}"
        )
    per_buyer = [k for k, role in enumerate(numbers.roles) if role]
    own = np.zeros((len(buyers), len(per_buyer)))
    for shared, k in zip(own.T, per_buyer, strict=True):
        given, x = numbers.origin.columns[k].filled, numbers.values[:, k]
        shared[owner[given][::-1]] = x[given][::-1]  # so that the buyer's first number stands
        rule = "It differs from this buyer's first. Give it once, or the same on every row."
        numbers.require(~given | (x == shared[owner]), rule, k)
    seen = np.maximum.accumulate(owner)  # buyers are numbered as they appear
    first = np.concatenate([[True], seen[1:] > seen[:-1]])
    origin = replace(cells, columns=[numbers.origin.columns[k] for k in per_buyer]).rows(first)
    table = Table(buyers, own, [numbers.roles[k] for k in per_buyer], origin)
    return Triples(table, goods, i, j, numbers.values[rows, numbers.roles.index(None)])


def of_visits(cells: Cells, buyer: Column, dates: Dates) -> Dates:
    """Return the dates, unless they differ among rows that are read as one arrival."""
    if dates.asked or dates.days is None:
        return dates
    names, owner = buyer.labels
    days = np.empty(len(names), dates.days.dtype)
    days[owner] = dates.days
    if (days[owner] == dates.days).all():
        return dates
    name = quoted(names[owner[(days[owner] != dates.days).argmax()]])
    way = f"To read each day's visit as an arrival, add {option(date='HEADING')}."
    return Dates(fault=f"{cells.source}: the rows of {name} have several dates. {way}")


def _names(cells: Cells, column: Column) -> tuple[list[str], Ints]:
    """Return a long table's buyers or goods, unless a slip of the hand would split one in two."""
    names, index = column.labels
    seen: dict[str, str] = {}
    for k, name in enumerate(names):
        earlier = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if earlier != name or not name:
            fault = f"{name!r} may be another spelling of {earlier!r}" if name else "it is empty"
            place = cells.place(int((index == k).argmax()), column)
            raise ValueError(f"{place}: {fault}. Give each one name, unlike any other's.")
    return names, index
