"""Empirical pricing: `guarded`, on a cautious estimate of the market from the buyers so far.

Before each buyer:

1. Estimate the law of budgets. Their mean is public, so money that fails to come belongs to large
   budgets that are yet to be seen (`estimates/budgets.py`).
2. Estimate how later buyers will spend: as the types seen so far do, and as strangers might
   (`estimates/revealed_tastes.py`). Choices are smoothed as in `guarded`, by the noise that is
   still to come and by the noise in the estimate.
3. Be cautious. `guarded` charges what a good is worth after the sale, and here a sale is also news:
   it raises the expected share of spending on its good by `Var(share_j)/share_j`. Add that to
   `S_j`, less what substitutes would absorb.
4. Solve `guarded`'s equation, `p_j·c_j = max(S_j(p) + e_j·G_j, B_j)`.

Under selling conditions, every buyer of a period is counted, and step 4 is that of
`conditions/equation.py`. All of a period's buyers meet the same error in the estimate, so its
variance is added to that of their spending.

Money is counted in mean budgets and prices in `r`, so no unit matters. Money that buyers keep is
one more good, at the price 1. The priors and the other constants were chosen on the validation
problems of `mixed-v1`.
"""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, positive
from fisher_baselines.conditions.estimated import Stances, settle_each_ahead
from fisher_baselines.conditions.timeline import Timeline
from fisher_baselines.estimates.budgets import Budgets
from fisher_baselines.estimates.equation import Levels, Spending, settle_each
from fisher_baselines.estimates.revealed_tastes import RevealedTastes
from fisher_baselines.guarded_equation import Box
from fisher_baselines.reserve import closed
from fisher_baselines.steps import Clock, revealed_buyers
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info, Knows
from fisher_gym.core.threads import RowThreads

_ANCHOR_RATE = 0.18  # tastes are evaluated at a moving average of the log prices
_GUARD, _LOYAL_GUARD = 0.55, 0.4  # part of the guard is needed only where buyers do not switch
_TOLERANCE = 0.05  # of the noise
_DOUBT, _PRIOR_BUYERS = 0.7, 1.4  # as in a Dirichlet law, whose variance falls with the buyers


class EmpiricalPricing(FisherPolicy):
    """`guarded`, on a cautious estimate of the market from the buyers so far.

    Args:
        env: The env to price.
        guard: A multiplier on the guard against this buyer.
        smoothing: The temperature of later buyers' choices, over the noise.
        caution: A multiplier on the news that a sale brings.
    """

    knows: Knows = "past buyers"
    parameters: ClassVar = {"guard": (0.3, 3.0), "smoothing": (0.05, 2.0), "caution": (0.1, 4.0)}

    def __init__(
        self, env: Any, guard: float = 1.0, smoothing: float = 0.36, caution: float = 1.0
    ) -> None:
        super().__init__(env)
        s = self.setting
        self.guard, self.smoothing = positive("guard", guard), positive("smoothing", smoothing)
        self.caution = positive("caution", caution)
        least, most = s.low / s.r, s.cap / s.r
        self.box = Box(least, most, np.log(least), np.log(most))

    def start(self, episodes: int) -> None:
        self.y, self.anchor = np.zeros((2, episodes, self.setting.m))
        self.budgets, self.threads = Budgets(episodes), RowThreads()
        self.tastes: Any = self.no_tastes(episodes)
        s, self.clock = self.setting, Clock()
        if s.conditions:
            self.timeline, self.posted = Timeline(s, episodes, s.r / s.mean_budget), self.y.copy()

    def no_tastes(self, episodes: int) -> Any:
        """Return the estimate of tastes, as it is before the first buyer."""
        return RevealedTastes(self.setting, episodes)

    def learn(self, observation: Floats, info: Info, buyers: int) -> None:
        """Add the last step's buyers to the estimates."""
        for budget, u in revealed_buyers(self.setting, info):
            w = budget / self.setting.mean_budget
            self.budgets.add(w)
            self.tastes.add(w, u, self.budgets)

    def spending(self, noise: Floats) -> Spending:
        """Return how later buyers are expected to spend, with the news of a sale added."""
        y = self.setting.utility_function.with_money(self.anchor, 0.0)
        return self.tastes.spending(y, self.smoothing * noise, self.caution, self.budgets)

    def doubt(self, lump: Floats, spending: Spending) -> Floats:
        """Return how wrong the expected shares of spending may be, as `Stance` counts it."""
        return _DOUBT * lump / (self.budgets.t + _PRIOR_BUYERS * lump)

    def price(self, observation: Floats, info: Info) -> Floats:
        s, buyers = self.setting, self.clock.advance(observation)
        if info:
            self.learn(observation, info, buyers)
        left = np.maximum(s.buyers_left(observation).ravel(), 1)
        levels = self.budgets.levels()
        lump = (levels.budgets * levels.odds).sum(axis=1)  # E*[w]
        noise = np.sqrt(np.minimum(lump * (s.m / left + self.tastes.doubt), 1))
        spending = self.spending(noise)
        guard = self.guard * (_GUARD + _LOYAL_GUARD / (1 + spending.elasticity))
        if s.conditions:
            doubt = np.minimum(self.doubt(lump, spending), 1)
            stances = Stances(guard, noise, doubt, s.utility_function.linear)
            self._settle_ahead(observation, spending, levels, stances)
            self.anchor += (1 - (1 - _ANCHOR_RATE) ** buyers) * (self.y - self.anchor)
            return s.r * np.exp(self.posted)
        stock = np.maximum(s.stock(observation), s.d / 1000) * s.r / s.mean_budget
        soft, tol = not s.rules.hard, _TOLERANCE * noise
        state = self.anchor, left - 1, stock, self.y
        solve = partial(settle_each, spending, levels, *state, self.box, soft, guard, tol)
        self.threads.run(solve, len(stock))
        self.anchor += _ANCHOR_RATE * (self.y - self.anchor)
        return closed(s, s.r * np.exp(self.y), observation)

    def _settle_ahead(
        self, observation: Floats, spending: Spending, levels: Levels, stances: Stances
    ) -> None:
        s = self.setting
        stock = np.maximum(s.stock(observation), 0) * s.r / s.mean_budget
        estimate = spending, levels, self.anchor, not s.rules.hard, stances
        solve = partial(settle_each_ahead, *estimate, self.box, stock, self.y, self.posted)
        for rows, ahead in self.timeline.moved(observation):
            episodes = np.flatnonzero(rows)
            self.threads.run(partial(solve, ahead, episodes), len(episodes))

    @property
    def floats_per_episode(self) -> int:
        return RevealedTastes.floats_per_episode(self.setting)
