"""How the family env's features take in selling conditions.

The buyers who meet one price count as one buyer, since a seller sees only their total. The stock
and the buyers left are those of the setting's `outlook`, brought to its shortest window. Nothing
here reads an episode's own number of buyers.
"""

import math
from typing import Any

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.conditions.outlook import row_windows, stage_at
from fisher_gym.fisher.conditions.schedule import ARRIVES, FEWEST, MOST, Schedule
from fisher_gym.fisher.scaling import bounded

OF_CONDITIONS = ("period", "unsure", "delivery", "on_hand")  # each is 0 in a plain sale
_PERIOD, _UNSURE, _DELIVERY, _ON_HAND = range(-len(OF_CONDITIONS), 0)

# Of a row: whether its buyers keep money, its mean period, and the periods beyond its window.
KEEPS_MONEY, PERIOD, BEYOND = TERMS = range(3)


@lean_kernel
def see_conditions(
    constants: Floats,
    schedule: Schedule,
    rows: Ints,
    state: Floats,
    terms: Floats,
    seen: Floats,
    buyers: Floats,
    features: Any,
) -> None:
    """Write these rows' states as `seen` in periods, their `BEYOND`, and their last features."""
    for row in rows:
        k, t = row if len(constants) > 1 else 0, state[row, at.SERVED]
        numbers, period = constants[k, at.NUMBERS], terms[row, PERIOD]
        m, margin = int(numbers[at.M]), numbers[at.MARGIN]
        seen[row, at.SERVED] = t / period
        if not numbers[at.CONDITIONED]:
            terms[row, BEYOND] = 0.0
            for j in range(m):
                seen[row, j] = state[row, j]
                for column in range(_PERIOD, 0):
                    features[row, j, column] = 0.0
            continue
        shortest = row_windows(schedule, k, state[row], margin, seen[row, :m], buyers)
        stage, left = stage_at(schedule, k, t), max(shortest, period)
        fewest, most = schedule.buyers[k, FEWEST], schedule.buyers[k, MOST]
        terms[row, BEYOND] = (most - t - left) / period
        for j in range(m):
            sale = constants[k, at.D, j] * m  # one buyer's, at the reference price
            on_hand = (max(state[row, j], 0.0) + sale) / (seen[row, j] + sale)
            wait = _next_delivery(schedule, k, stage, j) - t
            features[row, j, _PERIOD] = bounded(math.log(period))
            features[row, j, _UNSURE] = 2 * max(most - max(fewest, t + 1), 0) / max(most - t, 1)
            features[row, j, _DELIVERY] = 2 * math.sqrt(period / (period + wait))
            features[row, j, _ON_HAND] = bounded(math.log(on_hand))
            seen[row, j] *= (left + margin) / (buyers[j] + margin)  # which keeps pacing's price


@lean_kernel
def _next_delivery(schedule: Schedule, k: Any, stage: int, j: int) -> float:
    """Return when good `j` is next delivered, which is never after its last delivery."""
    stage += 1
    while schedule.starts[k, stage] < math.inf and schedule.lots[k, stage, ARRIVES, j] == 0:
        stage += 1
    return schedule.starts[k, stage]
