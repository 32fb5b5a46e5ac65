"""The law of budgets, from those seen so far and their public mean, which is the unit of money.

Budgets are kept as a few levels. If those seen average less than 1, then either that is chance, or
a share `f` of all money belongs to buyers with a large budget `W`, none of whom has come. Bayes's
rule weighs a grid of `(f, W)` against chance. The levels seen are then reweighted by regression,
so that the whole law has the public mean, and a little room is left for a new record.
"""

import numpy as np

from fisher_baselines.estimates.equation import Levels
from fisher_gym.core.arrays import Floats

_EDGES = 0.7 * 2.0 ** np.arange(7)  # between levels; no round budget lies on one
_SAME = 1e-6
_RIDGE = 2.0  # of the regression
_FIRST = Levels(np.array([1.0, 3.0]), np.array([2 / 3, 1 / 3]))  # before any buyer
# A record exceeds the largest budget by these multiples of the spread in log budgets. The odds
# sum to less than 1, since most records are small steps that need no guard.
_LEAPS, _LEAP_ODDS = np.array([0.6, 1.5]), np.array([0.3, 0.06])
_HEAVIEST_RECORD = 3.0  # the most money that a record counts for
_LAST_RECORD = 10.0  # past this, the public mean leaves little room for larger budgets
_PRIOR_SCATTER = 0.4  # so that the first few budgets do not seem to be all there are

_F = np.array([0.03, 0.06, 0.11, 0.19, 0.3, 0.45, 0.62])[:, None]
_W = np.array([4.5, 9.0, 20.0, 45.0, 100.0])
# Large budgets are in one market in seven, and about one buyer in eighty has one there.
_PRIOR = np.exp(-(np.log(80 * _F / _W) ** 2) / 2) * _F**-0.3
_PRIOR *= 0.14 / _PRIOR.sum()
_GRID_ERROR = 0.2  # of `f`
_INSURED = 0.75  # of the money that is expected to be unseen


class Budgets:
    """Each episode's budgets so far.

    Attributes:
        lump: `E[w²]/E[w]` among them: the size of the budget that a unit of money comes in.
        mean: Their mean, as a column.
        slope: What `levels` last found: a budget `w` counts `1 + slope·(w − mean)` times.
    """

    def __init__(self, episodes: int) -> None:
        self.t, self.rows = 0, np.arange(episodes)
        self.money, self.squares = np.zeros((2, episodes, len(_EDGES) + 1))
        self.largest, self.repeats, self.mean, self.slope = np.zeros((4, episodes, 1))
        self.lump = np.ones(episodes)

    def add(self, w: Floats, buyers: int = 1) -> None:
        """Count a buyer of each episode, or several who are alike."""
        level, column = np.searchsorted(_EDGES, w), w[:, None]
        self.t += buyers
        self.money[self.rows, level] += buyers * w
        self.squares[self.rows, level] += buyers * w * w
        self.repeats[column > self.largest * (1 - _SAME)] += buyers
        self.repeats[column > self.largest * (1 + _SAME)] = buyers - 1
        self.largest = np.maximum(self.largest, column)
        self.mean = self.money.sum(axis=1, keepdims=True) / self.t
        self.lump = (self.squares.sum(axis=1) + 1) / (self.money.sum(axis=1) + 1)

    def add_total(self, total: Floats, buyers: int) -> None:
        """Count buyers of whom only the sum is known. Any excess is taken to be one buyer's."""
        usual = np.minimum(total / buyers, 1)
        if buyers > 1:
            self.add(usual, buyers - 1)
        self.add(total - (buyers - 1) * usual)

    def levels(self) -> Levels:
        """Return the law of the next buyer's budget."""
        t, largest = self.t, self.largest
        if t == 0:
            return Levels(*(np.tile(part, (len(self.rows), 1)) for part in _FIRST))
        scatter = np.maximum(self.squares.sum(axis=1, keepdims=True) - t * self.mean**2, 0)
        unseen = self._unseen(scatter)
        ordinary = 1 - unseen.sum(axis=1, keepdims=True)
        self.slope = (ordinary - self.mean) * t / (scatter + _RIDGE)

        seen = self.squares / (self.money + 1e-300)
        seen[self.rows, np.searchsorted(_EDGES, largest.ravel())] = largest.ravel()
        odds = self.money * np.maximum(1 + self.slope * (seen - self.mean), 0.1)
        odds /= odds.sum(axis=1, keepdims=True) + 1e-300
        records = self._records(scatter)

        budgets = np.hstack([seen, records.budgets, np.broadcast_to(_W, unseen.shape)])
        odds = np.hstack([odds, records.odds])
        odds = np.hstack([ordinary * odds / odds.sum(axis=1, keepdims=True), unseen])
        rising = self.rows[:, None], budgets.argsort(axis=1, kind="stable")
        return Levels(budgets[rising], odds[rising])

    def _records(self, scatter: Floats) -> Levels:
        """Return budgets above the largest so far, which are less likely if that one recurs."""
        t, largest = self.t, np.maximum(self.largest, 1)
        variance = (scatter + _PRIOR_SCATTER) / t / np.maximum(self.mean, 0.1) ** 2
        records = largest * np.exp(_LEAPS * np.sqrt(np.log1p(variance)))
        chance = _LEAP_ODDS / (t + 1) / (1 + self.repeats)
        all_equal = np.abs(self.largest - 1) < _SAME  # or the largest would not be the mean
        money = chance * np.minimum(records, _HEAVIEST_RECORD)
        return Levels(records, np.where(all_equal | (largest > _LAST_RECORD), 0, money))

    def _unseen(self, scatter: Floats) -> Floats:
        """Return the expected share of money that comes with each `W`, if none has come yet."""
        t, variance = self.t, (scatter + _PRIOR_SCATTER / self.t) / self.t**2  # of the mean
        by_chance = _log_student(self.mean - 1, variance, t)
        f = _F.ravel()
        withheld = _log_student(self.mean - (1 - f), variance + (_GRID_ERROR * f) ** 2, t)
        best = np.maximum(withheld.max(axis=1, keepdims=True), by_chance)
        none_came = np.exp(-t * _F / _W) * (1.5 * self.largest < _W)[:, None]
        chance = np.exp(withheld - best)[..., None] * _PRIOR * none_came
        total = chance.sum(axis=1).sum(axis=1, keepdims=True) + np.exp(by_chance - best) + 1e-300
        return _INSURED * (chance * _F).sum(axis=1) / total


def _log_student(error: Floats, variance: Floats, degrees: int) -> Floats:
    """Return the log of Student's density, up to a constant."""
    return -(degrees + 1) / 2 * np.log1p(error**2 / (degrees * variance)) - np.log(variance) / 2
