"""95% intervals. Scores come as a matrix with a row per training seed and a column per episode."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

from fisher_gym.core.arrays import Floats

GROUPS = 256  # of episodes, for the jackknife: memory that does not grow with their number
_STEADY = 40  # a mean whose square is this many times its variance is as good as normal


class Estimate(NamedTuple):
    """A value and its 95% interval, whose ends are NaN if the episodes are too few for one."""

    value: float
    low: float = math.nan
    high: float = math.nan


def mean_interval(scores: Floats, baseline: Floats | None = None) -> Estimate:
    """Return Student's interval of the mean, or of its paired difference from `baseline`.

    The variances between episodes and between training seeds add, with Satterthwaite's degrees
    of freedom.
    """
    sides = [scores] if baseline is None else [scores, -baseline]
    by_episode = np.sum([side.mean(axis=0) for side in sides], axis=0)
    value = float(by_episode.mean())
    if len(by_episode) < 2:
        return Estimate(value)
    samples = [by_episode, *(side.mean(axis=1) for side in sides if len(side) > 1)]
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if not variances.any():
        return Estimate(value, value, value)
    shares = variances / variances.sum()
    freedom = 1 / (shares**2 / [len(sample) - 1 for sample in samples]).sum()
    half = float(stdtrit(freedom, 0.975) * math.sqrt(variances.sum()))
    return Estimate(value, value - half, value + half)


def probability_interval(events: Floats) -> Estimate:
    """Return Wilson's interval, which stays honest at 0 and 1, widened by the seeds' spread."""
    p, n, z = float(events.mean()), events.shape[1], float(ndtri(0.975))
    centre, half = p + z**2 / (2 * n), z * math.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
    ends = [(centre - half) / (1 + z**2 / n), (centre + half) / (1 + z**2 / n), p]
    if len(events) > 1 and n > 1:
        ends += mean_interval(events.astype(float))
    return Estimate(p, max(min(ends), 0.0), min(max(ends), 1.0))


def norm_interval(sums: Floats, sizes: Floats) -> Estimate:
    """Return the jackknife interval of `‖E[v]‖₂`, averaged over seeds.

    `sums` holds the sum of `v` by seed, group of episodes and resource; `sizes` counts each group.
    """
    total, n = sums.sum(axis=1, keepdims=True), sizes.sum()
    norms = np.linalg.norm(total / n, axis=2)
    value = float(norms.mean())
    if len(sizes) < 2:
        return Estimate(value)
    without = np.linalg.norm((total - sums) / (n - sizes)[:, None], axis=2)
    pseudo = norms + (n / sizes - 1) * (norms - without)
    centre, _, high = mean_interval(pseudo)
    return Estimate(value, max(value - (high - centre), 0.0), value + (high - centre))


def skewed_interval(estimate: Estimate, amounts: Floats, unseen: float) -> Estimate:
    """Raise the upper end of a score that rests on a few episodes' non-negative `amounts`.

    Such a sample tends to miss the large amounts, and then its variance is too small as well. So
    the end is the 97.5% point of a gamma law with the mean and variance that one more episode
    would give: the largest seen, and larger still if there were very few. With none seen, it is
    the Poisson bound on their rate times `unseen`, the amount that one is taken to have.
    """
    (value, low, high), n, seen = estimate, len(amounts), np.count_nonzero(amounts)
    if n < 2:
        return estimate
    if not seen:
        return Estimate(value, 0.0, value + unseen * -math.log(0.025) / n)
    variance = ((high - value) / float(stdtrit(min(n, GROUPS) - 1, 0.975))) ** 2
    if value**2 >= _STEADY * variance:
        return estimate
    more = float(amounts.max()) * (1 + 12 / seen**1.5) / n  # set by simulating its coverage
    mean, variance = value + more, variance + more**2
    end = float(gammaincinv(mean**2 / variance, 0.975)) * variance / mean
    return Estimate(value, low, max(high, end))
