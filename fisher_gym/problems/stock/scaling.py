"""Priced stock, shaped for neural agents."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.scaling import Scaling
from fisher_gym.problems.base import FEATURE_LIMIT, features, unit_box

if TYPE_CHECKING:
    from fisher_gym.problems.stock.problem import StockProblem

_SAMPLE = 4096


class StockScaling(Scaling):
    """Action −1 is the price 0, action 0 is `r`, and action 1 is above any expected shadow price.

    The features are each resource's log pace and share left, and the time left. With `y` the
    shadow prices of a sample, the bonus charges `y` for stock, used or left over, and takes away
    each arrival's best surplus at `y`. What remains is the loss from each decision.
    """

    def __init__(self, problem: "StockProblem") -> None:
        self._problem, s = problem, problem.constants
        top = np.minimum(s.high, 2 * s.mean_best / s.d)  # y·d is at most the mean best value
        self._growth = np.log(np.maximum(top / s.r - 1, np.e))
        self.action_space = unit_box(s.m)
        self.observation_space = unit_box(2 * s.m + 2, FEATURE_LIMIT)
        self.factor = 1 / s.mean_best

    def act(self, actions: Floats, observation: Floats) -> Floats:
        inside = np.where(np.isfinite(actions), actions.clip(-1, 1), np.nan)
        growth = self._growth
        return self._problem.constants.r * np.expm1(growth * (1 + inside)) / np.expm1(growth)

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        s = self._problem.constants
        stock, left = observation[:, :-1], s.n - observation[:, -1:]
        pace = np.log((stock / s.d + 1) / (left + 1))
        return features(2 * pace, 2 * stock / s.c - 1, 2 * left / s.n - 1, 3 / np.sqrt(left + 1))

    def bonus(self, simulator: Any) -> Floats:
        (y, surplus), arrived = self._shadow, simulator.arrived
        purchase = simulator.frame[:, self._problem.columns["purchase"]]
        charged = purchase + simulator.done[:, None] * simulator.observation[:, :-1]
        # A matrix product would round differently in a batch than in a single env.
        return -(surplus[arrived] + (charged * y).sum(axis=1)) * (arrived >= 0)

    @cached_property
    def _shadow(self) -> tuple[Floats, Floats]:
        problem = self._problem
        rows, counts = problem.market.sample(_SAMPLE, 0)
        y = problem.offline(rows, counts, _SAMPLE * problem.constants.d).prices
        return y, (problem.market.values - problem.market.bundles @ y).max(axis=1, initial=0)
