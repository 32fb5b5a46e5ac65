"""One step of the lookahead form: from each good's windows to its price."""

import math

from fisher_agents.es.layer import see_market
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.columns import UNITS, Moment, Public, Wants, Weights, Work
from fisher_agents.es.lookahead.inputs import (
    noise_of,
    overall_inputs,
)
from fisher_agents.es.lookahead.later import kept, newton_step
from fisher_agents.es.lookahead.one_buyer import price_one_buyer
from fisher_agents.es.lookahead.outputs import dial
from fisher_agents.es.lookahead.period import held_step
from fisher_agents.es.lookahead.steering import sweep
from fisher_agents.es.lookahead.ties import OTHER, USUAL
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import WIDTH, LaneArray, get, lanes, put, read, write


@lean_kernel
def set_prices(
    observation: Floats,
    windows: Floats,
    moment: Moment,
    public: Public,
    wants: Wants,
    w: Weights,
    memories: LaneArray,
    work: Work,
    prices: Floats,
    tie_widths: Floats,
) -> None:
    """Write each row's prices, and the width of its near ties if the prices will be held."""
    goods = work.goods
    for block in range(len(memories)):
        row, b = block * WIDTH, block % len(w.units)
        memory, far = memories[block, at.NEAR], memories[block, at.FAR]
        for j in range(len(goods)):
            put(goods, (j, at.FLOOR), lanes(0.0))
        if moment.far_steps:
            _read_window(windows[at.FAR_STOCK], windows[at.FAR_BUYERS], row, public, goods)
            _follow_far(moment, public, wants, far, work)
        if public.lots:
            _read_window(windows[at.NEAR_STOCK], windows[at.BUYERS], row, public, goods)
        for j in range(len(goods)):
            if public.lots:
                put(goods, (j, at.AT_RISK), read(windows[at.EXPIRING], row, j))
            else:
                put(goods, (j, at.STOCK), max(read(observation, row, j) * public.worth[j], 1e-9))
                put(goods, (j, at.LATER), lanes(max(moment.terms[j, at.NEAR_BUYERS] - 1, 0.0)))

        overall = overall_inputs(moment, public, memory, goods)
        _, noise = noise_of(public, goods)
        # Held prices cannot answer this period's choices, so they are planned for sharper ones.
        held = moment.period > 1 and not public.hard
        temperature = (0.12 if held else 0.25) * noise * dial(w, b, at.TEMPERATURE, overall) + 1e-3
        see_market(work.layer, UNITS, w.units, b, at.OVERALL, overall)
        if held:
            for _ in range(moment.newton_steps):
                held_step(temperature, moment, public, wants, w, b, memory, work)
        else:
            price_one_buyer(temperature, moment, public, wants, w, b, memory, work)

        stride = 0.05 * dial(w, b, at.STRIDE, overall)
        for _ in range(moment.sweeps):
            sweep(wants, moment.money_now, stride, public, work)
            stride *= 0.4
        for j in range(len(goods)):
            write(prices, row, j, math.exp(get(goods, (j, at.Y))) * public.anchor[j])
        if moment.period > 1:
            write(tie_widths, row, USUAL, 0.12 * noise * dial(w, b, at.USUAL_TIES, overall))
            write(tie_widths, row, OTHER, 0.12 * noise * dial(w, b, at.OTHER_TIES, overall))


@lean_kernel
def _read_window(stock: Floats, buyers: Floats, row: int, public: Public, goods: LaneArray) -> None:
    for j in range(len(goods)):
        put(goods, (j, at.STOCK), max(read(stock, row, j) * public.worth[j], 1e-9))
        put(goods, (j, at.LATER), max(read(buyers, row, j) - 1.0, 0.0))


@lean_kernel
def _follow_far(moment: Moment, public: Public, wants: Wants, far: LaneArray, work: Work) -> None:
    """Follow the far windows' equilibrium, and write each good's `FLOOR` and what is `AFTER` it."""
    goods, total = work.goods, lanes(1.0)
    _, noise = noise_of(public, goods)
    for _ in range(moment.far_steps):
        total = newton_step(wants, moment.money_far, 0.2 * noise + 1e-3, public, far, work)
    for j in range(len(goods)):
        price = math.exp(get(far, (j, at.LATER_Y)))
        guard = kept(total, public.hard, far, goods, j) / get(goods, (j, at.STOCK))
        put(goods, (j, at.AFTER), price)
        put(goods, (j, at.AFTER_STOCK), get(goods, (j, at.STOCK)))
        put(goods, (j, at.AFTER_LATER), get(goods, (j, at.LATER)))
        put(goods, (j, at.FLOOR), moment.terms[j, at.CARRIES] * max(price - guard, 0.0))
