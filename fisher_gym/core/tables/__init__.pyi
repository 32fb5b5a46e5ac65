from .dates import listed_dates as listed_dates
from .frames import Nested as Nested
from .reading import read_as as read_as
from .reading import read_table as read_table
from .table import Layout as Layout
from .table import Table as Table
from .text import read_text as read_text
from .writing import write_csv as write_csv
