"""One-dimensional distributions, in the interface of SciPy's frozen ones.

The two here spare the presets the import of `scipy.stats` and its checks on every draw.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, floats


@dataclass(frozen=True)
class Uniform:
    """Uniform on `[low, high]`."""

    low: float
    high: float

    def ppf(self, q: Floats) -> Floats:
        return self.low + (self.high - self.low) * q

    def cdf(self, x: float) -> float:
        return min(max((x - self.low) / (self.high - self.low), 0), 1)

    def mean(self) -> float:
        return (self.low + self.high) / 2

    def support(self) -> tuple[float, float]:
        return self.low, self.high


@dataclass(frozen=True)
class Choice:
    """Each of `values`, which are sorted, with equal odds."""

    values: tuple[float, ...]

    def ppf(self, q: Floats) -> Floats:
        return np.take(self.values, (q * len(self.values)).astype(np.int64), mode="clip")

    def cdf(self, x: float) -> float:
        return float(np.less_equal(self.values, x).mean())

    def mean(self) -> float:
        return float(np.mean(self.values))

    def support(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]


def marginal(name: str, value: Any) -> Any:
    """Return a distribution of non-negative numbers, given one, a number or a list of numbers."""
    if hasattr(value, "freeze") or hasattr(value, "icdf"):
        raise ValueError(
            f"{name} must be a frozen distribution with a ppf method, such as stats.uniform(1, 2). "
            "For any other kind, use Market.from_sampler."
        )
    if not hasattr(value, "ppf"):
        values = np.sort(floats(f"{name}, unless a frozen SciPy distribution,", value), axis=None)
        value = Choice(tuple(values.tolist()) or (np.nan,))
    low, high = value.support()
    if np.ndim(low) or not 0 <= low <= high or low == np.inf:
        raise ValueError(
            f"{name} ranges from {low} to {high}. Use one distribution of non-negative numbers, "
            "such as lognorm or a truncnorm."
        )
    return value


def capped_mean(distribution: Any, cap: float) -> float:
    """Return `E[min(X, cap)]`, as the integral of the quantile function below the cap."""
    below = float(distribution.cdf(cap))
    levels = below * (np.arange(1 << 16) + 0.5) / (1 << 16)
    return below * float(np.minimum(distribution.ppf(levels), cap).mean()) + (1 - below) * cap
