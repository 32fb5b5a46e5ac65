"""The search behind `tune`: a policy's parameters, on common validation episodes.

Effort is planned from sizes and never from a clock, so that every machine finds the same values.
"""

import functools
import inspect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fisher_gym.core.env import PrivateEnv
from fisher_gym.core.limits import MAX_EPISODES, count, number
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.streams import seed_word
from fisher_gym.evaluation.optimiser import Values, edges, maximise
from fisher_gym.evaluation.rollout import Episodes, mean_return

_WORK = 400_000_000  # numbers touched in one search: a few seconds
STEP_WORK = 1_500  # what Python's overhead on one step of a batch is worth in those numbers
_FEWEST_EPISODES, _MOST_EPISODES, _SHORTEST = 4, 2048, 50
_ENOUGH_EPISODES, _LONG, _STRETCH = 32, 1000, 5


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
            `at_edge` names the chosen values that lie at an end of their range.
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
    factory: Any,
    problem: Problem,
    label: str | None,
    episodes: int | None = None,
    seed: int = 0,
    effort: float = 1.0,
) -> Tuning:
    """Tune the parameters that a `Policy` class declares and a partial of it leaves free."""
    cls, fixed = getattr(factory, "func", factory), getattr(factory, "keywords", {})
    ranges = _free_ranges(cls, fixed, label)
    label = label or cls.__name__
    if "tuned" not in label.partition(":")[2].replace(" ", "").split(","):
        label += ",tuned" if ":" in label else ":tuned"
    seed_word(seed)
    effort = number("effort", effort, 0.01, 1000)

    full = unseen(problem)
    trials, horizon, affordable = _plan(full, factory(PrivateEnv(full)), len(ranges), effort)
    short = full if horizon == full.n else _remade(full, horizon)
    size = affordable if episodes is None else count("episodes", episodes, MAX_EPISODES)
    played = Episodes(int(seed), "validation", 0, size)

    def judge(on: Problem, values: Values) -> float:
        return mean_return(on, factory(PrivateEnv(on), **values), played)

    def cost(values: Values) -> int:
        return int(factory(PrivateEnv(full), **values).floats_per_decision)

    tried, searched = maximise(functools.partial(judge, short), cost, ranges, trials)
    score, best = max(tried, key=lambda trial: trial[0])
    # Values that suit a short episode may not suit a long one, so the verdict is at full length.
    score, default = score if short is full else judge(full, best), judge(full, {})
    at_edge = list(edges(best, searched)) if score > default else []
    if score <= default:
        signature = inspect.signature(cls).parameters
        score, best = default, {name: signature[name].default for name in ranges}
    spent = {
        "ranges": {name: list(ends) for name, ends in searched.items()},
        "at_edge": at_edge,
        "candidates": len(tried),
        "episodes": size,
        "horizon": horizon,
        "split": played.split,
        "seed": played.seed,
        "decisions": size * (len(tried) * horizon + (1 if short is full else 2) * full.n),
        "return": score,
        "default_return": default,
    }
    return Tuning(label, factory(PrivateEnv(problem), **best), {**fixed, **best}, spent)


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


def _plan(problem: Problem, policy: Policy, dimensions: int, effort: float) -> tuple[int, int, int]:
    """Return the candidates, the horizon and the episodes that the work buys.

    Episodes give way first, then the horizon, then the candidates. But the best values move with
    the horizon, so on a long one the work stretches, if that keeps it whole.
    """
    trials, decision = 24 * (2 * dimensions - 1), problem.frame_width + policy.floats_per_decision
    work, least_step = int(effort * _WORK), STEP_WORK + _FEWEST_EPISODES * decision

    def bought(work: int, horizon: int) -> int:
        return (work // trials // horizon - STEP_WORK) // decision

    most = max(int(effort * _MOST_EPISODES), _FEWEST_EPISODES)
    stretched = bought(work * min(max(problem.n, _LONG), _STRETCH * _LONG) // _LONG, problem.n)
    if stretched >= _FEWEST_EPISODES:
        enough = min(stretched, max(int(effort * _ENOUGH_EPISODES), _FEWEST_EPISODES))
        return trials, problem.n, min(max(bought(work, problem.n), enough), most)
    horizon = min(problem.n, max(work // trials // least_step, _SHORTEST))
    episodes = min(max(bought(work, horizon), _FEWEST_EPISODES), most)
    return max(min(trials, work // (horizon * least_step)), trials // 4), horizon, episodes


def unseen(problem: Problem) -> Problem:
    """Return the problem to tune or train on: that of the forecast's buyers, if there is one.

    Without one, a replay's rows come at random, which hides only their order.
    """
    keywords = problem.keywords()
    differs = keywords.get("replay") or keywords.get("forecast")
    return _remade(problem, problem.n) if differs else problem


def only_hindsight(problem: Problem) -> bool:
    """Return whether the only arrivals to tune on are the very rows that are scored."""
    keywords = problem.keywords()
    return bool(keywords.get("replay")) and not keywords.get("forecast")


def _remade(problem: Problem, n: int) -> Problem:
    """Return the problem with `n` steps, the same supply per step, and no replay or forecast."""
    market = problem.market
    if forecast := getattr(problem, "forecast", None):
        market = forecast.replace(supply=market.supply, goods=market.goods)
    keywords = problem.keywords() | {"market": market, problem.horizon_keyword: n}
    if keywords.get("capacity") is not None:
        keywords["capacity"] = np.multiply(keywords["capacity"], n / problem.n)
    keywords.pop("replay", None)
    keywords.pop("forecast", None)
    return type(problem)(**keywords)
