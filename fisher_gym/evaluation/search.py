"""The search behind `tune`: a policy's parameters, on common validation episodes.

Effort is planned from sizes and never from a clock, so that every machine finds the same values.
"""

import functools
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import MAX_EPISODES, count
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.streams import seed_word
from fisher_gym.evaluation.rollout import Episodes, mean_return

_WORK = 400_000_000  # numbers touched in one search: a few seconds
STEP_WORK = 1_500  # what Python's overhead on one step of a batch is worth in those numbers
_FEWEST_EPISODES, _MOST_EPISODES, _SHORTEST = 4, 2048, 50

Values = dict[str, Any]


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. `compare` takes it as a policy.

    Attributes:
        label: The policy's name in a comparison.
        policy: The policy, made with the chosen values.
        parameters: The chosen values, and any that were held fixed.
        effort: The `ranges` searched; the `candidates` tried, each on `episodes` episodes of
            `horizon` steps from `split` and `seed`; the `decisions` made in all; and the mean
            `return` on those episodes at the full horizon, beside the `default_return`.
    """

    label: str
    policy: Policy
    parameters: Values
    effort: dict[str, Any]

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        e = self.effort
        return (
            f"{self.label}: {values}\nValidation return {e['return']:,.2f}, against "
            f"{e['default_return']:,.2f} by default ({e['candidates']} candidates, each on "
            f"{e['episodes']:,} episodes of {e['horizon']:,} steps)."
        )


def search(
    factory: Any, problem: Problem, label: str | None, episodes: int | None = None, seed: int = 0
) -> Tuning:
    """Tune the parameters that a `Policy` class declares and a partial of it leaves free."""
    cls, fixed = getattr(factory, "func", factory), getattr(factory, "keywords", {})
    ranges = _free_ranges(cls, fixed, label)
    label = label or cls.__name__
    if "tuned" not in label.partition(":")[2].replace(" ", "").split(","):
        label += ",tuned" if ":" in label else ":tuned"
    seed_word(seed)

    full = unseen(problem)
    trials, horizon, affordable = _plan(full, factory(full), len(ranges))
    short = full if horizon == full.n else _remade(full, horizon)
    size = affordable if episodes is None else count("episodes", episodes, MAX_EPISODES)
    played = Episodes(int(seed), "validation", 0, size)

    def judge(on: Problem, values: Values) -> float:
        return mean_return(on, factory(on, **values), played)

    tried = _maximise(functools.partial(judge, short), ranges, trials)
    score, best = max(tried, key=lambda trial: trial[0])
    # Values that suit a short episode may not suit a long one, so the verdict is at full length.
    score, default = score if short is full else judge(full, best), judge(full, {})
    if score <= default:
        signature = inspect.signature(cls).parameters
        score, best = default, {name: signature[name].default for name in ranges}
    effort = {
        "ranges": {name: list(ends) for name, ends in ranges.items()},
        "candidates": len(tried),
        "episodes": size,
        "horizon": horizon,
        "split": played.split,
        "seed": played.seed,
        "decisions": size * (len(tried) * horizon + (1 if short is full else 2) * full.n),
        "return": score,
        "default_return": default,
    }
    return Tuning(label, factory(problem, **best), {**fixed, **best}, effort)


def _free_ranges(cls: Any, fixed: Values, label: str | None) -> dict[str, tuple[float, float]]:
    if not (isinstance(cls, type) and issubclass(cls, Policy)):
        raise ValueError(
            f"{label or cls!r} has nothing to tune. Tuning makes a policy anew for each candidate, "
            "so it takes the name or the class of a Policy that declares parameters."
        )
    ranges = {name: ends for name, ends in cls.parameters.items() if name not in fixed}
    if not ranges:
        why = "its parameters are all fixed" if cls.parameters else "it declares no parameters"
        raise ValueError(f"{label or cls.__name__} has nothing to tune: {why}. Run it untuned.")
    signature = inspect.signature(cls).parameters
    for name, (low, high) in ranges.items():
        if name not in signature or signature[name].default is inspect.Parameter.empty:
            raise ValueError(
                f"{cls.__name__} declares the parameter {name!r}, so its constructor must take "
                "that keyword, with a default."
            )
        if not 0 < low < high < math.inf:
            raise ValueError(
                f"The range of {cls.__name__}'s {name!r} is searched on a log scale, so it needs "
                f"0 < low < high, not {(low, high)}."
            )
    return ranges


def _plan(problem: Problem, policy: Policy, dimensions: int) -> tuple[int, int, int]:
    """Return the candidates, the horizon and the episodes that the work buys.

    Episodes give way first, then the horizon, then the candidates.
    """
    trials, decision = 24 * (2 * dimensions - 1), problem.frame_width + policy.floats_per_decision
    share, least_step = _WORK // trials, STEP_WORK + _FEWEST_EPISODES * decision
    horizon = min(problem.n, max(share // least_step, _SHORTEST))
    episodes = min(
        max((share // horizon - STEP_WORK) // decision, _FEWEST_EPISODES), _MOST_EPISODES
    )
    return max(min(trials, _WORK // (horizon * least_step)), trials // 4), horizon, episodes


def unseen(problem: Problem) -> Problem:
    """Return the problem to tune on. A replay is the test episode, so its rows come at random."""
    return _remade(problem, problem.n) if problem.keywords().get("replay") else problem


def _remade(problem: Problem, n: int) -> Problem:
    """Return the problem with `n` steps, the same supply per step, and no replay."""
    keywords = problem.keywords() | {problem.horizon_keyword: n}
    keywords |= {key: getattr(problem, key) for key in ("market", "forecast") if key in keywords}
    if keywords.get("capacity") is not None:
        keywords["capacity"] = np.multiply(keywords["capacity"], n / problem.n)
    keywords.pop("replay", None)
    return type(problem)(**keywords)


def _maximise(
    judge: Callable[[Values], float], ranges: Mapping[str, tuple[float, float]], trials: int
) -> list[tuple[float, Values]]:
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
