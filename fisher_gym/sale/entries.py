"""Checks on what a seller enters."""

import logging
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import count
from fisher_gym.core.validation import SMALLEST, Axis, checked, distinct_names
from fisher_gym.sale.events import ROUNDING, Event, Terms

MAX_ID = 200  # characters

_log = logging.getLogger(__name__)


def checked_amounts(name: str, value: Any, terms: Terms) -> Floats:
    """Return an amount of each good. A good that is not named has none."""
    amounts = checked(name, _in_order(value, terms.goods, np.zeros(len(terms.goods))), _axis(terms))
    if terms.whole and (fractions := np.flatnonzero(amounts % 1)).size:
        j = fractions[0]
        raise ValueError(
            f"{name} for good {terms.goods[j]!r} is {amounts[j]}, but this sale has whole units."
        )
    return amounts


def checked_prices(value: Any, terms: Terms, posted: Floats) -> Floats:
    """Return a positive price for each good. A good that is not named has its posted one."""
    prices = checked("prices", _in_order(value, terms.goods, posted), _axis(terms))
    if prices.min() < SMALLEST:
        good = terms.goods[prices.argmin()]
        raise ValueError(f"The price of good {good!r} is {prices.min():g}. It must be positive.")
    return prices


def checked_id(id: Any) -> str | None:
    """Return an id as text, so that 7 and "7" are the same."""
    if id is None:
        return None
    if not isinstance(id, str | numbers.Integral) or isinstance(id, bool) or not str(id).strip():
        raise ValueError(f"An id is a whole number or text that is not blank, not {id!r}.")
    count("The length of the id", len(str(id)), MAX_ID, way="Use a shorter one.")
    return str(id)


def is_repeat(earlier: Event | None, **contents: Any) -> bool:
    """Return whether an id was entered before, and refuse it if that was for something else."""
    if earlier is None:
        return False
    for field, value in contents.items():
        if not np.array_equal(getattr(earlier, field), value):
            raise ValueError(
                f"The id {earlier.id!r} belongs to a different {earlier.kind}, entered at "
                f"{earlier.time[:19]} UTC. Use a new id, or undo that one to correct it."
            )
    return True


def warn_of_overselling(record: Event, goods: tuple[str, ...]) -> None:
    """Say so if a record took more than there was, which soft stock allows."""
    short = np.flatnonzero((record.amounts > 0) & (record.stock < -ROUNDING * record.amounts))
    if short.size:
        j = short[0]
        _log.warning(
            f"This record leaves {record.stock[j]:g} of good {goods[j]!r}, which soft stock "
            "allows. If it is a slip, undo it. If more had come, undo it, restock and record it "
            "again."
        )


def _axis(terms: Terms) -> Axis:
    return Axis("good", len(terms.goods), terms.goods)


def _in_order(value: Any, goods: list[str], absent: Floats) -> Any:
    """Return a dict, or a Series with labels, as a list in the order of the goods."""
    if isinstance(value, numbers.Real) and len(goods) == 1:
        return [value]
    if not isinstance(value, Mapping):
        if not (hasattr(value, "iloc") and value.ndim == 1):
            return value
        labels = list(value.index)
        if labels == list(range(len(goods))) and set(map(str, labels)) != set(goods):
            return value  # pandas' default index is no label
    by_good = dict(zip(goods, absent.tolist(), strict=True))
    names = distinct_names("good", value.keys(), len(value))
    for name, (_, amount) in zip(names, value.items(), strict=True):
        if name not in by_good:
            raise ValueError(unknown("good", name, goods))
        by_good[name] = amount
    return list(by_good.values())
