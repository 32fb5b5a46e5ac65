"""The dynamics: demand is seen, a price is posted, and the suppliers produce."""

from collections.abc import Sized

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.columns import REWARD
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.draws import Draws, Indices, Law, draw_next
from fisher_gym.core.problem import Problem
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.core.streams import uniforms
from fisher_gym.problems.electricity.dispatch import produced
from fisher_gym.problems.electricity.market import CLEARING_PRICE, LEAST_COST
from fisher_gym.problems.electricity.setting import COLUMN
from fisher_gym.problems.unrolling import extent

FIELDS = ("price", "production", "unmet", "cost", "cost_regret", "payment_regret")
_PRICE, _PRODUCTION, _UNMET, _COST, _COST_REGRET, _PAYMENT_REGRET = range(1, 1 + len(FIELDS))
_SCENARIO_LANE = 1


def scenarios(keys: Keys, size: int) -> Ints:
    """Return each episode's scenario of costs."""
    levels = uniforms(keys, 0, 1, _SCENARIO_LANE + 1)[_SCENARIO_LANE].ravel()
    return (levels * size).astype(np.int64)


class ElectricitySimulator(Simulator):
    """Episodes of an electricity market. Each hides its scenario."""

    def __init__(self, problem: Problem, batch: int, split: str, draws: Draws) -> None:
        super().__init__(problem, batch, split)
        self._grid, self._draws = problem.market, draws
        self._scenario, self._period = np.zeros((2, len(self.done)), np.int32)
        self._fixed = extent(len(self._grid.suppliers), batch), float(self._grid.cap), problem.n

    def _start(self, rows: Ints) -> None:
        keys, periods = self.keys[rows], self._grid.periods
        self._scenario[rows] = scenarios(keys, len(self._grid.curves))
        self._period[rows] = self._draws.block(keys, 0, 1, self.problem.n).ravel()
        self.observation[rows] = 0
        self.observation[rows, : periods.shape[1]] = periods[self._period[rows]]

    def _advance(self, actions: Floats, frame: Floats) -> int:
        grid = self._grid
        market = *self._fixed, grid.curves, grid.cleared, grid.periods, self._draws.law
        episodes = self.keys, self.observation, self._scenario, self._period, self.done
        return _step(*market, *episodes, actions, frame)


@lean_kernel
def _step(
    suppliers: Sized,
    cap: float,
    n: int,
    curves: Floats,
    cleared: Floats,
    periods: Floats,
    law: Law,
    keys: Keys,
    state: Floats,
    scenario: Indices,
    period: Indices,
    done: Bools,
    actions: Floats,
    frame: Floats,
) -> int:
    if not all_finite(actions, done):
        return REFUSED
    rows, ended = uint(len(state)), 0
    for row in range(rows):  # these look-ups miss the cache, and overlap in a loop of their own
        best = cleared[uint(scenario[row]), uint(period[row])]
        frame[row, _COST_REGRET] = -best[LEAST_COST]
        frame[row, _PAYMENT_REGRET] = -best[CLEARING_PRICE] * state[row, COLUMN.demand]
    for row in range(rows):
        seen, out = state[row], frame[row]
        if done[row]:
            out[:] = 0.0
            continue
        demand, context = seen[COLUMN.demand], seen[COLUMN.context]
        price = min(max(actions.flat[row], 0.0), cap)
        production, cost = produced(curves, len(suppliers), scenario[row], context, price)
        unmet = max(demand - production, 0.0)
        out[REWARD], out[_UNMET], out[_COST] = -cost - cap * unmet, unmet, cost
        out[_PRICE], out[_PRODUCTION] = price, production
        out[_COST_REGRET] += cost
        out[_PAYMENT_REGRET] += price * production
        seen[COLUMN.last_demand], seen[COLUMN.last_context] = demand, context
        seen[COLUMN.last_price], seen[COLUMN.last_production] = price, production
        seen[COLUMN.t] += 1
        done[row] = seen[COLUMN.t] == n
        ended += done[row]
    draw_next(law, keys, state[:, COLUMN.t], n, period)
    for row in range(rows):
        if not done[row]:
            for column in (COLUMN.demand, COLUMN.context):
                state[row, column] = periods[uint(period[row]), column]
    return ended
