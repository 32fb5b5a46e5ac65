"""From the later buyers' equilibrium to the network's inputs."""

import math
from typing import Any

from fisher_agents.es.layer import squash
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.columns import Local, Moment, Overall, Public
from fisher_agents.es.lookahead.later import TINY
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, lanes


@lean_kernel
def stock_worth(memory: LaneArray, goods: LaneArray, j: int) -> Any:
    """Return what good `j`'s stock is worth in the later buyers' equilibrium."""
    return math.exp(get(memory, (j, at.LATER_Y))) * get(goods, (j, at.STOCK))


@lean_kernel
def thinness(memory: LaneArray, goods: LaneArray, j: int) -> Any:
    """Return 1 for a good that is sold out, falling as 1 over the number of sales in its stock."""
    lump = get(goods, (j, at.LUMP)) + get(goods, (j, at.SPREAD))
    return lump / (lump + stock_worth(memory, goods, j))


@lean_kernel
def beyond(period: float, goods: LaneArray, j: int) -> Any:
    """Return the thinness of good `j` in its far window."""
    lump = get(goods, (j, at.LUMP))
    lump += math.sqrt(lump * period * get(goods, (j, at.SPENT)))
    return lump / (lump + get(goods, (j, at.AFTER)) * get(goods, (j, at.AFTER_STOCK)))


@lean_kernel
def noise_of(public: Public, goods: LaneArray) -> tuple[Any, Any]:
    """Return the buyers left in the shortest window, and the relative noise of their spending."""
    T = lanes(math.inf)
    for j in range(len(goods)):
        T = min(T, get(goods, (j, at.LATER)) + 1.0)
    return T, math.sqrt(len(goods) * public.lump / (len(goods) * public.lump + T))


@lean_kernel
def overall_inputs(moment: Moment, public: Public, memory: LaneArray, goods: LaneArray) -> Overall:
    """Return the market's inputs."""
    T, noise = noise_of(public, goods)
    own, total = lanes(0.0), lanes(1e-20)
    for j in range(len(goods)):
        worth = stock_worth(memory, goods, j)
        own, total = own + worth * get(memory, (j, at.OWN)), total + worth
    return Overall(
        one=lanes(1.0),
        late=2.0 / math.sqrt(T) - 0.5,
        last=2.0 / (T * T),
        noise=3.0 * noise - 1.5,
        goods=lanes(min(math.log(len(goods)), 4.0) - 2.0),
        crowd=2.0 * squash(lanes(0.5 * math.log(public.crowd / 4))),
        lump=2.0 * squash(lanes(0.7 * math.log(public.lump))) - 0.5,
        bundles=lanes(1.5 * public.bundles),
        substitution=lanes(2 / (2 - public.rho) - 2),
        hard=lanes(2.0 * public.hard),
        own=3.0 * math.sqrt(own / total) - 1.5,
        period=2.0 * squash(lanes(0.3 * math.log(moment.period))),
        unsure=lanes(2.0 * moment.unsure),
        refilled=lanes(1.5 if moment.far_steps else 0.0),
    )


@lean_kernel
def local_inputs(
    total: Any,
    moment: Moment,
    public: Public,
    sizes: LaneArray,
    memory: LaneArray,
    goods: LaneArray,
    j: int,
) -> tuple[Local, Any]:
    """Return good `j`'s inputs, and the chance that one later buyer overruns its stock."""
    terms = moment.terms[j]
    worth, later = stock_worth(memory, goods, j), get(goods, (j, at.LATER))
    lump, spent = get(goods, (j, at.LUMP)), get(goods, (j, at.SPENT))
    buyers, overruns, cubes = lanes(0.0), lanes(0.0), lanes(TINY)
    for s in range(len(sizes)):
        money, size = get(sizes, (s, at.MONEY)), get(sizes, (s, at.SIZE))
        buyers += later * money / size
        overruns += later * money * size / (size * size + worth * worth)
        cubes += money * size * size
    large, risk = cubes / (lump * spent), overruns / (1.0 + overruns)
    room = max(public.most[j] - get(memory, (j, at.LATER_Y)), 0.0)
    salvage, spread = (
        get(goods, (j, at.FLOOR)) * get(goods, (j, at.STOCK)),
        get(goods, (j, at.SPREAD)),
    )
    far_thinness = beyond(moment.period, goods, j) if terms[at.STRADDLE] else lanes(0.0)
    local = Local(
        thin=4.0 * thinness(memory, goods, j) - 1.0,
        small=4.0 * public.lump / (public.lump + worth) - 1.5,
        exposed=4.0 * large / (large + worth) - 1.0,
        variety=4.0 * (large - lump) / (large + lump),
        few=3.0 / math.sqrt(1.0 + buyers) - 1.5,
        risk=2.0 * squash(0.3 * risk * math.exp(room)) - 1.0,
        own=3.0 * math.sqrt(get(memory, (j, at.OWN))) - 1.5,
        loyal=3.0 * get(goods, (j, at.SQUARES)) / spent - 1.5,
        share=3.0 * math.sqrt(spent / total) - 1.0,
        dear=2.0 - 3.0 * squash(0.4 * room),
        salvage=2.0 * min(salvage / worth, 1.0),
        slack=3.0 * max(salvage - later * spent, 0.0) / (salvage + lump),
        expiring=2.0 * get(goods, (j, at.AT_RISK)),
        straddle=lanes(3.0 * terms[at.STRADDLE]),
        beyond=4.0 * far_thinness,
        spread=6.0 * spread / (spread + worth),
        tied=lanes(2.0 * public.tied[j]),
        final=2.0 * min(terms[at.OTHERS] / (later + 0.01), 1.0),
    )
    return local, risk
