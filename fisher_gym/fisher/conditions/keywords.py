"""From the env's keywords to `Conditions`, with errors that name what is wrong."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.calendar import PERIODS
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import MAX_SPARSE_GOODS, MAX_STEPS, count
from fisher_gym.core.validation import SMALLEST, Axis, by_label, checked
from fisher_gym.core.validation import numbers as as_numbers
from fisher_gym.fisher.conditions.definition import Conditions

MAX_LOTS = 2_000
MAX_PERIODS = 100_000  # that are listed one by one

Names = Sequence[str]


def is_list(value: Any) -> bool:
    """Return whether a keyword's value holds several entries."""
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def buyer_range(n_buyers: Any) -> tuple[int, int]:
    """Return the fewest and the most buyers, given their number or a `(low, high)` pair."""
    ends = list(n_buyers) if is_list(n_buyers) else [n_buyers] * 2
    if len(ends) != 2:
        raise ValueError(f"n_buyers is a whole number or a (low, high) pair, not {n_buyers!r}.")
    fewest, most = (count("n_buyers", end, MAX_STEPS) for end in ends)
    if fewest > most:
        raise ValueError(f"n_buyers runs from {fewest:,} to {most:,}. Give the lower end first.")
    return fewest, most


def calendar_period(price_period: Any, replay: Any) -> str | None:
    """Return the calendar's period, such as a day, if that is what a price is held for."""
    if not isinstance(price_period, str):
        return None
    if price_period not in PERIODS:
        raise ValueError(f"{unknown('price_period', price_period, PERIODS)} Or give a number.")
    if not replay:
        raise ValueError(
            f"A price for each {price_period} needs a log's buyers in their order. Add --replay "
            "(in Python, replay=True), or give price_period as a number of buyers."
        )
    return price_period


def checked_periods(price_period: Any, most: int) -> tuple[int, ...]:
    """Return the lengths of the periods, given one length or a list of them."""
    if not is_list(price_period):
        return (min(count("price_period", price_period, MAX_STEPS), most),)
    count("The number of lengths in price_period", len(price_period), MAX_PERIODS)
    lengths = [count("Each length in price_period", k, MAX_STEPS) for k in price_period]
    used = int(np.searchsorted(np.cumsum(lengths), most)) + 1
    return tuple(min(k, most) for k in lengths[:used])


def lot_amounts(name: str, value: Any, goods: Names) -> Floats:
    """Return an amount of each good, of which some may be 0. A dict may leave those out."""
    if isinstance(value, Mapping):
        value = dict.fromkeys(goods, 0) | {str(good): amount for good, amount in value.items()}
    amounts = as_numbers(name, by_label(name, value, goods))
    amounts = amounts if amounts.ndim else np.full(len(goods), amounts)
    amounts = checked(name, amounts, Axis("good", len(goods), goods))
    if ((amounts > 0) & (amounts < SMALLEST)).any():
        raise ValueError(f"{name} holds an amount below {SMALLEST:g}. Use 0, or a larger unit.")
    return amounts


def checked_lots(
    capacity: Any, deliveries: Any, usual: Floats, buyers: tuple[int, int], goods: Names
) -> dict[int, Floats]:
    """Return the amounts that arrive at each time, in order, with the opening stock at 0.

    `usual` is the stock that the market's supply gives this many buyers.
    """
    if isinstance(deliveries, numbers.Integral):
        lots = _equal_lots(capacity, deliveries, usual, buyers, goods)
    else:
        lots = {0: usual if capacity is None else lot_amounts("capacity", capacity, goods)}
        for t, amounts in _listed(deliveries, buyers[1], goods):
            lots[t] = lots.get(t, 0) + amounts
    count("The number of lots times goods", len(lots) * len(goods), MAX_SPARSE_GOODS)
    for good, total in zip(goods, sum(lots.values(), np.zeros(len(goods))), strict=True):
        if not total:
            raise ValueError(
                f"Good {good!r} is in neither the opening stock nor a delivery. Give it an amount, "
                "or remove that good."
            )
    return {t: lots[t] for t in sorted(lots) if t == 0 or lots[t].any()}


