"""Users' tables, whose rows are orders, suppliers or arms rather than buyers."""

import dataclasses
from collections.abc import Collection
from typing import Any

from fisher_gym.core.tables import Table, read_cells, to_table


def read_named(source: Any, noun: str, numeric: Collection[str]) -> Table:
    """Read a table in which a column headed `noun` names the rows, even if it holds numbers."""
    cells = read_cells(source)
    header = [f"{h} id" if h.casefold() in (noun, f"{noun}s") else h for h in cells.header]
    return to_table(dataclasses.replace(cells, header=header), numeric=numeric)
