"""The hindsight optimum when stock comes in lots, of which a buyer gets only those on hand.

A few lots are the goods of an ordinary market. Many would give each buyer hundreds of equal goods,
so there each stage has its own goods instead, and stock is stored from one stage to the next.
"""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.limits import MAX_CELLS, MAX_GOODS, count
from fisher_gym.fisher.arrivals import Arrivals
from fisher_gym.fisher.conditions.definition import Conditions, Lots
from fisher_gym.fisher.conditions.schedule import ARRIVES, KEPT, schedule_of
from fisher_gym.fisher.equilibrium import optimal_welfare
from fisher_gym.fisher.equilibrium.storage import welfare_with_storage
from fisher_gym.fisher.hindsight import Groups, number_of_groups, who_came
from fisher_gym.fisher.utility import Utility

FEW_LOTS = 50  # with more, storage is quicker and smaller
# The limits of storage: its memory grows as the first, and its time as the second.
MAX_VALUES, MAX_WORK = 10_000_000, 5_000_000_000


def optimum_with_lots(
    arrivals: Arrivals, keys: Keys, conditions: Conditions, utility: Utility
) -> Floats:
    """Return the optimum of each episode. A buyer who wants nothing on offer is left out."""
    schedule, lots = schedule_of(conditions), conditions.lots()
    starts = schedule.starts[0, :-1].astype(np.int64)
    arrives, kept = schedule.lots[0, :, ARRIVES], schedule.lots[0, :, KEPT]
    as_goods = _are_goods(lots, number_of_groups(arrivals, lots.most, len(starts)))
    width = int(np.count_nonzero(lots.amounts)) if as_goods else arrivals.m
    optima = []
    for everyone in who_came(arrivals, keys, (conditions.fewest, lots.most), starts, width):
        u = everyone.utilities * (arrives + kept > 0)[everyone.stages]
        groups = everyone._replace(utilities=u, weights=everyone.weights * u.any(axis=2))
        if as_goods:
            welfare = _lots_as_goods(groups, lots, starts[groups.stages, None], utility)
        else:
            welfare = _stored(groups, arrives, kept, utility)
        optima.append(welfare - groups.sharing())
    return np.concatenate(optima)


def check_size(arrivals: Arrivals, conditions: Conditions) -> None:
    """Refuse a sale whose optimum would take too much time or memory."""
    lots, m = conditions.lots(), arrivals.m
    stages = len(list(lots.stages()))
    groups = number_of_groups(arrivals, lots.most, stages)
    if _are_goods(lots, groups):
        return
    what, way = "For the hindsight optimum with lots", "Use fewer buyers, goods or deliveries."
    count(f"{what}, distinct buyers times goods", groups * m, MAX_VALUES, way=way)
    work = (groups + stages * m) * m**2
    count(f"{what}, (distinct buyers + stages × goods) × goods²", work, MAX_WORK, way=way)


def _are_goods(lots: Lots, groups: int) -> bool:
    goods = int(np.count_nonzero(lots.amounts))
    return len(lots.amounts) <= FEW_LOTS and goods <= MAX_GOODS and groups * goods <= MAX_CELLS


def _lots_as_goods(groups: Groups, lots: Lots, t: Ints, utility: Utility) -> Floats:
    lot, good = np.nonzero(lots.amounts)
    u = groups.utilities.take(good, axis=2)
    u *= (lots.opens[lot] <= t) & (t < lots.closes[lot])
    return optimal_welfare(u, groups.weights, lots.amounts[lot, good], utility)


def _stored(groups: Groups, arrives: Floats, kept: Floats, utility: Utility) -> Floats:
    welfare = np.zeros(len(groups.weights))
    for episode, w in enumerate(groups.weights):
        u, came = groups.utilities[episode % len(groups.utilities)], w > 0
        if came.any():
            buyers = u[came], w[came], groups.stages[came]
            welfare[episode] = welfare_with_storage(*buyers, arrives, kept, utility)
    return welfare
