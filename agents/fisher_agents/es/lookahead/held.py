"""The price of a good that several buyers will meet before it can change.

It is the price that equals the mean marginal cost after the whole period's sales, as one of its
buyers sees them: their own sale, and the others', whose sum has a logistic law.
"""

import math
from typing import Any, NamedTuple

from fisher_agents.es.lookahead import columns as at
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, if_above, lanes

_BISECTIONS = 12
_SKEW, _TRAINED_GOODS = 0.4, 32
_SLOPE = math.pi / math.sqrt(3)  # of the logistic function whose law has variance 1


def tail_skew(m: int) -> float:
    """Return how much variance a unit of distance adds to the tail, in typical sales.

    A sum of a few sales has a fatter tail than a logistic law. That matters as goods grow many,
    since `λ` is about `2m` prices. The weights allow for it up to the most goods that they met.
    """
    return _SKEW * max(1 - _TRAINED_GOODS / m, 0.0)


class Period(NamedTuple):
    """One good's period. `others`, `spread` and `later` are amounts of money."""

    z: Any
    others: Any  # what the period's other buyers are expected to spend on the good
    spread: Any  # the standard deviation of that
    later: Any  # what buyers after the period will spend on it, in its window
    floor: Any  # the least that a unit which is left over is worth
    bend: Any
    overuse: Any


@lean_kernel
def others_spending(others: Any, variance: float, worth: Any, sizes: LaneArray) -> tuple[Any, Any]:
    """Return the mean and the standard deviation of what the period's other buyers spend.

    Their number has the mean `others` and this `variance`. A sale beyond the stock's `worth`
    overruns it alone, so it counts as no larger than that.
    """
    spent, squares = lanes(0.0), lanes(0.0)
    for s in range(len(sizes)):
        size = get(sizes, (s, at.SIZE))
        counted = min(size, worth)
        part = get(sizes, (s, at.MONEY)) * counted / size
        spent, squares = spent + part, squares + part * counted
    scatter = others * max(squares - spent * spent, 0.0)
    return others * spent, math.sqrt(scatter + variance * spent * spent)


@lean_kernel
def held_price(c: Period, sizes: LaneArray, least: float, skew: float) -> Any:
    """Return the best price for buyers who cannot go elsewhere, from `least` up to the penalty.

    The `skew` is that of `tail_skew`.
    """
    if not len(sizes):
        return lanes(least)
    spent, smallest = lanes(1e-20), c.overuse * c.z
    for s in range(len(sizes)):
        spent += get(sizes, (s, at.MONEY))
        smallest = min(smallest, get(sizes, (s, at.SIZE)))
    high = max(c.overuse, least)
    low = min(max(max(0.3 * (c.later + c.others + smallest) / c.z, c.floor), least), high)
    sharpness = _SLOPE / (c.spread + 1e-4 * smallest + 1e-20)
    fattening = skew / (c.others + 1e-9)
    for _ in range(_BISECTIONS):
        price, cost = math.sqrt(low * high), lanes(0.0)
        room = price * c.z - c.others
        value = price * c.later / (max(room, 0.0) + 1e-9)
        for s in range(len(sizes)):
            size = get(sizes, (s, at.SIZE))
            slack = room - size
            distance = slack * sharpness
            if skew:
                distance /= math.sqrt(1.0 + fattening * max(slack, 0.0))
            overrun = 1.0 / (1.0 + math.exp(distance))
            left = max(slack, 0.0) + 0.5 * c.spread + 1e-9
            rise = c.bend * value * (size + c.spread * c.spread / left) / left
            inside = min(max(value, c.floor) + rise, c.overuse)
            cost += get(sizes, (s, at.MONEY)) * (inside + overrun * (c.overuse - inside))
        fair = cost / spent
        low, high = if_above(fair, price, price, low), if_above(fair, price, high, price)
    return high
