"""From the later buyers' equilibrium to each good's cost curve, and from those to prices."""

import math
from typing import Any, NamedTuple

from fisher_agents.es.layer import output, see_good, see_market, squash
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.columns import UNITS, Local, Overall, Public, Wants, Weights, Work
from fisher_agents.es.lookahead.cost import curve_of, fair_price
from fisher_agents.es.lookahead.later import TINY, bend, kept, newton_step
from fisher_agents.es.lookahead.steering import sweep
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, dot, get, lanes, put, read, write


class Moment(NamedTuple):
    """What depends on the step, and is the same for the whole batch."""

    money_now: Floats  # what each type is expected to bring with the next buyer
    money_later: Floats  # the same, for each of the buyers after that
    newton_steps: int
    sweeps: int


@lean_kernel
def set_prices(
    observation: Floats,
    buyers_left: Floats,
    moment: Moment,
    public: Public,
    wants: Wants,
    w: Weights,
    memories: LaneArray,
    work: Work,
    prices: Floats,
) -> None:
    """Write each row's prices."""
    m, goods = len(public.anchor), work.goods
    for block in range(len(memories)):
        row, b, memory = block * WIDTH, block % len(w.units), memories[block]
        for j in range(m):
            put(goods, (j, at.STOCK), max(read(observation, row, j) * public.worth[j], 1e-9))
        T = max(read(buyers_left, row, 0), 1.0)
        noise = math.sqrt(m * public.lump / (m * public.lump + T))
        overall = _overall_inputs(T, noise, public, memory, goods)
        temperature = 0.25 * noise * math.exp(dot(w.dials, (b, at.TEMPERATURE, 0), overall)) + 1e-3
        total = lanes(1.0)
        for _ in range(moment.newton_steps):
            total = newton_step(
                wants, moment.money_later, T - 1.0, temperature, public, memory, work
            )

        see_market(work.layer, UNITS, w.units, b, at.OVERALL, overall)
        for j in range(m):
            sizes = work.sizes[wants.good_starts[j] : wants.good_starts[j + 1]]
            local, risk = _local_inputs(T - 1.0, total, public, sizes, memory, goods, j)
            see_good(work.layer, UNITS, w.units, b, local)
            _set_curve(total, risk, public, w, b, memory, work, j)
            markup = _head(work, w, b, at.ON_MARKUP) * _thinness(memory, goods, j)
            if public.hard:  # a buyer cannot overrun the stock, and spends the rest elsewhere
                y = get(memory, (j, at.LATER_Y)) + 2.0 * markup
            else:
                y = math.log(fair_price(curve_of(goods, j), sizes)) + public.bundles * markup
            put(goods, (j, at.Y), y)

        stride = 0.05 * math.exp(dot(w.dials, (b, at.STRIDE, 0), overall))
        for _ in range(moment.sweeps):
            sweep(wants, moment.money_now, stride, public, work)
            stride *= 0.4
        for j in range(m):
            write(prices, row, j, math.exp(get(goods, (j, at.Y))) * public.anchor[j])


@lean_kernel
def _head(work: Work, w: Weights, b: int, head: int) -> Any:
    return output(work.layer, UNITS, w.units, b, at.OUT + head, get(w.heads, (b, head)))


@lean_kernel
def _worth(memory: LaneArray, goods: LaneArray, j: int) -> Any:
    """Return what good `j`'s stock is worth in the later buyers' equilibrium."""
    return math.exp(get(memory, (j, at.LATER_Y))) * get(goods, (j, at.STOCK))


@lean_kernel
def _thinness(memory: LaneArray, goods: LaneArray, j: int) -> Any:
    """Return 1 for a good that is sold out, falling as 1 over the number of sales in its stock."""
    lump = get(goods, (j, at.LUMP))
    return lump / (lump + _worth(memory, goods, j))


