"""The running statistics of an episode's prices and purchases, from which its features are made.

Each lane holds a good. Money and prices have the units of `features`.
"""

import math
from typing import Any

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, get, lane_sum, lanes, put

# Of each good: averages of its spending and log price, and its total spending.
SHARE, LOG_PRICE, SPENT = OF_GOODS = range(3)
# Of the market: the largest sale, and sums over buyers.
LARGEST_SALE, TOTAL, SALE_SQUARES, BUDGET_SQUARES, COVARIANCE, VARIANCE = OF_MARKET = range(6)
# The lines of an episode's last step. `IS_GOOD` is 0 in the lanes past its last good.
IS_GOOD, PRICE, SALE, STOCK = OF_STEP = range(4)


@lean_kernel
def typical_sale(market: Floats) -> float:
    """Return the mean of what one buyer spends on one good, weighted by its size."""
    return (market[SALE_SQUARES] + 0.2) / (market[TOTAL] + 0.2)


@lean_kernel
def weight(market: Floats, m: int, t: float) -> float:
    """Return buyer `t`'s weight in the averages. Later ones count more: they met better prices."""
    return 1.5 / (t + 1.5 + 0.6 * m * min(typical_sale(market), 1.0))


@lean_kernel
def blocks(m: int) -> int:
    """Return how many sets of lanes hold `m` goods."""
    return (m + WIDTH - 1) // WIDTH


@lean_kernel
def forget(goods: LaneArray, market: Floats, step: LaneArray, m: int) -> None:
    """Start from even spending at the reference prices."""
    for b in range(blocks(m)):
        put(goods, (b, SHARE), get(step, (IS_GOOD, b)) / m)
        for line in (LOG_PRICE, SPENT):
            put(goods, (b, line), lanes(0.0))
    for column in range(len(market)):
        market[column] = 0.0


@lean_kernel
def remember(goods: LaneArray, market: Floats, step: LaneArray, m: int, t: float) -> None:
    """Add buyer `t`'s purchase."""
    latest = weight(market, m, t)
    spending = squares = shares = mean = variance = covariance = lanes(0.0)
    for b in range(blocks(m)):
        sale, log_price = get(step, (SALE, b)), math.log(get(step, (PRICE, b)))
        # How spending answers prices that are off their usual level tells the elasticity.
        off = min(max(log_price - get(goods, (b, LOG_PRICE)), -1.0), 1.0)
        share = get(goods, (b, SHARE))
        spending, squares, shares = spending + sale, squares + sale * sale, shares + share
        mean, variance = mean + share * off, variance + share * off * off
        covariance += sale * off
        _average_in(goods, (b, SHARE), sale, latest)
        _average_in(goods, (b, LOG_PRICE), log_price, latest)
        put(goods, (b, SPENT), get(goods, (b, SPENT)) + sale)
    budget, per_share = lane_sum(spending), 1 / (lane_sum(shares) + 1e-9)
    mean_off = lane_sum(mean) * per_share
    market[TOTAL] += budget
    market[SALE_SQUARES] += lane_sum(squares)
    market[BUDGET_SQUARES] += budget * budget
    market[COVARIANCE] += lane_sum(covariance) - budget * mean_off
    market[VARIANCE] += budget * max(lane_sum(variance) * per_share - mean_off * mean_off, 0.0)


@lean_kernel
def _average_in(goods: LaneArray, place: tuple[int, int], value: Any, share: float) -> None:
    average = get(goods, place)
    put(goods, place, average + share * (value - average))
