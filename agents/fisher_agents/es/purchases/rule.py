"""From the statistics of purchases to prices.

A good's *excess* compares its share of spending with its share of the remaining stock's value.
Where goods have no substitutes the price should move by all of the excess, and where they have
close ones by little. While spending looks even, the price leans to `pacing`'s, which assumes that
it is. A small network sets those gains, a markup, a guard against one buyer taking the rest, and a
premium against large budgets yet to be seen. Prices are scaled so that the stock is worth what the
remaining buyers will spend. The network's inputs are bounded, whatever the horizon or size.
"""

import math
from typing import Any

from fisher_agents.es.purchases.memory import (
    BUDGET_SQUARES,
    COVARIANCE,
    FAST_LOG_PRICE,
    FAST_SHARE,
    LARGEST,
    LOG_PRICE,
    SHARE,
    SPENT,
    SQUARES,
    TOTAL,
    VARIANCE,
    rate,
    steps,
)
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, dot, get, lanes, put, read, write

UNITS, LOCAL, OVERALL, HEADS = 14, 8, 19, 10
OUT = LOCAL + OVERALL  # a unit's row: weights on a good's inputs, on the market's, then outputs
_DOUBT, _RESERVE, _FIRST_GUARD, _SHRINK, _SHARPNESS, _THRESHOLD, _SIZE = range(4, 11)  # rates
_STOCK, _PRICE, _EXCESS, _MARKUP, _GUARD, _PREMIUM, _CONTEXT = range(7)  # of one step


@lean_kernel
def _squash(x: Any) -> Any:
    return x / math.sqrt(1.0 + x * x)


