"""Under selling conditions, the stock and the buyers that each good's price answers to.

A good's *near* window runs to its next delivery, and holds the stock on hand. Its *far* window is
the setting's outlook if that delivery had already come. The far equilibrium then says what a unit
that is left over from the near window is worth.
"""

import math
from typing import Any

from fisher_agents.es.lookahead import columns as at
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.conditions.outlook import expected_buyers, stage_at, window
from fisher_gym.fisher.conditions.schedule import ARRIVES, FEWEST, KEPT, MOST, Schedule


@lean_kernel
def set_terms(schedule: Schedule, t: float, period: float, terms: Floats) -> tuple[float, bool]:
    """Write what the clock says of each good, if `period` buyers meet the next prices.

    Return the buyers in the shortest window, and whether any delivery is to come.
    """
    fewest, most = schedule.buyers[0, FEWEST], schedule.buyers[0, MOST]
    starts, lots, stage = schedule.starts[0], schedule.lots[0], stage_at(schedule, 0, t)
    shortest, refilled = math.inf, False
    for j in range(len(terms)):
        delivery = stage + 1
        while starts[delivery] < most and lots[delivery, ARRIVES, j] == 0:
            delivery += 1
        closing = stage + 1
        while closing < delivery and lots[closing, KEPT, j] > 0:
            closing += 1
        until = min(starts[closing], most)
        offered = lots[stage, ARRIVES, j] + lots[stage, KEPT, j] > 0
        held, others, variance = _held_buyers(t, min(period, until - t), fewest, most)
        end = min(t + period, most)
        after = expected_buyers(t, end, fewest, most)
        after -= expected_buyers(t, min(starts[delivery], end), fewest, most)
        delivered = starts[delivery] < most
        terms[j, at.CLOSING] = closing
        terms[j, at.DELIVERY] = delivery if delivered else 0
        terms[j, at.CARRIES] = delivered and lots[delivery, KEPT, j] > 0
        terms[j, at.NEAR_BUYERS] = expected_buyers(t, until, fewest, most)
        terms[j, at.HELD], terms[j, at.OTHERS], terms[j, at.VARIANCE] = held, others, variance
        terms[j, at.STRADDLE] = after / (after + held * offered) if after > 0 else 0.0
        shortest = min(shortest, terms[j, at.NEAR_BUYERS])
        refilled |= delivered
    return shortest, refilled


@lean_kernel
def _held_buyers(t: float, period: float, fewest: float, most: float) -> tuple[float, float, float]:
    """Return a period's expected buyers, and the mean and variance of the others that one meets."""
    first = second = third = 0.0
    for i in range(1, int(period) + 1):
        chance = min((most - t - i + 1) / (most - max(fewest - 1, t)), 1.0)  # that buyer i comes
        first += chance
        second += chance * (2 * i - 1)
        third += chance * (3.0 * i * (i - 1) + 1)
    return first, second / first - 1, max(third / first - (second / first) ** 2, 0.0)


@lean_kernel
def set_windows(
    schedule: Schedule, t: float, margin: float, terms: Floats, observation: Floats, windows: Floats
) -> None:
    """Write each row's windows, for a seller who keeps stock for `margin` more buyers."""
    for j in range(len(terms)):
        delivery = int(terms[j, at.DELIVERY])
        for row in range(len(observation)):
            windows[at.NEAR_STOCK, row, j] = max(observation[row, j], 0.0)
            windows[at.BUYERS, row, j] = terms[j, at.NEAR_BUYERS]
            windows[at.EXPIRING, row, j] = 0.0
        for stage in range(stage_at(schedule, 0, t) + 1, int(terms[j, at.CLOSING]) + 1):
            if schedule.starts[0, stage] < schedule.buyers[0, MOST]:
                _hurry(schedule, t, stage, margin / 2, terms[j], j, windows)
        for row in range(len(observation)):
            stock, buyers = windows[at.NEAR_STOCK, row, j], windows[at.BUYERS, row, j]
            if delivery:
                stock, buyers = _far(schedule, t, margin, terms[j], j, stock, buyers)
            windows[at.FAR_STOCK, row, j], windows[at.FAR_BUYERS, row, j] = stock, buyers


@lean_kernel
def _hurry(
    schedule: Schedule, t: float, stage: int, extra: float, terms: Floats, j: int, windows: Floats
) -> None:
    """Count fewer buyers for good `j`, in the rows where some would expire as this stage starts."""
    fewest, most = schedule.buyers[0, FEWEST], schedule.buyers[0, MOST]
    soon = expected_buyers(t, schedule.starts[0, stage], fewest, most)
    kept, held, near = schedule.lots[0, stage, KEPT, j], terms[at.HELD], terms[at.NEAR_BUYERS]
    # What is kept must serve the rest of the period at the same price, which bounds the pace.
    sellable = kept * held * soon / ((held - soon) * near) if soon < held else math.inf
    for row in range(windows.shape[1]):
        expiring = min(windows[at.NEAR_STOCK, row, j] - kept, sellable)
        if expiring > 0:
            windows[at.NEAR_STOCK, row, j] = stock = kept + expiring
            buyers = stock * (soon + extra) / expiring - extra
            windows[at.BUYERS, row, j] = min(windows[at.BUYERS, row, j], buyers)
            at_risk = expiring * near / (expiring * near + stock * soon)
            windows[at.EXPIRING, row, j] = max(windows[at.EXPIRING, row, j], at_risk)


@lean_kernel
def _far(
    schedule: Schedule, t: float, margin: float, terms: Floats, j: Any, stock: float, buyers: float
) -> tuple[float, float]:
    """Return good `j`'s far window, given the `stock` and the `buyers` of its near one."""
    delivery = int(terms[at.DELIVERY])
    kept, arrives = schedule.lots[0, delivery, KEPT, j], schedule.lots[0, delivery, ARRIVES, j]
    if not terms[at.CARRIES]:
        return window(schedule, 0, delivery, schedule.starts[0, delivery], j, arrives, margin)
    far_stock, far_buyers = window(schedule, 0, delivery, t, j, stock + arrives, margin)
    hurried = stock if buyers < terms[at.NEAR_BUYERS] else stock - kept
    return max(far_stock, hurried * (far_buyers + margin) / (buyers + margin)), far_buyers
