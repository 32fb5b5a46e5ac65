"""Conditions as the arrays that kernels read: one schedule for all rows, or one for each."""

import math
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.conditions.definition import Conditions

# Of a stage and a good: the amount that arrives as it starts, and that of the older open lots.
ARRIVES, KEPT = _OF_STAGE = range(2)
# Of a schedule. A row without conditions has 0 for both.
FEWEST, MOST = _OF_BUYERS = range(2)


class Schedule(NamedTuple):
    """Each row's conditions. A *stage* is a stretch in which the same lots are open.

    Attributes:
        buyers: By row, the `FEWEST` and the `MOST` buyers.
        periods: By row, the lengths of the periods. The last one repeats.
        starts: By row, when each stage starts, and then infinity.
        lots: By row, stage, `ARRIVES` or `KEPT`, and good. A good is on offer if it has either.
    """

    buyers: Floats
    periods: Floats
    starts: Floats
    lots: Floats


def blank(rows: int, m: int) -> Schedule:
    """Return the schedule of rows that have no conditions."""
    starts, lots = np.tile([0, math.inf], (rows, 1)), np.zeros((rows, 1, len(_OF_STAGE), m))
    lots[:, :, KEPT] = math.inf
    return Schedule(np.zeros((rows, len(_OF_BUYERS))), np.ones((rows, 1)), starts, lots)


def schedule_of(conditions: Conditions) -> Schedule:
    """Return the schedule of one row."""
    lots = conditions.lots()
    stages = list(lots.stages())
    table = np.zeros((1, len(stages), len(_OF_STAGE), lots.amounts.shape[1]))
    for stage, (t, now) in enumerate(stages):
        new, amounts = lots.opens[now] == t, lots.amounts[now]
        table[0, stage, ARRIVES] = amounts[new].sum(axis=0)
        table[0, stage, KEPT] = amounts[~new].sum(axis=0)
    buyers = np.array([[conditions.fewest, conditions.most]], float)
    starts = np.array([[*(t for t, _ in stages), math.inf]])
    return Schedule(buyers, np.array([conditions.periods], float), starts, table)


def with_rows(schedule: Schedule, rows: Any, one: Schedule) -> Schedule:
    """Give some rows the schedule `one`. The arrays are reused, unless they have to grow."""
    periods = max(schedule.periods.shape[1], one.periods.shape[1])
    stages, m = max(schedule.lots.shape[1], one.lots.shape[1]), schedule.lots.shape[-1]
    schedule = _padded(schedule, periods, stages, m)
    for whole, part in zip(schedule, _padded(one, periods, stages, m), strict=True):
        whole[rows] = part
    return schedule


def _padded(schedule: Schedule, periods: int, stages: int, m: int) -> Schedule:
    _, own_stages, _, own_m = schedule.lots.shape
    if (periods, stages, m) == (schedule.periods.shape[1], own_stages, own_m):
        return schedule
    lots = np.zeros((len(schedule.lots), stages, len(_OF_STAGE), m))
    lots[:, :own_stages, :, :own_m] = schedule.lots
    lengths, starts = _repeated(schedule.periods, periods), _repeated(schedule.starts, stages + 1)
    return Schedule(schedule.buyers, lengths, starts, lots)


def _repeated(table: Floats, columns: int) -> Floats:
    """Return the table with its last column repeated, up to this many."""
    return table.take(np.arange(columns), axis=1, mode="clip")
