"""Guarded pricing: charge what the stock will be worth once this buyer has gone.

Let `V(c)` be the return still to come from stock `c`, and `E*` weigh buyers by what they spend.

1. A buyer of good `j` earns `w·log(1/p_j)` and takes `w/p_j`, so the best price is the marginal
   value *after* the sale: `p_j = E*[V_j(c − w/p_j)]`. Re-solving uses the value before it.
2. Utilities are logarithmic, so 1% more stock sold 1% cheaper is worth 1% of the money spent on
   it: `V_j(c) = S_j/c_j`, with `S_j` the later buyers' spending on `j`. It is at most `λ_j`.
3. For a good with no substitute, `S_j` is fixed. Then 1 and 2 say that `T = p_j·c_j` solves
   `T = E*[min(λ_j·c_j, S_j/(1 − w/T))]`. Call `G_j = T − S_j` the guard. With equal budgets it is
   one budget; it grows to the largest budget as stock runs low, unless the penalty is cheaper.
4. With substitutes, a sale sends later buyers elsewhere, and only a part `e_j` of the guard is
   needed: the elasticity of `V_j` in `c_j`, from 1 down to the good's share of all spending.
5. Substitutes do not stop this buyer from taking more than there is. So `T` is at least `B_j`, the
   guard of step 3 with no later buyers. Hard stock does stop that, and sends this buyer elsewhere
   too: there is no `B_j`, and `e_j` applies twice.
6. Later prices will wander, so a type near a tie will buy on both sides of it. With `τ` buyers
   left, spending on a good has relative noise `√(m·E*[w]/(τ·E[w]))`, and prices take on part of it.
   `S_j(p)` therefore comes from logit choices, at a temperature in proportion to that noise.

The rule is `p_j·c_j = max(S_j(p) + e_j·G_j, B_j)`; without the guards and the noise, it is much
like `resolve`. Steps 1 to 3 are exact for one good, equal budgets and no overselling. The rest are
approximations, whose forms were chosen on validation buyers. Money that buyers keep is one more
choice in step 6, at the price 1. Under selling conditions, `conditions/equation.py` takes over.
"""

import math
from typing import Any, ClassVar

import numpy as np

from fisher_baselines.base import FisherPolicy, positive
from fisher_baselines.conditions.equation import settle_ahead
from fisher_baselines.conditions.marginal_cost import Stance
from fisher_baselines.conditions.timeline import Ahead, Timeline
from fisher_baselines.guarded_equation import UNDERFLOW, Box, Demand, choices, settle
from fisher_baselines.market_summary import MOST_TYPES, budget_levels, sampled_budgets, summary
from fisher_baselines.reserve import Reserve, closed
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.problem import Info
from fisher_gym.core.simd import WIDTH, lane_array
from fisher_gym.core.threads import RowThreads
from fisher_gym.fisher.arrivals import Finite, Types
from fisher_gym.fisher.equilibrium import equilibrium_prices
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility import Utility

_SHARPER = 0.7  # of the temperature under conditions, as chosen on validation problems
_PER_SCENARIO = 50  # numbers that a decision under conditions touches, per good and budget


