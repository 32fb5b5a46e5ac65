"""Checks on a market's numbers, with errors that name the buyer or the good."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.limits import check_table_size
from fisher_gym.fisher.labels import by_label

Names = Sequence[str] | None

# Products and ratios of a few such numbers stay well inside float64.
_SMALLEST, _LARGEST = 1e-60, 1e60


def checked_utilities(value: Any, buyers: Names = None, goods: Names = None) -> Floats:
    """Return a buyers × goods matrix of non-negative numbers in which everyone wants something."""
    shape = getattr(value, "shape", ())
    if len(shape) == 2:
        check_table_size(*shape)  # before the conversion allocates
    u = floats("utilities", value)
    if u.ndim != 2:
        raise ValueError(
            f"utilities must have a row per buyer and a column per good, not shape {u.shape}."
        )
    check_table_size(*u.shape)
    if not (u.min() >= 0 and u.max() <= _LARGEST):
        i, j = np.argwhere(~((u >= 0) & (u <= _LARGEST)))[0]
        raise ValueError(
            f"The utility of {_label('buyer', i, buyers)} for {_label('good', j, goods)} is "
            f"{_shown(u[i, j])}. Use a number from 0 to {_LARGEST:g}."
        )
    wanting = u @ np.ones(u.shape[1]) >= _SMALLEST
    if not wanting.all():
        raise ValueError(
            f"There is nothing that {_label('buyer', int(wanting.argmin()), buyers)} wants: every "
            "utility in that row is 0. Give the row a positive utility, or remove it."
        )
    return u


def checked_amounts(name: str, value: Any, size: int, per: str, names: Names = None) -> Floats:
    """Return `size` positive numbers, one `per` buyer or good. A single number stands for all."""
    amounts = floats(name, by_label(name, value, names))
    if amounts.ndim == 0:
        amounts = np.full(size, amounts)
    if amounts.shape != (size,):
        raise ValueError(
            f"{name} must hold one number per {per} ({size:,}), but its shape is {amounts.shape}."
        )
    if not (amounts.min() >= _SMALLEST and amounts.max() <= _LARGEST):
        i = int(((amounts >= _SMALLEST) & (amounts <= _LARGEST)).argmin())
        raise ValueError(
            f"In {name}, the entry for {_label(per, i, names)} is {_shown(amounts[i])}. Use a "
            f"positive number (from {_SMALLEST:g} to {_LARGEST:g}), or remove that {per}."
        )
    return amounts


def checked_probabilities(value: Any, size: int, buyers: Names = None) -> Floats:
    """Return one or more rows of `size` probabilities, each of which sums to 1."""
    q = np.atleast_2d(floats("probabilities", value))
    if q.ndim != 2 or q.shape[1] != size or len(q) == 0:
        raise ValueError(
            f"probabilities must hold one number per row of utilities ({size:,}), or several such "
            f"rows, but its shape is {np.shape(value)}."
        )
    if not q.min() >= 0:
        row, i = np.argwhere(~(q >= 0))[0]
        raise ValueError(
            f"The probability of {_label('buyer', i, buyers)} is {_shown(q[row, i])}. "
            "Use a number from 0 to 1."
        )
    totals = q.sum(axis=1, keepdims=True)
    worst = int(np.abs(totals - 1).argmax())
    if abs(totals[worst, 0] - 1) > 1e-6:
        where = f" in row {worst}" if len(q) > 1 else ""
        raise ValueError(
            f"The probabilities{where} sum to {totals[worst, 0]:.9g}, not 1. Divide them by their "
            "sum; in a table, a column named 'count' does that."
        )
    return q


def checked_counts(value: Any, size: int) -> Floats:
    """Return how many buyers each of `size` rows stands for."""
    counts = floats("counts", value).copy()
    if counts.shape != (size,) or not (counts.min() >= 0 and 0 < counts.max() <= _LARGEST):
        raise ValueError(f"counts must hold {size:,} non-negative numbers, one per row, not all 0.")
    return counts


def _label(kind: str, index: int, names: Names) -> str:
    if names is not None and index < len(names):
        return f"{kind} {names[index]!r}"
    return f"the buyer in row {index}" if kind == "buyer" else f"{kind} {index}"


def _shown(number: float) -> str:
    if np.isnan(number):
        return "missing (NaN)"
    return f"negative ({number:g})" if number < 0 else f"{number:g}"
