"""The prices of the certainty-equivalent program `CE(supply)`, followed as the supply moves.

    maximise  Σ_k w_k·log U_k(x_k)    subject to  Σ_k x_kj ≤ supply_j  and  x ≥ 0.

Each episode keeps its last solution. For linear buyers that is a spending forest, from which the
prices are read afresh at every step, so rounding never builds up. For the others it is the
start of a few Newton steps.
"""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, floats
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.fisher.equilibrium.certificate import SolverError
from fisher_gym.fisher.equilibrium.ces import Spending, newton_ces, solve_ces, spending_at
from fisher_gym.fisher.equilibrium.forest import Forest
from fisher_gym.fisher.equilibrium.leontief import solve_leontief
from fisher_gym.fisher.equilibrium.linear import LinearSolution, follow
from fisher_gym.fisher.equilibrium.nonlinear import NonlinearSolution, refusing_singular
from fisher_gym.fisher.utility import COBB_DOUGLAS, LEONTIEF, LINEAR


class Tracker:
    """`CE(d)` for types with utilities `u` and weights `w`, probability times budget.

    It never changes, so one tracker can start any number of batches.

    Attributes:
        initial: the prices of `CE(d)`.
        floats_per_episode: the memory of one row of a batch, in units of 8 bytes.
    """

    def __init__(self, u: Floats, w: Floats, d: Floats, rho: float) -> None:
        u, w = floats("u", u), floats("w", w)
        self._u, self._w, self._d, self._rho = u[w > 0], w[w > 0], floats("d", d).copy(), float(rho)
        self._state: tuple[Any, ...]
        if rho == LINEAR:
            solution = LinearSolution(self._u[None], self._w[None], self._d)
            self.initial, self._state = solution.prices[0], solution.forest
        else:
            y = NonlinearSolution(self._u[None], self._w[None], self._d[None], rho).log_prices[0]
            self._wanted = np.flatnonzero(self._u.any(axis=0))
            self._u = self._u.take(self._wanted, axis=1)
            self.initial, self._state = np.exp(y), (y[self._wanted],)
            if rho not in (COBB_DOUGLAS, LEONTIEF):
                self._spending = spending_at(1 / (1 - rho), self._u, self._w, y[self._wanted])
        self.floats_per_episode = sum(part.nbytes for part in self._state) // 8

    def start(self, episodes: int) -> "Tracking":
        """Return the state of a batch of independent episodes, each at `CE(d)`."""
        return Tracking(self, episodes)

    def _follow(self, state: list[Any], supply: Floats, active: Bools) -> Floats:
        u, w, rho = self._u, self._w, self._rho
        prices = self.initial[None].repeat(len(supply), axis=0)
        if rho == LINEAR:
            follow(Forest(*state), u[None], w[None], supply, active, prices)
        elif rho == COBB_DOUGLAS:  # spending does not depend on prices
            prices[active] *= self._d / supply[active]
        else:
            cells = np.flatnonzero(active)[:, None], self._wanted
            cs, ys = supply[cells], state[0][active]
            with refusing_singular():
                if rho == LEONTIEF:
                    cleared = _follow_leontief(u, w, cs, ys)
                else:
                    cleared = _follow_ces(1 / (1 - rho), u, w, self._spending, cs, ys)
            if not cleared:
                raise SolverError("Newton's method did not clear the market at this supply.")
            state[0][active], prices[cells] = ys, np.exp(ys)
        return prices


class Tracking:
    """A batch of episodes, each of which follows its own equilibrium."""

    def __init__(self, tracker: Tracker, episodes: int) -> None:
        self._tracker = tracker
        self._state = [np.repeat(part[None], episodes, axis=0) for part in tracker._state]
        self._everyone = np.ones(episodes, np.bool_)

    def prices(self, supply: Floats, active: Bools | None = None) -> Floats:
        """Return the prices of `CE(supply)` for each row. Inactive rows get the initial prices."""
        shape = len(self._everyone), len(self._tracker.initial)
        active = self._everyone if active is None else np.require(active, np.bool_, ["C", "W"])
        return self._tracker._follow(self._state, checked_supply(supply, active, shape), active)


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


@kernel
def _follow_leontief(u: Floats, w: Floats, cs: Floats, ys: Floats) -> bool:
    found = True
    for e in range(len(ys)):
        found &= solve_leontief(u, w, cs[e], ys[e])
    return found


@kernel
def _follow_ces(
    sigma: float, u: Floats, w: Floats, known: Spending, cs: Floats, ys: Floats
) -> bool:
    found = True
    for e in range(len(ys)):
        c, y = cs[e], ys[e]
        found &= newton_ces(sigma, u, w, c, y, known, 0.0) or solve_ces(sigma, u, w, c, y)
    return found
