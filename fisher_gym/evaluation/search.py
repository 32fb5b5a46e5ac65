"""The search behind `tune`: a policy's parameters, on common validation episodes.

Effort is planned from sizes and never from a clock, so that every machine finds the same values.
"""

import functools
import inspect
import math
from dataclasses import dataclass
from typing import Any

from fisher_gym.core.limits import MAX_EPISODES, count, number
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.streams import seed_word
from fisher_gym.evaluation.box_search import Values, edges, maximise
from fisher_gym.evaluation.policy_names import PolicySpec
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

    @property
    def spec(self) -> PolicySpec:
        """The policy's class, and the values that were held fixed."""
        fixed = {k: v for k, v in self.parameters.items() if k not in self.effort["ranges"]}
        return PolicySpec(type(self.policy), fixed, tuned=True)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        e = self.effort
        return (
            f"{self.label}: {values}\nValidation return {e['return']:,.2f}, against "
            f"{e['default_return']:,.2f} by default ({e['candidates']} candidates, each on "
            f"{e['episodes']:,} episodes of {e['horizon']:,} steps)."
        )


def search(
    spec: PolicySpec,
    problem: Problem,
    label: str,
    episodes: int | None = None,
    seed: int = 0,
    most_episodes: int | None = None,
) -> Tuning:
    """Tune the parameters that a `Policy` class declares and `spec` leaves free.

    `most_episodes` lowers the usual limit on a candidate's episodes, which grows with the effort.
    """
    _check_ranges(spec, label)
    seed_word(seed)
    effort, ranges, full = number("effort", spec.effort, 0.01, 1000), spec.ranges, unseen(problem)
    most = max(int(effort * (most_episodes or _MOST_EPISODES)), _FEWEST_EPISODES)
    trials, horizon, affordable = _plan(full, spec.make(full), len(ranges), effort, most)
    short = full if horizon == full.n else shortened(full, horizon)
    size = affordable if episodes is None else count("episodes", episodes, MAX_EPISODES)
    played = Episodes(int(seed), "validation", 0, size)

    def judge(on: Problem, values: Values) -> float:
        return mean_return(on, spec.make(on, **values), played)

    def cost(values: Values) -> int:
        return int(spec.make(full, **values).floats_per_decision)

    tried, searched = maximise(functools.partial(judge, short), cost, ranges, trials)
    score, best = max(tried, key=lambda trial: trial[0])
    # Values that suit a short episode may not suit a long one, so the verdict is at full length.
    score, default = score if short is full else judge(full, best), judge(full, {})
    at_edge = list(edges(best, searched)) if score > default else []
    if score <= default:
        signature = inspect.signature(spec.cls).parameters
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
    return Tuning(label, spec.make(problem, **best), spec.fixed | best, spent)


def _check_ranges(spec: PolicySpec, label: str) -> None:
    cls = spec.cls
    if not spec.ranges:
        why = "its parameters are all fixed" if cls.parameters else "it declares no parameters"
        raise ValueError(f"{label} has nothing to tune: {why}. Run it untuned.")
    signature = inspect.signature(cls).parameters
    for name, (low, high) in spec.ranges.items():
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


def _plan(
    problem: Problem, policy: Policy, dimensions: int, effort: float, most: int
) -> tuple[int, int, int]:
    """Return the candidates, the horizon and the episodes that the work buys.

    Episodes give way first, then the horizon, then the candidates. But the best values move with
    the horizon, so on a long one the work stretches, if that keeps it whole.
    """
    trials, decision = 24 * (2 * dimensions - 1), problem.frame_width + policy.floats_per_decision
    work, least_step = int(effort * _WORK), STEP_WORK + _FEWEST_EPISODES * decision

    def bought(work: int, horizon: int) -> int:
        return (work // trials // horizon - STEP_WORK) // decision

    stretched = bought(work * min(max(problem.n, _LONG), _STRETCH * _LONG) // _LONG, problem.n)
    if stretched >= _FEWEST_EPISODES:
        enough = min(stretched, max(int(effort * _ENOUGH_EPISODES), _FEWEST_EPISODES))
        return trials, problem.n, min(max(bought(work, problem.n), enough), most)
    horizon = min(problem.n, max(work // trials // least_step, _SHORTEST))
    episodes = min(max(bought(work, horizon), _FEWEST_EPISODES), most)
    return max(min(trials, work // (horizon * least_step)), trials // 4), horizon, episodes


def tuning_seed(scored: Episodes) -> int:
    """Return the seed of validation episodes that are not among the scored ones."""
    return 1 if (scored.split, scored.seed) == ("validation", 0) else 0


def unseen(problem: Problem) -> Problem:
    """Return the problem to tune or train on: that of the forecast's buyers, if there is one.

    Without one, a replay's rows come at random, which hides only their order.
    """
    changes = problem.unseen_keywords()
    if not changes:
        return problem
    return type(problem)(**problem.keywords() | {"market": problem.market} | changes)


def shortened(problem: Problem, n: int) -> Problem:
    """Return the problem with `n` steps, and the same supply per step."""
    keywords = problem.keywords() | {"market": problem.market} | problem.shortened_keywords(n)
    return type(problem)(**keywords)
