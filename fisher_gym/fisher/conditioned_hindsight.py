"""The hindsight optimum under selling conditions."""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.fisher.arrivals import Arrivals
from fisher_gym.fisher.columns import BUDGET, UTILITIES
from fisher_gym.fisher.conditions.definition import Conditions
from fisher_gym.fisher.equilibrium import optimal_welfare
from fisher_gym.fisher.selling import draw_horizons
from fisher_gym.fisher.utility import Utility


def horizons(conditions: Conditions, keys: Keys) -> Ints:
    """Return how many buyers come in each episode."""
    came = np.empty(len(keys), np.int64)
    draw_horizons(keys, float(conditions.fewest), float(conditions.most), came)
    return came


def conditioned_optimum(
    arrivals: Arrivals, keys: Keys, conditions: Conditions, utility: Utility
) -> Floats:
    """Return the optimum of each episode, in a market whose goods are the lots."""
    lots, n = conditions.lots(), conditions.most
    lot, good = np.nonzero(lots.amounts)
    t = np.arange(n)[:, None]
    is_open = (lots.opens[lot] <= t) & (t < lots.closes[lot])
    optima = []
    for key, came in zip(keys[:, None], horizons(conditions, keys), strict=True):
        buyers = arrivals.buyers(key, 0, n, n)[:, 0]
        u = buyers[:, UTILITIES][:, good] * is_open
        counted = u.any(axis=1) & (t[:, 0] < came)
        w = buyers[counted, BUDGET]
        amounts = lots.amounts[lot, good]
        optima.append(optimal_welfare(u[counted], w[None], amounts, utility)[0] if len(w) else 0.0)
    return np.array(optima)
