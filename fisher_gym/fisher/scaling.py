"""The Fisher market as a neural agent sees it.

Write `τ` for the buyers left and `s_j = max(remaining_j, 0)/d_j` for a good's stock, counted in
buyers. Pacing posts `r_j` times the scarcity `(τ + m)/s_j`, up to its cap. Actions and features
are built on that rule and use public constants alone. The reward's bonus is in `shaping`.

Under selling conditions, the same transforms apply to the plain state in which `pacing` would post
the same prices.

Saved agents depend on the actions and features, so changing them needs a new saved format.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Bools, Floats, Keys, floats
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import REFUSED
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.columns import start_of
from fisher_gym.fisher.conditions.scaling import plain_states
from fisher_gym.fisher.dynamics import Queue, one_good_step, plan_of
from fisher_gym.fisher.plans import packed
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.shaping import bonuses, follow_buyers, one_good_bonus

Features = NDArray[np.float32]
_FLOAT32 = np.dtype(np.float32)
SPAN = math.log(5)  # an action of ±1 multiplies or divides pacing's price by 5
BOUND = 4.0  # on every feature
_LEVEL, _LOG_LEFT, _SHARE_LEFT = _OVERALL = range(-3, 0)  # the features after those of the goods


class FisherScaling(Scaling):
    """Log prices relative to pacing's, `2m + 3` scale-free features, and a regret-like reward.

    The features are each good's log scarcity relative to the market's; how near each good is to
    selling out; the market's log scarcity, from the mean of `s`; `log τ`; and `τ/n`. Log
    scarcities wander by about `√(m/(τ + m))`, and are given in that unit.
    """

    def __init__(self, setting: FisherSetting) -> None:
        self._constants, self._m, self._n = packed(setting), setting.m, setting.n
        self._schedule = setting.schedule if setting.conditions else None
        self._width = 2 * self._m + len(_OVERALL)
        self.factor = 1 / setting.mean_budget
        self.action_space = gym.spaces.Box(-1, 1, (self._m,), np.float32)
        self.observation_space = gym.spaces.Box(-BOUND, BOUND, (self._width,), np.float32)

    def act(self, actions: Floats, observation: Floats) -> Floats:
        if observation.shape[1:] != (self._m + 1,):
            raise self._misfit(observation)
        return scaled_prices(self._constants, actions, self._plain(observation))

    def observe(self, observation: Floats) -> Features:
        features = np.empty((len(observation), self._width), np.float32)
        if not _observe(self._constants, self._plain(observation), features):
            raise self._misfit(observation)
        if self._schedule:
            features[:, _SHARE_LEFT] = 1 - 2 * observation[:, at.SERVED] / self._n
        return features

    def _plain(self, observation: Floats) -> Floats:
        if self._schedule is None:
            return observation
        if observation.shape[1:] != (self._m + 1,):
            raise self._misfit(observation)
        return plain_states(self._constants, self._schedule, floats("The observation", observation))

    def follow(self, simulator: Any) -> None:
        if self._schedule:
            follow_buyers(simulator)

    def bonus(self, simulator: Any) -> Floats:
        return bonuses(simulator, simulator.frame)

    def step(self, simulator: Any, action: Floats) -> tuple[Features, float]:
        if simulator.plans.steps or self._schedule or simulator.watchers:
            return super().step(simulator, action)
        features = np.empty(self._width, _FLOAT32)
        return features, simulator.step_through(_step, action, features)

    def _misfit(self, observation: Floats) -> ValueError:
        return ValueError(
            f"Observations of shape {observation.shape} do not fit a market of "
            f"{self._m} goods. Give a row per episode."
        )


def scaled_prices(constants: Floats, actions: Floats, state: Floats) -> Floats:
    """Return the prices that scaled actions stand for."""
    prices = np.empty((len(state), state.shape[1] - 1))
    if not _act(constants, actions, state, prices):
        raise ValueError(
            f"Actions of shape {actions.shape} do not fit observations of shape {state.shape}. "
            "Give a row per episode."
        )
    return prices


@lean_kernel
def scarcity(stock: float, buyers: float, ceiling: float) -> float:
    """Return pacing's price over `r`, for a stock that is counted in buyers."""
    return buyers / stock if stock * ceiling > buyers else ceiling


@lean_kernel
def bounded(x: float) -> float:
    """Return about `x` if it is small, and never more than `BOUND` in size."""
    return x / (1 + abs(x) / BOUND)


@lean_kernel
def _fits(constants: Floats, state: Floats, m: int) -> bool:
    return state.shape[1] == m + 1 and (len(constants) == 1 or len(constants) == len(state))


@lean_kernel
def _act(constants: Floats, actions: Floats, state: Floats, prices: Floats) -> bool:
    if actions.shape != prices.shape or not _fits(constants, state, prices.shape[1]):
        return False
    for row in range(uint(len(state))):
        own = constants[plan_of(constants, row)]
        m = uint(own[at.NUMBERS, at.M])
        buyers = own[at.NUMBERS, at.N] - state[row, at.SERVED] + m
        for j in range(m, uint(prices.shape[1])):
            prices[row, j] = 1.0
        for j in range(m):
            a, stock = actions[row, j], state[row, j] / own[at.D, j]
            pacing = own[at.R, j] * scarcity(stock, buyers, own[at.CEILING, j])
            residual = math.exp(SPAN * min(max(a, -1.0), 1.0))
            prices[row, j] = pacing * residual if abs(a) < np.inf else a
    return True


@lean_kernel
def _observe(constants: Floats, state: Floats, features: Features) -> bool:
    if not _fits(constants, state, (features.shape[1] + _LEVEL) // 2):
        return False
    width = uint(state.shape[1] - 1)
    for row in range(uint(len(state))):
        own = constants[plan_of(constants, row)]
        n, m = own[at.NUMBERS, at.N], uint(own[at.NUMBERS, at.M])
        tau, total = max(n - state[row, width], 0.0), 0.0
        for j in range(m):
            total += max(state[row, j], 0.0) / own[at.D, j]
        level, unit = scarcity(total / m, tau + m, own[at.CEILING, 0]), math.sqrt(tau / m + 1)
        for j in range(m):
            stock = max(state[row, j], 0.0) / own[at.D, j]
            tilt = math.log(scarcity(stock, tau + m, own[at.CEILING, j]) / level)
            features[row, j] = bounded(unit * tilt)
            features[row, width + j] = 4 * math.sqrt(m / (m + stock)) - 1
        for j in range(m, width):
            features[row, j] = features[row, width + j] = 0.0
        features[row, _LEVEL] = bounded(2 * unit * math.log(level))
        features[row, _LOG_LEFT] = bounded(2 * math.log(unit) - 2)
        features[row, _SHARE_LEFT] = 2 * tau / n - 1
    return True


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
    m, own = uint(len(action)), constants[0]
    prices = frame[:, start_of(at.PRICES, m) : start_of(at.OVERUSE, m)]
    _act(constants, action[None, :], state, prices)
    if one_good_step(constants, table, queue, keys, state, done, prices, frame) == REFUSED:
        return np.nan
    _observe(constants, state, features[None, :])
    bonus = one_good_bonus(own, table, queue, state, frame, uint(0))
    return 1 / own[at.NUMBERS, at.MEAN_BUDGET] * (frame[0, at.REWARD] + bonus)
