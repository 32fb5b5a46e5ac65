"""From the later buyers' equilibrium to each good's cost curve, and to one buyer's prices."""

import math
from typing import Any

from fisher_agents.es.layer import see_good
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead import later
from fisher_agents.es.lookahead.columns import UNITS, Moment, Public, Wants, Weights, Work
from fisher_agents.es.lookahead.cost import curve_of, fair_price
from fisher_agents.es.lookahead.held import others_spending
from fisher_agents.es.lookahead.inputs import (
    local_inputs,
    stock_worth,
    thinness,
)
from fisher_agents.es.lookahead.later import bend, kept, newton_step
from fisher_agents.es.lookahead.outputs import head, leftover_value
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, lanes, put


@lean_kernel
def price_one_buyer(
    temperature: Any,
    moment: Moment,
    public: Public,
    wants: Wants,
    w: Weights,
    b: int,
    memory: LaneArray,
    work: Work,
) -> None:
    """Write each good's `Y`. Hard stock cannot be overrun, so this serves its periods too."""
    goods, total = work.goods, lanes(1.0)
    for _ in range(moment.newton_steps):
        total = newton_step(wants, moment.money_near, temperature, public, memory, work)
    for j in range(len(goods)):
        sizes, terms = work.sizes[wants.good_starts[j] : wants.good_starts[j + 1]], moment.terms[j]
        spread = lanes(0.0)
        if moment.period > 1:
            worth = stock_worth(memory, goods, j)
            _, spread = others_spending(terms[at.OTHERS], terms[at.VARIANCE], worth, sizes)
        put(goods, (j, at.SPREAD), spread)
        local, risk = local_inputs(total, moment, public, sizes, memory, goods, j)
        see_good(work.layer, UNITS, w.units, b, local)
        _set_curve(total, risk, public, w, b, memory, work, j)
        markup = head(work, w, b, at.ON_MARKUP) * thinness(memory, goods, j)
        if public.hard:  # a buyer cannot overrun the stock, and spends the rest elsewhere
            y = get(memory, (j, at.LATER_Y)) + 2.0 * markup
            y += (0.3 + public.bundles) * spread / (spread + stock_worth(memory, goods, j))
            if terms[at.STRADDLE]:
                after = math.log(get(goods, (j, at.AFTER)))
                y = after + (1.0 - terms[at.STRADDLE]) * min(y - after, 0.5) + markup
        else:
            y = math.log(fair_price(curve_of(goods, j), sizes)) + public.bundles * markup
        put(goods, (j, at.Y), y)


@lean_kernel
def _set_curve(
    total: Any, risk: Any, public: Public, w: Weights, b: int, memory: LaneArray, work: Work, j: int
) -> None:
    """Write good `j`'s cost curve: the equilibrium's, as the network corrects it."""
    goods, cap = work.goods, math.exp(public.most[j])
    z, lump, thin = get(goods, (j, at.STOCK)), get(goods, (j, at.LUMP)), thinness(memory, goods, j)
    price = math.exp(get(memory, (j, at.LATER_Y)))
    held = kept(total, public.hard, memory, goods, j) * (1.0 + head(work, w, b, at.ON_DISCOUNT))
    value = max(price - held / z, 0.0) * math.exp(2.0 * thin * head(work, w, b, at.ON_VALUE))
    bent = bend(total, memory, goods, j) * math.exp(2.0 * head(work, w, b, at.ON_BEND))
    if public.lots:  # stock that will be left over anyway loses little value with a sale
        value = max(value, leftover_value(thin, w, b, work, j))
        demand = get(goods, (j, at.LATER)) * get(goods, (j, at.SPENT)) + later.TINY
        bent *= demand / max(get(goods, (j, at.FLOOR)) * z, demand)
    value += risk * thin * math.sqrt(cap * price) * head(work, w, b, at.ON_RISK)
    value = min(max(value, 1e-3 * price), cap)
    edge = bent * value * z / (cap - 0.99 * value)  # at which the last unit would cost λ
    edge *= 0.5 + math.exp(3.0 * head(work, w, b, at.ON_EDGE) - 0.7)
    put(goods, (j, at.VALUE), value)
    put(goods, (j, at.BEND), bent)
    put(goods, (j, at.EDGE), edge + 1e-6 * z)
    put(goods, (j, at.OVERUSE), lanes(cap))
    put(goods, (j, at.HUMP), lump * (value / price) * head(work, w, b, at.ON_HUMP))
    put(goods, (j, at.HUMP_WIDTH), lump / price * math.exp(head(work, w, b, at.ON_WIDTH)))
    put(memory, (j, at.LOG_KEPT), min(max(2.0 * head(work, w, b, at.ON_KEPT), -3.0), 3.0))
