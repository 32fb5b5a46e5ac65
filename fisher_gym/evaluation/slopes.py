"""Log-log slopes of a score against the horizon, with intervals that respect shared arrivals."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.evaluation.intervals import GROUPS, mean_interval
from fisher_gym.evaluation.scores import Scores


class Slope(NamedTuple):
    """The exponent `b` of `score ≈ a·nᵇ` and its 95% interval, or NaN and the reason why."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    reason: str | None = None


def fitted_slope(by_horizon: Mapping[int, Scores], name: str, rounding: float = 0.0) -> Slope:
    """Return the least-squares slope of the log of a score on the log of the horizon.

    The slope is `Σ aₕ·log(meanₕ)`, so to first order its error is the mean over episodes of
    `Σ aₕ·scoreₕ/meanₕ`. Episode `i` starts with the same arrivals at every horizon, and summing
    within the episode keeps that dependence. A score within `rounding` of zero counts as zero.
    """
    if len(by_horizon) < 2:
        return Slope(reason="measured at one horizon only")
    estimates = {n: scores.estimate(name) for n, scores in by_horizon.items()}
    for reason, failing in (
        ("negative", [n for n, e in estimates.items() if e.value < -rounding]),
        ("zero", [n for n, e in estimates.items() if e.value <= rounding]),
        ("not clearly above zero", [n for n, e in estimates.items() if e.low <= 0]),
    ):
        if failing:
            return Slope(reason=f"{reason} at {', '.join(f'{n:,}' for n in failing)}")
    x = np.log(list(by_horizon))
    weights = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
    means = np.array([estimate.value for estimate in estimates.values()])
    terms = zip(weights / means, by_horizon.values(), strict=True)
    centre, low, high = mean_interval(np.sum([a * _shares(s, name) for a, s in terms], axis=0))
    slope = float(weights @ np.log(means))
    if any(scores.too_few for scores in by_horizon.values()):
        return Slope(slope)
    return Slope(slope, slope + low - centre, slope + high - centre)


def _shares(scores: Scores, name: str) -> Floats:
    """Return independent terms whose mean is the score, a row per training seed."""
    if name not in scores.sums:
        return scores.values[name].astype(float)
    # A norm of a mean is, to first order, the mean of the projections on its direction.
    sums, episodes = scores.sums[name], scores.shape[1]
    mean = sums.sum(axis=1, keepdims=True) / episodes
    norm = np.linalg.norm(mean, axis=2, keepdims=True)
    direction = np.divide(mean, norm, np.zeros_like(mean), where=norm > 0)
    sizes = np.bincount(np.arange(episodes) % GROUPS)[:, None]
    return norm[..., 0] + ((sums - sizes * mean) * direction).sum(axis=2) / sizes.mean()
