"""Users' tables, whose rows are orders, suppliers or arms rather than buyers."""

import dataclasses
import re
from collections.abc import Collection

import numpy as np

from fisher_gym.core.tables import Cells, Source, Table, read_cells, to_table
from fisher_gym.core.tables.cells import filled, quoted
from fisher_gym.core.tables.header import NUMBERED, bare
from fisher_gym.fisher.market_table import STOCK

_NO_ARRIVAL = re.compile(
    rf"{STOCK}|((unit|coupon|total|max|maximum)[ _])?(budget|cost|price|face[ _]value)s?"
    r"([ _](per[ _].*|(in[ _])?([a-z]{3}|[$€£¥])|each))?"
)


def read_named(source: Source, noun: str, numeric: Collection[str]) -> tuple[Table, Cells]:
    """Read a table in which a column such as `noun` or `noun No` names the rows, even by number."""
    cells = read_cells(source)
    own = rf"{noun}s?[ _-]?({NUMBERED}|num|name|code|ref|index)?"
    header = [
        f"{name} id" if re.fullmatch(own if j else rf"{own}|.+[ _]{NUMBERED}", bare(name)) else name
        for j, name in enumerate(cells.header)
    ]
    try:
        return to_table(dataclasses.replace(cells, header=header), numeric=numeric), cells
    except ValueError as error:
        raise ValueError(str(error).replace("the same buyer", f"the same {noun}")) from None


def find_column(table: Table | Cells, *names: str) -> int | None:
    """Return the only column that has one of `names`, in any letter case and with any unit."""
    cells = table.origin if isinstance(table, Table) else table
    found = [j for j, heading in enumerate(cells.header) if bare(heading) in names]
    if len(found) > 1:
        raise ValueError(
            f"{cells.place(column=found[1])} is a second column of {names[0]}, after "
            f"{quoted(cells.header[found[0]])}. Rename or remove one."
        )
    return found[0] if found else None


def headings(cells: Cells) -> str:
    """Return a sentence that lists the headings, for an error."""
    more = ", …" if len(cells.header) > 12 else ""
    return (
        f"Its headings are {', '.join(quoted(name) for name in cells.header[:12] if name)}{more}."
    )


def check_rows(
    table: Table, cells: Cells, noun: str, way: str, worth: list[int], known: Collection[int] = ()
) -> None:
    """Refuse a row of stock or costs that would be read as a `noun`, and tell the `way` out.

    Its name gives it away, or its empty cells in all the `worth` columns. `known` rows pass.
    """
    for i, name in enumerate(table.rows or ()):
        if _NO_ARRIVAL.fullmatch(bare(name)) and i not in known:
            raise ValueError(
                f"{table.place(i)}: {quoted(name)} would be read as one more {noun}. {way} If it "
                "is data, rename it."
            )
    if worth:
        given = np.any(
            [filled(cells.columns[cells.header.index(table.columns[j])]) for j in worth], 0
        )
        given[list(known)] = True
        if not given.all():
            raise ValueError(
                f"{table.place(int(given.argmin()), worth[0])} is empty, so the row may be no "
                f"{noun}. {way} If it is data, write 0 in the cell."
            )
