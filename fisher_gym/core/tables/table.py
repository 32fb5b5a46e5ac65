"""What a problem expects of a table, and the numbers that it gets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, is_sparse
from fisher_gym.core.calendar import Dates
from fisher_gym.core.tables.cells import Cells, folded, quoted
from fisher_gym.core.tables.headings import bare
from fisher_gym.core.tables.how import option


@dataclass(frozen=True)
class Layout:
    """A kind of table.

    Attributes:
        row, good: What it calls a row, and a column with no role.
        roles: The pattern of each role's bare headings.
        value: The role whose column the option `value` names.
        others: What columns with no role hold: `values` on one scale, which may come as a long
            table; `amounts`, each in its own unit; `anything`; or nothing that is used.
        needs: The sentence that ends every refusal.
        unlikely: The pattern of further headings that are not those of a good.
        row_roles: The role of each row that is no `row`, by its bare name.
        signed: Whether numbers may be negative.
        dated: Whether rows may have dates.
    """

    row: str
    good: str
    roles: Mapping[str, str] = field(default_factory=dict)
    value: str | None = None
    others: Literal["values", "amounts", "anything", "unused"] = "anything"
    needs: str = ""
    unlikely: str = "(?!)"
    row_roles: Mapping[str, str] = field(default_factory=dict)
    signed: bool = False
    dated: bool = False


@dataclass(frozen=True)
class Table:
    """Finite numbers under distinct column names.

    `values` is a C-ordered float64 matrix with one column for each name in `columns`. `rows`
    holds the rows' names, or is None if the source has none. A long table that would be past the
    limits in that form has a SciPy CSR array instead.
    """

    rows: list[str] | None
    values: Floats
    roles: list[str | None]  # of each column; None for a good
    origin: Cells  # where each of the values stands in the source
    dates: Dates = field(default_factory=Dates)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.origin.columns]

    def place(self, row: int | None = None, column: int | None = None) -> str:
        """Name a row, column or cell of `values` for an error: `a.csv, line 3, column 'tea'`."""
        return self.origin.place(row, None if column is None else self.origin.columns[column])

    def find(self, *names: str) -> int | None:
        """Return the index of the column that has one of `names`, in any letter case."""
        wanted = set(map(folded, names))
        return next((j for j, name in enumerate(self.columns) if folded(name) in wanted), None)

    def having(self, role: str | None) -> list[int]:
        """Return the columns that have a role, or the goods."""
        return [j for j, own in enumerate(self.roles) if own == role]

    def column(self, j: int) -> Floats:
        """Return a copy of one column's numbers."""
        numbers: Any = self.values[:, [j]]
        return (numbers.toarray() if is_sparse(numbers) else numbers).ravel()

    def names(self, columns: Sequence[int]) -> list[str]:
        """Return the headings of some columns."""
        return [self.origin.columns[j].name for j in columns]

    def rows_like(self, pattern: str) -> list[tuple[int, str]]:
        """Return the index and name of each row whose bare name is as in `pattern`."""
        like, rough = re.compile(pattern), re.compile("[a-z]{3}", re.IGNORECASE)  # bare is slow
        rows = enumerate(self.rows or ())
        return [(i, name) for i, name in rows if rough.match(name) and like.fullmatch(bare(name))]

    def refuse_rows(self, pattern: str, noun: str, way: str, blank: Sequence[int] = ()) -> None:
        """Refuse a row that is no `noun`, by its name or by empty cells in all of `blank`."""
        for i, name in self.rows_like(pattern):
            raise ValueError(
                f"{self.place(i)}: {quoted(name)} would be read as one more {noun}. {way} Then "
                f"{option(ignore=[name])} leaves the row out. If it is data, rename it."
            )
        if blank and not (given := np.any([self.origin.columns[j].filled for j in blank], 0)).all():
            raise ValueError(
                f"{self.place(int(given.argmin()), blank[0])} is empty, so the row may be no "
                f"{noun}. {way} If it is data, write 0 in the cell."
            )

    def single(self) -> dict[str, int]:
        """Return the column of each role that is present, and refuse a second one."""
        found: dict[str, int] = {}
        for j, role in enumerate(self.roles):
            if role is not None and found.setdefault(role, j) != j:
                raise ValueError(
                    f"{self.place(column=j)} is a second column of {role}. Ignore one."
                )
        return found

    def only(self, kept: Bools) -> "Table":
        """Return only the `kept` rows."""
        rows = self.rows and [name for name, keep in zip(self.rows, kept, strict=True) if keep]
        return replace(self, rows=rows, values=self.values[kept], origin=self.origin.rows(kept))

    def require(self, valid: Bools, rule: str, column: int | None = None) -> None:
        """Raise a ValueError that names the first cell that is not `valid` and ends with `rule`.

        `valid` has the shape of `values`, or one entry per row if it is about one `column`.
        """
        if not valid.all():
            first = int(valid.argmin())
            row, column = divmod(first, len(self.columns)) if column is None else (first, column)
            value = self.values[row, column]
            shown = f"negative ({value:g})" if value < 0 else f"{value:g}"
            shown = shown if value else "0 or empty"
            raise ValueError(f"{self.place(row, column)}: the value is {shown}. {rule}")
