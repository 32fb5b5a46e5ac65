"""The electricity market, shaped for neural agents."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import Simulator
from fisher_gym.problems.base import FEATURE_LIMIT, features, unit_box

if TYPE_CHECKING:
    from fisher_gym.problems.electricity.problem import Electricity


class ElectricityScaling(Scaling):
    """An action `a` multiplies the last price, at first half the cap, by `4ᵃ`.

    The features set this period's demand and context against the last period's production and
    context. The bonus is the period's least cost, which leaves the loss from each price.
    """

    def __init__(self, problem: "Electricity") -> None:
        self._problem, self._s = problem, problem.constants
        self.action_space, self.observation_space = unit_box(1), unit_box(6, FEATURE_LIMIT)
        self.factor = 10 / (self._s.cap * self._s.highest_demand)

    def act(self, actions: Floats, observation: Floats) -> Floats:
        *_, price, _, t = observation.T[..., None]
        last = np.where(t > 0, np.maximum(price, 1e-4 * self._s.cap), self._s.cap / 2)
        return last * 4 ** np.where(np.isfinite(actions), actions.clip(-1, 1), np.nan)

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        demand, context, _, last_context, price, production, t = observation.T[..., None]
        s, begun = self._s, t > 0
        return features(
            2 * np.log(demand / (production + 0.01 * demand)) * begun,
            2 * demand / s.highest_demand - 1,
            2 * price / s.cap - 1,
            context / s.highest_context,
            (context - last_context) / s.highest_context * begun,
            ~begun,
        )

    def bonus(self, simulator: Simulator) -> Floats:
        info = self._problem.info(simulator.frame)
        return info["cost"] - info["cost_regret"]
