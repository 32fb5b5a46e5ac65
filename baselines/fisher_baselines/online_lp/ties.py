"""Serving the share of tied arrivals that a program's fractional solution serves.

A shadow price equals the marginal bid, and the env refuses a tie. Where arrivals are of a few
types, the price alone would turn a whole type away.
"""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import CLOCK
from fisher_gym.core.compiled import kernel

_TIED, _HAIR = 1e-8, 1e-6  # relative; both are above the env's tolerance for a tie
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fill [0, 1) evenly, with no period


@kernel
def tied_shares(v: Floats, a: Floats, b: Floats, prices: Floats, size: int) -> Floats:
    """Return the share of what tied columns ask of each resource that the better ones leave.

    The arguments are those of `Programs.solve`, with its shadow prices.
    """
    shares, tied, cost = np.zeros(b.shape), np.empty(size), np.empty(size)
    for p in range(len(v)):
        for k in range(size):
            cost[k] = 0.0
        for i in range(b.shape[1]):
            for k in range(size):
                cost[k] += prices[p, i] * a[p, i, k]
        for k in range(size):
            tied[k] = abs(v[p, k] - cost[k]) <= _TIED * cost[k]
        for i in range(b.shape[1]):
            left, asked = b[p, i], 0.0
            for k in range(size):
                asked += a[p, i, k] * tied[k]
                left -= a[p, i, k] * (1 - tied[k]) * (v[p, k] > cost[k])
            if asked > 0:
                shares[p, i] = left / asked
    return shares


def shaded(prices: Floats, shares: Floats, observation: Floats) -> Floats:
    """Return the prices, each a hair lower on its share of the steps."""
    lowered = (observation[:, CLOCK:] + 0.5) * _GOLDEN % 1 < shares
    return prices * np.where(lowered, 1 - _HAIR, 1)
