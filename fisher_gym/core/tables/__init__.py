"""Users' tables of numbers, read from files as people save them, and written for spreadsheets.

`files` cuts a source into cells. `roles`, and then `long` or `wide`, give each column its part.
`numerals` reads the numbers. `reading` runs these steps, and `how` holds options and questions.
"""

import lazy_loader

# Lazily, so that reading a JSON file's text does not import pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
