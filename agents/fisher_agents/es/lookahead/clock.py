"""What the lookahead form takes from the clock: the mix of types to come, and its effort."""

import bisect

import numpy as np

from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.buyers import Buyers
from fisher_agents.es.lookahead.columns import Moment, Singles
from fisher_agents.es.lookahead.windows import set_terms
from fisher_gym.fisher.setting import FisherSetting

_ENDING = 4  # typical budgets per good that are left when the effort per step rises
_FIRST_STEPS, _LATE_STEPS, _HARD_STEPS = 8, 3, 8  # of Newton's method; earlier buyers get one
_HELD_STEPS, _LATE_HELD_STEPS, _FAR_STEPS = 8, 20, 4  # the most, for a long period
_LAST_SWEEPS = 3  # in the second half of the ending; its first half has one
_QUANTILES = np.arange(0.5, 8) / 8  # that stand for an unknown number of buyers


class Clock:
    """Gives each step's `Moment`.

    Attributes:
        ending: How many buyers before the end of a window the effort per step rises.
    """

    def __init__(self, s: FisherSetting, buyers: Buyers, lump: float, steers: bool) -> None:
        self._setting, self._buyers, self._steers = s, buyers, steers
        self.ending, conditions = _ENDING * (s.m * lump + 1), s.conditions
        self._periods = conditions.periods if conditions else (1,)
        self._starts = conditions.period_starts().tolist() if conditions else [0]
        self._lots = conditions.times if conditions else (0,)
        self._steady = buyers.money[0].astype(np.float32) if len(buyers.money) == 1 else None

    def lots_by(self, t: float) -> int:
        """Return how many lots have come after `t` buyers."""
        return bisect.bisect(self._lots, t)

    def moment(self, t: float, fresh: bool) -> Moment:
        """Return the moment after `t` buyers. It is `fresh` if the last equilibrium is far off."""
        s, period = self._setting, self._periods[bisect.bisect(self._starts, t) - 1]
        terms, left, refilled = np.zeros((s.m, len(at.TERMS))), s.n - t, False
        if s.conditions:
            left, refilled = set_terms(s.schedule, t, float(period), terms)
        else:
            terms[:, at.NEAR_BUYERS] = left
        newton_steps, sweeps = self._effort(left, period)
        to_the_end = self._money(t, s.n)
        return Moment(
            money_now=self._money(t, t) if sweeps else to_the_end,
            money_near=self._money(t, t + left) if refilled else to_the_end,
            money_far=to_the_end,
            terms=terms,
            period=float(period),
            unsure=(s.n - max(s.fewest, t + 1)) / (s.n - t),
            newton_steps=max(newton_steps, _FIRST_STEPS) if fresh else newton_steps,
            far_steps=(_FIRST_STEPS if fresh else min(period, _FAR_STEPS)) if refilled else 0,
            sweeps=sweeps if self._steers else 0,
        )

    def _effort(self, left: float, period: int) -> tuple[int, int]:
        """Return the Newton steps and the sweeps, which are most near the end of a window."""
        if period > 1:
            if left <= self.ending + period:
                return min(_LATE_STEPS * period, _LATE_HELD_STEPS), 0
            return min(period, _HELD_STEPS), 0
        if left > self.ending:
            return 1, 0
        steps = _HARD_STEPS if self._setting.rules.hard else _LATE_STEPS
        return steps, _LAST_SWEEPS if left <= self.ending / 2 else 1

    def _money(self, t: float, until: float) -> Singles:
        """Return what each type is expected to bring per buyer, from `t` until at most `until`."""
        if self._steady is not None:
            return self._steady
        n, first = self._setting.n, max(self._setting.fewest, t + 1)
        if first < n and until > first:  # a buyer is more likely to be in a long episode
            lengths = np.minimum(first + (n - first) * _QUANTILES, until) - t
            until = t + lengths @ lengths / lengths.sum()
        now = min((t + 0.5) / n, 1)
        return self._buyers.money_between(now, max(until / n, now)).astype(np.float32)
