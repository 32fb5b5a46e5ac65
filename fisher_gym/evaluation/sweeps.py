"""The trade between regret and overuse: rankings across penalty rates, and tuned frontiers."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.intervals import Estimate
from fisher_gym.evaluation.policy_names import Family
from fisher_gym.evaluation.rollout import Episodes, rollout
from fisher_gym.evaluation.search import STEP_WORK, unseen
from fisher_gym.fisher.problem import FisherProblem

if TYPE_CHECKING:
    from fisher_gym.evaluation.result import Comparison

PENALTIES = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
FRONTIER_PENALTIES = 2.0 ** np.arange(-5, 3.1, 0.5)
_FEWEST_CANDIDATES, CANDIDATES = 48, 160
_WORK = 600_000_000  # numbers touched in choosing one frontier, as in `search`
_FEWEST_EPISODES, _MOST_VALIDATION, _MOST_SCORED = 8, 128, 1000


def across_penalties(result: "Comparison", penalties: Iterable[float] | None) -> pd.DataFrame:
    """Return each policy's shortfall and rank, had the same play met other penalties."""
    problem = _fisher(result.problem)
    rows = []
    for given in sorted({*PENALTIES, problem.penalty}) if penalties is None else penalties:
        penalty = number("penalty", given, 0, 1e12)
        shortfalls = {
            label: scores.values["regret"] + penalty * _unit(problem) * scores.values["cost"]
            for label, scores in result.scores.items()
        }
        ranking = sorted(result.ranking, key=lambda label: shortfalls[label].mean())
        for rank, label in enumerate(ranking, 1):
            mean = result.scores[label].mean
            behind = mean(shortfalls[label], shortfalls[ranking[0]])
            behind = behind if rank > 1 else Estimate(0.0, 0.0, 0.0)
            rows.append((penalty, label, rank, *mean(shortfalls[label]), *behind))
    scores = [name + end for name in ("shortfall", "behind") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["penalty", "policy", "rank", *scores])


def frontier(result: "Comparison", family: Family) -> list[dict[str, Any]]:
    """Return a family's best members at each of `FRONTIER_PENALTIES`, with their scores.

    They are chosen on other, validation buyers, and scored on the comparison's first episodes. The
    work is fixed in advance; where it buys too few episodes, there is no frontier.
    """
    problem = _fisher(result.problem)
    decision = problem.frame_width + family.make(problem).floats_per_decision
    affordable = (_WORK // (_FEWEST_CANDIDATES * problem.n) - STEP_WORK) // decision
    if affordable < _FEWEST_EPISODES:
        return []
    seed = 1 if (result.played.split, result.played.seed) == ("validation", 0) else 0
    validation = Episodes(seed, "validation", 0, min(affordable, _MOST_VALIDATION))
    episodes = min(len(result.played), 4 * affordable, _MOST_SCORED)
    candidates = min(_WORK // (problem.n * (STEP_WORK + len(validation) * decision)), CANDIDATES)
    chosen = _best_members(unseen(problem), family, validation, candidates)
    points = []
    for values, group in itertools.groupby(enumerate(chosen), lambda pair: pair[1]):
        scores = result.scorer.score(family.make(problem, **values), episodes)
        point = {
            "parameters": values,
            "penalties": [float(FRONTIER_PENALTIES[i]) for i, _ in group],
            "validation_episodes": len(validation),
            "episodes": episodes,
        }
        points.append(point | {name: scores.estimate(name).value for name in problem.reported})
    return points


def _best_members(
    problem: Problem, family: Family, episodes: Episodes, candidates: int
) -> list[dict[str, float]]:
    """Cover the log box, then search around each penalty's best. One play serves all penalties."""
    from scipy.stats import qmc

    names, (low, high) = list(family.ranges), np.array(list(family.ranges.values())).T
    rates = FRONTIER_PENALTIES * _unit(_fisher(problem))
    returns: dict[tuple[float, ...], Floats] = {}

    def judge(point: Iterable[float]) -> None:
        key = tuple(float(f"{v:.4g}") for v in point)
        inside = not key or ((low <= key) & (key <= high)).all()
        if inside and key not in returns and len(returns) < candidates:
            policy = family.make(problem, **dict(zip(names, key, strict=False)))
            totals = [rollout(problem, policy, b).totals for b in episodes.batches(problem, policy)]
            welfare, cost = (sum(t[name].sum() for t in totals) for name in ("welfare", "cost"))
            returns[key] = welfare - rates * cost

    def best(keys: list[tuple[float, ...]]) -> list[tuple[float, ...]]:
        return [keys[i] for i in np.argmax([returns[key] for key in keys], axis=0)]

    judge(())  # the defaults
    cover = 8 if len(names) == 1 else 16
    for x in qmc.Sobol(len(names), scramble=False).random(cover) + 0.5 / cover:
        judge(low * (high / low) ** x)
    for step in 0.5 ** np.arange(1, 6) / cover ** (1 / len(names)):
        for centre in dict.fromkeys(best([key for key in returns if key])[::2]):
            for move in np.vstack([np.eye(len(names)), -np.eye(len(names))]):
                judge(np.clip(centre * (high / low) ** (step * move), low, high))
    return [dict(zip(names, key, strict=False)) for key in best(list(returns))]


def _fisher(problem: Problem) -> FisherProblem:
    if not isinstance(problem, FisherProblem):
        raise ValueError(f"{problem.env_id} has no penalty rate to vary.")
    return problem


def _unit(problem: FisherProblem) -> float:
    """Return what one unit of `cost` is charged at `penalty=1`: `λ_j·d_j`, alike for all goods."""
    return max(problem.arrivals.mean_budget, problem.arrivals.max_budget / problem.n)
