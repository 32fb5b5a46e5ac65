"""Tastes from buyers whose utilities are known. Money is in mean budgets, and `y` is `log(p/r)`.

Later buyers are a mix of the types seen so far and of strangers. Strangers choose by a logit around
the mean taste, and switch goods as readily as the types do. Neither the share of strangers nor the
best weights for the types is known, so each pair of a few candidates is a model, which is weighted
by how well it predicted the buyers so far. The model with only strangers suits equal goods.
"""

import numpy as np
from scipy.special import softmax

from fisher_baselines.estimates.budgets import Budgets
from fisher_baselines.estimates.equation import Spending
from fisher_baselines.estimates.seen_types import UNWANTED, Weightings, admit, no_types, spend
from fisher_baselines.guarded_equation import choices
from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.fisher.setting import FisherSetting

MOST_PLACES = 256

_WEIGHTING_ODDS = Weightings(counted=1.0, evened=1.0, equal=1.0, recent=0.1, latest=0.1)
# Strangers count as this many buyers per good, with these odds: beside all buyers, or beside those
# whose type has come once, so that they vanish once every type has recurred.
_BESIDE_ALL = {0.45: 10.0, 1.8: 10.0, 7.0: 10.0, 5000.0: 30.0}
_BESIDE_SINGLES = {0.14: 1.0, 0.9: 1.0, 9.0: 1.0}

_TRUST, _HEAVIEST = 0.72, 4.0  # the weight of a usual buyer in a model's score, and the cap
_SURPRISE = 1e-4  # the chance of a choice that no model expects
_NEWS, _ABSORBED = 0.72, 0.6  # how much of the news counts, and of the elasticity that absorbs it
_USUAL_BETA = 1.5  # how strongly a market answers prices, until its buyers show otherwise
_USUAL_MOBILITY = 0.7  # the same, where `ρ ≤ 0`
_USUAL_WEIGHT = 0.6  # of those two, in buyers
_DOUBT = 1.5  # the squared noise in the estimate, over the chance of a new type per buyer seen
_STRANGERS_NEWS = 0.2  # what a sale says about strangers, beside what it says about the types


