"""Buyers of finitely many types, drawn independently or replayed in order."""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.draws import IID, RECORDED, Draws, Indices
from fisher_gym.core.read_only import ReadOnly
from fisher_gym.fisher.arrivals.base import Arrivals, Types
from fisher_gym.fisher.columns import BUDGET, UTILITIES

_MOST_POINTS = 1 << 20  # at which a drifting mean budget is added up


def average_mix(mixes: Floats) -> Floats:
    """Return each row's probability, averaged over an episode that moves through the `mixes`."""
    mixes, stages = mixes / mixes.sum(axis=1, keepdims=True), len(mixes) - 1
    return np.trapezoid(mixes, axis=0) / stages if stages else mixes[0]


class Finite(Arrivals, ReadOnly):
    """Rows of `table`, drawn with probabilities that move linearly through the rows of `mixes`."""

    def __init__(self, table: Floats, mixes: Floats, order: int = IID) -> None:
        self.table, self.m, self._draws = table, table.shape[1] - 1, Draws(mixes, order)
        self.mixes, self.q = mixes / mixes.sum(axis=1, keepdims=True), average_mix(mixes)
        self.mean_budget = float(self.q @ table[:, BUDGET])
        self.max_budget = float(table[self.q > 0, BUDGET].max())

    def indices(self, keys: Keys, start: int, steps: int, n: int) -> Indices:
        """Return the row of `table` that arrives, by step and episode."""
        return self._draws.block(keys, start, steps, n)

    def buyers(self, keys: Keys, start: int, steps: int, n: int) -> Floats:
        return self.table.take(self.indices(keys, start, steps, n), axis=0)

    def next_indices(self, keys: Keys, clocks: Floats, n: int) -> Indices:
        """Return the row of `table` that arrives in each episode, at the step on its own clock."""
        return self._draws.next(keys, clocks, n)

    def next_buyers(self, keys: Keys, clocks: Floats, n: int) -> Floats:
        return self.table.take(self.next_indices(keys, clocks, n), axis=0)

    def money(self, served: Ints, n: int) -> Floats:
        if len(self.mixes) == 1:
            return super().money(served, n)
        points, means = min(n, _MOST_POINTS), self.mixes @ self.table[:, BUDGET]
        each = np.interp(np.linspace(0, len(means) - 1, points), np.arange(len(means)), means)
        sums = np.cumsum(np.append(0, each)) * (n / points)
        return np.interp(served, np.linspace(0, n, points + 1), sums)

    def types(self, size: int) -> Types:
        possible = self.q > 0
        table = self.table
        return Types(table[possible, BUDGET], table[possible, UTILITIES], self.q[possible])


class Replay(Finite):
    """Rows of `table` in their order, each as many times as `counts` says."""

    def __init__(self, table: Floats, counts: Floats) -> None:
        super().__init__(table, counts[None], RECORDED)
        self._counts, self.length = counts, int(counts.sum())

    def money(self, served: Ints, n: int) -> Floats:
        came = self._counts > 0
        counts, budgets = np.append(0, self._counts[came]), np.append(0, self.table[came, BUDGET])
        return np.interp(served, np.cumsum(counts), np.cumsum(counts * budgets))
