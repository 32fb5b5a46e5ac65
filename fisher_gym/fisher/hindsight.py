"""The hindsight optimum: the Eisenberg–Gale value for the buyers who came."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.fisher.arrivals import Arrivals, Finite
from fisher_gym.fisher.columns import BUDGET, UTILITIES
from fisher_gym.fisher.equilibrium import optimal_welfare
from fisher_gym.fisher.selling import draw_horizons
from fisher_gym.fisher.utility import Utility

_NUMBERS = 1 << 21  # held at a time, which keeps memory flat in the number of episodes
ONE_STAGE = np.zeros(1, np.int64)


class Groups(NamedTuple):
    """The buyers of some episodes. A group is one buyer, or all of one type who came in one stage.

    Attributes:
        utilities: By episode, group and good. Episodes with the same groups share one entry.
        weights: The money of each episode's groups, which is 0 if nobody came.
        counts: Their numbers of buyers.
        stages: The stage of each group, in rising order.
    """

    utilities: Floats
    weights: Floats
    counts: Floats
    stages: Ints

    def sharing(self) -> Floats:
        """Return the welfare that each episode loses as its groups split their bundles evenly."""
        return (self.weights * np.log(np.maximum(self.counts, 1))).sum(axis=1)


def hindsight_optimum(
    arrivals: Arrivals, keys: Keys, buyers: tuple[int, int], c: Floats, utility: Utility
) -> Floats:
    """Return the optimum of each episode, given the fewest and the most buyers who can come."""
    optima = [
        optimal_welfare(groups.utilities, groups.weights, c, utility) - groups.sharing()
        for groups in who_came(arrivals, keys, buyers, ONE_STAGE, arrivals.m)
    ]
    return np.concatenate(optima)


def horizons(keys: Keys, fewest: int, most: int) -> Ints:
    """Return how many buyers come in each episode."""
    came = np.full(len(keys), most)
    if fewest < most:
        draw_horizons(keys, float(fewest), float(most), came)
    return came


def number_of_groups(arrivals: Arrivals, n: int, stages: int) -> int:
    """Return how many groups stand for an episode's `n` buyers."""
    return min(n, stages * len(arrivals.table)) if isinstance(arrivals, Finite) else n


def who_came(
    arrivals: Arrivals, keys: Keys, buyers: tuple[int, int], starts: Ints, width: int
) -> Iterator[Groups]:
    """Yield the episodes' buyers, in batches that leave room for `width` numbers to a group.

    `starts` holds the time at which each stage starts.
    """
    fewest, n = buyers
    counted = isinstance(arrivals, Finite) and len(starts) * len(arrivals.table) <= n
    size = max(_NUMBERS // (n if counted else n * (width + 1)), 1)
    for first in range(0, len(keys), size):
        some = keys[first : first + size]
        came = horizons(some, fewest, n)
        if isinstance(arrivals, Finite) and counted:
            yield _by_type(arrivals, some, came, n, starts)
        else:
            yield _one_by_one(arrivals, some, came, n, starts)


def _by_type(arrivals: Finite, keys: Keys, came: Ints, n: int, starts: Ints) -> Groups:
    types, table = len(arrivals.table), np.tile(arrivals.table, (len(starts), 1))
    counts = np.zeros((len(keys), len(table)))
    offsets = np.arange(len(keys)) * len(table)
    for start in range(0, n, _NUMBERS):
        t = np.arange(start, min(start + _NUMBERS, n))[:, None]
        cells = arrivals.indices(keys, start, len(t), n) + offsets
        if len(starts) > 1:
            cells += types * _stage_at(t, starts)
        cells = cells[t < came] if came.min() < n else cells.ravel()
        counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
    stages = np.arange(len(starts)).repeat(types)
    return Groups(table[None, :, UTILITIES].copy(), counts * table[:, BUDGET], counts, stages)


def _one_by_one(arrivals: Arrivals, keys: Keys, came: Ints, n: int, starts: Ints) -> Groups:
    buyers, t = arrivals.buyers(keys, 0, n, n).swapaxes(0, 1), np.arange(n)
    counts = (t < came[:, None]).astype(float)
    weights = counts * buyers[..., BUDGET]
    return Groups(buyers[..., UTILITIES].copy(), weights, counts, _stage_at(t, starts))


def _stage_at(t: Ints, starts: Ints) -> Ints:
    return np.searchsorted(starts, t, side="right") - 1
