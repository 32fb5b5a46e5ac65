"""What the policies that solve a linear program on past arrivals share."""

from typing import Any

import numpy as np

from fisher_baselines.online_lp.ties import tied_shares
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import MAX_CELLS, count
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info
from fisher_gym.problems.bid_price.setting import BidPriceSetting
from fisher_gym.problems.simplex import Programs

MAX_RESOURCES = 200  # a solve takes time in proportion to the cube


class SamplePolicy(Policy):
    """A policy that keeps the `t` arrivals so far, and can price them.

    Attributes:
        shares: How much of the tied arrivals the last program serves, by episode and resource.
    """

    applies_to = "OnlineLP-v0"
    knows = "past buyers"
    setting: BidPriceSetting

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        s = self.setting
        name = type(self).__name__
        count(f"For {name}, the number of resources", s.m, MAX_RESOURCES)
        count(f"For {name}, the size of an episode's arrivals", self.floats_per_episode, MAX_CELLS)
        # The program is kept in units in which the mean value and every reference price are 1.
        self._unit = s.mean_value / s.r

    def start(self, episodes: int) -> None:
        s, self.t = self.setting, 0
        self._programs = Programs(episodes, s.m)
        self._values = np.zeros((episodes, s.n * s.options))
        self._amounts = np.zeros((episodes, s.m, s.n * s.options))
        self._asked, self.shares = np.zeros((2, episodes, s.m))

    def remember(self, info: Info) -> None:
        """Add the last arrival, if there is one."""
        if info:
            values, bundles = self.setting.columns(info)
            new = slice(self.t * values.shape[1], (self.t + 1) * values.shape[1])
            self._values[:, new] = values / self.setting.mean_value
            self._amounts[:, :, new] = (bundles / self._unit).transpose(0, 2, 1)
            self._asked += bundles.sum(axis=1) / self._unit
            self.t += 1

    def shadow_prices(self, capacity: Floats) -> Floats:
        """Return the duals of the offline program on the arrivals so far, with this capacity."""
        b = np.minimum(capacity / self._unit, self._asked + 1)  # more could only cost precision
        size = self.t * self.setting.options
        self._programs.solve(self._values, self._amounts, b, size)
        self.shares = tied_shares(self._values, self._amounts, b, self._programs.prices, size)
        return self._programs.prices * self.setting.r

    @property
    def floats_per_episode(self) -> int:
        s = self.setting
        return s.n * s.options * (s.m + 1)
