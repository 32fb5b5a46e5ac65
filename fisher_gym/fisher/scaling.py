"""The Fisher market as a neural agent sees it.

Write `τ` for the buyers left and `s_j = max(remaining_j, 0)/d_j` for a good's stock, counted in
buyers. Pacing posts `r_j` times the scarcity `(τ + m)/s_j`, up to its cap. Actions and features
are built on that rule and use public constants alone. Only the reward's bonus, which no policy
sees, uses the buyer and the expected equilibrium prices `p*`.
"""

import math
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.scaling import Scaling
from fisher_gym.fisher.demand import Rules, ces_demand, leontief_demand
from fisher_gym.fisher.simulator import _ARRAYS
from fisher_gym.fisher.utility import LEONTIEF, LINEAR, log_utility

if TYPE_CHECKING:
    from fisher_gym.fisher.problem import FisherProblem

SPAN = math.log(5)  # an action of ±1 multiplies or divides pacing's price by 5
BOUND = 5.0  # on the logarithms among the features
_D, _R, _CEILING, _STATIC, _NUMBERS = range(5)


class FisherScaling(Scaling):
    """Log prices relative to pacing's, `2m + 3` scale-free features, and a regret-like reward.

    The features are each good's log scarcity relative to the market's; each good's
    `√(m/(m + s_j))`; the market's log scarcity, from the mean of `s`; `√(m/(m + τ))`; and `τ/n`.

    The bonus takes away the welfare that the buyer would have had at `p*`, adds `w − E[w]`, and
    adds the change in the potential `E[w]·τ·log((V + 1)/(τ + 1))`, where `V` is the stock's worth
    at `p*`, counted in buyers. The potential starts and ends at 0.
    """

    def __init__(self, problem: "FisherProblem") -> None:
        s = problem.constants
        static = np.maximum(problem.expected_prices, s.low)
        static *= s.mean_budget / (static @ s.d)
        # One array: Numba types each argument at every call, which a single env would feel.
        self._constants = np.zeros((5, max(s.m, 3)))
        self._constants[:_NUMBERS, : s.m] = s.d, s.r, s.cap / s.r, static
        self._constants[_NUMBERS, :3] = s.n, s.mean_budget, s.rules.rho
        self._m = s.m
        self.factor = 1 / s.mean_budget
        self.action_space = gym.spaces.Box(-1, 1, (s.m,), np.float32)
        sizes = [s.m, s.m, 1, 2]
        low, high = np.float32([[-BOUND, 0, -BOUND, 0], [BOUND, 1, BOUND, 1]]).repeat(sizes, 1)
        self.observation_space = gym.spaces.Box(low, high, dtype=np.float32)

    def act(self, actions: Floats, observation: Floats) -> Floats:
        prices = np.empty((len(observation), self._m))
        if not _act(self._constants, actions, observation, prices):
            raise self._misfit(observation, f" and actions of shape {actions.shape}")
        return prices

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        features = np.empty((len(observation), 2 * self._m + 3), np.float32)
        if not _observe(self._constants, observation, features):
            raise self._misfit(observation)
        return features

    def bonus(self, simulator: Any) -> Floats:
        queue, state = simulator.queue, simulator.observation
        out = np.empty(len(state) + self._m)  # the tail is the kernel's scratch
        _bonus(self._constants, queue.table, queue.index, state, simulator.frame, out)
        return out[: len(state)]

    def _misfit(self, observation: Floats, more: str = "") -> ValueError:
        return ValueError(
            f"Observations of shape {observation.shape}{more} do not fit a market of {self._m} "
            "goods. Give a row per episode."
        )


@lean_kernel
def _scarcity(stock: float, buyers: float, ceiling: float) -> float:
    return buyers / stock if stock * ceiling > buyers else ceiling


@lean_kernel
def _act(constants: Floats, actions: Floats, state: Floats, prices: Floats) -> bool:
    n, m = constants[_NUMBERS, 0], prices.shape[1]
    if actions.shape != prices.shape or state.shape[1] != m + 1:
        return False
    d, r, ceiling = constants[_D], constants[_R], constants[_CEILING]
    for row in range(len(state)):
        buyers = n - state[row, m] + m
        for j in range(m):
            a, pacing = actions[row, j], r[j] * _scarcity(state[row, j] / d[j], buyers, ceiling[j])
            residual = math.exp(SPAN * min(max(a, -1.0), 1.0))
            prices[row, j] = pacing * residual if abs(a) < np.inf else a
    return True


@lean_kernel
def _observe(constants: Floats, state: Floats, features: NDArray[np.float32]) -> bool:
    n, m = constants[_NUMBERS, 0], (features.shape[1] - 3) // 2
    if state.shape[1] != m + 1:
        return False
    d, ceiling = constants[_D], constants[_CEILING]
    for row in range(len(state)):
        out, tau, total = features[row], n - state[row, m], 0.0
        for j in range(m):
            total += max(state[row, j], 0.0) / d[j]
        level = _scarcity(total / m, tau + m, ceiling[0])
        for j in range(m):
            stock = max(state[row, j], 0.0) / d[j]
            tilt = math.log(_scarcity(stock, tau + m, ceiling[j]) / level)
            out[j] = min(max(tilt, -BOUND), BOUND)
            out[m + j] = math.sqrt(m / (m + stock))
        out[2 * m] = min(max(math.log(level), -BOUND), BOUND)
        out[2 * m + 1] = math.sqrt(m / (m + tau))
        out[2 * m + 2] = tau / n
    return True


@lean_kernel
def _bonus(
    constants: Floats,
    table: Floats,
    index: NDArray[np.int32],
    state: Floats,
    frame: Floats,
    out: Floats,
) -> None:
    n, mean_budget, rho = constants[_NUMBERS, 0], constants[_NUMBERS, 1], constants[_NUMBERS, 2]
    m = state.shape[1] - 1
    p, bundle, soft = constants[_STATIC, :m], out[len(state) :], Rules(rho, 0, 0.0, False, False)
    for row in range(len(state)):
        left, x, t = state[row], frame[row, _ARRAYS:], int(state[row, m])
        if t == 0:
            out[row] = 0.0
            continue
        buyer = table[np.uint32(index[(t - 1) & (len(index) - 1), row])]
        w, u = buyer[0], buyer[1:]
        before, after, best = mean_budget, mean_budget, 0.0  # E[w]·(V + 1)
        for j in range(m):
            before += p[j] * max(left[j] + x[j], 0.0)
            after += p[j] * max(left[j], 0.0)
            best = max(best, u[j] / p[j])
        if rho == LINEAR:
            satisfaction = math.log(w * best)
        else:
            for j in range(m):
                bundle[j] = 0.0
            if rho == LEONTIEF:
                leontief_demand(soft, w, u, p, left, bundle)
            else:
                ces_demand(soft, w, u, p, left, bundle)
            satisfaction = log_utility(rho, u, bundle)
        tau = n - t
        change = tau * math.log(after / (mean_budget * (tau + 1)))
        change -= (tau + 1) * math.log(before / (mean_budget * (tau + 2)))
        out[row] = mean_budget * (change - 1) + w * (1 - satisfaction)
