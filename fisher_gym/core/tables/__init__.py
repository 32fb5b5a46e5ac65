"""Users' tables of numbers, read from files as people save them, and written for spreadsheets."""

from fisher_gym.core.tables.cells import Cells
from fisher_gym.core.tables.delimited import read_text
from fisher_gym.core.tables.table import Source, Table, read_cells, read_table, to_table
from fisher_gym.core.tables.writing import write_csv

__all__ = [
    "Cells",
    "Source",
    "Table",
    "read_cells",
    "read_table",
    "read_text",
    "to_table",
    "write_csv",
]
