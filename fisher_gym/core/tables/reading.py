"""The steps from a source to a table, and the line that says how it was read."""

import logging
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fisher_gym.core.arrays import is_sparse
from fisher_gym.core.calendar import Dates
from fisher_gym.core.formatting import counted, printable
from fisher_gym.core.limits import MAX_ROWS, count
from fisher_gym.core.tables.cells import Cells, Column, listed, quoted
from fisher_gym.core.tables.dates import date_columns, dates_in
from fisher_gym.core.tables.files import Source, read_cells
from fisher_gym.core.tables.headings import bare, is_division
from fisher_gym.core.tables.how import How
from fisher_gym.core.tables.long import of_visits, triples, zeroed
from fisher_gym.core.tables.numerals import clear_codes, parse_numbers
from fisher_gym.core.tables.roles import find_roles, rows_named, spoken_for, without_ignored
from fisher_gym.core.tables.shape import find_long
from fisher_gym.core.tables.table import Layout, Table
from fisher_gym.core.tables.wide import names_and_goods

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


def read_table(source: Source, *, numeric: Collection[str] = (), **how: Any) -> Table:
    """Read a table of numbers from a file or a DataFrame, with the options of `Market.load`.

    A first column of text, or any that is headed like an id, names the rows; the headings in
    `numeric` never do. Other columns of text are left out, and an empty cell is 0.

    >>> table = read_table("costs.csv", numeric=["cost"])
    >>> table.require(table.values >= 0, "Costs cannot be negative.")
    """
    layout = Layout("row", "column", {name: re.escape(bare(name)) for name in numeric}, signed=True)
    return read_as(layout, source, how, lambda table: table)


def read_as(
    layout: Layout, source: Source, options: Mapping[str, Any], finish: Callable[[Table], _Result]
) -> _Result:
    """Return what `finish` makes of the table, or raise one error with every question and fault."""
    how = How.of(options)

    def read() -> tuple[Table, _Result]:
        table = _table(read_cells(source, how), how, layout)
        return table, finish(table)

    table, result = how.settled(source, read, layout.needs)
    _log.info(printable(_summary(table, how, layout)))
    return result


def _table(cells: Cells, how: How, layout: Layout) -> Table:
    everything = [column.name for column in cells.columns if column.name]
    if is_division(everything) and not how.goods:
        raise ValueError(
            f"{cells.source} is a division, as solve --out writes: it holds what buyers get, not "
            "what they value. Give the market's file. If 'spent' is really a good, list the goods."
        )
    whole, cells = cells, without_ignored(cells, how)
    spoken = spoken_for(cells, how, layout)  # a fault in the options comes before any guess
    dates = Dates()
    if layout.dated:  # a column that is ignored as a good may still give the dates
        found = date_columns(whole, how)
        if found.columns and len(cells.lines) < len(whole.lines):
            found = found.rows(np.isin(whole.lines, cells.lines))
        if (dates := dates_in(found, how)).asked:
            name = found.columns[0].name
            rest = [column for column in cells.columns if column.name != name or column in spoken]
            cells, everything = replace(cells, columns=rest), [n for n in everything if n != name]
    rival = find_long(cells, how) if layout.others == "values" else ""
    roles = find_roles(cells, how, layout)
    if how.good is None:
        count(f"{cells.source}: the number of rows", len(cells.lines), MAX_ROWS)
        free = [column for column in cells.columns if column not in roles]
        names, goods = names_and_goods(cells, free, how, layout, rival)
        table = _numbers(cells, goods, roles, how, layout)
        _check_last_row(table)
        if names:
            table = replace(table, rows=[names.labels[0][i] for i in names.labels[1]])
        used = [*table.columns, names and names.name]
    else:
        buyer, good, value = map(cells.column, (how.buyer, how.good, how.value))
        chosen = np.ones(len(cells.lines), bool)
        if how.goods is not None:
            chosen = rows_named(cells, [good], how.goods)
        if not chosen.all():  # the other goods' rows still name buyers, and may hold their budgets
            cells, value = zeroed(cells, value, chosen)
            others = len(np.unique(good.labels[1][~chosen]))
            how.left_out.append(counted(others, f"other {layout.good}"))
        numbers = _numbers(cells, [value], roles, how, layout)
        table = triples(cells, buyer, good, numbers, chosen, dates).wide()
        dates = of_visits(cells, buyer, dates)
        used = [*numbers.columns, buyer.name, good.name]
    if unused := [name for name in everything if name not in used]:
        how.left_out.append(listed(unused, 20))
    table = _without_empty(table, how, layout)
    if dates.days is not None:
        dates = dates._replace(days=dates.days[np.searchsorted(cells.lines, table.origin.lines)])
    return replace(table, dates=dates)


