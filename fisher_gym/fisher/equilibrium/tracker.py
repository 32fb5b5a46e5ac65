"""The prices of the certainty-equivalent program `CE(supply)`, followed as the supply moves.

    maximise  Σ_k w_k·log U_k(x_k)    subject to  Σ_k x_kj ≤ supply_j  and  x ≥ 0.

Each episode keeps its last solution. For linear buyers that is a spending forest, from which the
prices are read afresh at every step, so rounding never builds up. For the others it is the
start of a few Newton steps.
"""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.threads import RowThreads
from fisher_gym.fisher.equilibrium.certificate import SolverError
from fisher_gym.fisher.equilibrium.forest import Forest
from fisher_gym.fisher.equilibrium.linear import LinearSolution, follow
from fisher_gym.fisher.equilibrium.nonlinear import NonlinearSolution, refusing_singular
from fisher_gym.fisher.utility import Utility, as_utility


class Tracker:
    """`CE(d)` for types with utilities `u` and weights `w`, probability times budget.

    It never changes, so one tracker can start any number of batches.

    Attributes:
        initial: the prices of `CE(d)`.
        floats_per_episode: the memory of one row of a batch, in units of 8 bytes.
    """

    def __init__(self, u: Floats, w: Floats, d: Floats, rho: Utility | float) -> None:
        u, w, d = floats("u", u), floats("w", w), floats("d", d)
        self._u, self._w, self._utility = u[w > 0], w[w > 0], as_utility(rho)
        self._state: tuple[Any, ...]
        if self._utility.linear:
            self._u, supply = (
                self._utility.with_money(self._u, 1.0),
                self._utility.with_money(d, np.inf),
            )
            solution = LinearSolution(self._u[None], self._w[None], supply)
            self.initial, self._state = solution.prices[0, : len(d)], solution.forest
        else:
            found = NonlinearSolution(self._u[None], self._w[None], d[None], self._utility)
            self._wanted = wanted = np.flatnonzero(self._u.any(axis=0))
            self._u, y = self._u.take(wanted, axis=1), found.log_prices[0, wanted]
            self.initial, self._state = found.prices[0], (y,)
            self._landmark = self._utility.landmark(self._u, self._w, d[wanted], y)
        self.floats_per_episode = sum(part.nbytes for part in self._state) // 8

    def start(self, episodes: int) -> "Tracking":
        """Return the state of a batch of independent episodes, each at `CE(d)`."""
        return Tracking(self, episodes)

    def _follow(
        self, state: list[Any], supply: Floats, active: Bools, threads: RowThreads
    ) -> Floats:
        u, w = self._u, self._w
        prices = self.initial[None].repeat(len(supply), axis=0)
        if self._utility.linear:
            return follow(
                Forest(*state), self._utility, u[None], w[None], supply, active, prices, threads
            )
        (log_prices,), cells = state, (np.flatnonzero(active)[:, None], self._wanted)
        ys = log_prices[active]
        with refusing_singular():
            if not self._utility.follow(u, w, self._landmark, supply[cells], ys):
                raise SolverError("Newton's method did not clear the market at this supply.")
        log_prices[active], prices[cells] = ys, np.exp(ys)
        return prices


class Tracking:
    """A batch of episodes, each of which follows its own equilibrium."""

    def __init__(self, tracker: Tracker, episodes: int) -> None:
        self._tracker = tracker
        self._state = [np.repeat(part[None], episodes, axis=0) for part in tracker._state]
        self._everyone = np.ones(episodes, np.bool_)
        self._threads = RowThreads()

    def prices(self, supply: Floats, active: Bools | None = None) -> Floats:
        """Return the prices of `CE(supply)` for each row. Inactive rows get the initial prices."""
        shape = len(self._everyone), len(self._tracker.initial)
        active = self._everyone if active is None else np.require(active, np.bool_, ["C", "W"])
        supply = checked_supply(supply, active, shape)
        return self._tracker._follow(self._state, supply, active, self._threads)


def checked_supply(value: Floats, active: Bools, shape: tuple[int, ...]) -> Floats:
    """Return a row of supply per episode, if the active rows are positive and finite."""
    supply = floats("supply", value)
    if supply.shape != shape or active.shape != shape[:1]:
        raise ValueError(
            f"supply must have shape {shape} and active {shape[:1]}, "
            f"not {supply.shape} and {active.shape}."
        )
    if not _is_positive(supply, active):
        raise ValueError("supply must be positive and finite in every active row.")
    return supply


@lean_kernel
def _is_positive(supply: Floats, active: Bools) -> bool:
    positive = True
    for e in range(len(supply)):
        if active[e]:
            for j in range(supply.shape[1]):
                positive &= 0 < supply[e, j] < np.inf
    return positive
