"""The Eisenberg–Gale program over the buyers seen so far, in each episode of a batch.

    maximise  Σ_{s ≤ t} w_s·log U_s(x_s)    subject to  Σ_{s ≤ t} x_sj ≤ supply_j  and  x ≥ 0.

Buyers with the same utilities pool their budgets, which changes no price. So with finitely many
types a step costs the same however long the episode has run.
"""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.threads import RowThreads
from fisher_gym.fisher.equilibrium.forest import NONE, Forest, allocate, footprint, select
from fisher_gym.fisher.equilibrium.linear import follow
from fisher_gym.fisher.equilibrium.nonlinear import NonlinearSolution
from fisher_gym.fisher.equilibrium.pools import best_buy, join, leave, pool_of
from fisher_gym.fisher.equilibrium.tracker import checked_supply
from fisher_gym.fisher.utility import Utility, as_utility


class Sample:
    """The buyers so far in each of `episodes` episodes, with room for `n` of them."""

    def __init__(self, episodes: int, n: int, m: int, rho: Utility | float) -> None:
        self._utility, self._room, self._m = as_utility(rho), n, m
        columns = m + 1 if self._utility.keeps_money else m
        self._us, self._ws = np.zeros((episodes, n, columns)), np.zeros((episodes, n))
        self._types = np.zeros(episodes, np.int64)
        self._slots = np.zeros((episodes, 2 * n), np.int64)
        if self._utility.linear:
            self._forests, self._threads = allocate(episodes, n, columns), RowThreads()
        else:
            self._log_prices = np.full((episodes, m), np.nan)

    @staticmethod
    def floats_per_episode(n: int, m: int) -> int:
        """Return the most memory that one episode takes, in units of 8 bytes."""
        return n * (m + 3) + footprint(n, m)

    def add(self, budgets: Floats, utilities: Floats) -> None:
        """Add one buyer to each episode."""
        w, u = floats("budgets", budgets), floats("utilities", utilities)
        (episodes, n), m = self._ws.shape, self._m
        if w.shape != (episodes,) or u.shape != (episodes, m):
            raise ValueError(
                f"A buyer per episode has budgets of shape {(episodes,)} and utilities of shape "
                f"{(episodes, m)}, not {w.shape} and {u.shape}."
            )
        if self._room == 0:
            raise ValueError(f"All {n:,} buyers have come. Start a new episode.")
        rows, u = np.zeros(episodes, np.int64), self._utility.with_money(u, 1.0)
        if not _identify(self._us, self._types, self._slots, w, u, rows):
            raise ValueError("Each buyer needs a positive budget and must want something.")
        self._room -= 1
        if self._utility.linear:
            _admit(self._forests, self._us, self._ws, rows, w)
        else:
            self._ws[np.arange(episodes), rows] += w

    def prices(self, supply: Floats) -> Floats:
        """Return each episode's equilibrium prices, for one row of `supply` or a row each."""
        prices = np.zeros((len(self._us), self._m))
        everyone = np.ones(len(prices), np.bool_)
        supply = checked_supply(prices + supply, everyone, prices.shape)
        if self._utility.linear:
            buyers = self._forests, self._utility, self._us, self._ws
            return follow(*buyers, supply, everyone, prices, self._threads)
        us, ws, start = self._us, self._ws, self._log_prices
        found = NonlinearSolution(us, ws, supply, self._utility, self._types, start)
        self._log_prices = found.log_prices
        return found.prices


@lean_kernel
def _identify(us: Floats, types: Ints, slots: Ints, w: Floats, u: Floats, rows: Ints) -> bool:
    """Find or make each buyer's row of `us`, by a hash table whose `slots` hold row + 1.

    Return False, with nothing changed, if one of them is no buyer.
    """
    episodes, m = u.shape
    for e in range(episodes):
        total = 0.0
        for j in range(m):
            total += u[e, j] if u[e, j] >= 0 else np.nan
        if not (0 < total < np.inf and 0 < w[e] < np.inf):
            return False
    for e in range(episodes):
        code = np.int64(0)
        for j in range(m):
            code = (code + np.float64(u[e, j]).view(np.int64)) * 0x2545F4914F6CDD1D
            code ^= code >> 32
        slot, same = code % slots.shape[1], False
        while not same:
            if slots[e, slot] == 0:
                for j in range(m):
                    us[e, types[e], j] = u[e, j]
                types[e] += 1
                slots[e, slot] = types[e]
            rows[e], same = slots[e, slot] - 1, True
            for j in range(m):
                same &= us[e, rows[e], j] == u[e, j]
            slot = (slot + 1) % slots.shape[1]
    return True


@lean_kernel
def _admit(forests: Forest, us: Floats, ws: Floats, rows: Ints, budgets: Floats) -> None:
    """Add each budget to its row, and spend it where the forest stays a forest."""
    for e in range(len(rows)):
        f, u, w, i = select(forests, e), us[e], ws[e], rows[e]
        j = pool_of(f, i) if w[i] > 0 else best_buy(f.cheapness, u, i)
        if j == NONE:
            for v in range(u.shape[1], len(f.nodes)):
                if f.nodes[v].buyer == i:
                    f.nodes[v].flow += budgets[e]
        elif w[i] > 0:
            leave(f, u, w, i, j)
        w[i] += budgets[e]
        if j != NONE:
            join(f, u, w, i, j)
