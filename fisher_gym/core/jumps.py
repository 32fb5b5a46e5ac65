"""How far one arrival can move an episode's score, and how many episodes an interval then needs.

A score is taken to be a sum of independent jumps. Student's interval of its mean holds once the
number of episodes is a multiple of its squared skewness (Cochran's rule). With one rare kind of
large arrival, that is a multiple of the episodes that pass between two of them.
"""

import math
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats

# These were set by simulating the coverage of the baselines' scores.
_EPISODES_PER_SKEW = 20
_ORDINARY_SKEW = 5  # squared; exponential sizes give 4.5
_LAST_STEPS = 25


class Jumps(NamedTuple):
    """The sizes of the jumps in a score, in any unit, and how many of each an episode expects."""

    sizes: Floats
    rates: Floats

    def episodes_needed(self) -> int:
        """Return the fewest episodes whose mean has a 95% interval, or 0 for ordinary sizes."""
        sizes = self.sizes / self.sizes.max()
        second, third = self.rates @ sizes**2, self.rates @ sizes**3
        squared_skew = (third / second) ** 2 / second
        if squared_skew <= _ORDINARY_SKEW:
            return 0
        return math.ceil(float(f"{_EPISODES_PER_SKEW * squared_skew:.2g}"))


def demand_jumps(amounts: Floats, probabilities: Floats, n: int) -> Jumps:
    """Return the jumps that arrivals who ask for these amounts cause, in episodes of `n` steps.

    One who asks for `x` times the median does more than `x` times the harm. A good policy absorbs
    it unless it comes in about the last `x` steps, so only those count towards its rate. Past
    `x = n` the penalty grows too, and ever fewer of those steps carry the mean.
    """
    median = np.quantile(amounts, 0.5, weights=probabilities, method="inverted_cdf")
    x = amounts / median
    steps = np.minimum(x, n**2 / x).clip(1, min(n, _LAST_STEPS))
    return Jumps(x**1.5, probabilities * steps)
