"""The trade between regret and overuse: rankings across penalty rates, and tuned frontiers."""

import itertools
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.problem import PenaltyRate, Problem
from fisher_gym.evaluation.box_search import Values, cover
from fisher_gym.evaluation.intervals import Estimate
from fisher_gym.evaluation.policy_names import PolicySpec
from fisher_gym.evaluation.rollout import Episodes, rollout
from fisher_gym.evaluation.scores import Scores
from fisher_gym.evaluation.scoring import Scorer
from fisher_gym.evaluation.search import STEP_WORK, tuning_seed, unseen

PENALTIES = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
FRONTIER_PENALTIES = 2.0 ** np.arange(-5, 3.1, 0.5)
_FEWEST_CANDIDATES, CANDIDATES = 48, 160
_WORK = 600_000_000  # numbers touched in choosing one frontier, as in `search`
_FEWEST_EPISODES, _MOST_VALIDATION, _MOST_SCORED = 8, 128, 1000


def across_penalties(
    problem: Problem, ranked: Mapping[str, Scores], penalties: Iterable[float] | None
) -> pd.DataFrame:
    """Return each policy's shortfall and rank, had the same play met other penalties."""
    rate, rows = _rate(problem), []
    for given in sorted({*PENALTIES, rate.multiplier}) if penalties is None else penalties:
        penalty = number("penalty", given, 0, 1e12)
        shortfalls = {
            label: scores.values["regret"] + penalty * rate.unit * scores.values["cost"]
            for label, scores in ranked.items()
        }
        ranking = sorted(ranked, key=lambda label: shortfalls[label].mean())
        for rank, label in enumerate(ranking, 1):
            mean = ranked[label].mean
            behind = mean(shortfalls[label], shortfalls[ranking[0]])
            behind = behind if rank > 1 else Estimate(0.0, 0.0, 0.0)
            rows.append((penalty, label, rank, *mean(shortfalls[label]), *behind))
    scores = [name + end for name in ("shortfall", "behind") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["penalty", "policy", "rank", *scores])


def frontier(scorer: Scorer, spec: PolicySpec) -> list[dict[str, Any]]:
    """Return a policy's best values at each of `FRONTIER_PENALTIES`, with their scores.

    They are chosen on other, validation buyers, and scored on the scorer's first episodes. The
    work is fixed in advance; where it buys too few episodes, there is no frontier.
    """
    problem = scorer.problem
    decision = problem.frame_width + spec.make(problem).floats_per_decision
    affordable = (_WORK // (_FEWEST_CANDIDATES * problem.n) - STEP_WORK) // decision
    if affordable < _FEWEST_EPISODES:
        return []
    size = min(affordable, _MOST_VALIDATION)
    validation = Episodes(tuning_seed(scorer.episodes), "validation", 0, size)
    episodes = min(len(scorer.episodes), 4 * affordable, _MOST_SCORED)
    candidates = min(_WORK // (problem.n * (STEP_WORK + size * decision)), CANDIDATES)
    chosen = _best_values(unseen(problem), spec, validation, candidates)
    points = []
    for values, group in itertools.groupby(range(len(chosen)), chosen.__getitem__):
        scores = scorer.score(spec.make(problem, **values), episodes)
        point = {
            "parameters": values,
            "penalties": FRONTIER_PENALTIES[list(group)].tolist(),
            "validation_episodes": size,
            "episodes": episodes,
        }
        points.append(point | {name: scores.estimate(name).value for name in problem.reported})
    return points


def _best_values(
    problem: Problem, spec: PolicySpec, episodes: Episodes, candidates: int
) -> list[Values]:
    """Search at some of the penalties, and choose for all. One play serves every penalty."""
    rates = FRONTIER_PENALTIES * _rate(problem).unit
    returns: dict[tuple[Any, ...], Floats] = {}

    def judge(at: int, values: Values) -> float:
        key = tuple(values.items())
        if key not in returns and len(returns) < candidates:
            policy = spec.make(problem, **values)
            totals = [rollout(problem, policy, b).totals for b in episodes.batches(problem, policy)]
            welfare, cost = (sum(t[name].sum() for t in totals) for name in ("welfare", "cost"))
            returns[key] = welfare - rates * cost
        return returns.get(key, returns[()])[at]  # past the budget, no better than the defaults

    judge(0, {})
    searched = range(0, len(rates), 2 * len(spec.ranges))
    for at in searched:
        cover(partial(judge, at), spec.ranges, candidates // len(searched))
    tried = list(returns)
    return [dict(tried[i]) for i in np.argmax(list(returns.values()), axis=0)]


def _rate(problem: Problem) -> PenaltyRate:
    if (rate := problem.penalty_rate()) is None:
        raise ValueError(f"With these settings, {problem.env_id} has no one penalty rate to vary.")
    return rate