class RevealedTastes:
    """Each episode's types so far, and its models. `spending` and `add` are called in turn.

    Attributes:
        doubt: The squared noise in the estimate, for budgets of 1.
    """

    def __init__(self, s: FisherSetting, episodes: int) -> None:
        self.log_r = s.utility_function.with_money(np.log(s.r), 0.0)
        self.s, self.t, self.m = s, 0, len(self.log_r)
        self.seen, self.mean = no_types(episodes, _places(s), self.m), _MeanTaste(episodes, self.m)
        odds = np.outer(_WEIGHTING_ODDS, [*_BESIDE_ALL.values(), *_BESIDE_SINGLES.values()])
        self.log_odds = np.tile(np.log(odds), (episodes, 1, 1))
        self.singles, self.divided = np.zeros((2, episodes, 1))
        self.doubt = np.ones(episodes)
        self.loyal = np.broadcast_to(np.eye(self.m), (episodes, self.m, self.m))

    @staticmethod
    def floats_per_episode(s: FisherSetting) -> int:
        """Return roughly how many numbers are kept, or read for a decision."""
        return (3 * _places(s) + s.m + 100) * s.m

    def add(self, w: Floats, u: Floats, budgets: Budgets) -> None:
        """Learn from a buyer of each episode."""
        s, u = self.s, self.s.utility_function.with_money(u, 1.0)
        wanted = u > 0
        self.t += 1
        w = np.where(wanted.any(axis=1), w, 0)
        log_u = np.log(u, np.full(u.shape, UNWANTED), where=wanted)
        appeal = s.utility_function.appeal(log_u, self.log_r)
        appeal = np.where(wanted, appeal - appeal.max(axis=1, keepdims=True), UNWANTED)
        shares = softmax(self.scale * appeal - self.beta * self.y, axis=1)

        fit = (np.log(self.predicted + _SURPRISE / self.m) * shares[:, None, None]).sum(axis=3)
        weight = _TRUST * np.minimum(w / budgets.lump, _HEAVIEST)[:, None] / self.dispersion
        self.log_odds += weight[..., None] * fit

        admit(self.seen, self.t, w, appeal, shares)
        self.mean.add(appeal, wanted)
        if not s.utility_function.linear:
            exact = choices(s.rules.rho, 0.0)
            bought = softmax(exact.scale * appeal - exact.beta * self.y, axis=1)
            self.divided += w[:, None] * (1 - _total(bought**2))
        singles = np.minimum((self.seen.buyers == 1).sum(axis=1) + self.seen.merged, self.t)
        self.singles, self.doubt = singles[:, None], _DOUBT * (singles + 1) / (self.t + 1) ** 2

    def spending(
        self, y: Floats, temperature: Floats, caution: float, budgets: Budgets
    ) -> Spending:
        """Return the average of the models at the log prices `y`, with the news of a sale added."""
        t, lump, ones = self.t, budgets.lump[:, None], np.ones((len(y), 1))
        beta, scale, spread = (ones * x for x in choices(self.s.rules.rho, temperature[:, None]))
        self.y, self.beta, self.scale = y.copy(), beta, scale  # `add` scores the models at these
        places = min(max(t, 1), _places(self.s))
        past = spend(self.seen, places, scale, beta, y, budgets.mean, budgets.slope)
        mobility = self._mobility(past.movable, past.counted, beta * (1 - spread))
        if t and self.s.rules.rho > 0:  # smoothing spreads a budget wider than a buyer does
            divided = self.divided / (_total(self.seen.money) + 1e-300)
            spread = np.minimum(divided / (_total(past.movable) + 1e-9), 1)

        # A buyer who divides the budget among goods says more than one who picks a single good.
        self.dispersion = np.maximum(1 - spread * mobility, 0.05)
        strangers = softmax(mobility * (scale * self.mean.appeal - beta * y), axis=1)
        new = self._new(lump)[:, None]
        known = past.shares[:, :, None]
        self.predicted = known + new[..., None] * (strangers[:, None, None] - known)
        posterior = softmax(self.log_odds.reshape(len(y), -1), axis=1).reshape(self.log_odds.shape)
        money = np.einsum("eh,ehk->ek", (posterior * (1 - new)).sum(axis=2), past.money)
        new = _total((posterior * new).sum(axis=2))

        shares = np.einsum("eha,ehaj->ej", posterior, self.predicted) + 1e-9
        squares = np.einsum("eha,ehaj->ej", posterior, self.predicted**2)
        movable = (1 - new) * past.movable + new * mobility * strangers * (1 - strangers)
        moving = np.minimum(movable / shares, 1)
        elasticity = np.maximum(beta, 0) * moving
        learning = (1 - new + _STRANGERS_NEWS * new * (t + 1) / (t + self.m)) * lump / (t + lump)
        within_models = learning * np.maximum(1 - spread * moving - shares, 0)
        between_models = np.maximum(squares / shares - shares, 0)
        news = caution * _NEWS * (within_models + between_models) / (1 + _ABSORBED * elasticity)

        # All types share one `β`, so strangers are a type that has it, and a loyal type per good.
        return Spending(
            np.concatenate([self.seen.shares[:, :places], self.loyal, strangers[:, None]], axis=1),
            np.hstack([money, new * (1 - mobility) * strangers + news, new * mobility]),
            beta.ravel(),
            spread.ravel(),
            (elasticity * shares).sum(axis=1),
        )

    def _mobility(self, movable: Floats, shares: Floats, sharpness: Floats) -> Floats:
        """Return the part of the variety in spending that lies within types, not between them."""
        usual = _USUAL_BETA / (_USUAL_BETA + sharpness) if self.s.rules.rho > 0 else _USUAL_MOBILITY
        within = max(self.t - 1, 0) * _total(movable) + _USUAL_WEIGHT * usual * self.mean.choosy
        return (within / (self.t * (1 - _total(shares**2)) + _USUAL_WEIGHT)).clip(1e-6, 1)

    def _new(self, lump: Floats) -> Floats:
        """Return each candidate for the strangers' share of money."""
        beside_all, beside_singles = (
            self.m * lump * list(counts) for counts in (_BESIDE_ALL, _BESIDE_SINGLES)
        )
        unmet = (self.singles + 1) / (self.t + 1)  # Good and Turing's chance of a new type
        new = np.hstack(
            [
                beside_all / (beside_all + self.t),
                unmet * beside_singles / (beside_singles + self.singles),
            ]
        )
        return np.where(self.seen.size[:, None] > 0, new, 1)


class _MeanTaste:
    """Each good's mean appeal among those who compare it with others, shrunk towards equal goods.

    Attributes:
        appeal: That mean.
        choosy: About the share of buyers' wants that are one of several, as a column.
    """

    def __init__(self, episodes: int, m: int) -> None:
        self.count, self.sums, self.appeal = np.zeros((3, episodes, m))
        self.squares, self.loyal = np.zeros((2, episodes, 1))
        self.choosy = np.full((episodes, 1), 0.6)

    def add(self, appeal: Floats, wanted: Bools) -> None:
        wants = _total(wanted)
        compared = wanted & (wants > 1)
        level = _total(compared * (appeal - self.appeal)) / np.maximum(wants, 1)
        centred = compared * (appeal - level)
        self.count += compared
        self.sums += centred
        self.squares += _total(centred**2)
        self.loyal += wants == 1
        self.choosy = (_total(self.count) + 0.3) / (_total(self.count) + self.loyal + 0.5)

        # A one-way analysis of variance, with a little of each variance lent to the other.
        goods, count = (np.maximum(_total(x), 1) for x in (self.count > 0, self.count))
        explained = _total(self.sums**2 / np.maximum(self.count, 1))
        residual = np.maximum(self.squares - explained, 0) + 0.5 * self.squares / count
        within = residual / (count - goods + 1) + 1e-9
        between = (np.maximum(explained - goods * within, 0) + 0.3 * goods * within) / count
        self.appeal = self.sums / (self.count + within / between)


def _places(s: FisherSetting) -> int:
    return min(s.n, MOST_PLACES)


def _total(rows: Floats | Bools) -> Floats:
    return rows.sum(axis=1, keepdims=True)
