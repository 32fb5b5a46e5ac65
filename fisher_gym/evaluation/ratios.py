"""The geometric mean of ratios over problems, and its 95% interval."""

import math

import numpy as np
from scipy.special import stdtrit

from fisher_gym.core.arrays import Floats
from fisher_gym.evaluation.intervals import Estimate, mean_interval


def log_means(terms: Floats) -> Floats:
    """Return the log of the mean over episodes, of terms by training seed, problem and episode."""
    return np.log(terms.mean(axis=2))


def geometric_ratio(ours: Floats, theirs: Floats) -> Estimate:
    """Return the geometric mean, over problems and seeds, of the ratio of two policies' mean terms.

    On the log scale it is a paired mean, with problems in the place of episodes. The spread between
    problems includes each one's own luck with its buyers. But episode `e` takes the same random
    numbers on every problem, and the luck that they share does not average out, so it is added.
    """
    centre, _, high = mean_interval(log_means(ours), log_means(theirs))
    half = math.hypot(high - centre, _shared_luck(_influence(ours) - _influence(theirs)))
    return Estimate(math.exp(centre), math.exp(centre - half), math.exp(centre + half))


def _influence(terms: Floats) -> Floats:
    """Return by problem and episode what moves `log_means`, to first order."""
    return (terms / terms.mean(axis=2, keepdims=True)).mean(axis=0)


def _shared_luck(influence: Floats) -> float:
    """Return the half-width that the covariances between problems add to their mean."""
    problems, episodes = influence.shape
    if episodes < 2:
        return math.nan
    total = influence.mean(axis=0).var(ddof=1)
    own = influence.var(axis=1, ddof=1).sum() / problems**2
    return float(stdtrit(episodes - 1, 0.975)) * math.sqrt(max(total - own, 0.0) / episodes)
