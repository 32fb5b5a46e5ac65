"""From the statistics of purchases to prices.

Two prices are worked out for each good, and a small network sets their gains and mixes them.

The *usual* price moves by the good's excess, which compares its share of spending with its share
of the remaining stock's value. Where goods have close substitutes it should move by little. While
spending looks even, it leans to `pacing`'s price, which assumes that it is. The *captive* price
would just sell the stock to buyers who spend as the past ones would have at the last prices. It
suits buyers who want one good or who take bundles. Both are scaled so that the stock just lasts.

The network also sets a markup, a guard against one buyer taking the rest, and premiums against
large budgets. Its inputs are bounded, whatever the horizon or size.
"""

import math
from typing import Any, NamedTuple

from fisher_agents.es.layer import output, see_good, see_market
from fisher_agents.es.purchases import columns as at
from fisher_agents.es.purchases.columns import UNITS, Local, Memory, Public, View, Weights
from fisher_agents.es.purchases.inputs import (
    Gaps,
    Outlook,
    Signs,
    gaps,
    local_inputs,
    outlook,
    overall_inputs,
    own_lump,
    share_prior,
    signs,
    thinness,
)
from fisher_agents.es.purchases.memory import rate
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, get, lanes, put, read, write

_STIFFEST = 0.3  # the least that demand is taken to fall, in logs, as its log price rises by 1


class _Risks(NamedTuple):
    """The penalty to expect on a unit that large budgets overrun, and how large they are."""

    unseen: Any  # from those that are yet to be seen
    unseen_size: Any
    heavy: Any  # from all of them
    heavy_size: Any


