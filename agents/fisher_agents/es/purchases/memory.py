"""The running statistics of an episode's purchases."""

import math
from typing import Any

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, get, lanes, put, read

# Of each good: a slow and a fast average of its spending and log price, their sum and largest sale.
SHARE, FAST_SHARE, LOG_PRICE, FAST_LOG_PRICE, SPENT, LARGEST = range(6)
TOTAL, SQUARES, COVARIANCE, VARIANCE, BUDGET_SQUARES = range(5)  # sums over the whole market
SLOW, SLOW_PRIOR, FAST, FAST_PRIOR = range(4)  # the first of the learned rates


@lean_kernel
def rate(rates: LaneArray, b: int, index: int) -> Any:
    """Return a learned positive number, which is stored as its log."""
    return math.exp(get(rates, (b, index)))


@lean_kernel
def steps(rates: LaneArray, b: int, t: Any, m: int) -> tuple[Any, Any]:
    """Return buyer `t`'s weight in the slow and the fast averages, whose priors grow with `m`."""
    slow, fast = rate(rates, b, SLOW), rate(rates, b, FAST)
    return (
        slow / (t + slow + m * rate(rates, b, SLOW_PRIOR)),
        fast / (t + fast + m * rate(rates, b, FAST_PRIOR)),
    )


@lean_kernel
def remember(
    observation: Floats,
    prices: Floats,
    purchase: Floats,
    units: Floats,
    rates: LaneArray,
    goods: LaneArray,
    market: LaneArray,
) -> None:
    """Add the last sale to the running statistics."""
    m = goods.shape[1]
    for block in range(len(goods)):
        row = block * WIDTH
        slow, fast = steps(rates, block % len(rates), read(observation, row, m), m)
        total = squares = weight = mean = variance = covariance = lanes(0.0)
        for j in range(m):
            price = read(prices, row, j) / units[0, j]
            spent, log_price = price * read(purchase, row, j) * units[1, j], math.log(price)
            share, usual = get(goods, (block, j, SHARE)), get(goods, (block, j, LOG_PRICE))
            # How spending answers prices that are off their usual level tells the elasticity.
            off = min(max(log_price - usual, -1.0), 1.0)
            total, squares = total + spent, squares + spent * spent
            weight, mean = weight + share, mean + share * off
            variance, covariance = variance + share * off * off, covariance + spent * off
            for k, step, value in (
                (SHARE, slow, spent), (FAST_SHARE, fast, spent),
                (LOG_PRICE, slow, log_price), (FAST_LOG_PRICE, fast, log_price),
            ):  # fmt: skip
                average = get(goods, (block, j, k))
                put(goods, (block, j, k), average + step * (value - average))
            put(goods, (block, j, SPENT), get(goods, (block, j, SPENT)) + spent)
            put(goods, (block, j, LARGEST), max(get(goods, (block, j, LARGEST)), spent))
        weight = max(weight, 1e-9)
        mean /= weight
        for k, value in (
            (TOTAL, total), (SQUARES, squares), (BUDGET_SQUARES, total * total),
            (COVARIANCE, covariance - total * mean),
            (VARIANCE, total * max(variance / weight - mean * mean, 0.0)),
        ):  # fmt: skip
            put(market, (block, k), get(market, (block, k)) + value)
