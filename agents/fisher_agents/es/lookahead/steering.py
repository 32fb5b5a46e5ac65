"""Moves prices so that linear buyers choose the goods that cost the seller least.

A sweep takes each good in turn, tries a few prices for it, and keeps the one with the best
`E[w·log(u·x) − cost(x)]` over the next buyer's type.
"""

import math
from typing import Any

from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.columns import Public, Singles, Wants, Work
from fisher_agents.es.lookahead.cost import Curve, cost, curve_of
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, if_above, lanes, put

TRIES = 8
TRIED_Y, TRIED_PER_BUDGET, TRIED_GAIN = OF_TRY = range(3)
_MARGIN = 1e-4  # in log prices, by which a move passes a tie
_NOTHING = -1e4  # the appeal of having no good to buy


@lean_kernel
def sweep(wants: Wants, money: Singles, stride: Any, public: Public, work: Work) -> None:
    """Improve each good's `Y` once."""
    _forget(work.types)
    for j in range(len(work.goods) - 1, -1, -1):
        _offer(wants, j, work, True)
    _forget(work.types)
    for j in range(len(work.goods)):
        curve = curve_of(work.goods, j)
        above, below = _rivals(wants, j, work)
        _choose_tries(above, below, stride, curve, public, j, work)
        _keep_best(wants, money, curve, j, work)
        _offer(wants, j, work, False)


@lean_kernel
def _forget(types: LaneArray) -> None:
    for k in range(len(types)):
        put(types, (k, at.BEST), lanes(_NOTHING))


@lean_kernel
def _offer(wants: Wants, j: int, work: Work, noting: bool) -> None:
    """Let the types consider good `j`. If `noting`, each want first notes its type's choice."""
    y, curve = get(work.goods, (j, at.Y)), curve_of(work.goods, j)
    per_budget = math.exp(0.0 - y)
    for s in range(wants.good_starts[j], wants.good_starts[j + 1]):
        paid = cost(curve, wants.sizes[s] * per_budget) / wants.sizes[s]
        for i in range(wants.size_starts[s], wants.size_starts[s + 1]):
            k, appeal = wants.types[i], wants.appeal[i] - y
            best, gain = get(work.types, (k, at.BEST)), get(work.types, (k, at.WITH_BEST))
            if noting:
                put(work.wants, (i, at.BEST), best)
                put(work.wants, (i, at.WITH_BEST), gain)
            put(work.types, (k, at.BEST), max(best, appeal))
            put(work.types, (k, at.WITH_BEST), if_above(appeal, best, appeal - paid, gain))


@lean_kernel
def _rivals(wants: Wants, j: int, work: Work) -> tuple[Any, Any]:
    """Note for each want of good `j` the `y` at which its type goes elsewhere, and the gain there.

    Return the nearest such `y` above the present one, and the nearest below.
    """
    y, starts = get(work.goods, (j, at.Y)), wants.size_starts
    above, below = y + 1.0, y - 1.0
    for i in range(starts[wants.good_starts[j]], starts[wants.good_starts[j + 1]]):
        k = wants.types[i]
        earlier, later = get(work.types, (k, at.BEST)), get(work.wants, (i, at.BEST))
        gains = get(work.types, (k, at.WITH_BEST)), get(work.wants, (i, at.WITH_BEST))
        best = max(earlier, later)
        gain = if_above(best, lanes(_NOTHING), if_above(earlier, later, *gains), lanes(0.0))
        tie = wants.appeal[i] - best
        put(work.wants, (i, at.BEST), tie)
        put(work.wants, (i, at.WITH_BEST), gain - wants.appeal[i])
        above = if_above(tie, y, min(above, tie), above)
        below = if_above(tie, y, below, max(below, tie))
    return above, below


@lean_kernel
def _choose_tries(
    above: Any, below: Any, stride: Any, curve: Curve, public: Public, j: int, work: Work
) -> None:
    """Try staying, passing the nearest ties, a few strides, and selling out to a typical buyer."""
    y = get(work.goods, (j, at.Y))
    sold_out = math.log(get(work.goods, (j, at.LUMP)) / curve.z) + _MARGIN
    tries = (
        y, above + _MARGIN, below - _MARGIN, y + stride, y - stride, y + 3.0 * stride,
        y - 3.0 * stride, sold_out,
    )  # fmt: skip
    for g in range(TRIES):
        tried = min(max(tries[g], public.least[j]), max(y, public.most[j]))
        put(work.tries, (g, TRIED_Y), tried)
        put(work.tries, (g, TRIED_PER_BUDGET), math.exp(0.0 - tried))
        put(work.tries, (g, TRIED_GAIN), lanes(0.0))


@lean_kernel
def _keep_best(wants: Wants, money: Singles, curve: Curve, j: int, work: Work) -> None:
    tries, zero = work.tries, lanes(0.0)
    for s in range(wants.good_starts[j], wants.good_starts[j + 1]):
        for g in range(TRIES):
            y, x = get(tries, (g, TRIED_Y)), wants.sizes[s] * get(tries, (g, TRIED_PER_BUDGET))
            paid, total = y + cost(curve, x) / wants.sizes[s], zero
            for i in range(wants.size_starts[s], wants.size_starts[s + 1]):
                loss = paid + get(work.wants, (i, at.WITH_BEST))
                total -= money[wants.types[i]] * if_above(
                    get(work.wants, (i, at.BEST)), y, loss, zero
                )
            put(tries, (g, TRIED_GAIN), get(tries, (g, TRIED_GAIN)) + total)
    y, best = get(tries, (0, TRIED_Y)), get(tries, (0, TRIED_GAIN)) + 1e-6
    for g in range(1, TRIES):
        gain = get(tries, (g, TRIED_GAIN))
        y, best = if_above(gain, best, get(tries, (g, TRIED_Y)), y), max(gain, best)
    put(work.goods, (j, at.Y), y)
