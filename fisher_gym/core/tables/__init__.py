"""Users' tables of numbers, read from files as people save them, and written for spreadsheets."""

import lazy_loader

# Lazily, so that reading a JSON file's text does not import pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
