"""The prices of the certainty-equivalent program `CE(supply)`, followed as the supply moves.

    maximise  Σ_k w_k·log U_k(x_k)    subject to  Σ_k x_kj ≤ supply_j  and  x ≥ 0.

Each episode keeps its last solution. For linear buyers that is a spending forest, from which the
prices are read afresh at every step, so rounding never builds up.
"""

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.equilibrium.certificate import require
from fisher_gym.fisher.equilibrium.forest import Forest
from fisher_gym.fisher.equilibrium.linear import Solution, follow
from fisher_gym.fisher.equilibrium.nonlinear import solve_rows
from fisher_gym.fisher.equilibrium.solve import equilibrium_prices
from fisher_gym.fisher.utility import COBB_DOUGLAS, LINEAR


class Tracker:
    """`CE(d)` for types with utilities `u` and weights `w`, probability times budget.

    It never changes, so one tracker can start any number of batches.

    Attributes:
        initial: the prices of `CE(d)`.
        floats_per_episode: the memory of one row of a batch, in units of 8 bytes.
    """

    def __init__(self, u: Floats, w: Floats, d: Floats, rho: float) -> None:
        self._us, self._ws = floats("u", u)[None].copy(), floats("w", w)[None].copy()
        self._d, self._rho = floats("d", d).copy(), float(rho)
        self._state: tuple[Floats, ...]
        if rho == LINEAR:
            solution = Solution(self._us, self._ws, self._d)
            self.initial, self._state = solution.prices[0], solution.forest
        else:
            self.initial = equilibrium_prices(u, w, d, rho)
            with np.errstate(divide="ignore"):
                self._state = (np.log(self.initial),)
        self.floats_per_episode = sum(part.nbytes for part in self._state) // 8

    def start(self, episodes: int) -> "Tracking":
        """Return the state of a batch of independent episodes, each at `CE(d)`."""
        return Tracking(self, episodes)


class Tracking:
    """A batch of episodes, each of which follows its own equilibrium."""

    def __init__(self, tracker: Tracker, episodes: int) -> None:
        self._tracker = tracker
        self._state = [np.repeat(part[None], episodes, axis=0) for part in tracker._state]
        self._everyone = np.ones(episodes, np.bool_)

    def prices(self, supply: Floats, active: Bools | None = None) -> Floats:
        """Return the prices of `CE(supply)` for each row. Inactive rows get the initial prices."""
        tracker, episodes = self._tracker, len(self._everyone)
        active = self._everyone if active is None else np.require(active, np.bool_, "CW")
        supply = checked_supply(supply, active, (episodes, len(tracker.initial)))
        prices = tracker.initial[None].repeat(episodes, axis=0)
        if tracker._rho == LINEAR:
            follow(Forest(*self._state), tracker._us, tracker._ws, supply, active, prices)
        elif tracker._rho == COBB_DOUGLAS:  # spending does not depend on prices
            prices[active] *= tracker._d / supply[active]
        else:
            log_prices, x = self._state[0][active], np.empty(tracker._us.shape[1:])
            markets = tracker._us, tracker._ws, supply[active]
            require(solve_rows(tracker._rho, *markets, log_prices, x)[1])
            self._state[0][active], prices[active] = log_prices, np.exp(log_prices)
        return prices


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
