"""The rest of a sale under conditions, cut into stretches in which only sales change the stock."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.fisher.columns import SERVED
from fisher_gym.fisher.conditions.outlook import expected_buyers
from fisher_gym.fisher.conditions.schedule import ARRIVES, KEPT
from fisher_gym.fisher.setting import FisherSetting


class Ahead(NamedTuple):
    """The stretches from now to the last possible buyer.

    Attributes:
        held: How many of them the prices that are posted now will serve.
        length: The buyers that each has room for.
        buyers: How many of those are expected to come.
        offered: By good and stretch, whether a lot is open.
        kept: Likewise, the most stock that outlasts the stretch.
        arrives: What is then delivered.
    """

    held: int
    length: Floats
    buyers: Floats
    offered: Bools
    kept: Floats
    arrives: Floats


class Timeline:
    """What lies ahead at each time of a sale that has conditions.

    Args:
        s: Its setting.
        episodes: How many rows the observations have.
        unit: What each good's amounts are multiplied by.
    """

    def __init__(self, s: FisherSetting, episodes: int, unit: Any = 1.0) -> None:
        assert s.conditions
        self.conditions, self.period_starts = s.conditions, s.conditions.period_starts()
        lots = s.schedule.lots[0] * unit
        self.ends = np.append(s.schedule.starts[0, 1:-1], s.n)
        self.offered = lots.any(axis=1).T
        self.kept, self.arrives = (
            np.vstack([lots[1:, part], np.zeros(s.m)]).T for part in (KEPT, ARRIVES)
        )
        self._last = np.full((episodes, s.m + 1), np.nan)

    def moved(self, observation: Floats) -> Iterator[tuple[Bools, Ahead]]:
        """Yield the rows that have changed, by their time. A finished row costs nothing more."""
        changed, served = (observation != self._last).any(axis=1), observation[:, SERVED]
        self._last = observation.copy()
        for t in set(served[changed].tolist()):
            yield changed & (served == t), self.ahead(t)

    def offers(self, start: int, stop: int) -> tuple[int, Bools]:
        """Return how many buyers between two times were offered anything, and what was offered."""
        ends = np.append(self.ends[:-1], np.inf).clip(start, stop)
        buyers = np.diff(ends, prepend=start)
        return int(buyers @ self.offered.any(axis=0)), self.offered @ buyers > 0

    def ahead(self, served: float) -> Ahead:
        """Return what follows this many buyers. Past the last one, one more is expected."""
        fewest, most = self.conditions.fewest, self.conditions.most
        t = min(served, most - 1)
        period = self.conditions.periods[np.searchsorted(self.period_starts, t, "right") - 1]
        repriced = min(t + period, most)
        ends = np.union1d(self.ends[self.ends > t], [repriced])
        starts, stage = np.append(t, ends[:-1]), np.searchsorted(self.ends, ends)
        lots_change = ends == self.ends[stage]
        return Ahead(
            int(np.searchsorted(ends, repriced)) + 1,
            ends - starts,
            np.diff(expected_buyers(t, ends, fewest, most), prepend=0.0),
            self.offered.take(stage, axis=1),
            np.where(lots_change, self.kept.take(stage, axis=1), np.inf),
            np.where(lots_change, self.arrives.take(stage, axis=1), 0.0),
        )
