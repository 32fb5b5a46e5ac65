"""Users' tables of numbers, read from files as people save them, and written for spreadsheets.

`files` cuts a source into cells. `shape` tells `long` from `wide`, and with `roles` they give each
column its part. `numerals` reads numbers, `how` holds options and questions, and `reading` leads.

docs/reference/market-files.md has the main rules. These are the finer ones:

- Headings match in any letter case, and `Budgets` or `Budget (€)` will do.
- A DataFrame's index names the buyers if it has a name or is not numeric.
- A table of plain numbers whose buyers never recur and whose headings say nothing is read as wide.
- Thousands separators are read where some number shows which mark is which.
- A first line such as `sep=;` names the separator. A merged number stands in each of its cells.
- `goods` keeps the file's order and every buyer, so one who values none of them needs `drop_empty`.
- A number in `missing` applies only to values, never to names or budgets.
- On the command line, an item of a list that holds a comma goes in double quotes.
"""

import lazy_loader

# Lazily, so that reading a JSON file's text does not import pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
