"""Users' tables of numbers, read from files as people save them, and written for spreadsheets.

`files` cuts a source into cells. `shape` tells `long` from `wide`, and with `roles` they give each
column its part. `numerals` reads numbers, `how` holds options and questions, and `reading` leads.
"""

import lazy_loader

# Lazily, so that reading a JSON file's text does not import pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
