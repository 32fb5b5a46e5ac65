"""Jalota, Sun and Azizan's rate for fixed costs and varying demand: `O(√T·log log T)`."""

import math
from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import positive
from fisher_baselines.electricity.fixed_demand import FixedDemand
from fisher_gym.core.arrays import Floats, Ints


class VaryingDemand(FixedDemand):
    """Cut the range of demand into `√T` bands, and search for the price of each one's middle.

    Each search is that of `FixedDemand`, and ends at the length `1/√T`.

    Args:
        env: The env to price.
        precision: A multiplier on the final length.
        bands: A multiplier on the number of bands.
    """

    parameters: ClassVar = {"precision": (0.01, 10.0), "bands": (0.05, 5.0)}

    def __init__(self, env: Any, precision: float = 1.0, bands: float = 1.0) -> None:
        super().__init__(env, precision)
        s = self.setting
        self.length *= math.sqrt(s.n)
        self.searches = min(math.ceil(positive("bands", bands) * math.sqrt(s.n)), s.n)
        self.edges = np.linspace(s.lowest_demand, s.highest_demand, self.searches + 1)

    def target(self, demand: Floats) -> tuple[Ints, Floats]:
        band = np.searchsorted(self.edges[1:-1], demand)
        return band, (self.edges[band] + self.edges[band + 1]) / 2
