"""The rows and columns that the options leave out, and the columns that have a role."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from fisher_gym.core.arrays import Bools
from fisher_gym.core.tables.cells import Cells, Column, folded, listed, matches, quoted
from fisher_gym.core.tables.headings import MONEY, TOTAL
from fisher_gym.core.tables.how import How, option
from fisher_gym.core.tables.table import Layout


def without_ignored(cells: Cells, how: How) -> Cells:
    """Leave out the columns and the named rows in `ignore`, and ask about rows of totals."""
    labels = [c for c in cells.columns if c.is_text and (c is cells.columns[0] or c.is_id)]
    totals = []
    for column in labels:
        names = pa.array(column.labels[0], pa.string())
        totals += names.filter(matches(names, f"({TOTAL}|mean|average):?")).to_pylist()
    if new := [name for name in totals if folded(name) not in map(folded, how.ignore or ())]:
        place = cells.place(int(rows_named(cells, labels, new).argmax()))
        how.ask(f"{place}: {listed(new)} looks like a row of totals.", ignore=new)
    if rows := totals + [n for n in how.ignore or () if not cells.find(n) and n not in totals]:
        cells = cells.rows(~rows_named(cells, labels, rows))
        how.left_out.append(f"the rows named {listed(rows)}")
    ignored = [cells.find(name) for name in how.ignore or ()]
    return replace(cells, columns=[column for column in cells.columns if column not in ignored])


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


def find_roles(cells: Cells, how: How, layout: Layout) -> dict[Column, str | None]:
    """Return each column that has a role, and with None any whose role another has taken."""
    long = layout.others == "values"
    takes = {"good": long, "value": long or layout.value, "budget": "budget" in layout.roles}
    if unfit := [key for key in takes if getattr(how, key) is not None and not takes[key]]:
        raise ValueError(f"The option {unfit[0]} has no meaning in a table of {layout.row}s.")
    given = [name for name in (how.buyer, how.good, how.value, how.budget) if name is not None]
    spoken = [*map(cells.column, given), *filter(None, map(cells.find, set(how.goods or ())))]
    if len(set(spoken)) < len(spoken):
        raise ValueError(f"{cells.source}: the options give one column two roles. Give it one.")
    free = [column for column in cells.columns if column not in spoken]
    numbers = [column for column in free if not column.is_id and not column.is_words]
    if long and len(free) > 2 and len(numbers) == 1 and numbers[0].headed("counts?|weight"):
        free.remove(numbers[0])  # the only numbers are a long table's values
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
    if money and takes["budget"] and "budget" not in roles.values() and how.goods is None:
        name, roles[money[0]] = money[0].name, "budget"
        doubt = f"{quoted(name)} seems to hold the budgets. If not, list the goods, or add"
        how.ask(f"{doubt} {option(ignore=[name])} instead.", budget=name)
    return roles
