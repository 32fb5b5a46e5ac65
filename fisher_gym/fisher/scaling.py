"""The Fisher market as a neural agent sees it.

Write `τ` for the buyers left and `s_j = max(remaining_j, 0)/d_j` for a good's stock, counted in
buyers. Pacing posts `r_j` times the scarcity `(τ + m)/s_j`, up to its cap. Actions and features
are built on that rule and use public constants alone. Only the reward's bonus, which no policy
sees, uses the buyer and the expected equilibrium prices `p*`.

Saved agents depend on the actions and features, so changing them needs a new saved format.
"""

import math
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Bools, Floats, Keys
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import REFUSED
from fisher_gym.fisher.demand import Rules, demand
from fisher_gym.fisher.dynamics import PURCHASE, REWARD, Queue, linear_step, packed, queued_buyer
from fisher_gym.fisher.utility import LINEAR

if TYPE_CHECKING:
    from fisher_gym.fisher.problem import FisherProblem

Features = NDArray[np.float32]
_FLOAT32 = np.dtype(np.float32)
SPAN = math.log(5)  # an action of ±1 multiplies or divides pacing's price by 5
BOUND = 4.0  # on every feature
_D, _R, _CEILING, _STATIC, _NUMBERS = range(-5, 0)  # rows that follow the dynamics' constants


class FisherScaling(Scaling):
    """Log prices relative to pacing's, `2m + 3` scale-free features, and a regret-like reward.

    The features are each good's log scarcity relative to the market's; how near each good is to
    selling out; the market's log scarcity, from the mean of `s`; `log τ`; and `τ/n`. Log
    scarcities wander by about `√(m/(τ + m))`, and are given in that unit.

    The bonus takes away the welfare that the buyer would have had at `p*`, adds `w − E[w]`, and
    adds the change in the potential `E[w]·τ·log((V + 1)/(τ + 1))`, where `V` is the stock's worth
    at `p*`, counted in buyers. The potential starts and ends at 0.
    """

    def __init__(self, problem: "FisherProblem") -> None:
        s = problem.constants
        static = np.maximum(problem.expected_prices, s.low)
        static *= s.mean_budget / (static @ s.d)
        # One array: Numba types each argument at every call, which a single env would feel.
        self._constants = np.pad(packed(s), [(0, 5), (0, 0)])
        self._constants[_D:_NUMBERS, : s.m] = s.d, s.r, s.cap / s.r, static
        self._constants[_NUMBERS, :3] = s.n, s.mean_budget, s.rules.rho
        self._m, self._width, self._linear = s.m, 2 * s.m + 3, s.rules.rho == LINEAR
        self.factor = 1 / s.mean_budget
        self.action_space = gym.spaces.Box(-1, 1, (s.m,), np.float32)
        self.observation_space = gym.spaces.Box(-BOUND, BOUND, (self._width,), np.float32)

    def act(self, actions: Floats, observation: Floats) -> Floats:
        prices = np.empty((len(observation), self._m))
        if not _act(self._constants, actions, observation, prices):
            raise self._misfit(observation, f" and actions of shape {actions.shape}")
        return prices

    def observe(self, observation: Floats) -> Features:
        features = np.empty((len(observation), self._width), np.float32)
        if not _observe(self._constants, observation, features):
            raise self._misfit(observation)
        return features

    def bonus(self, simulator: Any) -> Floats:
        queue, state = simulator.queue, simulator.observation
        arrays = self._constants, queue.table, queue.index, state, simulator.frame
        out = np.empty(len(state))
        if self._linear:
            _linear_bonuses(*arrays, out)
        else:
            _bundle_bonuses(*arrays, out, np.empty(self._m))
        return out

    def step(self, simulator: Any, action: Floats) -> tuple[Features, float]:
        if not simulator.one_good:
            return super().step(simulator, action)
        features = np.empty(self._width, _FLOAT32)
        return features, simulator.step_through(_step, self._constants, action, features)

    def _misfit(self, observation: Floats, more: str = "") -> ValueError:
        return ValueError(
            f"Observations of shape {observation.shape}{more} do not fit a market of {self._m} "
            "goods. Give a row per episode."
        )


@lean_kernel
def _scarcity(stock: float, buyers: float, ceiling: float) -> float:
    return buyers / stock if stock * ceiling > buyers else ceiling


@lean_kernel
def _bounded(x: float) -> float:
    return x / (1 + abs(x) / BOUND)