class GuardedPricing(FisherPolicy):
    """`p_j = (later spending on j + a guard against this buyer)/remaining_j`, capped at `λ`.

    A good that is sold out costs `λ`, and one that is nearly free costs at least its `Reserve`.

    Args:
        env: The env to price.
        guard: A multiplier on the guard; the derivation gives 1.
        smoothing: The temperature over the noise. The default lets prices take on half of the
            noise: a logit's own noise is `π/√6` of its temperature, and `√6/(2π)` is about 0.4.
    """

    knows = "distribution"
    parameters: ClassVar = {"guard": (0.3, 3.0), "smoothing": (0.05, 2.0)}

    def __init__(self, env: Any, guard: float = 1.0, smoothing: float = 0.4) -> None:
        super().__init__(env)
        s = self.setting
        self.guard, self.smoothing = positive("guard", guard), positive("smoothing", smoothing)
        types = s.types()
        self.money, self.wanted = types.weights, types.utilities.any(axis=0)
        self.groups, self.odds, self.budgets = _budget_laws(s, types)
        by_group = np.add.reduceat(self.money, self.groups[:-1])
        self.lump = by_group @ self.odds @ self.budgets / by_group.sum() ** 2  # E*[w]/E[w]
        prices = equilibrium_prices(types.utilities, self.money, s.d, s.utility_function)
        self.reserve = Reserve(s, prices)
        self.box = Box(s.low, s.cap, np.log(s.low), np.log(s.cap))
        self.anchor = np.log(np.clip(prices, s.low, s.cap))
        self.appeal = _log_appeal(types.utilities, self.anchor, s.utility_function)
        if len(self.money) > MOST_TYPES:
            scale = choices(s.rules.rho, self.smoothing * self._noise(s.n)).scale
            logits, self.money, self.groups = summary(scale * self.appeal, self.money, self.groups)
            self.appeal = logits / scale

    def start(self, episodes: int) -> None:
        self.y = np.tile(self.anchor, (episodes, 1))
        self.threads, self.scratch = RowThreads(), _aligned(*self.appeal.shape)
        if self.setting.conditions:
            self.timeline, self.posted = Timeline(self.setting, episodes), self.y.copy()

    def price(self, observation: Floats, info: Info) -> Floats:
        s = self.setting
        if s.conditions:
            return self._under_conditions(observation)
        stock = np.maximum(s.stock(observation), s.d / 1000)
        buyers_left = np.maximum(s.buyers_left(observation).ravel(), 1)
        for left in set(buyers_left.tolist()):
            rows = buyers_left == left
            self.y[rows] = self._settled(left, stock[rows], self.y[rows])
        prices = np.where(self.wanted, np.exp(self.y), s.low)
        return closed(s, self.reserve.applied(prices, observation), observation)

    def _under_conditions(self, observation: Floats) -> Floats:
        s = self.setting
        for rows, ahead in self.timeline.moved(observation):
            stock = np.maximum(s.stock(observation[rows]), 0)
            self.y[rows], self.posted[rows] = self._settled_ahead(ahead, stock, self.y[rows])
        prices = np.where(self.wanted, np.exp(self.posted), s.low)
        return self.reserve.applied(prices, observation)

    def _settled_ahead(self, ahead: Ahead, stock: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return the log prices `y`, moved to the solution, and those to post."""
        noise, posted = self._noise(ahead.buyers.sum()), np.empty_like(y)
        demand = self._demand(_SHARPER * noise)
        choosers = len(self.money) if self.setting.utility_function.linear else 0
        stance = Stance(self.guard, noise, 0.0, choosers)

        def move(rows: slice) -> None:
            settle_ahead(demand, ahead, stance, self.box, stock[rows], y[rows], posted[rows])

        self.threads.run(move, len(y))
        return y, posted

    def _settled(self, buyers_left: float, stock: Floats, y: Floats) -> Floats:
        """Return the log prices `y`, moved to the solution."""
        noise = self._noise(buyers_left)
        demand, later = self._demand(noise), buyers_left - 1

        def move(rows: slice) -> None:
            settle(demand, later, stock[rows], y[rows], self.box, self.guard, noise / 100)

        self.threads.run(move, len(y))
        return y

    def _noise(self, buyers_left: float) -> float:
        return math.sqrt(min(self.setting.m * self.lump / buyers_left, 1))

    def _demand(self, noise: float) -> Demand:
        beta, scale, spread = choices(self.setting.rules.rho, self.smoothing * noise)
        logits = scale * self.appeal
        appeal = self.scratch
        appeal.fill(0.0)
        np.exp(logits, appeal[:, : len(self.money)], where=logits > UNDERFLOW)
        laws, soft = (self.groups, self.odds, self.budgets), not self.setting.rules.hard
        return Demand(appeal, beta, self.anchor, self.money, *laws, spread, soft)

    @property
    def floats_per_decision(self) -> int:
        s = self.setting
        scenarios = _PER_SCENARIO * s.m * len(self.budgets) if s.conditions else 0
        return self.appeal.size + scenarios


def _aligned(rows: int, columns: int) -> Floats:
    """Return an array whose rows are padded to start at cache lines, and so read a third faster."""
    lines = math.ceil(2 * columns / WIDTH)  # a float64 takes two lanes
    return lane_array(rows, lines).view(np.float64).reshape(rows, -1)


def _budget_laws(s: FisherSetting, types: Types) -> tuple[Ints, Floats, Floats]:
    """Return the `groups`, `odds` and `budgets` of `Demand`."""
    fine = s.conditions is not None
    if isinstance(s.distribution, Finite):
        starts, budgets, _ = budget_levels(types.budgets, types.weights, fine)
        return np.append(starts, len(types.budgets)), np.eye(len(starts)), budgets
    # The types that stand for continuous buyers may all carry the mean budget.
    assert s.distribution is not None
    _, budgets, money = budget_levels(*sampled_budgets(s.distribution), fine)
    return np.array([0, len(types.budgets)]), money[None] / money.sum(), budgets


def _log_appeal(u: Floats, log_p: Floats, utility: Utility) -> Floats:
    """Return log spending shares by good and type, up to a shift, and over `β` where `ρ > 0`."""
    u, log_p = utility.with_money(u, 1.0), utility.with_money(log_p, 0.0)
    log_u = np.log(u, np.full(u.shape, -np.inf), where=u > 0)
    logits = utility.appeal(log_u, log_p)
    return np.ascontiguousarray((logits - logits.max(axis=1, keepdims=True)).T)
