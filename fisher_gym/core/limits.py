"""The largest problems that the package accepts, and range checks on single values."""

import numbers

MAX_GOODS = 2_000
MAX_ROWS = 5_000_000
MAX_CELLS = 200_000_000
MAX_STEPS = 100_000_000
MAX_EPISODES = 10_000_000
MAX_ENVS = 1_048_576


def count(name: str, value: object, most: float, least: int = 1) -> int:
    """Return `value` if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} is {value:,}, above the limit of {most:,}. Use fewer.")
    return int(value)


def check_table_size(rows: int, goods: int) -> None:
    """Refuse a table of valuations that is past the limits."""
    count("The number of goods", goods, MAX_GOODS)
    count("The number of rows", rows, MAX_ROWS)
    count("The number of cells (rows times goods)", rows * goods, MAX_CELLS)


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
