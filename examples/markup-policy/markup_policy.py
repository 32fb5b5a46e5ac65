"""A policy from another package. The entry point in pyproject.toml names it `markup`."""

from typing import Any, ClassVar

import numpy as np

import fisher_gym


class Markup(fisher_gym.Policy):
    """`p_j = r_j·exp(slope·(share of good j sold − share of buyers served))`."""

    applies_to = "FisherMarket-v0"
    parameters: ClassVar = {"slope": (1.0, 50.0)}  # what `markup:tuned` searches

    def __init__(self, env: Any, slope: float = 5.0) -> None:
        super().__init__(env)
        self.slope = slope

    def price(self, observation: np.ndarray, info: dict) -> np.ndarray:
        s = self.setting
        ahead = s.buyers_left(observation) / s.n - observation[:, :-1] / s.c
        return s.r * np.exp(self.slope * np.minimum(ahead, 1))