@lean_kernel
def set_prices(
    view: View,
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
            put(step, (j, at.STOCK), max(read(view.stock, row, j) * public.worth[j], 1e-6))
        served, left = read(view.served, row, 0), max(read(view.left, row, 0), 1.0)
        now = outlook(served, left, goods, market, w.rates, b, step)
        seen = signs(now, goods, market)
        overall = overall_inputs(now, seen, public, goods, market, step)
        see_market(layer, UNITS, w.units, b, at.OVERALL, overall)
        prior = share_prior(now, goods, market, w.rates, b)
        per_spent = (now.T - 1.0) / (get(market, (at.TOTAL,)) + m * prior)
        risks = _risks(now, seen, public, w.rates, b)
        alike = rate(w.rates, b, at.SHRINK) / max(seen.uneven, 1.0)  # as James and Stein shrink

        worth = captive_worth = captive_money = lanes(0.0)
        for j in range(m):
            z, usual = get(step, (j, at.STOCK)), get(step, (j, at.USUAL_PRICE))
            value, later = now.level * usual * z, (get(goods, (j, at.DEMAND)) + prior) * per_spent
            gap = gaps(now, later, goods, step, j)
            local = local_inputs(now, gap, value, goods, j)
            see_good(layer, UNITS, w.units, b, local)

            price = usual * math.exp(_tilt(gap, local, alike, layer, w, b))
            worth += price * z * math.exp(2.0 * _head(layer, w, b, at.COUNTED))
            put(step, (j, at.MARKED_UP), price * _markup(now, value, goods, j, layer, w, b))

            kept = own_lump(now, goods, j) * math.exp(2.0 * _head(layer, w, b, at.CAPTIVE_GUARD))
            captive = _captive_price(now, (later + kept) / z, public.beta, goods, j)
            captive_worth, captive_money = captive_worth + captive * z, captive_money + later + kept
            put(step, (j, at.CAPTIVE_PRICE), captive)
            put(step, (j, at.CAPTIVE_PART), _part(layer, w, b, at.CAPTIVE))

            at_hand = max(read(view.at_hand, row, j) * public.worth[j], 1e-6) if public.lots else z
            guard = _guard_price(now, at_hand, get(goods, (j, at.LARGEST)), public.cap, layer, w, b)
            put(step, (j, at.GUARD_PRICE), guard)
            put(step, (j, at.PREMIUM), _premium(risks, at_hand, layer, w, b))

        levels = now.money / worth, captive_money / captive_worth
        for j in range(m):
            write(prices, row, j, _posted(*levels, public.cap, step, j) * public.r[j])


@lean_kernel
def _posted(level: Any, captive_level: Any, cap: float, step: LaneArray, j: int) -> Any:
    """Return good `j`'s price, given the factors at which the stock just lasts."""
    price = level * get(step, (j, at.MARKED_UP))
    toward = math.log(min(captive_level * get(step, (j, at.CAPTIVE_PRICE)), cap) / price)
    price *= math.exp(get(step, (j, at.CAPTIVE_PART)) * toward)
    return max(price + get(step, (j, at.PREMIUM)), get(step, (j, at.GUARD_PRICE)))


@lean_kernel
def _head(layer: LaneArray, w: Weights, b: int, head: int) -> Any:
    return output(layer, UNITS, w.units, b, at.OUT + head, get(w.heads, (b, head)))


@lean_kernel
def _part(layer: LaneArray, w: Weights, b: int, head: int) -> Any:
    """Return a head as a share, from 0 to 1."""
    return min(max(2.0 * _head(layer, w, b, head), 0.0), 1.0)


@lean_kernel
def _markup(
    now: Outlook, value: Any, goods: LaneArray, j: int, layer: LaneArray, w: Weights, b: int
) -> Any:
    """Return the factor on the price of a good that has little stock, or few sales to go by."""
    markup = _head(layer, w, b, at.MARKUP) * thinness(now, value)
    markup += _head(layer, w, b, at.CAUTION) * thinness(now, get(goods, (j, at.SPENT)))
    return math.exp(2.0 * markup)


@lean_kernel
def _captive_price(now: Outlook, clearing: Any, beta: float, goods: LaneArray, j: int) -> Any:
    """Return the price that sells the stock, given the one that would if spending stayed put."""
    gain = 1.0 / max(1.0 + beta * now.mobility, _STIFFEST)
    last = get(goods, (j, at.LAST_LOG_PRICE))
    return math.exp(last + gain * (math.log(clearing) - last))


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
def _risks(now: Outlook, seen: Signs, public: Public, rates: LaneArray, b: int) -> _Risks:
    """The mean budget is known, so large budgets hold the money that is neither spent nor kept."""
    cap, size = public.insures * public.cap, rate(rates, b, at.SIZE)
    sharpness = rate(rates, b, at.SHARPNESS)
    doubt = math.exp(sharpness * (rate(rates, b, at.THRESHOLD) - seen.evidence))
    heavy_doubt = math.exp(sharpness * (rate(rates, b, at.HEAVY_THRESHOLD) - seen.heavy_evidence))
    return _Risks(
        unseen=cap * max(seen.missing, 0.0) / (1.0 + doubt),
        unseen_size=size,
        heavy=cap * max(seen.heavy, 0.0) / (1.0 + heavy_doubt),
        heavy_size=now.largest + max(now.t * seen.missing, 0.0),
    )


@lean_kernel
def _premium(risks: _Risks, z: Any, layer: LaneArray, w: Weights, b: int) -> Any:
    """Return what to add to the price of the stock `z`, since a large budget may overrun it."""
    unseen = risks.unseen * math.exp(2.0 * _head(layer, w, b, at.INSURE))
    heavy = risks.heavy * max(_head(layer, w, b, at.INSURE_HEAVY), 0.0)
    reach = risks.heavy_size / (risks.heavy_size + z)
    return unseen * risks.unseen_size / (risks.unseen_size + z) + heavy * reach


@lean_kernel
def _guard_price(
    now: Outlook, z: Any, own_largest: Any, cap: float, layer: LaneArray, w: Weights, b: int
) -> Any:
    """Return the price at which about the largest purchase takes no more than the stock `z`."""
    guard, ceiling = _head(layer, w, b, at.GUARD), _head(layer, w, b, at.CEILING)
    guard -= min(max(guard, -0.15), 0.15)  # a flat stretch, at exactly the largest purchase
    own = _part(layer, w, b, at.OWN_GUARD)
    largest = now.largest + own * (own_largest - now.largest)
    floor = largest * 1.00001 * math.exp(4.0 * guard) / z
    return min(floor, cap * math.exp(2.0 * min(ceiling, 1.0)))
