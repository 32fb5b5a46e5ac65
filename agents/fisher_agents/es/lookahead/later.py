"""The later buyers' equilibrium, which says what each good is worth and who will buy it.

It solves `exp(y_j)·z_j = later·S_j(y) + kept_j`, where `S_j` is a buyer's expected spending on `j`
under logit choices, and `kept_j` is about one sale. The solution moves little from one buyer to the
next, so a few Newton steps from the last one follow it. Before a delivery, the later spending
counts as at least what the stock would be worth if it were left over.
"""

import math
from typing import Any

from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.columns import Public, Singles, Wants, Work
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, if_above, lanes, put

TINY = 1e-9
SOLD_OUT = 5.0  # how far above λ, in logs, hard stock that has run out is taken to be priced
SLACK_PULL = 0.1  # damps the steps of a price that is at its floor, where demand has no pull


@lean_kernel
def _weigh(wants: Wants, scale: Any, beta: Any, memory: LaneArray, work: Work) -> None:
    """Write each want's logit weight, and for each type the inverse of their sum."""
    types, starts = work.types, wants.size_starts
    for k in range(len(types)):
        put(types, (k, at.BEST), lanes(-math.inf))
        put(types, (k, at.WITH_BEST), lanes(TINY))
    for j in range(len(memory)):
        cost = beta * get(memory, (j, at.LATER_Y))
        for i in range(starts[wants.good_starts[j]], starts[wants.good_starts[j + 1]]):
            k, logit = wants.types[i], scale * wants.appeal[i] - cost
            put(work.wants, (i, at.BEST), logit)
            put(types, (k, at.BEST), max(get(types, (k, at.BEST)), logit))
    for i in range(len(work.wants)):
        k = wants.types[i]
        weight = math.exp(get(work.wants, (i, at.BEST)) - get(types, (k, at.BEST)))
        put(work.wants, (i, at.BEST), weight)
        put(types, (k, at.WITH_BEST), get(types, (k, at.WITH_BEST)) + weight)
    for k in range(len(types)):
        put(types, (k, at.WITH_BEST), 1.0 / get(types, (k, at.WITH_BEST)))


@lean_kernel
def _sum_spending(wants: Wants, money: Singles, bundles: float, work: Work) -> Any:
    """Write the spending on each good and each size of sale, and return that on all of them."""
    total = lanes(TINY)
    for j in range(len(work.goods)):
        spent, squares, lump = lanes(TINY), lanes(TINY), lanes(TINY)
        for s in range(wants.good_starts[j], wants.good_starts[j + 1]):
            here, sizes = lanes(1e-20), lanes(1e-20 * wants.sizes[s])
            for i in range(wants.size_starts[s], wants.size_starts[s + 1]):
                k = wants.types[i]
                share = get(work.wants, (i, at.BEST)) * get(work.types, (k, at.WITH_BEST))
                part = money[k] * share
                here, squares = here + part, squares + part * share
                sizes += part * share * wants.budgets[k]
            size = sizes / here + TINY if bundles else lanes(wants.sizes[s])
            put(work.sizes, (s, at.MONEY), here)
            put(work.sizes, (s, at.SIZE), size)
            spent, lump = spent + here, lump + here * size
        put(work.goods, (j, at.SPENT), spent)
        put(work.goods, (j, at.SQUARES), squares)
        put(work.goods, (j, at.LUMP), lump / spent)
        total += spent
    return total


@lean_kernel
def bend(total: Any, memory: LaneArray, goods: LaneArray, j: int) -> Any:
    """Return the elasticity of good `j`'s marginal value in its stock, from its share up to 1."""
    share = get(goods, (j, at.SPENT)) / total
    return share + (1.0 - share) * get(memory, (j, at.OWN))


@lean_kernel
def kept(total: Any, hard: float, memory: LaneArray, goods: LaneArray, j: int) -> Any:
    """Return the money that good `j`'s price keeps back from the later buyers."""
    part = bend(total, memory, goods, j)
    if hard:  # this buyer too can be sent elsewhere
        part *= part
    return math.exp(get(memory, (j, at.LOG_KEPT))) * part * get(goods, (j, at.LUMP))


