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

from fisher_agents.es.layer import output, see_good, see_market
from fisher_agents.es.purchases import columns as at
from fisher_agents.es.purchases.columns import UNITS, Local, Memory, Public, Weights
from fisher_agents.es.purchases.inputs import (
    Gaps,
    Outlook,
    Signs,
    gaps,
    local_inputs,
    outlook,
    overall_inputs,
    signs,
    thinness,
)
from fisher_agents.es.purchases.memory import rate
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, get, lanes, put, read, write


@lean_kernel
def set_prices(
    observation: Floats,
    buyers_left: Floats,
    public: Public,
    w: Weights,
    memory: Memory,
    layer: LaneArray,
    step: LaneArray,
    prices: Floats,
) -> None:
    """Write each row's prices. `layer` and `step` are working memory."""
    m = len(public.r)
    for block in range(len(memory.goods)):
        row, b = block * WIDTH, block % len(w.units)
        goods, market = memory.goods[block], memory.market[block]
        for j in range(m):
            put(step, (j, at.STOCK), max(read(observation, row, j) * public.worth[j], 1e-6))
        left = read(buyers_left, row, 0)
        now = outlook(public.n - left, max(left, 1.0), goods, market, w.rates, b, step)
        seen = signs(now, goods, market)
        overall = overall_inputs(now, seen, public, goods, market, step)
        see_market(layer, UNITS, w.units, b, at.OVERALL, overall)
        alike = rate(w.rates, b, at.SHRINK) / max(seen.uneven, 1.0)  # as James and Stein shrink
        risk, size = _risk(seen, public, w.rates, b), rate(w.rates, b, at.SIZE)

        worth = lanes(0.0)
        for j in range(m):
            z, usual = get(step, (j, at.STOCK)), get(step, (j, at.USUAL_PRICE))
            gap, thin = gaps(now, goods, step, j), thinness(now, now.level * usual * z)
            local = local_inputs(now, gap, thin, goods, j)
            see_good(layer, UNITS, w.units, b, local)
            price = usual * math.exp(_tilt(gap, local, alike, layer, w, b))
            worth += price * z
            markup, insure = _head(layer, w, b, at.MARKUP), _head(layer, w, b, at.INSURE)
            guard = _guard_price(now, z, public, layer, w, b)
            put(step, (j, at.MARKED_UP), price * math.exp(2.0 * markup * thin))
            put(step, (j, at.PREMIUM), risk * math.exp(2.0 * insure) * size / (size + z))
            put(step, (j, at.GUARD_PRICE), guard)

        level = now.money / worth
        for j in range(m):
            price = level * get(step, (j, at.MARKED_UP)) + get(step, (j, at.PREMIUM))
            write(prices, row, j, max(price, get(step, (j, at.GUARD_PRICE))) * public.r[j])


@lean_kernel
def _head(layer: LaneArray, w: Weights, b: int, head: int) -> Any:
    return output(layer, UNITS, w.units, b, at.OUT + head, get(w.heads, (b, head)))


@lean_kernel
def _tilt(gap: Gaps, local: Local, alike: Any, layer: LaneArray, w: Weights, b: int) -> Any:
    """Return the log of a good's price over its usual one, before all are scaled."""
    tilt = (
        _head(layer, w, b, at.ON_EXCESS) * gap.excess
        + _head(layer, w, b, at.ON_RECENT) * gap.recent
        + _head(layer, w, b, at.ON_BEHIND) * gap.behind
        + _head(layer, w, b, at.ON_TREND) * local.trend
    )
    lean = min(max(alike * (1.0 + _head(layer, w, b, at.EVEN)), 0.0), 1.0)
    tilt += lean * (_head(layer, w, b, at.ON_PACED) * gap.paced - tilt)
    return min(max(tilt, -4.0), 4.0)


@lean_kernel
def _risk(seen: Signs, public: Public, rates: LaneArray, b: int) -> Any:
    """Return the penalty to expect on a unit from large budgets that are yet to be seen.

    The mean budget is known, so they hold the money that has failed to come, unless buyers keep it.
    """
    sure = rate(rates, b, at.SHARPNESS) * (seen.evidence - rate(rates, b, at.THRESHOLD))
    penalty = public.insures * public.cap * max(seen.missing, 0.0)
    return penalty / (1.0 + math.exp(0.0 - sure))


@lean_kernel
def _guard_price(now: Outlook, z: Any, public: Public, layer: LaneArray, w: Weights, b: int) -> Any:
    """Return the price at which about the largest purchase takes no more than the stock `z`."""
    guard, ceiling = _head(layer, w, b, at.GUARD), _head(layer, w, b, at.CEILING)
    guard -= min(max(guard, -0.15), 0.15)  # a flat stretch, at exactly the largest purchase
    floor = now.largest * 1.00001 * math.exp(4.0 * guard) / z
    return min(floor, public.cap * math.exp(2.0 * min(ceiling, 1.0)))
