"""Who came in the last step, which may have served several buyers."""

from collections.abc import Iterator

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Info
from fisher_gym.fisher.columns import SERVED
from fisher_gym.fisher.setting import FisherSetting


class Clock:
    """Counts each step's buyers. A live sale records any number, whatever the price period is."""

    def __init__(self) -> None:
        self.served = 0

    def advance(self, observation: Floats) -> int:
        """Return how many buyers the unfinished episodes had since the last call: at least one."""
        before, self.served = self.served, int(observation[:, SERVED].max())
        return max(self.served - before, 1)


def revealed_buyers(s: FisherSetting, info: Info) -> Iterator[tuple[Floats, Floats]]:
    """Yield the budgets and the utilities of the last step's buyers, one in each episode at a time.

    An episode that has ended gets a plain buyer. Its prices no longer matter, but must exist.
    """
    w, u = np.asarray(info["budget"], float), np.asarray(info["utilities"], float)
    if not s.conditions:
        yield w, u
        return
    w, u = w.reshape(len(w), -1), u.reshape(len(w), -1, s.m)
    for place in np.flatnonzero(w.any(axis=0)):
        came = w[:, place] > 0
        yield np.where(came, w[:, place], s.mean_budget), np.where(came[:, None], u[:, place], 1.0)
