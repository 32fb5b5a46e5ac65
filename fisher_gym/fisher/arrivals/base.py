"""What the simulator, the hindsight optimum and the policies need of a source of buyers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from fisher_gym.core.arrays import Floats, Keys


class Types(NamedTuple):
    """Finitely many buyer types: a budget, a row of utilities and a probability each."""

    budgets: Floats
    utilities: Floats
    probabilities: Floats

    @property
    def weights(self) -> Floats:
        """Each type's expected spending per buyer: its weight in `CE(d)`."""
        return self.budgets * self.probabilities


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

    @abstractmethod
    def types(self, size: int) -> Types:
        """Return the distribution, or about `size` fixed types that stand for a continuous one."""
