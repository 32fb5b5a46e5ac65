"""Buyers from continuous distributions: independent marginals, or the user's own sampler."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.limits import MAX_GOODS, count, number
from fisher_gym.core.read_only import ReadOnly
from fisher_gym.core.streams import next_uniforms, uniforms
from fisher_gym.core.validation import LARGEST, SMALLEST, checked_amounts
from fisher_gym.fisher.arrivals.base import Arrivals, Types, large_sample
from fisher_gym.fisher.arrivals.marginals import capped_mean, marginal
from fisher_gym.fisher.columns import BUDGET, UTILITIES
from fisher_gym.fisher.valuations import checked_utilities

Sampler = Callable[[np.random.Generator, int], tuple[Any, Any]]

_TYPES_SEED = 220500825  # fixed, and unrelated to any episode's key
_ROUNDING = 1e-3  # of a declared mean


class Independent(Arrivals):
    """A budget and utilities that are independent, drawn through their quantile functions."""

    def __init__(self, budgets: Any, utilities: Sequence[Any], max_budget: float | None) -> None:
        self.m = count("The number of goods", len(utilities), MAX_GOODS)
        self._marginals = [marginal("budgets", budgets)]
        self._marginals += [marginal(f"utilities[{j}]", u) for j, u in enumerate(utilities)]
        w = self._marginals[BUDGET]
        self.mean_budget, self.max_budget = float(w.mean()), float(w.support()[1])
        if max_budget is not None:
            cap = number("max_budget", max_budget, SMALLEST, LARGEST)
            if cap < self.max_budget:
                self.mean_budget, self.max_budget = capped_mean(w, cap), cap
        if not math.isfinite(self.max_budget):
            raise ValueError(
                "The budgets are unbounded, and the env's spaces need finite bounds. "
                "Pass max_budget; larger budgets are capped at it."
            )
        if w.cdf(0) > 0:
            raise ValueError("budgets can be 0. Use a distribution of positive numbers.")
        if all(u.cdf(0) > 0 for u in self._marginals[UTILITIES]):
            raise ValueError(
                "Every utility can be 0 at once, and that buyer would want nothing. Make one "
                "always positive, or use Market.from_sampler."
            )

    def buyers(self, keys: Keys, start: int, steps: int, n: int) -> Floats:
        return self._at_levels(uniforms(keys, start, steps, self.m + 1))

    def next_buyers(self, keys: Keys, clocks: Floats, n: int) -> Floats:
        return self._at_levels(next_uniforms(keys, clocks, self.m + 1))

    def _at_levels(self, levels: Floats) -> Floats:
        rows = _quantiles(self._marginals, levels)
        np.minimum(rows[..., BUDGET], self.max_budget, out=rows[..., BUDGET])
        return rows

    def budget_law(self) -> tuple[Floats, Floats]:
        above = np.geomspace(1, 1e-12, 2049)  # cells that shrink towards the largest budgets
        budgets = self._marginals[BUDGET].ppf(1 - np.sqrt(above[:-1] * above[1:]))
        return np.minimum(budgets, self.max_budget), -np.diff(above)

    def types(self, size: int) -> Types:
        """Sobol' points of the utilities, in every cyclic shift if the goods are alike.

        Demand is proportional to the budget, which is independent of the utilities, so one type
        with the mean budget stands exactly for the same utilities crossed with every budget.
        """
        from scipy.stats import qmc

        u = self._marginals[UTILITIES]
        if size < large_sample(self.m) and any(0.9 < f.cdf(0) < 1 for f in u):
            return self.types(large_sample(self.m)).thinned(size)  # or a rare taste is missed
        shifts = self.m if self.m <= size / 16 and all(other == u[0] for other in u) else 1
        sobol = qmc.Sobol(self.m, rng=_TYPES_SEED).random_base2(round(math.log2(size / shifts)))
        base = _quantiles(u, sobol.T + 2.0**-31)  # the middle of each cell, so never 0
        utilities = np.concatenate([np.roll(base, s, axis=1) for s in range(shifts)])
        ones = np.ones(len(utilities))
        return Types(self.mean_budget * ones, utilities, ones / len(ones))


class Sampled(Arrivals, ReadOnly):
    """Buyers from `sampler(rng, size)`, which returns budgets and rows of utilities."""

    block: int

    def __init__(self, sampler: Sampler, mean_budget: float, max_budget: float) -> None:
        self._sampler = sampler
        self.mean_budget = number("mean_budget", mean_budget, SMALLEST, LARGEST)
        self.max_budget = number("max_budget", max_budget, SMALLEST, LARGEST)
        rows, again = (self._sample(np.random.default_rng(_TYPES_SEED), 64) for _ in range(2))
        if not np.array_equal(rows, again):
            raise ValueError(
                "The sampler must take all its randomness from rng, or policies would not meet "
                "the same buyers. With SciPy, pass random_state=rng."
            )
        self.m = rows.shape[1] - 1
        self.block = 1 << min(8, max(3, round(math.log2(2048 / self.m))))
        rows = self._sample(np.random.default_rng(_TYPES_SEED), large_sample(self.m))
        w, size = rows[:, BUDGET], len(rows)
        error, noise = abs(w.mean() - self.mean_budget), 4 * w.std() / math.sqrt(size)
        # Leave room for a rare budget that the sample did not meet, and for a rounded mean.
        if error > 1.25 * noise + 15 * self.max_budget / size + _ROUNDING * self.mean_budget:
            raise ValueError(
                f"mean_budget is {self.mean_budget:g}, but the sampler's budgets, capped at "
                f"max_budget, average {w.mean():.4g}. Declare their true mean."
            )
        # The declared mean removes the sample's error in the price level, if the two agree.
        self._budgets = w * (self.mean_budget / w.mean() if error <= noise else 1)
        self._utilities = rows[:, UTILITIES].copy()

    def buyers(self, keys: Keys, start: int, steps: int, n: int) -> Floats:
        out = np.empty((steps, len(keys), self.m + 1))
        for i, key in enumerate(keys.tolist()):
            for s in range(0, steps, self.block):
                rng = np.random.default_rng([key, (start + s) // self.block])
                out[s : s + self.block, i] = self._sample(rng, self.block)[: steps - s]
        return out

    def types(self, size: int) -> Types:
        drawn = len(self._budgets)
        sample = Types(self._budgets, self._utilities, np.full(drawn, 1 / drawn)).thinned(size)
        return Types(*map(np.copy, sample))

    def budget_law(self) -> tuple[Floats, Floats]:
        # Money that the declared mean has and the sample lacks may be that of a rare, huge budget.
        w, missing = self._budgets, self.mean_budget - self._budgets.mean()
        probabilities = np.full(len(w), 1 / len(w))
        if missing <= _ROUNDING * self.mean_budget:
            return w, probabilities
        return np.append(w, self.max_budget), np.append(probabilities, missing / self.max_budget)

    def _sample(self, rng: np.random.Generator, size: int) -> Floats:
        sample = self._sampler(rng, size)
        try:
            budgets, utilities = sample
            u = checked_utilities(utilities)
            if u.shape != (size, getattr(self, "m", u.shape[1])):
                raise ValueError(f"It gave utilities of shape {u.shape} for size={size}.")
            w = checked_amounts("budgets", budgets, size, "buyer")
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"sampler(rng, size) must return budgets and size rows of utilities. {error}"
            ) from None
        return np.column_stack([np.minimum(w, self.max_budget), u])


def _quantiles(marginals: Sequence[Any], levels: Floats) -> Floats:
    """Turn levels into values in place, since fresh memory costs more than the arithmetic."""
    for f, q in zip(marginals, levels, strict=True):
        q[...] = f.ppf(q)
    return levels.transpose(*range(1, levels.ndim), 0)