def _equal_lots(
    capacity: Any, number: Any, usual: Floats, buyers: tuple[int, int], goods: Names
) -> dict[int, Floats]:
    mean = sum(buyers) / 2
    count("deliveries", number, min(MAX_LOTS, math.floor(mean)))
    each = usual / number if capacity is None else lot_amounts("capacity", capacity, goods)
    return {math.floor(i * mean / number + 0.5): each for i in range(number)}


def _listed(deliveries: Any, most: int, goods: Names) -> list[tuple[int, Floats]]:
    if hasattr(deliveries, "iterrows"):  # whose index may be times, or only the rows' numbers
        raise ValueError(
            "A table of deliveries does not say which numbers are times. Index it by the buyers "
            'served, with a column for each good, and pass deliveries=table.to_dict("index").'
        )
    pairs = list(deliveries.items()) if isinstance(deliveries, Mapping) else deliveries
    if not is_list(pairs) or not all(is_list(pair) and len(pair) == 2 for pair in pairs):
        raise ValueError(
            "deliveries is a list of [buyers served, amounts] pairs, as in [[100, [5, 3]]], or a "
            f"whole number of equal lots. It got {deliveries!r:.200}."
        )
    count("The number of deliveries", len(pairs), MAX_LOTS, least=0)
    lots = []
    for i, (t, amounts) in enumerate(pairs):
        t = count(f"The time of deliveries[{i}]", t, MAX_STEPS, least=0)
        if t >= most:
            raise ValueError(
                f"deliveries[{i}] arrives after {t:,} buyers, but at most {most:,} come, so nobody "
                "could have it. Make it earlier, or raise n_buyers."
            )
        lots.append((t, lot_amounts(f"deliveries[{i}]", amounts, goods)))
    return lots


def conditions_of(
    buyers: tuple[int, int], price_period: Any, lots: Mapping[int, Floats], shelf_life: Any
) -> Conditions | None:
    """Return the conditions, or `None` if they are those of the paper."""
    fewest, most = buyers
    periods = checked_periods(price_period, most)
    periods = periods[:1] if len(set(periods)) == 1 else periods
    life = None if shelf_life is None else count("shelf_life", shelf_life, MAX_STEPS)
    amounts = tuple(tuple(lot.tolist()) for lot in lots.values())
    made = Conditions(fewest, most, periods, tuple(lots), amounts, life)
    return made if made.has_lots or fewest < most or periods != (1,) else None


def keywords_of(conditions: Conditions) -> dict[str, Any]:
    """Return the keywords that make these conditions again, without those at their defaults."""
    keywords: dict[str, Any] = {}
    if conditions.fewest < conditions.most:
        keywords["n_buyers"] = [conditions.fewest, conditions.most]
    if conditions.periods != (1,):
        regular = len(conditions.periods) == 1
        keywords["price_period"] = conditions.periods[0] if regular else list(conditions.periods)
    (_, opening), *later = zip(conditions.times, conditions.amounts, strict=True)
    if later:
        keywords["capacity"] = list(opening)
        keywords["deliveries"] = [[t, list(amounts)] for t, amounts in later]
    if conditions.shelf_life is not None:
        keywords["shelf_life"] = conditions.shelf_life
    return keywords


def shortened(conditions: Conditions, most: int) -> dict[str, Any]:
    """Return the keywords of the same sale in small, with at most this many buyers."""
    share = most / conditions.most
    (_, opening), *later = zip(conditions.times, share * np.array(conditions.amounts), strict=True)
    return {
        "n_buyers": [math.ceil(share * conditions.fewest - 1e-9), most],
        "price_period": round(conditions.mean_period),
        "capacity": opening,
        "deliveries": [[int(share * t), amounts] for t, amounts in later],
        "shelf_life": conditions.shelf_life and math.ceil(share * conditions.shelf_life),
    }
