"""The bandit with knapsacks, shaped for neural agents."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import Simulator
from fisher_gym.problems.bandit.setting import Tallies
from fisher_gym.problems.base import FEATURE_LIMIT, features, unit_box

if TYPE_CHECKING:
    from fisher_gym.problems.bandit.problem import BanditKnapsack


class BanditScaling(Scaling):
    """Action `k` pulls the arm of rank `k`, and the features describe the arms in that order.

    Arms rank by their optimistic payoff per share of the remaining stock. Their own numbers mean
    nothing, and a network would have to learn every order of them.

    The bonus is the change in what the time and the stock are worth at the benchmark's shadow
    prices. Stock beyond an even pace counts as lost at once, or idling would look free to the end.
    """

    def __init__(self, problem: "BanditKnapsack") -> None:
        self._problem, self._s = problem, problem.constants
        self.action_space = problem.action_space
        self.observation_space = unit_box(problem.observation_space.shape[0], FEATURE_LIMIT)
        self.factor = float((problem.n / 10 if self._s.geometric else 1) / self._s.weights.sum())

    def act(self, actions: Floats, observation: Floats) -> Floats:
        arms, ranks = self._s.arms, actions.ravel()
        known = np.isin(ranks, np.arange(arms))  # the env idles on, or refuses, the rest
        order = self._ranked(self._s.tallies(observation))
        pulled = order[np.arange(len(ranks)), np.where(known, ranks, 0).astype(np.int64)]
        return np.where(known, pulled, ranks).reshape(actions.shape)

    def _ranked(self, seen: Tallies) -> Ints:
        trials = seen.pulls[:, 0] + 1e-9
        worth, scarcity = self._s.marginal_worth(seen.received), 1 / (seen.stock + 1)
        scarcity /= scarcity.sum(axis=1, keepdims=True)
        payoff = np.minimum((_weighted(seen.payoffs, worth) + np.sqrt(trials) / 2) / trials, 1)
        use = np.maximum((_weighted(seen.consumption, scarcity) - np.sqrt(trials) / 2) / trials, 0)
        return np.argsort(-payoff / (use + 0.01), kind="stable")

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        s, seen, size = self._s, self._s.tallies(observation), len(observation)
        by_arm = np.concatenate([seen.pulls, seen.payoffs, seen.consumption], axis=1)
        by_rank = np.take_along_axis(by_arm, self._ranked(seen)[:, None], axis=2)
        left, pulls = s.n - seen.t, by_rank[:, :1]
        return features(
            4 * np.log((seen.stock * (s.n / s.c) + 1) / (left + 1)),
            s.marginal_worth(seen.received),
            2 / np.sqrt(pulls[:, 0] + 1),
            ((2 * by_rank[:, 1:] - pulls) / (pulls + 1)).reshape(size, -1),
            2 * left / s.n - 1,
        )

    def bonus(self, simulator: Simulator) -> Floats:
        seen = self._s.tallies(simulator.observation)
        used, left = simulator.frame[:, self._problem.columns["consumption"]], self._s.n - seen.t
        after = self._potential(seen.stock, left) * ~simulator.done
        return (after - self._potential(seen.stock + used, left + 1)) * (seen.t[:, 0] > 0)

    def _potential(self, stock: Floats, left: Floats) -> Floats:
        s, prices = self._s, self._problem.benchmark.prices
        usable = np.minimum(stock, left * s.c / s.n)
        return (usable * prices[:-1]).sum(axis=1) + prices[-1] * left[:, 0]


def _weighted(sums: Floats, shares: Floats) -> Floats:
    return (sums * shares[..., None]).sum(axis=1)
