"""What each row of a batch plays, and those constants as the one array that kernels read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.arrivals import Arrivals
from fisher_gym.fisher.conditions.schedule import ARRIVES, KEPT, Schedule, blank, with_rows
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility import Utility

ONE_GOOD = 0  # the step of the paper's market; each utility's own step has a later number


class Plan(NamedTuple):
    """A market and horizon: its public constants, its buyers and the prices of `CE(d)`.

    Markets of one shape can share a plan, whose arrays then have a row for each.
    """

    setting: FisherSetting
    arrivals: Arrivals
    expected_prices: Floats


class Plans:
    """One plan for all the rows of a batch, or a plan for each, which can change between episodes.

    A market with fewer than `m` goods is padded with goods that nobody wants.

    Attributes:
        each: Each row's plan.
        groups: A number that rows share if they were given their plan together.
        places: Each row's place among those.
        constants: What `packed` returns, with each plan's step and its static prices.
        steps: The number of the step of each utility whose buyers take bundles.
        any_one_good: Whether some plan is the paper's market.
        schedule: Each plan's selling conditions, once some plan has had any.
        any_held: Whether some plan has held a price for several buyers.
        any_withheld: Whether some plan has had a good off offer.
    """

    def __init__(self, size: int, m: int) -> None:
        self.m, self.constants = m, _blank(size, m)
        self.each: list[Any] = [None] * size
        self.groups, self.places = np.zeros(size, np.int64), np.zeros(size, np.int64)
        self.steps: dict[Utility, int] = {}
        self.any_one_good, self.any_held, self.any_withheld = True, False, False
        self.schedule: Schedule | None = None

    @classmethod
    def of(cls, plan: Plan) -> "Plans":
        """Return one plan, for all the rows."""
        made = cls(1, plan.setting.m)
        made.assign([(np.array([0]), plan)])
        return made

    def assign(self, planned: Sequence[tuple[Ints, Plan]]) -> None:
        """Give some rows new plans."""
        for group, (rows, plan) in enumerate(planned, self.groups.max() + 1):
            s, static = plan.setting, np.maximum(plan.expected_prices, plan.setting.low)
            own = _pack(s, len(rows), self.m)
            worth = (static * s.d).sum(axis=-1, keepdims=True)
            own[:, at.STATIC, : s.m] = static * (s.spending / worth)
            own[:, at.NUMBERS, at.STEP] = self._step(s)
            self.constants[rows] = own
            if s.conditions or self.schedule:
                self._schedule(rows, s)
            self.groups[rows], self.places[rows] = group, np.arange(len(rows))
            for row in rows.tolist():
                self.each[row] = plan
        used = set(np.unique(self.constants[:, at.NUMBERS, at.STEP]).tolist())
        self.steps = {utility: step for utility, step in self.steps.items() if step in used}
        self.any_one_good = ONE_GOOD in used

    def _schedule(self, rows: Ints, s: FisherSetting) -> None:
        own = s.schedule
        self.schedule = with_rows(self.schedule or blank(len(self.each), self.m), rows, own)
        self.any_held |= bool(own.periods.max() > 1)
        self.any_withheld |= not (own.lots[:, :, ARRIVES] + own.lots[:, :, KEPT]).all()

    def _step(self, s: FisherSetting) -> int:
        utility = s.utility_function
        if utility.linear and not (utility.keeps_money or s.rules.hard or s.rules.whole):
            return ONE_GOOD
        unused = max(self.steps.values(), default=ONE_GOOD) + 1
        return self.steps.setdefault(utility, unused)


def packed(s: FisherSetting) -> Floats:
    """Return a setting's constants as those of one plan: by plan, line and good.

    They are one array of floats, because Numba types that faster than a tuple or a record, which a
    single env would feel.
    """
    return _pack(s, 1, s.m)


def _blank(rows: int, m: int) -> Floats:
    constants = np.ones((rows, len(at.LINES), max(m, len(at.SINGLES))))
    constants[:, at.C] = constants[:, at.OPENING] = 0
    constants[:, at.NUMBERS, at.STEP] = ONE_GOOD
    return constants


def _pack(s: FisherSetting, rows: int, m: int) -> Floats:
    lines = {
        at.C: s.c,
        at.D: s.d,
        at.PER_D: 1 / s.d,
        at.LAMBDA: s.lam,
        at.LOW: s.low,
        at.HIGH: s.high,
        at.R: s.r,
        at.CEILING: s.cap / s.r,
        at.OPENING: s.opening,
        at.THINNEST: s.d if s.thinnest is None else s.thinnest,
    }
    singles = {
        at.N: s.n,
        at.M: s.m,
        at.MEAN_BUDGET: s.mean_budget,
        at.SPENDING: s.spending,
        at.RHO: s.rules.rho,
        at.TIE_RULE: s.rules.ties,
        at.TIE_TOLERANCE: s.rules.tie_tolerance,
        at.HARD: s.rules.hard,
        at.WHOLE: s.rules.whole,
        at.MARGIN: s.margin,
        at.CONDITIONED: s.conditions is not None,
    }
    constants = _blank(rows, m)
    for line, values in lines.items():
        constants[:, line, : s.m] = values
    for column, value in singles.items():
        constants[:, at.NUMBERS, column : column + 1] = value
    return constants
