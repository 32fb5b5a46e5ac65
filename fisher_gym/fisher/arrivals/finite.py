"""Buyers of finitely many types, drawn by Walker's alias method or replayed in order."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.alias import alias_table
from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.compiled import kernel
from fisher_gym.core.read_only import ReadOnly, read_only
from fisher_gym.core.streams import uniform
from fisher_gym.fisher.arrivals.base import Arrivals, Types

Indices = NDArray[np.int32]


class Finite(Arrivals, ReadOnly):
    """Rows of `table`, drawn with probabilities that move linearly through the rows of `mixes`."""

    def __init__(self, table: Floats, mixes: Floats) -> None:
        self.table, self.m = table, table.shape[1] - 1
        self._mixes = mixes / mixes.sum(axis=1, keepdims=True)
        stages = len(mixes) - 1
        self.q = np.trapezoid(self._mixes, axis=0) / stages if stages else self._mixes[0]
        self.mean_budget = float(self.q @ table[:, 0])
        self.max_budget = float(table[self.q > 0, 0].max())

    @cached_property
    def _aliases(self) -> Floats:
        return read_only(np.stack([alias_table(q.copy()) for q in self._mixes]))

    def indices(self, keys: Keys, start: int, steps: int, n: int) -> Indices:
        """Return the row of `table` that arrives, by step and episode."""
        return _draw(self._aliases, keys, start, steps, n)

    def buyers(self, keys: Keys, start: int, steps: int, n: int) -> Floats:
        return self.table.take(self.indices(keys, start, steps, n), axis=0)

    def types(self, size: int) -> Types:
        possible = self.q > 0
        return Types(self.table[possible, 0], self.table[possible, 1:], self.q[possible])


class Replay(Finite):
    """Rows of `table` in their order, each as many times as `counts` says."""

    def __init__(self, table: Floats, counts: Ints) -> None:
        super().__init__(table, counts[None].astype(float))
        self._ends = np.cumsum(counts)
        self.length = int(self._ends[-1])

    def money(self, n: int) -> float:
        """Return the sum of the first `n` buyers' budgets."""
        return float(np.diff(self._ends.clip(max=n), prepend=0) @ self.table[:, 0])

    def indices(self, keys: Keys, start: int, steps: int, n: int) -> Indices:
        t = np.arange(start, start + steps).clip(max=self.length - 1)
        rows = np.searchsorted(self._ends, t, side="right").astype(np.int32)
        return np.repeat(rows[:, None], len(keys), axis=1)


@kernel
def _draw(aliases: Floats, keys: Keys, start: int, steps: int, n: int) -> Indices:
    stages, size = len(aliases) - 1, aliases.shape[1]
    out, draws = np.empty((steps, len(keys)), np.int32), np.empty(len(keys))
    for s in range(steps):
        t = start + s
        position = stages * (min(t / (n - 1), 1.0) if n > 1 else 0.5)
        for i in range(len(keys)):  # hashes vectorise in a loop of their own
            draws[i] = uniform(keys[i], t, 0) * size
        for i in range(len(keys)):
            # A blend of two mixes is a coin toss between them.
            mix = min(int(position + uniform(keys[i], t, 1)), stages) if stages else 0
            x = draws[i]
            k = np.uint32(min(x, size - 1))
            other = np.uint32(aliases[np.uint32(mix), k, 1])
            out[s, i] = k if x - k < aliases[np.uint32(mix), k, 0] else other
    return out
