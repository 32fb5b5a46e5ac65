"""The purchases form: its weights, and the calls of its two kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import CompiledForm, Prior
from fisher_agents.es.layer import blank_layer
from fisher_agents.es.purchases import columns as at
from fisher_agents.es.purchases.columns import HEADS, RATES, UNITS, Overall, Public, View, Weights
from fisher_agents.es.purchases.memory import blank_memory, remember
from fisher_agents.es.purchases.rule import set_prices
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info
from fisher_gym.core.simd import lane_array
from fisher_gym.fisher.columns import SERVED

# Four units start with a job: their weights on the market's inputs, and on the heads.
_JOBS = {
    0: ({"one": -1.8, "missing": 0.6, "evidence": 0.7}, {at.GUARD: 0.6}),
    1: ({"elasticity": -1.0}, {at.ON_PACED: -0.35, at.CAPTIVE: -0.2}),  # goods are substitutes
    14: ({"steady": 1.0, "sorted": -1.0, "unsold": -0.3}, {at.OWN_GUARD: 0.3}),
    15: ({"one": 1.0, "elasticity": 1.0, "mobility": 0.5}, {at.CAPTIVE: 0.1}),
}
# Agents of the first release have only the first of the units, inputs, heads and rates.
_FIRST_UNITS, _FIRST_LOCAL, _FIRST_OVERALL, _FIRST_HEADS, _FIRST_RATES = 14, 8, 19, 10, 11


class PurchasesForm(CompiledForm):
    """The form of `universal`. It knows what Algorithm 2 knows.

    Where prices are held, it sees only a period's total, and takes that for one buyer's purchase.
    """

    architecture = "purchases"
    any_market = True
    knows = "purchases"

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        units = rng.normal(0, 0.35, (UNITS, at.OUT + len(HEADS)))
        units[:, at.OUT :] = 0
        for unit, (_, heads) in _JOBS.items():
            units[unit] = _watching(unit)
            units[unit, at.OUT + np.array([*heads])] = [*heads.values()]
        return {
            "units": Prior(units, np.repeat([0.1, 0.015], [at.OUT, len(HEADS)])),
            "heads": Prior(np.array([*HEADS.values()]), 0.05),
            "rates": Prior(np.log([*RATES.values()]), 0.1),
        }

    def weights_for(self, regime: str) -> Arrays:
        """An agent of the first release is widened with weights that do nothing."""
        weights = super().weights_for(regime)
        columns = np.r_[
            :_FIRST_LOCAL, at.OVERALL : at.OVERALL + _FIRST_OVERALL, at.OUT : at.OUT + _FIRST_HEADS
        ]
        shapes = [weights[name].shape for name in Weights._fields]
        if shapes != [(_FIRST_UNITS, len(columns)), (_FIRST_HEADS,), (_FIRST_RATES,)]:
            return weights
        units = np.zeros((UNITS, at.OUT + len(HEADS)))
        units[:_FIRST_UNITS, columns] = weights["units"]
        units[_FIRST_UNITS:] = [_watching(unit) for unit in range(_FIRST_UNITS, UNITS)]
        return {
            "units": units,
            "heads": np.pad(weights["heads"], (0, len(HEADS) - _FIRST_HEADS)),
            "rates": np.pad(weights["rates"], (0, len(RATES) - _FIRST_RATES)),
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
        period = s.mean_period
        self._public = Public(
            r=s.r,
            worth=s.r / (s.spending * period),
            n=s.n / period,
            cap=float((s.cap / s.r).max()),
            substitution=2 / (2 - s.rules.rho) - 1,
            hard=float(s.rules.hard),
            insures=float(not (s.rules.hard or s.utility_function.keeps_money)),
            beta=0.0 if s.utility_function.linear else 1 / (1 - s.rules.rho) - 1,
            lots=s.has_lots,
        )

    def price(self, observation: Floats, info: Info) -> Floats:
        s, w, prices = self.setting, Weights(**self._members), self._blank_prices(observation)
        told = (info["prices"], info["purchase"]) if info else ()
        if len(prices) != self._episodes or any(array.shape != prices.shape for array in told):
            raise ValueError(
                f"start() began {self._episodes} episodes, so price() needs that many rows of "
                f"observations, and of {s.m} prices and purchases."
            )
        view = self._view(observation)
        if told:
            remember(view.served, *told, self._public, w.rates, self._memory)
        set_prices(view, self._public, w, self._memory, *self._work, prices)
        return prices

    def _view(self, observation: Floats) -> View:
        s, served = self.setting, observation[:, SERVED, None].copy()
        if not s.conditions:
            return View(served, s.n - served, observation, observation)
        outlook, period = s.outlook(observation, s.margin), s.mean_period
        left = np.maximum(outlook.buyers.min(axis=1, keepdims=True), period)
        stock = outlook.stock_for(left, s.margin)  # which keeps pacing's prices
        times = np.array([*s.conditions.times, s.n, np.inf])
        before = np.minimum(times[times.searchsorted(served, "right")] - served, period)
        return View(served / period, left / period, stock, s.stock(observation) * period / before)


def _watching(unit: int) -> Floats:
    """Return the row of a unit that has a job, without its outputs."""
    row, (inputs, _) = np.zeros(at.OUT + len(HEADS)), _JOBS[unit]
    for name, weight in inputs.items():
        row[at.OVERALL + Overall._fields.index(name)] = weight
    return row
