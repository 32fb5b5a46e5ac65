"""The largest problems that the package accepts, and range checks on single values."""

import numbers

MAX_GOODS = 2_000
MAX_ROWS = 5_000_000
MAX_CELLS = 200_000_000
MAX_SPARSE_GOODS = 100_000
MAX_SPARSE_ROWS = 10_000_000
MAX_VALUES = 100_000_000
MAX_STEPS = 100_000_000
MAX_EPISODES = 10_000_000
MAX_ENVS = 1_048_576

CHOOSE_GOODS = (
    "Choose fewer goods with --read goods=a,b (in Python, goods=['a', 'b'] in load() or an env's "
    "read=dict()), or slice an array. Only solve and divide take more, from a sparse array or a "
    "long table."
)


def count(name: str, value: object, most: float, least: int = 1, way: str = "Use fewer.") -> int:
    """Return `value` if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} is {value:,}, above the limit of {most:,}. {way}")
    return int(value)


def check_table_size(rows: int, goods: int) -> None:
    """Refuse a table of valuations that is past the limits."""
    count("The number of goods", goods, MAX_GOODS, way=CHOOSE_GOODS)
    count("The number of rows", rows, MAX_ROWS)
    count("The number of cells (rows times goods)", rows * goods, MAX_CELLS, way=CHOOSE_GOODS)


def fits_dense(rows: int, goods: int) -> bool:
    """Tell whether `check_table_size` accepts a table."""
    return goods <= MAX_GOODS and rows <= MAX_ROWS and rows * goods <= MAX_CELLS


def check_sparse_size(rows: int, goods: int, values: int) -> None:
    """Refuse sparse valuations that are past their limits."""
    count("The number of goods", goods, MAX_SPARSE_GOODS)
    count("The number of buyers", rows, MAX_SPARSE_ROWS)
    count("The number of values", values, MAX_VALUES, least=0)


def number(name: str, value: object, least: float, most: float) -> float:
    """Return `value` if it is a number from `least` to `most`."""
    if not isinstance(value, numbers.Real) or not least <= value <= most:  # type: ignore[operator]
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def flag(name: str, value: object) -> bool:
    """Return `value` if it is true or false. Text such as "no" would otherwise count as true."""
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