@lean_kernel
def measure(
    wants: Wants, money: Singles, temperature: Any, public: Public, memory: LaneArray, work: Work
) -> tuple[Any, Any]:
    """Write the spending at `LATER_Y`. Return the money that a buyer brings, and the logit's β."""
    if public.rho > 0:
        scale = beta = 1.0 / (temperature + (1 / public.rho - 1))
    else:
        scale, beta = lanes(1.0), lanes(1 / (1 - public.rho) - 1)
    _weigh(wants, scale, beta, memory, work)
    return _sum_spending(wants, money, public.bundles, work), beta


@lean_kernel
def lift_scarce(part: float, public: Public, memory: LaneArray, goods: LaneArray, j: int) -> None:
    """Raise a good that has just sold out to this part of its price: small steps are too slow."""
    scarce = _inside(math.log(public.scrap[j] / get(goods, (j, at.STOCK))), public, j) + math.log(
        part
    )
    put(memory, (j, at.LATER_Y), max(get(memory, (j, at.LATER_Y)), scarce))


@lean_kernel
def pull_on(beta: Any, memory: LaneArray, goods: LaneArray, j: int) -> Any:
    """Return the later money that leaves good `j` as its log price rises, and write its `OWN`."""
    mobile = max(get(goods, (j, at.SPENT)) - get(goods, (j, at.SQUARES)), 0.0)
    pull = max(beta, 0.0) * get(goods, (j, at.LATER)) * mobile
    value = math.exp(get(memory, (j, at.LATER_Y))) * get(goods, (j, at.STOCK))
    put(memory, (j, at.OWN), value / (value + pull))
    return pull


@lean_kernel
def newton_step(
    wants: Wants, money: Singles, temperature: Any, public: Public, memory: LaneArray, work: Work
) -> Any:
    """Move `LATER_Y` towards the equilibrium, and return the money that a buyer brings."""
    goods = work.goods
    for j in range(len(goods)):
        lift_scarce(1.0, public, memory, goods, j)
    total, beta = measure(wants, money, temperature, public, memory, work)
    for j in range(len(goods)):
        pull, z = pull_on(beta, memory, goods, j), get(goods, (j, at.STOCK))
        demand = get(goods, (j, at.LATER)) * get(goods, (j, at.SPENT))
        salvage = get(goods, (j, at.FLOOR)) * z
        worth = max(demand, salvage) + kept(total, public.hard, memory, goods, j)
        pull = if_above(salvage, demand, SLACK_PULL * pull, pull)
        aim(worth / z, worth, pull, public, memory, goods, j)
    move(beta, public, memory, goods)
    return total


@lean_kernel
def aim(
    price: Any, worth: Any, pull: Any, public: Public, memory: LaneArray, goods: LaneArray, j: int
) -> None:
    """Note the price that good `j` should have at this spending, for a stock of this `worth`."""
    put(goods, (j, at.GAP), _inside(math.log(price), public, j) - get(memory, (j, at.LATER_Y)))
    put(goods, (j, at.GIVE), worth / (worth + pull))
    put(goods, (j, at.WEIGHT), worth)


@lean_kernel
def move(beta: Any, public: Public, memory: LaneArray, goods: LaneArray) -> None:
    """Move `LATER_Y` towards the aims.

    As in `guarded`, the Jacobian is exact along the overall price level and diagonal across it.
    """
    pressure, weight = lanes(0.0), lanes(TINY)
    for j in range(len(goods)):
        worth = get(goods, (j, at.WEIGHT))
        pressure, weight = pressure + worth * get(goods, (j, at.GAP)), weight + worth
    level, reach = pressure / weight, 2.0 / max(beta, 1.0)
    for j in range(len(goods)):
        # Neighbours move at the same time, so a good that has substitutes goes half way.
        give = get(goods, (j, at.GIVE))
        tilt = (get(goods, (j, at.GAP)) - level) * give / (2.0 - give)
        y = get(memory, (j, at.LATER_Y)) + level + min(max(tilt, 0.0 - reach), reach)
        put(memory, (j, at.LATER_Y), _inside(y, public, j))


@lean_kernel
def _inside(y: Any, public: Public, j: int) -> Any:
    return min(max(y, public.least[j]), public.most[j] + SOLD_OUT * public.hard)
