from .cells import Cells as Cells
from .table import Source as Source
from .table import Table as Table
from .table import read_cells as read_cells
from .table import read_table as read_table
from .table import to_table as to_table
from .text import read_text as read_text
from .writing import write_csv as write_csv
