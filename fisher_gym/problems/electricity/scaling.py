"""The electricity market, shaped for neural agents."""

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.scaling import Scaling
from fisher_gym.core.simulator import Simulator
from fisher_gym.problems.electricity.setting import ElectricitySetting, Observed
from fisher_gym.problems.features import FEATURE_LIMIT, clipped, features, unit_box


class ElectricityScaling(Scaling):
    """An action `a` multiplies the last price, at first half the cap, by `4ᵃ`.

    The features set this period's demand and context against the last period's production and
    context. The bonus is the period's least cost, which leaves the loss from each price.
    """

    def __init__(self, s: ElectricitySetting) -> None:
        self._s = s
        self.action_space, self.observation_space = unit_box(1), unit_box(6, FEATURE_LIMIT)
        self.factor = 10 / (s.cap * s.highest_demand)

    def act(self, actions: Floats, observation: Floats) -> Floats:
        cap, seen = self._s.cap, Observed(*observation.T[..., None])
        last = np.where(seen.t > 0, np.maximum(seen.last_price, 1e-4 * cap), cap / 2)
        return last * 4 ** clipped(actions)

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        s, seen = self._s, Observed(*observation.T[..., None])
        begun = seen.t > 0
        return features(
            2 * np.log(seen.demand / (seen.last_production + 0.01 * seen.demand)) * begun,
            2 * seen.demand / s.highest_demand - 1,
            2 * seen.last_price / s.cap - 1,
            seen.context / s.highest_context,
            (seen.context - seen.last_context) / s.highest_context * begun,
            ~begun,
        )

    def bonus(self, simulator: Simulator) -> Floats:
        info = simulator.problem.info(simulator.frame)
        return info["cost"] - info["cost_regret"]