def _numbers(
    cells: Cells, goods: list[Column], roles: dict[Column, str | None], how: How, layout: Layout
) -> Table:
    """Parse the goods and the columns with a role, in the source's order."""
    columns = [column for column in cells.columns if column in goods or roles.get(column)]
    if not columns:
        raise ValueError(f"{cells.source} has no column of numbers. {cells.headings}")
    if worded := [column for column in goods if column.is_words]:
        place, words = cells.place(column=worded[0]), listed(worded[0].labels[0], 5)
        raise ValueError(f"{place} is text, not numbers: {words}. Replace each with its number.")
    amounts = np.array([roles.get(column) in (None, layout.value) for column in columns])
    ask = layout.others == "values" and how.missing is None
    # In a long table, a buyer's budget may stand on just one of their rows.
    values = parse_numbers(cells, columns, how, optional=roles if how.good else ())
    clear_codes(values, amounts, how, ask)
    table = Table(None, values, list(map(roles.get, columns)), replace(cells, columns=columns))
    if not layout.signed:
        table.require(values >= 0, "Values and amounts must be 0 or more.")
    return table


def _check_last_row(table: Table) -> None:
    """Refuse a last row that is the sum of those above it, beyond chance."""
    above, last = table.values[:-1], table.values[-1]
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.allclose(above.sum(axis=0), last, rtol=1e-9, atol=0)
        rare = len(above) > 2 or (last % 1).any() or np.prod(last + 1) > 1000
    if sums and rare and np.count_nonzero(above) >= max(len(last) + 2, 4):
        raise ValueError(
            f"{table.place(len(above))}: this looks like a row of totals, since it is the sum of "
            "the rows above. Remove it or ignore it by name, or move it up if it is data."
        )


def _without_empty(table: Table, how: How, layout: Layout) -> Table:
    amounts = [role in (None, layout.value) for role in table.roles]
    if is_sparse(table.values):  # which has no negative values
        wanting = table.values @ np.array(amounts, float) > 0
    else:
        wanting = np.asarray(table.values.any(axis=1, where=amounts))
    if wanting.all() or not any(amounts) or not (how.drop_empty or "budget" in layout.roles):
        return table
    if not wanting.any():
        raise ValueError(f"{table.place()}: every value is 0 or empty. Give some a positive one.")
    first, empty = int(wanting.argmin()), counted(int((~wanting).sum()), f"empty {layout.row}")
    if not how.drop_empty:
        who = f"buyer {quoted(table.rows[first])}" if table.rows else "this buyer"
        doubt = f"{who} wants nothing, since every value is 0. {empty} can be left out."
        how.ask(f"{table.place(first)}: {doubt}", drop_empty=True)
    how.left_out.append(empty)
    return table.only(wanting)


def _summary(table: Table, how: How, layout: Layout) -> str:
    special = table.rows_like("|".join(layout.row_roles)) if layout.row_roles else []
    rows = table.values.shape[0] - len(special)
    size = counted(rows, layout.row)
    if table.rows and (distinct := len(set(table.rows)) - len(special)) < rows:
        size = f"{rows:,} arrivals of {counted(distinct, layout.row)}"
    parts = [size]
    if goods := [table.columns[j] for j in table.having(None)]:
        parts.append(f"{counted(len(goods), layout.good)} ({listed(goods, 12)})")
    parts += [f"{r} from {quoted(n)}" for n, r in zip(table.columns, table.roles, strict=True) if r]
    parts += [f"{layout.row_roles[bare(n)]} from the row {quoted(n)}" for _, n in special]
    if table.dates.asked and (days := table.dates.days) is not None:
        parts.append(f"dates from {days.min()} to {days.max()}")
    shape = f" as a long table of {quoted(str(how.value))}" if how.good else ""
    left_out = "; ".join(how.left_out) or "nothing"
    return f"Read {table.place()}{shape}: {', '.join(parts)}. Left out {left_out}."
