"""The dynamics: demand is seen, a price is posted, and the suppliers produce."""

from typing import TYPE_CHECKING

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.core.streams import uniforms
from fisher_gym.problems.deck import arriving
from fisher_gym.problems.electricity.dispatch import produced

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
        grid, deck = problem.market, problem.deck
        self._hidden = np.zeros((len(self.done), 2), np.int64)  # the scenario and the period
        self._arrivals = grid.periods, deck.cards, deck.order
        self._fixed = grid.curves, grid.cleared, float(grid.cap), deck.n, *self._arrivals

    def _start(self, rows: Ints) -> None:
        self.observation[rows] = 0
        self._hidden[rows, 0] = scenarios(self.keys[rows], len(self.problem.market.curves))
        _open(*self._arrivals, self.keys, self.observation, self._hidden, rows)

    def _advance(self, actions: Floats, frame: Floats) -> int:
        state, hidden = self.observation, self._hidden
        return _step(*self._fixed, self.keys, state, hidden, self.done, actions, frame)


@lean_kernel
def _open(
    periods: Floats, cards: Floats, order: int, keys: Keys, state: Floats, hidden: Ints, rows: Ints
) -> None:
    for row in rows:
        period = hidden[row, 1] = arriving(cards, order, keys[row], 0)
        state[row, DEMAND], state[row, CONTEXT] = periods[period, 0], periods[period, 1]


@lean_kernel
def _step(
    curves: Floats,
    cleared: Floats,
    cap: float,
    n: int,
    periods: Floats,
    cards: Floats,
    order: int,
    keys: Keys,
    state: Floats,
    hidden: Ints,
    done: Bools,
    actions: Floats,
    frame: Floats,
) -> int:
    if not all_finite(actions, done):
        return REFUSED
    ended = 0
    for row in range(np.uint64(len(state))):
        if done[row]:
            for i in range(frame.shape[1]):
                frame[row, i] = 0.0
            continue
        scenario, period = np.uint64(hidden[row, 0]), np.uint64(hidden[row, 1])
        demand, context = state[row, DEMAND], state[row, CONTEXT]
        price = min(max(actions[row, 0], 0.0), cap)
        production, cost = produced(curves, hidden[row, 0], context, price)
        unmet = max(demand - production, 0.0)
        frame[row, 0], frame[row, 1], frame[row, 2] = -cost - cap * unmet, price, production
        frame[row, 3], frame[row, 4] = unmet, cost
        frame[row, 5] = cost - cleared[scenario, period, 1]
        frame[row, 6] = price * production - cleared[scenario, period, 0] * demand

        state[row, LAST_DEMAND], state[row, LAST_CONTEXT] = demand, context
        state[row, LAST_PRICE], state[row, LAST_PRODUCTION] = price, production
        state[row, CLOCK] += 1
        if state[row, CLOCK] < n:
            coming = np.uint64(arriving(cards, order, keys[row], int(state[row, CLOCK])))
            state[row, DEMAND], state[row, CONTEXT] = periods[coming, 0], periods[coming, 1]
            hidden[row, 1] = coming
        else:
            done[row] = True
            ended += 1
    return ended
