"""The dynamics of the market: a buyer arrives, buys, and the sale is settled."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.fisher.demand import Rules, best_good, ces_demand, greedy_demand, leontief_demand
from fisher_gym.fisher.queue import BuyerQueue
from fisher_gym.fisher.utility import LEONTIEF, LINEAR, log_utility

if TYPE_CHECKING:
    from fisher_gym.fisher.problem import FisherProblem

FLOOR = 0.01  # of the fair share's utility, for a buyer who can leave with nothing
_REWARD, _WELFARE, _PENALTY, _COST, _ARRAYS = range(5)


def info_fields(m: int, reveal_buyer: bool) -> dict[str, int | None]:
    """Return the `info` keys in the order in which a step writes them."""
    fields = {"welfare": None, "penalty": None, "cost": None}
    buyer = {"budget": None, "utilities": m} if reveal_buyer else {}
    return {**fields, "purchase": m, "prices": m, "overuse": m, **buyer}


class FisherSimulator(Simulator):
    """Episodes of a Fisher market. The observation is the whole state."""

    def __init__(self, problem: "FisherProblem", batch: int, split: str) -> None:
        super().__init__(problem, batch, split)
        s = problem.constants
        self.queue = BuyerQueue(problem.arrivals, s.n, len(self.done))
        # Two plain arrays: Numba types them faster at each call than it does a tuple or a record.
        self._numbers = np.array([s.n, s.mean_budget, *s.rules], float)
        self._goods = np.stack([s.c, s.d, s.lam, s.low, s.high])
        self._first = np.append(s.c, 0.0)
        self._queued = 0

    def _start(self, rows: Ints) -> None:
        self.observation[rows] = self._first
        self.queue.clear(rows)
        self._queued = 0

    def _advance(self, actions: Floats, frame: Floats) -> int:
        queue, state = self.queue, self.observation
        if not self._queued:
            self._queued = queue.fill(self.keys, state[:, -1], self.done)
        ended = _step(
            self._numbers, self._goods, queue.table, queue.index, self.keys, state, self.done,
            actions, frame,
        )  # fmt: skip
        self._queued -= ended != REFUSED
        return ended


@lean_kernel
def _step(
    numbers: Floats,
    goods: Floats,
    table: Floats,
    index: NDArray[np.int32],
    keys: Keys,
    state: Floats,
    done: Bools,
    actions: Floats,
    frame: Floats,
) -> int:
    if not all_finite(actions, done):
        return REFUSED
    n, mean_budget = numbers[0], numbers[1]
    rules = Rules(numbers[2], int(numbers[3]), numbers[4], numbers[5] > 0, numbers[6] > 0)
    c, d, lam, low, high = goods[0], goods[1], goods[2], goods[3], goods[4]
    m, rationed, ended = len(c), rules.hard or rules.whole, 0
    for row in range(len(state)):
        out, left = frame[row], state[row]
        if done[row]:
            for k in range(len(out)):
                out[k] = 0.0
            continue
        t = int(left[m])
        buyer = table[np.uint32(index[t & (len(index) - 1), row])]
        w, u = buyer[0], buyer[1:]
        x, p, overuse = out[_ARRAYS:], out[_ARRAYS + m :], out[_ARRAYS + 2 * m :]

        # Post the prices, and find the best value for money and the runner-up on the way.
        pick, best, second = 0, 0.0, 0.0
        for j in range(m):
            price = min(max(actions[row, j], low[j]), high[j])
            x[j], p[j], overuse[j] = 0.0, price, max(0.0, -left[j])
            value = u[j] / price
            pick = j if value > best else pick
            second = max(second, min(best, value))
            best = max(best, value)

        first, last = 0, m  # the goods that the buyer may have touched
        if rules.rho == LINEAR and not rationed:
            if second >= best * (1 - rules.tie_tolerance):
                pick = best_good(rules, best, w, u, p, left, c, x, keys[row], t)
            x[pick] = w / p[pick]
            first, last = pick, pick + 1
        elif rules.rho == LINEAR:
            greedy_demand(rules, w, u, p, left, c, x, keys[row], t)
        elif rules.rho == LEONTIEF:
            leontief_demand(rules, w, u, p, left, x)
        else:
            ces_demand(rules, w, u, p, left, x)
        satisfaction = log_utility(rules.rho, u[first:last], x[first:last])
        if rationed:
            floor = math.log(FLOOR * w / mean_budget) + log_utility(rules.rho, u, d)
            satisfaction = max(satisfaction, floor)

        penalty, cost = 0.0, 0.0
        for j in range(first, last):
            left[j] -= x[j]
            if left[j] < 0:
                increase = -left[j] - overuse[j]
                overuse[j] = -left[j]
                penalty += lam[j] * increase
                cost += increase / d[j]
        out[_WELFARE], out[_PENALTY], out[_COST] = w * satisfaction, penalty, cost
        out[_REWARD] = w * satisfaction - penalty
        for k in range(len(out) - _ARRAYS - 3 * m):  # the buyer, if revealed
            out[_ARRAYS + 3 * m + k] = buyer[k]
        left[m] += 1
        if left[m] == n:
            done[row] = True
            ended += 1
    return ended
