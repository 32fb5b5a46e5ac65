"""Inferred pricing: `empirical`, with buyers inferred from prices and purchases alone.

1. A buyer spends the whole budget, so `w = p·x`. One who cannot, or who keeps it, is taken to
   have the mean budget.
2. A CES, Cobb–Douglas or Leontief buyer's bundle gives the utilities away. Such a buyer is as good
   as revealed, and the rest is `empirical`.
3. A linear buyer shows only which good was best at these prices. Their choices are fitted by an
   average of logit models (`fisher_gym/fisher/inferred_tastes.py`), which gives each good's share
   of spending, how strongly it answers prices, and the news that a sale would bring.
4. Solve `guarded`'s equation on that estimate, as `empirical` does.

Where a step serves several buyers, only their total is seen. It is read as that many linear
buyers' choices among the goods on offer, or as the bundle of one average buyer of another kind.
The further totals have been from their forecasts, the larger the guard of a held price.
"""

from collections.abc import Iterator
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
_HERDING, _MISSES = 0.05, 0.7  # the doubt that elastic buyers add, and the weight of past misses
_MOST_CHOICES = 64  # that are read from one total; at one price, more would add little


class InferredPricing(EmpiricalPricing):
    """`guarded`, on a cautious estimate of the market from the prices and purchases so far.

    It takes the keywords of `EmpiricalPricing`.
    """

    knows = "purchases"

    def start(self, episodes: int) -> None:
        super().start(episodes)
        self.misses, self.totals, self.averaged = np.zeros(episodes), 0, 1

    def no_tastes(self, episodes: int) -> Any:
        s = self.setting
        if not s.utility_function.linear:
            return super().no_tastes(episodes)
        kept = max(1 - s.spending / s.mean_budget, 1e-3)
        usual = s.utility_function.with_money(s.r * s.d / s.mean_budget, kept)
        return InferredTastes(episodes, usual, s.n)

    def learn(self, observation: Floats, info: Info, buyers: int) -> None:
        s, p, offered = self.setting, np.asarray(info["prices"], float), None
        utility = s.utility_function
        if s.conditions:
            p = np.where(p > 0, p, s.r)  # an episode that has ended reports none
        if s.has_lots:
            buyers, goods = self.timeline.offers(self.clock.served - buyers, self.clock.served)
            offered = utility.with_money(goods, True).astype(bool)[None]
            if not buyers:
                return
        spent = self._spent(p * info["purchase"] / s.mean_budget, observation, buyers)
        total = paid = spent.sum(axis=1)
        if s.rules.whole:
            total = buyers * before_rounding(paid / buyers, p / s.mean_budget)
        if utility.keeps_money:
            # Money that seems to be missing belongs to those who keep theirs, not to giants.
            missing = self.budgets.t * (1 - self.budgets.mean.ravel())
            total = total + np.where(spent[:, -1] > 0, missing.clip(0, 1), 0)
        self.budgets.add_total(total, buyers)
        if utility.linear:
            y = utility.with_money(np.log(p / s.r), 0.0)
            if buyers > 1:
                self._note_miss(y, spent, buyers, offered)
            for purchase in _one_by_one(spent, buyers):
                self.tastes.add(y, purchase, self.budgets.lump, offered)
        else:
            u, self.averaged = revealed_utilities(s.rules.rho, p, spent / p), buyers
            for _ in range(min(buyers, _MOST_CHOICES)):
                self.tastes.add(paid / buyers, u, self.budgets)

    def _note_miss(self, y: Floats, spent: Floats, buyers: int, offered: Bools | None) -> None:
        """Record by how much more than chance a total missed its forecast."""
        expected = self.tastes.forecast(y).shares
        expected = _shares(expected if offered is None else expected * offered)
        variety = 1 - (expected**2).sum(axis=1) + 1e-3
        miss = ((_shares(spent) - expected) ** 2).sum(axis=1) / variety
        self.misses, self.totals = self.misses + miss - self.budgets.lump / buyers, self.totals + 1

    def doubt(self, lump: Floats, spending: Spending) -> Floats:
        doubt = super().doubt(lump, spending)
        if not self.setting.utility_function.linear:
            return doubt + 1 - 1 / self.averaged  # an average hides how much buyers differ
        # Buyers who are alike move as a herd, which no logit expects.
        herding = _HERDING * spending.elasticity / (1 + spending.elasticity)
        return doubt + herding + _MISSES * np.maximum(self.misses, 0) / (self.totals + 1)

    def _spent(self, paid: Floats, observation: Floats, buyers: int) -> Floats:
        """Return what the buyers wished to spend on each good, and then to keep."""
        s = self.setting
        if s.rules.hard:
            paid = paid + _turned_away(paid, s.stock(observation) <= 0, buyers)
        kept = ~paid.any(axis=1) if buyers == 1 else np.maximum(buyers - paid.sum(axis=1), 0)
        return s.utility_function.with_money(paid, kept)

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


def _shares(amounts: Floats) -> Floats:
    return amounts / (amounts.sum(axis=1, keepdims=True) + 1e-300)


def _turned_away(spent: Floats, sold_out: Bools, buyers: int) -> Floats:
    """Return what more the buyers whom hard stock cut short would spend, with a mean budget."""
    paid = spent.sum(axis=1, keepdims=True)
    cut_short = (sold_out & (spent > 0)).any(axis=1, keepdims=True) | (paid == 0)
    unspent = np.where(cut_short, np.maximum(buyers - paid, 0), 0)
    return unspent * sold_out / np.maximum(sold_out.sum(axis=1, keepdims=True), 1)


def _one_by_one(spent: Floats, buyers: int) -> Iterator[Floats]:
    """Yield the purchases of equal buyers, each of one good, that add up to about `spent`."""
    if buyers == 1:
        yield spent
        return
    count = min(buyers, _MOST_CHOICES)
    owed, each = spent.copy(), spent.sum(axis=1, keepdims=True) / count
    for turn in range(1, count + 1):
        # The good that is furthest behind its share goes next, so that the goods take turns.
        behind = owed - spent * (1 - turn / count)
        purchase = each * (np.arange(spent.shape[1]) == behind.argmax(axis=1, keepdims=True))
        owed -= purchase
        yield purchase
