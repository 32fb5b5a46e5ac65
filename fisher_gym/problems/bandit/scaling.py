"""The bandit with knapsacks, shaped for neural agents."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import Simulator
from fisher_gym.problems.base import FEATURE_LIMIT, features, unit_box

if TYPE_CHECKING:
    from fisher_gym.problems.bandit.problem import BanditKnapsack


class BanditScaling(Scaling):
    """Actions stay as they are. The features are each arm's estimates and how sure they are.

    The bonus charges the benchmark's shadow prices for stock and time, used or left over. What
    remains of a linear reward is the arm's reduced cost, and noise.
    """

    def __init__(self, problem: "BanditKnapsack") -> None:
        self._problem, self._s = problem, problem.constants
        self.action_space = problem.action_space
        self.observation_space = unit_box(problem.observation_space.shape[0], FEATURE_LIMIT)
        self.factor = float((problem.n / 10 if self._s.geometric else 1) / self._s.weights.sum())

    def act(self, actions: Floats, observation: Floats) -> Floats:
        return actions

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        s, seen, size = self._s, self._s.tallies(observation), len(observation)
        left, trials = s.n - seen.t, seen.pulls + 1
        return features(
            4 * np.log((seen.stock * (s.n / s.c) + 1) / (left + 1)),
            s.marginal_worth(seen.received),
            (2 / np.sqrt(trials)).reshape(size, -1),
            ((2 * seen.payoffs - seen.pulls) / trials).reshape(size, -1),
            ((2 * seen.consumption - seen.pulls) / trials).reshape(size, -1),
            2 * left / s.n - 1,
        )

    def bonus(self, simulator: Simulator) -> Floats:
        problem, seen = self._problem, self._s.tallies(simulator.observation)
        y, time = problem.benchmark.prices[:-1], problem.benchmark.prices[-1]
        done, t = simulator.done, seen.t[:, 0]
        charged = simulator.frame[:, problem.columns["consumption"]] + done[:, None] * seen.stock
        return -((charged * y).sum(axis=1) + time * (1 + done * (problem.n - t))) * (t > 0)
