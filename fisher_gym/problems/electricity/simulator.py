"""The dynamics: demand is seen, a price is posted, and the suppliers produce."""

from collections.abc import Sized
from typing import TYPE_CHECKING

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.core.streams import uniforms
from fisher_gym.problems.deck import deal
from fisher_gym.problems.electricity.dispatch import produced
from fisher_gym.problems.kernels import extent

if TYPE_CHECKING:
    from fisher_gym.problems.electricity.problem import Electricity

DEMAND, CONTEXT, LAST_DEMAND, LAST_CONTEXT, LAST_PRICE, LAST_PRODUCTION, CLOCK = range(7)
FIELDS = ("price", "production", "unmet", "cost", "cost_regret", "payment_regret")


def scenarios(keys: Keys, size: int) -> Ints:
    """Return each episode's scenario of costs."""
    return (uniforms(keys, 0, 1, 2)[1, 0] * size).astype(np.int64)


class ElectricitySimulator(Simulator):
    """Episodes of an electricity market. Each hides its scenario."""

    def __init__(self, problem: "Electricity", batch: int, split: str) -> None:
        super().__init__(problem, batch, split)
        self._grid, self._deck = grid, deck = problem.market, problem.deck
        self._hidden = np.zeros((2, len(self.done)), np.int64)  # the scenario and the period
        costs = extent(len(grid.suppliers), batch), grid.curves, grid.cleared, float(grid.cap)
        self._fixed = *costs, grid.periods, deck.cards, deck.order, deck.n

    def _start(self, rows: Ints) -> None:
        keys, first = self.keys[rows], np.zeros((len(rows), CLOCK + 1))
        periods = np.empty(len(rows), np.int64)
        deal(self._deck.cards, self._deck.order, keys, first, periods)
        first[:, :LAST_DEMAND] = self._grid.periods[periods]
        self.observation[rows] = first
        self._hidden[:, rows] = scenarios(keys, len(self._grid.curves)), periods

    def _advance(self, actions: Floats, frame: Floats) -> int:
        state, hidden = self.observation, self._hidden
        return _step(*self._fixed, self.keys, state, hidden, self.done, actions, frame)


@lean_kernel
def _step(
    suppliers: Sized,
    curves: Floats,
    cleared: Floats,
    cap: float,
    periods: Floats,
    cards: Floats,
    order: int,
    n: int,
    keys: Keys,
    state: Floats,
    hidden: Ints,
    done: Bools,
    actions: Floats,
    frame: Floats,
) -> int:
    """A frame is the reward and then `FIELDS`."""
    if not all_finite(actions, done):
        return REFUSED
    rows, ended = uint(len(state)), 0
    for row in range(rows):  # these look-ups miss the cache, and overlap in a loop of their own
        scenario, period = uint(hidden[0, row]), uint(hidden[1, row])
        frame[row, 5], frame[row, 6] = cleared[scenario, period, 1], cleared[scenario, period, 0]
    for row in range(rows):
        if done[row]:
            for i in range(frame.shape[1]):
                frame[row, i] = 0.0
            continue
        demand, context = state[row, DEMAND], state[row, CONTEXT]
        price = min(max(actions[row, 0], 0.0), cap)
        production, cost = produced(curves, len(suppliers), hidden[0, row], context, price)
        unmet = max(demand - production, 0.0)
        frame[row, 0], frame[row, 1], frame[row, 2] = -cost - cap * unmet, price, production
        frame[row, 3], frame[row, 4], frame[row, 5] = unmet, cost, cost - frame[row, 5]
        frame[row, 6] = price * production - frame[row, 6] * demand
        state[row, LAST_DEMAND], state[row, LAST_CONTEXT] = demand, context
        state[row, LAST_PRICE], state[row, LAST_PRODUCTION] = price, production
        state[row, CLOCK] += 1
        done[row] = state[row, CLOCK] == n
        ended += done[row]
    deal(cards, order, keys, state, hidden[1])
    for row in range(rows):
        if not done[row]:
            coming = uint(hidden[1, row])
            state[row, DEMAND], state[row, CONTEXT] = periods[coming, 0], periods[coming, 1]
    return ended
