"""The hindsight optimum: the Eisenberg–Gale value for the buyers who came."""

import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.fisher.arrivals import Arrivals, Finite
from fisher_gym.fisher.columns import BUDGET, UTILITIES
from fisher_gym.fisher.equilibrium import optimal_welfare
from fisher_gym.fisher.utility import Utility

_NUMBERS = 1 << 21  # drawn at a time, which keeps memory flat in the number of episodes


def hindsight_optimum(
    arrivals: Arrivals, keys: Keys, n: int, c: Floats, utility: Utility
) -> Floats:
    """Return the optimum of each episode."""
    counted = isinstance(arrivals, Finite) and len(arrivals.table) <= n
    size = max(_NUMBERS // (n if counted else n * (arrivals.m + 1)), 1)
    optima = []
    for start in range(0, len(keys), size):
        some = keys[start : start + size]
        if isinstance(arrivals, Finite) and counted:
            counts = _counts(arrivals, some, n)
            weights = counts * arrivals.table[:, BUDGET]
            pooled = optimal_welfare(arrivals.table[:, UTILITIES].copy(), weights, c, utility)
            # The buyers of a type split its bundle evenly, so each gets 1/count of its utility.
            optima.append(pooled - (weights * np.log(np.maximum(counts, 1))).sum(axis=1))
        else:
            buyers = arrivals.buyers(some, 0, n, n).swapaxes(0, 1)
            optima.append(
                optimal_welfare(
                    buyers[..., UTILITIES].copy(), buyers[..., BUDGET].copy(), c, utility
                )
            )
    return np.concatenate(optima)


def _counts(arrivals: Finite, keys: Keys, n: int) -> Floats:
    """Return how many buyers of each type come in each episode."""
    counts = np.zeros((len(keys), len(arrivals.table)))
    offsets = np.arange(len(keys)) * len(arrivals.table)
    for start in range(0, n, _NUMBERS):
        cells = arrivals.indices(keys, start, min(_NUMBERS, n - start), n) + offsets
        counts += np.bincount(cells.ravel(), minlength=counts.size).reshape(counts.shape)
    return counts