@lean_kernel
def _act(constants: Floats, actions: Floats, state: Floats, prices: Floats) -> bool:
    if actions.shape != prices.shape or state.shape[1] != prices.shape[1] + 1:
        return False
    m = uint(prices.shape[1])
    for row in range(uint(len(state))):
        buyers = constants[_NUMBERS, 0] - state[row, m] + m
        for j in range(m):
            a, stock = actions[row, j], state[row, j] / constants[_D, j]
            pacing = constants[_R, j] * _scarcity(stock, buyers, constants[_CEILING, j])
            residual = math.exp(SPAN * min(max(a, -1.0), 1.0))
            prices[row, j] = pacing * residual if abs(a) < np.inf else a
    return True


@lean_kernel
def _observe(constants: Floats, state: Floats, features: Features) -> bool:
    if 2 * state.shape[1] + 1 != features.shape[1]:
        return False
    n, m = constants[_NUMBERS, 0], uint(state.shape[1] - 1)
    for row in range(uint(len(state))):
        tau, total = max(n - state[row, m], 0.0), 0.0
        for j in range(m):
            total += max(state[row, j], 0.0) / constants[_D, j]
        level, unit = _scarcity(total / m, tau + m, constants[_CEILING, 0]), math.sqrt(tau / m + 1)
        for j in range(m):
            stock = max(state[row, j], 0.0) / constants[_D, j]
            tilt = math.log(_scarcity(stock, tau + m, constants[_CEILING, j]) / level)
            features[row, j] = _bounded(unit * tilt)
            features[row, m + j] = 4 * math.sqrt(m / (m + stock)) - 1
        features[row, -3] = _bounded(2 * unit * math.log(level))
        features[row, -2] = _bounded(2 * math.log(unit) - 2)
        features[row, -1] = 2 * tau / n - 1
    return True


@lean_kernel
def _last_buyer(queue: Queue, state: Floats, row: Any) -> Any:
    return queued_buyer(queue, int(state[row, -1]) - 1, row)


@lean_kernel
def _bonus(
    constants: Floats, state: Floats, frame: Floats, row: Any, w: float, log_u: float
) -> Any:
    """Return a row's bonus, given its last buyer's budget and log utility at `p*`."""
    if state[row, -1] == 0:
        return 0.0
    tau, mean_budget = constants[_NUMBERS, 0] - state[row, -1], constants[_NUMBERS, 1]
    before = after = mean_budget  # E[w]·(V + 1)
    for j in range(uint(state.shape[1] - 1)):
        before += constants[_STATIC, j] * max(state[row, j] + frame[row, uint(PURCHASE) + j], 0.0)
        after += constants[_STATIC, j] * max(state[row, j], 0.0)
    change = tau * math.log(after / (mean_budget * (tau + 1)))
    change -= (tau + 1) * math.log(before / (mean_budget * (tau + 2)))
    return mean_budget * (change - 1) + w * (1 - log_u)


@lean_kernel
def _linear_bonus(
    constants: Floats, table: Floats, queue: Queue, state: Floats, frame: Floats, row: Any
) -> float:
    buyer, best = _last_buyer(queue, state, row), 0.0
    for j in range(uint(state.shape[1] - 1)):
        best = max(best, table[buyer, j + uint(1)] / constants[_STATIC, j])
    w = table[buyer, 0]
    return _bonus(constants, state, frame, row, w, math.log(w * best))


@lean_kernel
def _linear_bonuses(
    constants: Floats, table: Floats, queue: Queue, state: Floats, frame: Floats, out: Floats
) -> None:
    for row in range(uint(len(state))):
        out[row] = _linear_bonus(constants, table, queue, state, frame, row)


@lean_kernel
def _bundle_bonuses(
    constants: Floats,
    table: Floats,
    queue: Queue,
    state: Floats,
    frame: Floats,
    out: Floats,
    x: Floats,
) -> None:
    soft, p = Rules(constants[_NUMBERS, 2], 0, 0.0, False, False), constants[_STATIC]
    for row in range(uint(len(state))):
        buyer = table[_last_buyer(queue, state, row)]
        for j in range(len(x)):
            x[j] = 0.0
        log_u = demand(soft, buyer[0], buyer[1:], p, state[row], constants[_D], x, uint(0), 0)
        out[row] = _bonus(constants, state, frame, row, buyer[0], log_u)


@lean_kernel
def _step(
    constants: Floats,
    table: Floats,
    queue: Queue,
    keys: Keys,
    state: Floats,
    done: Bools,
    action: Floats,
    frame: Floats,
    features: Features,
) -> float:
    """All of a single env's step in one call, since four calls cost more than their work."""
    prices = frame[:, PURCHASE + len(action) : PURCHASE + 2 * len(action)]
    _act(constants, action[None, :], state, prices)
    if linear_step(constants, table, queue, keys, state, done, prices, frame) == REFUSED:
        return np.nan
    _observe(constants, state, features[None, :])
    bonus = _linear_bonus(constants, table, queue, state, frame, uint(0))
    return 1 / constants[_NUMBERS, 1] * (frame[0, REWARD] + bonus)
