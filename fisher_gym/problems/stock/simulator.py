"""The dynamics: a row arrives, and takes its best option at the posted prices, if one fits."""

from typing import TYPE_CHECKING

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.problems.deck import arriving

if TYPE_CHECKING:
    from fisher_gym.problems.stock.problem import StockProblem

# A shadow price leaves some rows exactly indifferent. Rounding must not decide for them.
_TIE = 1e-9
_FIT = 1e-10  # of the capacity: ten tenths fit in one


class StockSimulator(Simulator):
    """Episodes of priced stock. The observation is the whole state.

    Attributes:
        arrived: The row of the market that each episode has just served, or −1.
    """

    def __init__(self, problem: "StockProblem", batch: int, split: str) -> None:
        super().__init__(problem, batch, split)
        s, deck = problem.constants, problem.deck
        self.arrived = np.full(len(self.done), -1)
        self._fixed = problem.table, np.stack([s.high, _FIT * s.c]), deck.cards, deck.order, s.n
        self._first = np.append(s.c, 0.0)

    def _start(self, rows: Ints) -> None:
        self.observation[rows], self.arrived[rows] = self._first, -1

    def _advance(self, actions: Floats, frame: Floats) -> int:
        state = self.observation
        return _step(*self._fixed, self.keys, state, self.done, self.arrived, actions, frame)


@lean_kernel
def _step(
    table: Floats,
    limits: Floats,
    cards: Floats,
    order: int,
    n: int,
    keys: Keys,
    state: Floats,
    done: Bools,
    arrived: Ints,
    actions: Floats,
    frame: Floats,
) -> int:
    """A row of `table` is values, then bundles. A frame is reward, choice, purchase, prices."""
    if not all_finite(actions, done):
        return REFUSED
    u = np.uint64  # unsigned indices spare a test for negative ones
    m, ended = u(actions.shape[1]), 0
    options, purchase = u(table.shape[1]) // (m + u(1)), u(2)
    prices, revealed = purchase + m, purchase + m + m
    for row in range(u(len(state))):
        arrived[row] = -1 if done[row] else arriving(cards, order, keys[row], int(state[row, m]))
    for row in range(u(len(state))):
        if done[row]:
            for i in range(frame.shape[1]):
                frame[row, i] = 0.0
            continue
        k, choice, best = u(arrived[row]), u(0), 0.0
        for i in range(m):
            frame[row, prices + i] = min(max(actions[row, i], 0.0), limits[0, i])
        for j in range(options):
            bundle, cost, fits = options + j * m, 0.0, True
            for i in range(m):
                cost += frame[row, prices + i] * table[k, bundle + i]
                fits &= table[k, bundle + i] <= state[row, i] + limits[1, i]
            surplus = (table[k, j] - cost * (1 + _TIE)) * fits
            choice = j + u(1) if surplus > best else choice
            best = max(best, surplus)
        taken, option = 1.0 * (choice > 0), max(choice, u(1)) - u(1)
        frame[row, 0], frame[row, 1] = taken * table[k, option], choice
        for i in range(m):
            amount = taken * table[k, options + option * m + i]
            frame[row, purchase + i], state[row, i] = amount, max(state[row, i] - amount, 0.0)
        for i in range(u(frame.shape[1]) - revealed):
            frame[row, revealed + i] = table[k, i]
        state[row, m] += 1
        done[row] = state[row, m] == n
        ended += done[row]
    return ended
