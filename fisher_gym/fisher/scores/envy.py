"""Envy, `max(0, 1 − own/best)`, in time that is linear in the number of buyers.

Utility is homogeneous, so bundles are compared per unit of budget. The buyer's own bundle may stand
among the others: where it is the best, envy is 0 with it or without it.

Of the bundles that hold one good, a linear buyer likes best the largest of some good, so only those
are kept. All other bundles go into a seeded reservoir sample, which holds every one of them if they
are few. The buyers' tastes are not kept, since the episode's key draws them again.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys, floats
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.streams import uniform
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.arrivals import Arrivals, Finite
from fisher_gym.fisher.dynamics import Queue, last_buyer
from fisher_gym.fisher.queue import LONGEST_RUN, shares_table
from fisher_gym.fisher.scores.favourites import favourites
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility import Utility
from fisher_gym.fisher.utility.base import log_values

OTHERS = 256
SAMPLE = OTHERS + 1  # so that a buyer who is in it has as many others
_FEW_TYPES = 4096
_CACHED_NUMBERS = 1 << 17
_ROUNDING = 1e-12

_Kept = tuple[Floats, Any, Keys, Floats, Ints]  # a plain tuple, which Numba types faster


class Envy:
    """Keeps what buyers got, in *slots*, and the bundles that they may envy.

    A slot is one buyer. Where envy is exact, nobody's `own` is above their `best`, so envy is
    linear in it, and all the buyers of one type can share a slot however long the episode is.

    Attributes:
        width: The entries of a bundle: the goods, and then money if buyers keep any.
    """

    def __init__(self, s: FisherSetting, arrivals: Arrivals) -> None:
        self._n, self._arrivals, self._utility = s.n, arrivals, s.utility_function
        self.width = s.m + self._utility.keeps_money
        exact = self._utility.linear and not (s.rules.hard or s.rules.whole)
        self._types: Finite | None = None
        if shares_table(arrivals) and len(arrivals.table) <= min(s.n, _FEW_TYPES):
            self._types = arrivals
        self._by_type = exact and self._types is not None
        self._slots = len(self._types.table) if exact and self._types else s.n
        self._sampled = 0 if exact else min(s.n, SAMPLE)
        self.floats_per_episode = self._slots * 3 // 2 + self._sampled * self.width

    def start(self, keys: Keys) -> None:
        """Forget all but the keys of new episodes."""
        self._keys, rows = keys, len(keys)
        self._own = np.zeros((self._slots, rows))
        self._came = np.zeros((self._slots, rows), np.int32)
        self._largest = np.zeros((rows, self.width))
        self._sample = np.zeros((rows, self._sampled, self.width))
        self._seen = np.zeros(rows, np.int64)

    def see(self, served: Bools, table: Floats, queue: Queue, state: Floats, got: Floats) -> None:
        """Take in each row's last buyer, and what they got for a unit of budget."""
        kept = self._own, self._came, self._keys, self._sample, self._seen
        if self._utility.linear:
            _see_linear(self._by_type, self._largest, served, table, queue, state, got, kept)
        else:
            _see_bundles(self._utility, served, table, queue, state, got, kept)

    def sums(self) -> Floats:
        """Return the sum of the buyers' envy in each episode."""
        total = np.zeros(len(self._keys))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            for slots, best in self._bests():
                own, came = self._own[slots], self._came[slots]
                envy = came - np.exp((np.log(own) if self._utility.linear else own) - best)
                envious = (best > -np.inf) & (envy > _ROUNDING * came)
                total += envy.sum(axis=0, where=envious)
        return total

    def _bests(self) -> Iterator[tuple[slice, Floats]]:
        """Yield some slots at a time, with `log best` by slot and row."""
        keys, n, types = self._keys, self._n, self._types
        if types:
            by_type = self._log_best(np.broadcast_to(types.table, (len(keys), *types.table.shape)))
            if self._by_type:
                yield slice(None), by_type
                return
        for start in range(0, n, LONGEST_RUN):
            steps = min(LONGEST_RUN, n - start)
            if types:
                best = np.take_along_axis(by_type, types.indices(keys, start, steps, n), axis=0)
            else:
                best = self._log_best(self._arrivals.buyers(keys, start, steps, n).swapaxes(0, 1))
            yield slice(start, start + steps), best

    def _log_best(self, buyers: Floats) -> Floats:
        """Return the log utility of the best kept bundle, given buyers by row and then by slot."""
        utility, width = self._utility, self.width
        sample = self._sample[:, : self._seen.max()]
        best = np.full(buyers.shape[:2], -np.inf)
        together = max(_CACHED_NUMBERS // (buyers.shape[1] * max(sample.shape[1], width)), 1)
        for first in range(0, len(buyers), together):
            rows = slice(first, first + together)
            u = floats("The utilities", utility.with_money(buyers[rows, :, at.UTILITIES], 1.0))
            if utility.linear:
                best[rows] = np.log((u * self._largest[rows, None]).max(axis=2))
            if sample.size:
                others = sample[rows]
                liked = others[np.arange(len(u))[:, None], favourites(utility, u, others)]
                values = log_values(utility, u.reshape(-1, width), liked.reshape(-1, width))
                best[rows] = np.maximum(best[rows], values.reshape(len(u), -1))
        return best.T


@lean_kernel
def _see_linear(
    by_type: bool,
    largest: Floats,
    served: Bools,
    table: Floats,
    queue: Queue,
    state: Floats,
    got: Floats,
    kept: _Kept,
) -> None:
    """Add each buyer's utility to their slot, and keep their bundle if it may be envied."""
    own, came, keys, sample, seen = kept
    m, width = uint(state.shape[1] - 1), uint(got.shape[1])
    for row in range(uint(len(state))):
        if not served[row]:
            continue
        buyer = last_buyer(queue, state, row)
        worth = got[row, m] if width > m else 0.0
        goods = int(worth > 0)
        for j in range(m):
            worth += table[buyer, at.FIRST_UTILITY + j] * got[row, j]
            goods += got[row, j] > 0
        slot = buyer if by_type else uint(state[row, at.SERVED] - 1)
        own[slot, row] += worth
        came[slot, row] += 1
        if goods > 1:
            _draw(got, row, keys, sample, seen)
        else:
            for j in range(width):
                largest[row, j] = max(largest[row, j], got[row, j])


@lean_kernel
def _see_bundles(
    utility: Utility,
    served: Bools,
    table: Floats,
    queue: Queue,
    state: Floats,
    got: Floats,
    kept: _Kept,
) -> None:
    """Write each buyer's log utility, since the utility itself can overflow."""
    own, came, keys, sample, seen = kept
    for row in range(uint(len(state))):
        if served[row]:
            u = table[last_buyer(queue, state, row), at.FIRST_UTILITY :]
            slot = uint(state[row, at.SERVED] - 1)
            own[slot, row], came[slot, row] = utility.log_value(u, got[row]), 1
            _draw(got, row, keys, sample, seen)


@lean_kernel
def _draw(got: Floats, row: Any, keys: Keys, sample: Floats, seen: Ints) -> None:
    """Give a bundle the same chance of a place in the sample as all that came before it."""
    place = earlier = seen[row]
    if earlier >= SAMPLE:  # the stream's steps from −1 on draw the horizon and the buyers
        place = int(uniform(keys[row], -2 - earlier, 0) * (earlier + 1))
    seen[row] += 1
    if place < sample.shape[1]:
        for j in range(uint(got.shape[1])):
            sample[row, place, j] = got[row, j]
