"""Inferred pricing: `empirical`, with buyers inferred from prices and purchases alone.

1. A buyer spends the whole budget, so `w = p·x`. One who cannot, or who keeps it, is taken to
   have the mean budget.
2. A CES, Cobb–Douglas or Leontief buyer's bundle gives the utilities away. Such a buyer is as good
   as revealed, and the rest is `empirical`.
3. A linear buyer shows only which good was best at these prices. Their choices are fitted by an
   average of logit models (`fisher_gym/fisher/inferred_tastes.py`), which gives each good's share
   of spending, how strongly it answers prices, and the news that a sale would bring.
4. Solve `guarded`'s equation on that estimate, as `empirical` does.
"""

from typing import Any

import numpy as np

from fisher_baselines.empirical import EmpiricalPricing
from fisher_baselines.estimates.equation import Spending
from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.problem import Info
from fisher_gym.fisher.inferred_tastes import (
    MODELS,
    InferredTastes,
    before_rounding,
    revealed_utilities,
)

_BOLDNESS = 1.3  # the fit understates elasticity, which is highest near the prices that clear
_ABSORBED = 0.45  # of the elasticity: how far substitutes take up the news of a sale
_SMOOTHING = 0.75  # of the temperature, since the fit is smooth already


class InferredPricing(EmpiricalPricing):
    """`guarded`, on a cautious estimate of the market from the prices and purchases so far.

    It takes the keywords of `EmpiricalPricing`.
    """

    knows = "purchases"

    def no_tastes(self, episodes: int) -> Any:
        s = self.setting
        if not s.utility_function.linear:
            return super().no_tastes(episodes)
        kept = max(1 - s.spending / s.mean_budget, 1e-3)
        usual = s.utility_function.with_money(s.r * s.d / s.mean_budget, kept)
        return InferredTastes(episodes, usual, s.n)

    def learn(self, observation: Floats, info: Info) -> None:
        s, p = self.setting, np.asarray(info["prices"], float)
        utility, spent = s.utility_function, p * info["purchase"] / s.mean_budget
        if s.rules.hard:
            spent += _turned_away(spent, s.stock(observation) <= 0)
        spent = utility.with_money(spent, ~spent.any(axis=1))
        w = spent.sum(axis=1)
        self.budgets.add(before_rounding(w, p / s.mean_budget) if s.rules.whole else w)
        if utility.linear:
            self.tastes.add(utility.with_money(np.log(p / s.r), 0.0), spent, self.budgets.lump)
        else:
            self.tastes.add(w, revealed_utilities(s.rules.rho, p, spent / p), self.budgets)

    def spending(self, noise: Floats) -> Spending:
        utility = self.setting.utility_function
        if not utility.linear:
            return super().spending(noise)
        shares, elasticity, news = self.tastes.forecast(utility.with_money(self.anchor, 0.0))
        elasticity = _BOLDNESS * elasticity
        shares = shares + self.caution * news / (1 + _ABSORBED * elasticity[:, None] * (1 - shares))
        beta = elasticity / (1 + elasticity * _SMOOTHING * self.smoothing * noise)
        money = shares.sum(axis=1, keepdims=True)
        return Spending(shares[:, None], money, beta, np.zeros(len(beta)), elasticity)

    @property
    def floats_per_episode(self) -> int:
        s = self.setting
        return 4 * MODELS * s.m if s.utility_function.linear else super().floats_per_episode


def _turned_away(spent: Floats, sold_out: Bools) -> Floats:
    """Return what more the buyers whom hard stock cut short would spend, with a mean budget."""
    paid = spent.sum(axis=1, keepdims=True)
    cut_short = (sold_out & (spent > 0)).any(axis=1, keepdims=True) | (paid == 0)
    unspent = np.where(cut_short, np.maximum(1 - paid, 0), 0)
    return unspent * sold_out / np.maximum(sold_out.sum(axis=1, keepdims=True), 1)
