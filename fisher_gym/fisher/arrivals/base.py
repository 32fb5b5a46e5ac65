"""What the simulator, the hindsight optimum and the policies need of a source of buyers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.rows import distinct_rows


def large_sample(m: int) -> int:
    """Return how many types stand for continuous buyers where their error matters most."""
    return max(min(1 << 17, (1 << 21) // m), 1024)


class Types(NamedTuple):
    """Finitely many buyer types: a budget, a row of utilities and a probability each."""

    budgets: Floats
    utilities: Floats
    probabilities: Floats

    @property
    def weights(self) -> Floats:
        """Each type's expected spending per buyer: its weight in `CE(d)`."""
        return self.budgets * self.probabilities

    def merged(self) -> "Types":
        """Return each type once, by rising budget, so that no trace of a table's order is left."""
        table = np.column_stack([self.budgets, self.utilities])
        rows, probabilities = distinct_rows(table, self.probabilities)
        return Types(self.budgets[rows], self.utilities[rows], probabilities)

    def thinned(self, size: int) -> "Types":
        """Return about `size` of these types, which come in random order, and lose no rare taste.

        Types are grouped by their favourite good, relative to its mean. Each group keeps its share
        of the rows, at least one, and all of its money.
        """
        if size >= len(self.budgets):
            return self
        means = self.utilities.mean(axis=0)
        groups = (self.utilities / np.where(means > 0, means, 1)).argmax(axis=1)
        members = (np.flatnonzero(groups == group) for group in np.unique(groups))
        kept = np.concatenate([rows[: -(-len(rows) * size // len(groups))] for rows in members])
        money, left = (
            np.bincount(groups, self.weights),
            np.bincount(groups[kept], self.budgets[kept]),
        )
        probabilities = money[groups[kept]] / left[groups[kept]]
        return Types(self.budgets[kept], self.utilities[kept], probabilities)


class Arrivals(ABC):
    """A source of buyers for `m` goods.

    Attributes:
        block: If not `None`, buyers come in runs of this length, a power of two, and a draw must
            start where a run does.
    """

    m: int
    mean_budget: float
    max_budget: float
    block: int | None = None

    @abstractmethod
    def buyers(self, keys: Keys, start: int, steps: int, n: int) -> Floats:
        """Return buyers by step and episode, from step `start` of episodes of `n` buyers."""

    def next_buyers(self, keys: Keys, clocks: Floats, n: int) -> Floats:
        """Return each episode's buyer at the step on its own clock. `block` must be `None`."""
        raise NotImplementedError

    def of_rows(self, places: Ints) -> "Arrivals":
        """Return the source for some of a batch's rows. Most sources are the same for all."""
        return self

    def money(self, served: Ints, n: int) -> Floats:
        """Return the expected sum of the first `served` budgets, in episodes of `n` buyers."""
        return served.astype(float) * self.mean_budget

    def budget_law(self) -> tuple[Floats, Floats]:
        """Return budgets and their probabilities, with the rarest large ones among them."""
        types = self.types(large_sample(self.m))
        return types.budgets, types.probabilities

    @abstractmethod
    def types(self, size: int) -> Types:
        """Return the distribution, or about `size` fixed types that stand for a continuous one."""