@lean_kernel
def _overall_inputs(
    T: Any, noise: Any, public: Public, memory: LaneArray, goods: LaneArray
) -> Overall:
    own, total = lanes(0.0), lanes(1e-20)
    for j in range(len(goods)):
        worth = _worth(memory, goods, j)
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
    )


@lean_kernel
def _local_inputs(
    later: Any,
    total: Any,
    public: Public,
    sizes: LaneArray,
    memory: LaneArray,
    goods: LaneArray,
    j: int,
) -> tuple[Local, Any]:
    """Return good `j`'s inputs, and the chance that one later buyer overruns its stock."""
    worth, lump, spent = (
        _worth(memory, goods, j),
        get(goods, (j, at.LUMP)),
        get(goods, (j, at.SPENT)),
    )
    buyers, overruns, cubes = lanes(0.0), lanes(0.0), lanes(TINY)
    for s in range(len(sizes)):
        money, size = get(sizes, (s, at.MONEY)), get(sizes, (s, at.SIZE))
        buyers += later * money / size
        overruns += later * money * size / (size * size + worth * worth)
        cubes += money * size * size
    large, risk = cubes / (lump * spent), overruns / (1.0 + overruns)
    room = max(public.most[j] - get(memory, (j, at.LATER_Y)), 0.0)
    local = Local(
        thin=4.0 * _thinness(memory, goods, j) - 1.0,
        small=4.0 * public.lump / (public.lump + worth) - 1.5,
        exposed=4.0 * large / (large + worth) - 1.0,
        variety=4.0 * (large - lump) / (large + lump),
        few=3.0 / math.sqrt(1.0 + buyers) - 1.5,
        risk=2.0 * squash(0.3 * risk * math.exp(room)) - 1.0,
        own=3.0 * math.sqrt(get(memory, (j, at.OWN))) - 1.5,
        loyal=3.0 * get(goods, (j, at.SQUARES)) / spent - 1.5,
        share=3.0 * math.sqrt(spent / total) - 1.0,
        dear=2.0 - 3.0 * squash(0.4 * room),
    )
    return local, risk


@lean_kernel
def _set_curve(
    total: Any, risk: Any, public: Public, w: Weights, b: int, memory: LaneArray, work: Work, j: int
) -> None:
    """Write good `j`'s cost curve: the equilibrium's, as the network corrects it."""
    goods, cap = work.goods, math.exp(public.most[j])
    z, lump, thin = get(goods, (j, at.STOCK)), get(goods, (j, at.LUMP)), _thinness(memory, goods, j)
    price = math.exp(get(memory, (j, at.LATER_Y)))
    held = kept(total, public.hard, memory, goods, j) * (1.0 + _head(work, w, b, at.ON_DISCOUNT))
    value = max(price - held / z, 0.0) * math.exp(2.0 * thin * _head(work, w, b, at.ON_VALUE))
    value += risk * thin * math.sqrt(cap * price) * _head(work, w, b, at.ON_RISK)
    value = min(max(value, 1e-3 * price), cap)
    bent = bend(total, memory, goods, j) * math.exp(2.0 * _head(work, w, b, at.ON_BEND))
    edge = bent * value * z / (cap - 0.99 * value)  # at which the last unit would cost λ
    edge *= 0.5 + math.exp(3.0 * _head(work, w, b, at.ON_EDGE) - 0.7)
    put(goods, (j, at.VALUE), value)
    put(goods, (j, at.BEND), bent)
    put(goods, (j, at.EDGE), edge + 1e-6 * z)
    put(goods, (j, at.OVERUSE), lanes(cap))
    put(goods, (j, at.HUMP), lump * (value / price) * _head(work, w, b, at.ON_HUMP))
    put(goods, (j, at.HUMP_WIDTH), lump / price * math.exp(_head(work, w, b, at.ON_WIDTH)))
    put(memory, (j, at.LOG_KEPT), min(max(2.0 * _head(work, w, b, at.ON_KEPT), -3.0), 3.0))
