"""The rows and columns that the options leave out, and the columns that have a role."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fisher_gym.core.arrays import Bools
from fisher_gym.core.tables.cells import Cells, Column, folded, listed, matches, quoted
from fisher_gym.core.tables.headings import MONEY, TOTAL
from fisher_gym.core.tables.how import TABLE, How, option
from fisher_gym.core.tables.numerals import is_number
from fisher_gym.core.tables.table import Layout


def without_ignored(cells: Cells, how: How) -> Cells:
    """Leave out the columns and the named rows in `ignore`, and ask about rows of totals."""
    labels = [c for c in cells.columns if c.is_text and (c is cells.columns[0] or c.is_id)]
    totals = [name for column in labels for name in _totals(cells, column, how)]
    if new := [name for name in totals if folded(name) not in map(folded, how.ignore or ())]:
        place = cells.place(int(rows_named(cells, labels, new).argmax()))
        doubt = f"{place}: {listed(new)} looks like a row of totals. If it is data, rename it."
        how.ask(doubt, ignore=new)
    rows = totals + [n for n in how.ignore or () if not cells.find(n) and n not in totals]
    if TABLE.get() == "forecast":  # it shares the market's options, but not all of its columns
        rows = [n for n in rows if any(folded(n) in map(folded, c.labels[0]) for c in labels)]
    if rows:
        cells = cells.rows(~rows_named(cells, labels, rows))
        how.left_out.append(f"the rows named {listed(rows)}")
    ignored = [cells.find(name) for name in how.ignore or ()]
    return replace(cells, columns=[column for column in cells.columns if column not in ignored])


def _totals(cells: Cells, column: Column, how: How) -> list[str]:
    """Return the names in `column` that are those of totals, in English or as a table's margins."""
    names, last = pa.array(column.labels[0], pa.string()), column.labels[0][-1]
    totals = matches(names, f"({TOTAL}|mean|average):?")
    # Margins, such as pandas' `All`, are a last row and a column that alone share their name.
    if cells.find(last) and last not in (how.goods or ()) and not is_number(last):
        headings = {other.name for other in cells.columns}
        totals[-1] |= len(names) > 2 and headings.isdisjoint(column.labels[0][:-1])
    return names.filter(pa.array(totals)).to_pylist()


def rows_named(cells: Cells, columns: list[Column], names: list[str]) -> Bools:
    """Tell which rows have one of `names` in one of `columns`. Each name must be in some row."""
    wanted, rows = set(map(folded, names)), np.zeros(len(cells.lines), bool)
    seen: set[str] = set()
    for column in columns:
        labels, index = column.labels
        rows |= np.array([folded(label) in wanted for label in labels])[index]
        seen.update(map(folded, labels))
    if absent := [name for name in names if folded(name) not in seen]:
        raise ValueError(f"{cells.source} has no {listed(absent)}. {cells.headings}")
    return rows


def spoken_for(cells: Cells, how: How, layout: Layout) -> list[Column]:
    """Return the columns that the options name, if the options fit the table."""
    long = layout.others == "values"
    takes = {"good": long, "value": long or layout.value, "budget": "budget" in layout.roles}
    takes |= {"date": layout.dated, "dayfirst": layout.dated}
    if unfit := [key for key in takes if getattr(how, key) is not None and not takes[key]]:
        raise ValueError(f"The option {unfit[0]} has no meaning in a table of {layout.row}s.")
    given = [name for name in (how.buyer, how.good, how.value, how.budget) if name is not None]
    spoken = [*map(cells.column, given), *filter(None, map(cells.find, set(how.goods or ())))]
    if len(set(spoken)) < len(spoken):
        raise ValueError(f"{cells.source}: the options give one column two roles. Give it one.")
    return spoken


def find_roles(cells: Cells, how: How, layout: Layout) -> dict[Column, str | None]:
    """Return each column that has a role, and with None any whose role another has taken."""
    spoken = spoken_for(cells, how, layout)
    free = [column for column in cells.columns if column not in spoken]
    roles: dict[Column, str | None] = {}
    for role, pattern in layout.roles.items():
        found = [column for column in free if column.headed(pattern)]
        if chosen := cells.find({"budget": how.budget, layout.value: how.value}.get(role)):
            roles |= dict.fromkeys(found) | {chosen: role}
        else:
            roles |= dict.fromkeys(found, role)
    if layout.value and layout.value not in roles.values():
        raise ValueError(
            f"{cells.source} has no column {layout.value!r}. {cells.headings} To use one of "
            f"them, add {option(value='HEADING')}."
        )
    money = [column for column in free if column.headed(MONEY) and not column.is_words]
    if money and "budget" in layout.roles and "budget" not in roles.values() and not how.goods:
        name, roles[money[0]] = money[0].name, "budget"
        doubt = f"{quoted(name)} seems to hold the budgets. If not, list the goods, or add"
        how.ask(f"{doubt} {option(ignore=[name])} instead.", budget=name)
    return roles
