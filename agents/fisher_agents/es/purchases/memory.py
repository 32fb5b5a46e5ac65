"""The running statistics of an episode's purchases."""

import math
from typing import Any

from fisher_agents.es.purchases import columns as at
from fisher_agents.es.purchases.columns import Memory, Public
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, get, lane_array, lanes, put, read


def blank_memory(episodes: int, m: int) -> Memory:
    """Return the memory of a batch before any buyer has come, when spending is taken as even."""
    blocks = -(-episodes // WIDTH)
    goods = lane_array(blocks, m, len(at.OF_GOOD))
    goods[:, :, [at.SHARE, at.FAST_SHARE]] = 1 / m
    return Memory(goods, lane_array(blocks, len(at.OF_MARKET)))


@lean_kernel
def rate(rates: LaneArray, b: int, index: int) -> Any:
    """Return a learned positive number, which is stored as its log."""
    return math.exp(get(rates, (b, index)))


@lean_kernel
def steps(rates: LaneArray, b: int, t: Any, m: int) -> tuple[Any, Any]:
    """Return buyer `t`'s weight in the slow and the fast averages, whose priors grow with `m`."""
    slow, fast = rate(rates, b, at.SLOW), rate(rates, b, at.FAST)
    return (
        slow / (t + slow + m * rate(rates, b, at.SLOW_PRIOR)),
        fast / (t + fast + m * rate(rates, b, at.FAST_PRIOR)),
    )


@lean_kernel
def remember(
    served: Floats,
    prices: Floats,
    purchase: Floats,
    public: Public,
    rates: LaneArray,
    memory: Memory,
) -> None:
    """Add the last sale to the running statistics."""
    m = len(public.r)
    for block in range(len(memory.goods)):
        row, goods, market = block * WIDTH, memory.goods[block], memory.market[block]
        slow, fast = steps(rates, block % len(rates), read(served, row, 0), m)
        total = squares = weight = mean = variance = covariance = lanes(0.0)
        for j in range(m):
            price = read(prices, row, j) / public.r[j]
            spent, log_price = price * read(purchase, row, j) * public.worth[j], math.log(price)
            share, usual = get(goods, (j, at.SHARE)), get(goods, (j, at.LOG_PRICE))
            # How spending answers prices that are off their usual level tells the elasticity.
            off = min(max(log_price - usual, -1.0), 1.0)
            total, squares = total + spent, squares + spent * spent
            weight, mean = weight + share, mean + share * off
            variance, covariance = variance + share * off * off, covariance + spent * off
            _average(goods, (j, at.SHARE), slow, spent)
            _average(goods, (j, at.FAST_SHARE), fast, spent)
            _average(goods, (j, at.LOG_PRICE), slow, log_price)
            _average(goods, (j, at.FAST_LOG_PRICE), fast, log_price)
            put(goods, (j, at.SPENT), get(goods, (j, at.SPENT)) + spent)
            put(goods, (j, at.LARGEST), max(get(goods, (j, at.LARGEST)), spent))
        weight = max(weight, 1e-9)
        mean /= weight
        _add(market, at.TOTAL, total)
        _add(market, at.SQUARES, squares)
        _add(market, at.BUDGET_SQUARES, total * total)
        _add(market, at.COVARIANCE, covariance - total * mean)
        _add(market, at.VARIANCE, total * max(variance / weight - mean * mean, 0.0))


@lean_kernel
def _average(goods: LaneArray, index: tuple[int, int], step: Any, value: Any) -> None:
    average = get(goods, index)
    put(goods, index, average + step * (value - average))


@lean_kernel
def _add(market: LaneArray, column: int, value: Any) -> None:
    put(market, (column,), get(market, (column,)) + value)
