"""Prices for any market, from running statistics of purchases and weights shared across goods.

Money is counted in mean budgets, and prices in reference prices.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.es.form import CompiledForm, Prior
from fisher_agents.es.purchases.memory import FAST_SHARE, SHARE, remember
from fisher_agents.es.purchases.rule import HEADS, LOCAL, OUT, OVERALL, UNITS, set_prices
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info
from fisher_gym.core.simd import WIDTH, lane_array


class PurchasesForm(CompiledForm):
    """The form of `universal`. It knows what Algorithm 2 knows."""

    architecture = "purchases"
    any_market = True
    knows = "purchases"

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        units = rng.normal(0, 0.35, (UNITS, OUT + HEADS))
        units[:, OUT:] = units[:2] = 0
        # Two units start with a job: to raise the guard, and to pace gently.
        units[0, LOCAL : LOCAL + 3], units[0, OUT + 5] = (
            (-1.8, 0.6, 0.7),
            0.6,
        )  # money is missing
        units[1, LOCAL + 4], units[1, OUT + 8] = -1.0, -0.35  # goods are substitutes
        return {
            "units": Prior(units, np.repeat([0.1, 0.1, 0.015], [LOCAL, OVERALL, HEADS])),
            "heads": Prior(np.array([0.2, 0.0, 0.25, 0.0, 0.2, 0.0, -0.1, 0.0, 0.9, -0.5]), 0.05),
            "rates": Prior(np.log([1.5, 0.8, 5.0, 1.5, 1.0, 0.5, 2.0, 1.0, 2.5, 2.5, 15.0]), 0.1),
        }

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {"units": (UNITS, OUT + HEADS), "heads": (HEADS,), "rates": (11,)}

    @property
    def floats_per_episode(self) -> int:
        return 3 * self.setting.m

    def start(self, episodes: int) -> None:
        s, blocks = self.setting, -(-episodes // WIDTH)
        self._episodes = episodes
        self._goods, self._market = lane_array(blocks, s.m, 6), lane_array(blocks, 5)
        self._goods[:, :, SHARE] = self._goods[:, :, FAST_SHARE] = 1 / s.m
        self._scratch = lane_array(max(s.m, UNITS), 7)
        self._units = np.stack([s.r, s.r / s.mean_budget])
        substitution = 2 / (2 - s.rules.rho) - 1  # 1 if linear, 0 if Cobb–Douglas, −1 if Leontief
        self._public = np.array([s.n, s.cap[0] / s.r[0], substitution, s.rules.hard], float)

    def price(self, observation: Floats, info: Info) -> Floats:
        s, w, prices = self.setting, self._members, self._blank_prices(observation)
        told = (info["prices"], info["purchase"]) if info else ()
        if len(prices) != self._episodes or any(array.shape != prices.shape for array in told):
            raise ValueError(
                f"start() began {self._episodes} episodes, so price() needs that many rows of "
                f"observations, and of {s.m} prices and purchases."
            )
        if told:
            remember(observation, *told, self._units, w["rates"], self._goods, self._market)
        set_prices(
            observation, s.buyers_left(observation), self._units, self._public, w["units"],
            w["heads"], w["rates"], self._goods, self._market, self._scratch, prices,
        )  # fmt: skip
        return prices
