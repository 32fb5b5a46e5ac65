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
def noisiness(t: Any, market: LaneArray, rates: LaneArray, b: int) -> tuple[Any, Any]:
    """Return how far sales stray from the expected shares, beside their size, and a power of that.

    It is near 1 if each buyer takes one of many goods, and near 0 if all split their money alike.
    """
    squares, budgets = get(market, (at.SQUARES,)) + 1e-6, get(market, (at.BUDGET_SQUARES,)) + 1e-6
    # The first sale has nothing to stray from, so its own concentration stands in.
    noise = get(market, (at.RESIDUALS,)) / squares + squares / (budgets * max(t, 1.0))
    log_noise = math.log(min(max(noise, 1e-3), 1.0))
    return log_noise, math.exp(log_noise * (rate(rates, b, at.ON_NOISE) - 1.0))


@lean_kernel
def steps(rates: LaneArray, b: int, t: Any, size: Any) -> tuple[Any, Any]:
    """Return buyer `t`'s weight in the slow and the fast averages, given the priors' `size`."""
    slow, fast = rate(rates, b, at.SLOW), rate(rates, b, at.FAST)
    return (
        slow / (t + slow + size * rate(rates, b, at.SLOW_PRIOR)),
        fast / (t + fast + size * rate(rates, b, at.FAST_PRIOR)),
    )


@lean_kernel
def mobility(goods: LaneArray, market: LaneArray) -> Any:
    """Return how far buyers split their money as the whole market does, from 0 to 1.

    The market's shares answer prices by about that part of what one buyer's do.
    """
    total, skew = get(market, (at.TOTAL,)) + 1e-9, lanes(0.0)
    for j in range(len(goods)):
        share = get(goods, (j, at.DEMAND)) / total
        skew += share * share
    purity = (get(market, (at.SQUARES,)) + 1e-9) / (get(market, (at.BUDGET_SQUARES,)) + 1e-9)
    return min(max(1.0 - purity, 0.0) / max(1.0 - skew, 1e-4), 1.0)


@lean_kernel
def _reprice_demand(
    prices: Floats, row: int, public: Public, goods: LaneArray, market: LaneArray
) -> None:
    """Move the past buyers' demand from the prices before these to these."""
    beta, total = public.beta * mobility(goods, market), lanes(1e-30)
    for j in range(len(goods)):
        rise = math.log(read(prices, row, j) / public.r[j]) - get(goods, (j, at.LAST_LOG_PRICE))
        demand = get(goods, (j, at.DEMAND)) * math.exp(0.0 - beta * rise)
        put(goods, (j, at.DEMAND), demand)
        total += demand
    scale = get(market, (at.TOTAL,)) / total
    for j in range(len(goods)):
        put(goods, (j, at.DEMAND), scale * get(goods, (j, at.DEMAND)))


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
        b, t = block % len(rates), read(served, row, 0)
        _, noise = noisiness(t - 1.0, market, rates, b)
        slow, fast = steps(rates, b, t, m * noise)
        if public.beta:
            _reprice_demand(prices, row, public, goods, market)
        total = squares = weight = mean = variance = covariance = overlap = skew = lanes(0.0)
        for j in range(m):
            price = read(prices, row, j) / public.r[j]
            spent, log_price = price * read(purchase, row, j) * public.worth[j], math.log(price)
            share, usual = get(goods, (j, at.SHARE)), get(goods, (j, at.LOG_PRICE))
            # How spending answers prices that are off their usual level tells the elasticity.
            off = min(max(log_price - usual, -1.0), 1.0)
            total, squares = total + spent, squares + spent * spent
            weight, mean = weight + share, mean + share * off
            variance, covariance = variance + share * off * off, covariance + spent * off
            demand = get(goods, (j, at.DEMAND))
            overlap, skew = overlap + spent * demand, skew + demand * demand
            put(goods, (j, at.DEMAND), demand + spent)
            put(goods, (j, at.LAST_LOG_PRICE), log_price)
            _average(goods, (j, at.SHARE), slow, spent)
            _average(goods, (j, at.FAST_SHARE), fast, spent)
            _average(goods, (j, at.LOG_PRICE), slow, log_price)
            _average(goods, (j, at.FAST_LOG_PRICE), fast, log_price)
            put(goods, (j, at.SPENT), get(goods, (j, at.SPENT)) + spent)
            put(goods, (j, at.SPENT_SQUARES), get(goods, (j, at.SPENT_SQUARES)) + spent * spent)
            put(goods, (j, at.LARGEST), max(get(goods, (j, at.LARGEST)), spent))
        weight = max(weight, 1e-9)
        before = get(market, (at.TOTAL,)) + 1e-9
        mean, scale, cut = mean / weight, total / before, min(total, at.ORDINARY)
        residual = max(squares - scale * (2.0 * overlap - scale * skew), 0.0)
        _add(market, at.CUT_TOTAL, cut)
        _add(market, at.CUT_SQUARES, cut * cut)
        _add(market, at.RESIDUALS, residual / (1.0 + scale))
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
