"""How fast each good can be sold from now on, given the lots to come and the buyers who may.

Plot a good's cumulative sales against the expected number of buyers. They must stay below what has
arrived, and above what would otherwise have expired. With logarithmic utilities, the best path
between those two staircases is a taut string. Its first straight piece is the good's *window*: an
amount to sell, and the buyers to sell it to. With one lot, that is the whole sale.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.columns import SERVED
from fisher_gym.fisher.conditions.schedule import ARRIVES, FEWEST, KEPT, MOST, Schedule


class Outlook(NamedTuple):
    """Each good's window, in arrays by episode and good.

    Attributes:
        stock: The amount to sell. It includes deliveries that arrive within the window.
        buyers: The expected number of buyers in the window.
    """

    stock: Floats
    buyers: Floats

    def stock_for(self, buyers: Floats, extra: float) -> Floats:
        """Return the stock for so many buyers, at the pace of each window with `extra` more."""
        return self.stock * (buyers + extra) / (self.buyers + extra)


@register_jitable
def expected_buyers(t: Any, until: Any, fewest: Any, most: Any) -> Any:
    """Return the expected number of buyers from time `t` to `until`, given that one more comes."""
    if fewest == most:
        return until - t
    one_more = np.minimum((most - t) / (most - fewest + 1), 1.0)
    return (_after(t, fewest, most) - _after(until, fewest, most)) / np.maximum(one_more, 1e-300)


@register_jitable
def _after(t: Any, fewest: Any, most: Any) -> Any:
    """Return `E[max(N − t, 0)]`."""
    unsure = np.maximum(most - np.maximum(t, fewest), 0.0)
    return np.maximum(fewest - t, 0.0) + unsure * (unsure + 1) / (2 * (most - fewest + 1))


def outlook(schedule: Schedule, observation: Floats, extra: float) -> Outlook:
    """Return the windows of a seller who keeps stock for `extra` more buyers in each."""
    found = Outlook(*np.empty((2, len(observation), observation.shape[1] - 1)))
    _windows(schedule, observation, extra, *found)
    return found


@lean_kernel
def _windows(
    schedule: Schedule, state: Floats, extra: float, stock: Floats, buyers: Floats
) -> None:
    for row in range(len(state)):
        k = row if len(schedule.starts) > 1 else 0
        row_windows(schedule, k, state[row], extra, stock[row], buyers[row])


@lean_kernel
def row_windows(
    schedule: Schedule, k: Any, state: Floats, extra: float, stock: Floats, buyers: Floats
) -> float:
    """Write a window for each entry of `stock`, and return the buyers in the shortest."""
    t, shortest = state[SERVED], math.inf
    stage = stage_at(schedule, k, t)
    for j in range(len(stock)):
        stock[j], buyers[j] = window(schedule, k, stage, t, j, state[j], extra)
        shortest = min(shortest, buyers[j])
    return shortest


@lean_kernel
def stage_at(schedule: Schedule, k: Any, t: float) -> int:
    """Return the stage of schedule `k` that the next buyer meets."""
    stage = 0
    while schedule.starts[k, stage + 1] <= t:
        stage += 1
    return stage


@lean_kernel
def window(
    schedule: Schedule, k: Any, stage: int, t: float, j: Any, on_hand: float, extra: float
) -> tuple[float, float]:
    """Return good `j`'s window. If it is not on offer, that is its next one."""
    fewest, most = schedule.buyers[k, FEWEST], schedule.buyers[k, MOST]
    starts, lots, arrived, before = schedule.starts, schedule.lots, max(on_hand, 0.0), 0.0
    while lots[k, stage, ARRIVES, j] + lots[k, stage, KEPT, j] == 0 and starts[k, stage + 1] < most:
        stage += 1
        arrived, before = (
            lots[k, stage, ARRIVES, j],
            expected_buyers(t, starts[k, stage], fewest, most),
        )
    # The fastest pace that never runs out, and the slowest that lets nothing expire.
    fastest, slowest = math.inf, 0.0
    runs_out = expires = (0.0, 0.0)
    while True:
        stage += 1
        buyers = expected_buyers(t, min(starts[k, stage], most), fewest, most) - before
        kept = lots[k, stage, KEPT, j] if starts[k, stage] < most else 0.0
        span = max(buyers + extra, 1e-300)
        if (arrived - kept) / span > fastest:
            return runs_out
        if arrived / span < slowest:
            return expires
        if kept == 0:
            return arrived, buyers
        if arrived / span <= fastest:
            fastest, runs_out = arrived / span, (arrived, buyers)
        if (arrived - kept) / span >= slowest:
            slowest, expires = (arrived - kept) / span, (arrived - kept, buyers)
        arrived += lots[k, stage, ARRIVES, j]
