"""The bandit with knapsacks, shaped for neural agents."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import Simulator
from fisher_gym.problems.bandit.benchmark import benchmark
from fisher_gym.problems.bandit.setting import RESOURCES, TIME, BanditSetting, Tallies
from fisher_gym.problems.features import FEATURE_LIMIT, features, unit_box


class BanditScaling(Scaling):
    """Action `k` pulls the arm of rank `k`, and the features describe the arms in that order.

    Arms rank by their optimistic payoff per share of the remaining stock. Their own numbers mean
    nothing, and a network would have to learn every order of them.

    The bonus is the change in what the time and the stock are worth at the benchmark's shadow
    prices. Stock beyond an even pace counts as lost at once, or idling would look free to the end.
    Only the bonus needs the `arms`.
    """

    def __init__(self, s: BanditSetting, arms: Any = None) -> None:
        self._arms, self._s = arms, s
        self.action_space: Any = gym.spaces.Discrete(s.arms + 1)
        self.observation_space = unit_box(s.observation_size, FEATURE_LIMIT)
        self.factor = float((s.n / 10 if s.geometric else 1) / s.weights.sum())

    def act(self, actions: Floats, observation: Floats) -> Floats:
        arms, ranks = self._s.arms, actions.ravel()
        known = np.isin(ranks, np.arange(arms))  # the env idles on, or refuses, the rest
        order = self._ranked(self._s.tallies(observation))
        pulled = order[np.arange(len(ranks)), np.where(known, ranks, 0).astype(np.int64)]
        return np.where(known, pulled, ranks).reshape(actions.shape)

    def _ranked(self, seen: Tallies) -> Ints:
        trials = seen.pulls.squeeze(axis=1) + 1e-9
        worth, scarcity = self._s.marginal_worth(seen.received), 1 / (seen.stock + 1)
        scarcity /= scarcity.sum(axis=1, keepdims=True)
        payoff = np.minimum((_weighted(seen.payoffs, worth) + np.sqrt(trials) / 2) / trials, 1)
        use = np.maximum((_weighted(seen.consumption, scarcity) - np.sqrt(trials) / 2) / trials, 0)
        return np.argsort(-payoff / (use + 0.01), kind="stable")

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        s, seen = self._s, self._s.tallies(observation)
        ranks, left = self._ranked(seen)[:, None], s.n - seen.t
        pulls = np.take_along_axis(seen.pulls, ranks, axis=2)
        units = np.take_along_axis(np.hstack([seen.payoffs, seen.consumption]), ranks, axis=2)
        return features(
            4 * np.log((seen.stock * (s.n / s.c) + 1) / (left + 1)),
            s.marginal_worth(seen.received),
            2 / np.sqrt(pulls.squeeze(axis=1) + 1),
            ((2 * units - pulls) / (pulls + 1)).reshape(len(observation), -1),
            2 * left / s.n - 1,
        )

    def bonus(self, simulator: Simulator) -> Floats:
        seen = self._s.tallies(simulator.observation)
        used, left = (
            simulator.frame[:, simulator.problem.columns["consumption"]],
            self._s.n - seen.t,
        )
        after = np.where(simulator.done, 0, self._potential(seen.stock, left))
        return np.where(seen.t.ravel() > 0, after - self._potential(seen.stock + used, left + 1), 0)

    def _potential(self, stock: Floats, left: Floats) -> Floats:
        usable = np.minimum(stock, left * self._s.c / self._s.n)
        return (usable * self._prices[RESOURCES]).sum(axis=1) + self._prices[TIME] * left.ravel()

    @cached_property
    def _prices(self) -> Floats:
        return benchmark(self._arms, self._s).prices


def _weighted(sums: Floats, shares: Floats) -> Floats:
    return (sums * shares[..., None]).sum(axis=1)