@lean_kernel
def set_prices(
    observation: Floats,
    buyers_left: Floats,
    units: Floats,
    public: Floats,
    hidden: LaneArray,
    heads: LaneArray,
    rates: LaneArray,
    goods: LaneArray,
    market: LaneArray,
    scratch: LaneArray,
    prices: Floats,
) -> None:
    """Write each row's prices. `public` holds `n`, `λ/r`, the kind of utility and of stock."""
    m, n, cap, zero = goods.shape[1], public[0], public[1], lanes(0.0)
    for block in range(len(goods)):
        row, b = block * WIDTH, block % len(hidden)
        t, T = read(observation, row, m), max(read(buyers_left, row, 0), 1.0)
        slow, fast = steps(rates, b, t, m)
        total = get(market, (block, TOTAL))
        lump = (get(market, (block, SQUARES)) + 0.5) / (total + 0.5)  # a typical purchase
        largest = rate(rates, b, _FIRST_GUARD) / math.sqrt(t + 1.0)
        worth, shares, fast_shares = zero, lanes(1e-9), lanes(1e-9)
        for j in range(m):
            z = max(read(observation, row, j) * units[1, j], 1e-6)
            usual = math.exp(get(goods, (block, j, LOG_PRICE)))
            put(scratch, (j, _STOCK), z)
            put(scratch, (j, _PRICE), usual)
            worth += usual * z
            shares += get(goods, (block, j, SHARE))
            fast_shares += get(goods, (block, j, FAST_SHARE))
            largest = max(largest, get(goods, (block, j, LARGEST)))
        money = T + lump * rate(rates, b, _RESERVE)
        level, per_worth, per_share = money / worth, 1.0 / worth, 1.0 / shares
        doubt = lump * rate(rates, b, _DOUBT)  # shrinks the excess of a thin good to 0
        dispersion = skew = uneven = zero
        for j in range(m):
            need = get(scratch, (j, _PRICE)) * get(scratch, (j, _STOCK)) * per_worth
            share = get(goods, (block, j, SHARE)) * per_share
            excess = math.log((share + doubt * slow) / (need + doubt * slow))
            put(scratch, (j, _EXCESS), excess)
            dispersion += (share - need) * excess
            skew += share * share
            surplus = get(goods, (block, j, SPENT)) - total / m
            uneven += m * surplus * surplus
        variance = get(market, (block, VARIANCE)) + lump
        elasticity = get(market, (block, COVARIANCE)) / variance
        uneven /= lump * (m - 0.9) * (total + 0.01)  # χ² over its mean, if shares are equal
        alike = rate(rates, b, _SHRINK) / max(uneven, 1.0)  # as James and Stein shrink
        # The mean budget is known, so money that fails to come is held by buyers yet to be seen.
        scatter = max(get(market, (block, BUDGET_SQUARES)) - total * total / max(t, 1.0), 0.0)
        missing, evidence = (t - total) / (t + 1.0), (t - total) / math.sqrt(scatter + 0.5)
        sure = rate(rates, b, _SHARPNESS) * (evidence - rate(rates, b, _THRESHOLD))
        risk = (1.0 - public[3]) * cap * max(missing, 0.0) / (1.0 + math.exp(0.0 - sure))
        size = rate(rates, b, _SIZE)
        overall = (
            lanes(1.0), 4.0 * _squash(missing), 3.0 * _squash(0.25 * evidence),
            3.0 * _squash(0.5 * uneven), 2.0 * _squash(0.4 * elasticity), 2.0 * lump / variance,
            2.0 * t / n - 1.0, 2.0 * math.sqrt(m / (m + t)),
            2.0 * math.sqrt(m * lump / (m * lump + T)), 2.0 / math.sqrt(T),
            lanes(min(math.log(m), 4.0) - 2.0),
            2.0 * _squash(2.0 * dispersion / (m * lump * slow)) - 1.0,
            2.0 * _squash(0.5 * (m * skew - 1.0)), 2.0 * _squash(0.5 * math.log(lump)),
            2.0 * _squash(0.5 * math.log(largest / lump)), 2.0 * _squash(math.log(level)),
            lanes(public[2] - 1.0), lanes(2.0 * public[3]),
            lanes(min(math.log(cap / (2 * m)), 2.0)),
        )  # fmt: skip
        for k in range(UNITS):
            put(scratch, (k, _CONTEXT), dot(hidden, (b, k, LOCAL), overall))

        worth, log_level, per_share = zero, math.log(level), 1.0 / fast_shares
        for j in range(m):
            z, usual = get(scratch, (j, _STOCK)), get(scratch, (j, _PRICE))
            excess, log_price = get(scratch, (j, _EXCESS)), get(goods, (block, j, LOG_PRICE))
            trend, value = get(goods, (block, j, FAST_LOG_PRICE)) - log_price, level * usual * z
            share = get(goods, (block, j, FAST_SHARE)) * per_share
            recent = math.log((share + doubt * fast) / (usual * z * level / money + doubt * fast))
            behind = math.log((level * usual * T / m + doubt) / (value + doubt))
            thin = math.sqrt(lump / (lump + value))
            unseen = math.sqrt(lump / (lump + get(goods, (block, j, SPENT))))
            local = (
                2.0 * _squash(excess), 2.0 * _squash(recent), 2.0 * _squash(behind),
                2.0 * _squash(trend), 2.0 * _squash(0.5 * (log_price + log_level)),
                3.0 * thin - 1.0, 3.0 * unseen - 1.0,
                2.0 * get(goods, (block, j, LARGEST)) / largest - 1.0,
            )  # fmt: skip
            on_excess, on_recent = get(heads, (b, 0)), get(heads, (b, 1))
            on_trend, markup, guard = get(heads, (b, 3)), get(heads, (b, 4)), get(heads, (b, 5))
            ceiling, even, on_paced = get(heads, (b, 6)), get(heads, (b, 7)), get(heads, (b, 8))
            on_behind, insure = get(heads, (b, 2)), get(heads, (b, 9))
            for k in range(UNITS):
                h = max(get(scratch, (k, _CONTEXT)) + dot(hidden, (b, k, 0), local), 0.0)
                on_excess += h * get(hidden, (b, k, OUT))
                on_recent += h * get(hidden, (b, k, OUT + 1))
                on_behind += h * get(hidden, (b, k, OUT + 2))
                on_trend += h * get(hidden, (b, k, OUT + 3))
                markup += h * get(hidden, (b, k, OUT + 4))
                guard += h * get(hidden, (b, k, OUT + 5))
                ceiling += h * get(hidden, (b, k, OUT + 6))
                even += h * get(hidden, (b, k, OUT + 7))
                on_paced += h * get(hidden, (b, k, OUT + 8))
                insure += h * get(hidden, (b, k, OUT + 9))
            tilt = on_excess * excess + on_recent * recent + on_behind * behind
            tilt += on_trend * local[3]
            paced = math.log((money / m + 0.3 * lump) / (value + 0.3 * lump))  # to equal shares
            tilt += min(max(alike * (1.0 + even), 0.0), 1.0) * (on_paced * paced - tilt)
            price = usual * math.exp(min(max(tilt, -4.0), 4.0))
            worth += price * z
            put(scratch, (j, _MARKUP), price * math.exp(2.0 * markup * thin))
            put(scratch, (j, _PREMIUM), risk * math.exp(2.0 * insure) * size / (size + z))
            guard -= min(max(guard, -0.15), 0.15)  # a flat stretch, at exactly the largest purchase
            floor = largest * 1.00001 * math.exp(4.0 * guard) / z
            put(scratch, (j, _GUARD), min(floor, cap * math.exp(2.0 * min(ceiling, 1.0))))

        level = money / worth
        for j in range(m):
            price = level * get(scratch, (j, _MARKUP)) + get(scratch, (j, _PREMIUM))
            write(prices, row, j, max(price, get(scratch, (j, _GUARD))) * units[0, j])
