"""One policy's scores in every episode, and their intervals."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.formatting import plus_minus
from fisher_gym.evaluation.intervals import (
    GROUPS,
    Estimate,
    mean_interval,
    norm_interval,
    probability_interval,
    skewed_interval,
)
from fisher_gym.evaluation.rollout import Episodes


@dataclass
class Scores:
    """One contestant's scores, with a row per training seed and a column per episode.

    A score with a column per resource is kept as each episode's norm, and summed by group of
    episodes in `sums`. If no episode has any, `unseen` stands for the norm of one that would.
    With fewer than `needed` episodes, only a probability has an interval. `shares` names the
    everyday scores, and `metrics` the user's, which are NaN in an episode that has no value.
    """

    shape: tuple[int, int]
    unseen: float = math.nan
    needed: int = 0
    shares: Collection[str] = ()
    metrics: Collection[str] = ()
    values: dict[str, Floats] = field(default_factory=dict)
    sums: dict[str, Floats] = field(default_factory=dict)
    seconds: float = 0.0
    decisions: float = 0.0

    def add(self, run: int, episodes: Episodes, scores: dict[str, Any]) -> None:
        """Record a batch of one training seed."""
        groups = min(GROUPS, self.shape[1])
        for name, score in scores.items():
            if score.ndim == 2:
                if name not in self.sums:
                    self.sums[name] = np.zeros((self.shape[0], groups, score.shape[1]))
                np.add.at(self.sums[name][run], episodes.numbers % groups, score)
                score = np.linalg.norm(score, axis=1)
            if name not in self.values:
                self.values[name] = np.empty(self.shape, score.dtype)
            self.values[name][run, episodes.start : episodes.stop] = score

    @property
    def too_few(self) -> bool:
        """Whether rare large arrivals would make the interval of a mean miss too often."""
        return 1 < self.shape[1] < self.needed

    def mean(self, values: Floats, baseline: Floats | None = None) -> Estimate:
        """Return the mean of values on these episodes, or its paired difference from `baseline`."""
        estimate = mean_interval(values, baseline)
        return Estimate(estimate.value) if self.too_few else estimate

    def known_mean(self, values: Floats, baseline: Floats | None = None) -> Estimate:
        """Return `mean` over the episodes in which every row has a value."""
        sides = [values] if baseline is None else [values, baseline]
        known = ~np.isnan(np.vstack(sides)).any(axis=0)
        return self.mean(*(side[:, known] for side in sides)) if known.any() else Estimate(math.nan)

    def estimate(self, name: str) -> Estimate:
        """Return a score and its 95% interval."""
        if name in self.sums:
            sizes = np.bincount(np.arange(self.shape[1]) % GROUPS).astype(float)
            estimate = norm_interval(self.sums[name], sizes)
            if self.too_few:
                return Estimate(estimate.value)
            return skewed_interval(estimate, self._amounts(name), self.unseen)
        values = self.values[name]
        if name in self.metrics:
            return self.known_mean(values)
        if name in self.shares:
            return self._share(values)
        return probability_interval(values) if values.dtype == bool else self.mean(values)

    def cell(self, name: str) -> str:
        """Return a score and its interval, as text."""
        episodes = self.shape[1]
        if name in self.metrics:
            return plus_minus(*self.estimate(name))
        if name in self.shares:
            return _percent(self.estimate(name))
        if name in self.sums and self.unseen and episodes > 1 and not self._amounts(name).any():
            return f"none seen in {episodes:,}"
        return self.text(self.estimate(name))

    def text(self, estimate: Estimate) -> str:
        """Return a score or a difference as text: 0, if it is only the return's rounding."""
        rounding = 1e-12 * np.abs(self.values.get("return", 0.0)).mean()
        return "0" if np.nanmax(np.abs(estimate)) <= rounding else plus_minus(*estimate)

    def _share(self, values: Floats) -> Estimate:
        """Return a share's mean. Like overuse, it can rest on the few episodes that have any."""
        estimate = self.mean(values)
        if math.isnan(estimate.high):
            return estimate
        value, low, high = skewed_interval(estimate, values.mean(axis=0), unseen=0.0)
        return Estimate(value, max(low, 0.0), min(high, 1.0) if values.max() <= 1 else high)

    def _amounts(self, name: str) -> Floats:
        """Return each episode's norm, leaving out overuse that is only rounding."""
        return (self.values[name] * self.values.get("oversold", True)).mean(axis=0)


def _percent(share: Estimate) -> str:
    """Return `97.31 ± 0.03%`, with few enough digits for four of them to fit a terminal's line."""
    value, low, high = 100 * np.array(share)
    half = max(high - value, value - low)
    if not half > 1e-9:
        return f"{round(value, 3):g}%"
    digits = min(max(-math.floor(math.log10(half)), 1), 3)
    return f"{value:.{digits}f} ± {max(half, 0.001):.{digits}f}%"
