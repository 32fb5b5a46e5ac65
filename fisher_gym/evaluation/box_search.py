"""Maximises a score over a box of positive parameters, on a log scale."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats

_NEAR, _WIDER, _WIDENINGS = 1.01, 4.0, 3

Values = dict[str, Any]
Ranges = Mapping[str, tuple[float, float]]
Trials = list[tuple[float, Values]]


def maximise(
    judge: Callable[[Values], float], cost: Callable[[Values], int], ranges: Ranges, trials: int
) -> tuple[Trials, Ranges]:
    """Return all that was tried, and the ranges, which widen while the best lies at an edge.

    A range stays as it is if `cost` refuses the values beyond it. Nothing widens if one of them
    makes a decision dearer, since the work was planned without that.
    """
    tried, ranges = cover(judge, ranges, trials), dict(ranges)
    for _ in range(_WIDENINGS):
        score, best = max(tried, key=lambda trial: trial[0])
        beyond, dearer = {}, False
        for name, edge in edges(best, ranges).items():
            far = edge * _WIDER if edge == ranges[name][1] else edge / _WIDER
            try:
                dearer |= cost(best | {name: far}) > cost(best)
            except ValueError:
                continue
            beyond[name] = min(edge, far), max(edge, far)
        if dearer or not beyond:
            break
        more = cover(judge, ranges | beyond, trials // 2)
        tried += more
        ranges |= {k: (min(*ranges[k], *v), max(*ranges[k], *v)) for k, v in beyond.items()}
        if max(found for found, _ in more) <= score:
            break
    return tried, ranges


def edges(values: Values, ranges: Ranges) -> dict[str, float]:
    """Return the end of its range that a value lies at, for each value that does."""
    return {
        name: end
        for name, ends in ranges.items()
        for end in ends
        if end / _NEAR <= values[name] <= end * _NEAR
    }


def cover(judge: Callable[[Values], float], ranges: Ranges, trials: int) -> Trials:
    """Cover the log box with DIRECT, polish with Nelder–Mead, and return all that was tried."""
    from scipy import optimize

    low, high = np.array(list(ranges.values()), float).T
    tried: dict[tuple[float, ...], float] = {}

    def loss(x: Floats) -> float:
        # Rounded, so that the values that a report prints are the ones that were run.
        point = np.clip([float(f"{v:.5g}") for v in low * (high / low) ** x], low, high)
        key = tuple(point.tolist())
        if key not in tried:
            tried[key] = judge(dict(zip(ranges, key, strict=True)))
        return -tried[key]

    box = [(0.0, 1.0)] * len(ranges)
    x = optimize.direct(loss, box, maxfun=trials // 3, eps=1e-12).x
    simplex = np.vstack([x, x + np.diag(np.where(x < 0.5, 0.06, -0.06))])
    options = {"maxfev": max(trials - len(tried), 1), "initial_simplex": simplex, "xatol": 1e-3}
    optimize.minimize(
        loss, x, method="Nelder-Mead", bounds=box, options=options | {"fatol": np.inf}
    )
    return [(score, dict(zip(ranges, key, strict=True))) for key, score in tried.items()]
