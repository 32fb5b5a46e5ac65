"""Which of an episode's bundles each of its buyers likes best."""

import math

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel, uint
from fisher_gym.fisher.utility import Utility
from fisher_gym.fisher.utility.ces import Ces
from fisher_gym.fisher.utility.cobb_douglas import CobbDouglas
from fisher_gym.fisher.utility.leontief import Leontief

_STEEPEST = -8.0  # below this ρ, the powers of amounts that differ widely overflow
_LACKING = -1e250  # the term of a needed good that a bundle lacks: finite, so that 0 times it is 0


def favourites(utility: Utility, u: Floats, bundles: Floats) -> Ints:
    """Return the favourite by episode and buyer, given `u` and `bundles` by episode.

    Most utilities rise with `u·f(x)` for some `f`, which makes this a product of matrices.
    """
    if utility.linear:
        terms = bundles
    elif type(utility) is CobbDouglas:
        terms = np.log(bundles, np.full(bundles.shape, _LACKING), where=bundles > 0)
    elif type(utility) is Ces and utility.rho >= _STEEPEST:
        terms = _powers(bundles, utility.rho)
    elif type(utility) is Leontief:
        return _of_complements(u, np.ascontiguousarray(bundles))
    else:
        return _by_trying(utility, u, np.ascontiguousarray(bundles))
    return (u @ terms.swapaxes(1, 2)).argmax(axis=2)


def _powers(bundles: Floats, rho: float) -> Floats:
    if rho > 0:
        return bundles**rho
    with np.errstate(divide="ignore", over="ignore"):
        return np.maximum(-((bundles / (bundles.max() or 1.0)) ** rho), _LACKING)


@kernel
def _of_complements(u: Floats, bundles: Floats) -> Ints:
    """Take `min x_j/u_j` of all the bundles together, a good at a time, which vectorises."""
    episodes, size, m = bundles.shape
    chosen, by_good, worth = np.zeros(u.shape[:2], np.int64), np.empty((m, size)), np.empty(size)
    for e in range(episodes):
        for k in range(size):
            for j in range(m):
                by_good[j, k] = bundles[e, k, j]
        for i in range(u.shape[1]):
            worth[:] = math.inf
            for j in range(m):
                if u[e, i, j] > 0:
                    per_need = 1 / u[e, i, j]
                    for k in range(uint(size)):
                        worth[k] = min(worth[k], by_good[j, k] * per_need)
            chosen[e, i] = worth.argmax()
    return chosen


@kernel
def _by_trying(utility: Utility, u: Floats, bundles: Floats) -> Ints:
    chosen = np.zeros(u.shape[:2], np.int64)
    for e in range(len(u)):
        for i in range(u.shape[1]):
            best = -math.inf
            for k in range(bundles.shape[1]):
                value = utility.log_value(u[e, i], bundles[e, k])
                if value > best:
                    chosen[e, i], best = k, value
    return chosen
