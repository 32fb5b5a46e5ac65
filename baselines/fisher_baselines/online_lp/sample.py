"""What the policies that solve a linear program on past arrivals share."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info
from fisher_gym.problems.simplex import Programs
from fisher_gym.problems.stock.setting import StockSetting


class SamplePolicy(Policy):
    """A policy that keeps the `t` arrivals so far, and can price them."""

    applies_to = "OnlineLP-v0"
    knows = "past buyers"
    setting: StockSetting

    def start(self, episodes: int) -> None:
        s, self.t = self.setting, 0
        self._programs = Programs(episodes, s.m)
        self._values = np.zeros((episodes, s.n * s.options))
        self._amounts = np.zeros((episodes, s.m, s.n * s.options))
        # The program is kept in units in which every reference price is 1.
        self._money = float(s.r @ s.d)
        self._unit = self._money / s.r

    def remember(self, info: Info) -> None:
        """Add the last arrival, if there is one."""
        if info:
            values, bundles = self.setting.columns(info)
            new = slice(self.t * values.shape[1], (self.t + 1) * values.shape[1])
            self._values[:, new] = values / self._money
            self._amounts[:, :, new] = (bundles / self._unit).transpose(0, 2, 1)
            self.t += 1

    def shadow_prices(self, capacity: Floats) -> Floats:
        """Return the duals of the offline program on the arrivals so far, with this capacity."""
        b = np.broadcast_to(capacity / self._unit, self._programs.prices.shape).copy()
        self._programs.solve(self._values, self._amounts, b, self.t * self.setting.options)
        return self._programs.prices * self.setting.r

    @property
    def floats_per_episode(self) -> int:
        s = self.setting
        return s.n * s.options * (s.m + 1)
