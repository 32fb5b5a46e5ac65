"""From the later buyers' equilibrium to the prices that a whole period will meet."""

import math
from typing import Any

from fisher_agents.es.layer import see_good
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead import later
from fisher_agents.es.lookahead.columns import UNITS, Moment, Public, Wants, Weights, Work
from fisher_agents.es.lookahead.held import Period, held_price, others_spending
from fisher_agents.es.lookahead.inputs import (
    beyond,
    local_inputs,
    stock_worth,
    thinness,
)
from fisher_agents.es.lookahead.later import bend
from fisher_agents.es.lookahead.outputs import head, leftover_value
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, if_above, put


@lean_kernel
def held_step(
    temperature: Any,
    moment: Moment,
    public: Public,
    wants: Wants,
    w: Weights,
    b: int,
    memory: LaneArray,
    work: Work,
) -> None:
    """Move `Y` towards the prices that are each the `held_price` at the spending that they draw."""
    goods = work.goods
    for j in range(len(goods)):
        later.lift_scarce(1.001 - moment.terms[j, at.STRADDLE], public, memory, goods, j)
    total, beta = later.measure(wants, moment.money_near, temperature, public, memory, work)
    for j in range(len(goods)):
        sizes, terms = work.sizes[wants.good_starts[j] : wants.good_starts[j + 1]], moment.terms[j]
        pull = later.pull_on(beta, memory, goods, j)
        worth, straddle = stock_worth(memory, goods, j), terms[at.STRADDLE]
        others, spread = others_spending(terms[at.OTHERS], terms[at.VARIANCE], worth, sizes)
        put(goods, (j, at.SPREAD), spread)
        local, risk = local_inputs(total, moment, public, sizes, memory, goods, j)
        see_good(work.layer, UNITS, w.units, b, local)
        period = _period(total, others, risk, terms, public, w, b, memory, work, j)
        price = held_price(period, sizes, math.exp(public.least[j]), public.skew)
        price *= math.exp(thinness(memory, goods, j) * head(work, w, b, at.ON_MARKUP))
        spent, lump = get(goods, (j, at.SPENT)), get(goods, (j, at.LUMP))
        demand = get(goods, (j, at.LATER)) * spent + lump + 2.0 * spread
        pull *= 1.0 + spread / demand  # the guard grows with the spending too
        pull = if_above(period.floor * period.z, demand, later.SLACK_PULL * pull, pull)
        worth = price * period.z
        if straddle:  # some buyers come after a delivery, and take from the far window
            rest = _rest_of(period, moment.period, sizes, memory, goods, j)
            after = held_price(rest, sizes, math.exp(public.least[j]), public.skew)
            on_after = head(work, w, b, at.ON_DISCOUNT) + head(work, w, b, at.ON_MARKUP)
            after *= math.exp(beyond(moment.period, goods, j) * on_after)
            price += straddle * (after - price)
            worth += straddle * (after * rest.z - worth)
            mobile = max(beta, 0.0) * max(1.0 - get(goods, (j, at.SQUARES)) / spent, 0.0)
            pull += straddle * (mobile * (rest.others + rest.later + rest.spread) - pull)
        later.aim(price, worth, pull, public, memory, goods, j)
    later.move(beta, public, memory, goods)
    for j in range(len(goods)):
        put(goods, (j, at.Y), get(memory, (j, at.LATER_Y)))


@lean_kernel
def _period(
    total: Any,
    others: Any,
    risk: Any,
    terms: Floats,
    public: Public,
    w: Weights,
    b: int,
    memory: LaneArray,
    work: Work,
    j: int,
) -> Period:
    """Return good `j`'s period: the equilibrium's, as the network corrects it."""
    goods, thin = work.goods, thinness(memory, work.goods, j)
    spent, spread = get(goods, (j, at.SPENT)), get(goods, (j, at.SPREAD))
    # Buyers after the period come only if it is a whole one.
    buyers = max(get(goods, (j, at.LATER)) + 1.0 - terms[at.HELD], 0.0)
    buyers *= (terms[at.OTHERS] + 1.0) / terms[at.HELD]
    on_value = thin * head(work, w, b, at.ON_VALUE) + 0.2 * risk * head(work, w, b, at.ON_RISK)
    return Period(
        z=get(goods, (j, at.STOCK)),
        others=others + 2.0 * spread * head(work, w, b, at.ON_SHIFT),
        spread=spread * math.exp(2.0 * head(work, w, b, at.ON_SPREAD)),
        later=buyers * spent * math.exp(2.0 * on_value),
        floor=leftover_value(thin, w, b, work, j),
        bend=bend(total, memory, goods, j) * math.exp(2.0 * head(work, w, b, at.ON_BEND)),
        overuse=math.exp(public.most[j] + 2.0 * head(work, w, b, at.ON_PENALTY)),
    )


@lean_kernel
def _rest_of(
    period: Period, length: float, sizes: LaneArray, memory: LaneArray, goods: LaneArray, j: int
) -> Period:
    """Return good `j`'s period in its far window. The far price stands for distant buyers."""
    z, buyers = get(goods, (j, at.AFTER_STOCK)), get(goods, (j, at.AFTER_LATER))
    held, worth = min(buyers, length - 1), z * math.exp(get(memory, (j, at.LATER_Y)))
    others, spread = others_spending(held, 0.0, worth, sizes)
    soon = min(buyers - held, 3 * length) * get(goods, (j, at.SPENT))
    return Period(z, others, spread, soon, get(goods, (j, at.AFTER)), period.bend, period.overuse)
