"""The purchases form: its weights, and the calls of its two kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.es.form import CompiledForm, Prior
from fisher_agents.es.layer import blank_layer
from fisher_agents.es.purchases import columns as at
from fisher_agents.es.purchases.columns import HEADS, RATES, UNITS, Overall, Public, Weights
from fisher_agents.es.purchases.memory import blank_memory, remember
from fisher_agents.es.purchases.rule import set_prices
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info
from fisher_gym.core.simd import lane_array

# Two units start with a job, which is given by their weights on the market's inputs and on heads.
_JOBS = (
    ({"one": -1.8, "missing": 0.6, "evidence": 0.7}, {at.GUARD: 0.6}),
    ({"elasticity": -1.0}, {at.ON_PACED: -0.35}),  # pace gently where goods are substitutes
)


class PurchasesForm(CompiledForm):
    """The form of `universal`. It knows what Algorithm 2 knows."""

    architecture = "purchases"
    any_market = True
    knows = "purchases"

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        units = rng.normal(0, 0.35, (UNITS, at.OUT + len(HEADS)))
        units[:, at.OUT :] = units[: len(_JOBS)] = 0
        for unit, (inputs, heads) in zip(units, _JOBS, strict=False):
            for name, weight in inputs.items():
                unit[at.OVERALL + Overall._fields.index(name)] = weight
            for head, weight in heads.items():
                unit[at.OUT + head] = weight
        return {
            "units": Prior(units, np.repeat([0.1, 0.015], [at.OUT, len(HEADS)])),
            "heads": Prior(np.array([*HEADS.values()]), 0.05),
            "rates": Prior(np.log([*RATES.values()]), 0.1),
        }

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        units = (UNITS, at.OUT + len(HEADS))
        return {"units": units, "heads": (len(HEADS),), "rates": (len(RATES),)}

    @property
    def floats_per_episode(self) -> int:
        return 3 * self.setting.m

    def start(self, episodes: int) -> None:
        s = self.setting
        self._episodes, self._memory = episodes, blank_memory(episodes, s.m)
        self._work = blank_layer(UNITS), lane_array(s.m, len(at.OF_STEP))
        self._public = Public(
            r=s.r,
            worth=s.r / s.spending,
            n=float(s.n),
            cap=float(s.cap[0] / s.r[0]),
            substitution=2 / (2 - s.rules.rho) - 1,
            hard=float(s.rules.hard),
            insures=float(not (s.rules.hard or s.utility_function.keeps_money)),
        )

    def price(self, observation: Floats, info: Info) -> Floats:
        s, w, prices = self.setting, Weights(**self._members), self._blank_prices(observation)
        told = (info["prices"], info["purchase"]) if info else ()
        if len(prices) != self._episodes or any(array.shape != prices.shape for array in told):
            raise ValueError(
                f"start() began {self._episodes} episodes, so price() needs that many rows of "
                f"observations, and of {s.m} prices and purchases."
            )
        left = s.buyers_left(observation)
        if told:
            remember(s.n - left, *told, self._public, w.rates, self._memory)
        set_prices(observation, left, self._public, w, self._memory, *self._work, prices)
        return prices
