"""Scores policies on common episodes, batch by batch, through joblib."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, delayed, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from rich.console import Console
from rich.progress import track

from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.contestants import Contestant
from fisher_gym.evaluation.display import plus_minus
from fisher_gym.evaluation.intervals import (
    GROUPS,
    Estimate,
    mean_interval,
    norm_interval,
    probability_interval,
    skewed_interval,
)
from fisher_gym.evaluation.rollout import Episodes, Outcome, rollout
from fisher_gym.fisher.problem import FisherProblem


@dataclass
class Scores:
    """One contestant's scores, with a row per training seed and a column per episode.

    A score with a column per resource is kept as each episode's norm, and summed by group of
    episodes in `sums`. If no episode has any, `unseen` stands for the norm of one that would.
    With fewer than `needed` episodes, only a probability has an interval.
    """

    shape: tuple[int, int]
    unseen: float = math.nan
    needed: int = 0
    values: dict[str, Floats] = field(default_factory=dict)
    sums: dict[str, Floats] = field(default_factory=dict)
    seconds: float = 0.0
    decisions: float = 0.0

    def add(self, run: int, episodes: Episodes, scores: dict[str, Any]) -> None:
        """Record a batch of one training seed."""
        groups = min(GROUPS, self.shape[1])
        for name, score in scores.items():
            if score.ndim == 2:
                if name not in self.sums:
                    self.sums[name] = np.zeros((self.shape[0], groups, score.shape[1]))
                np.add.at(self.sums[name][run], episodes.numbers % groups, score)
                score = np.linalg.norm(score, axis=1)
            if name not in self.values:
                self.values[name] = np.empty(self.shape, score.dtype)
            self.values[name][run, episodes.start : episodes.stop] = score

    @property
    def too_few(self) -> bool:
        """Whether rare large arrivals would make the interval of a mean miss too often."""
        return 1 < self.shape[1] < self.needed

    def mean(self, values: Floats, baseline: Floats | None = None) -> Estimate:
        """Return the mean of values on these episodes, or its paired difference from `baseline`."""
        estimate = mean_interval(values, baseline)
        return Estimate(estimate.value) if self.too_few else estimate

    def estimate(self, name: str) -> Estimate:
        """Return a score and its 95% interval."""
        if name in self.sums:
            sizes = np.bincount(np.arange(self.shape[1]) % GROUPS).astype(float)
            estimate = norm_interval(self.sums[name], sizes)
            if self.too_few:
                return Estimate(estimate.value)
            return skewed_interval(estimate, self._amounts(name), self.unseen)
        values = self.values[name]
        return probability_interval(values) if values.dtype == bool else self.mean(values)

    def cell(self, name: str) -> str:
        """Return a score and its interval, as text."""
        episodes = self.shape[1]
        if name in self.sums and self.unseen and episodes > 1 and not self._amounts(name).any():
            return f"none seen in {episodes:,}"
        return self.text(self.estimate(name))

    def text(self, estimate: Estimate) -> str:
        """Return a score or a difference as text: 0, if it is only the return's rounding."""
        rounding = 1e-12 * np.abs(self.values.get("return", 0.0)).mean()
        return "0" if np.nanmax(np.abs(estimate)) <= rounding else plus_minus(*estimate)

    def _amounts(self, name: str) -> Floats:
        """Return each episode's norm, leaving out overuse that is only rounding."""
        return (self.values[name] * self.values.get("oversold", True)).mean(axis=0)


def unseen_overuse(problem: Problem) -> float:
    """Return the most that one buyer takes at the reference prices, or 0 if none can oversell."""
    if not isinstance(problem, FisherProblem):
        return math.nan
    s = problem.constants
    return 0.0 if s.rules.hard else float(problem.arrivals.max_budget / s.r.min())


def episodes_needed(problem: Problem) -> int:
    """Return the fewest episodes that give an interval, or 0 if no large arrival is rare."""
    jumps = problem.jumps()
    return 0 if jumps is None else jumps.episodes_needed()


def score_all(
    problem: Problem, field: list[Contestant], episodes: Episodes, jobs: int | None, progress: bool
) -> tuple[Floats, dict[str, Scores]]:
    """Return each episode's optimum, and each contestant's scores by label."""
    for contestant in field:
        _check_unseen(contestant, episodes)
    plays = [
        (contestant.label, run, policy, batch)
        for contestant in field
        for run, policy in enumerate(contestant.runs)
        for batch in episodes.batches(problem, policy)
    ]
    solves = episodes.batches(problem)
    tasks: list[Callable[..., Any]] = [delayed(problem.optimum)(batch.keys) for batch in solves]
    tasks += [delayed(_play)(problem, label, policy, batch) for label, _, policy, batch in plays]
    console = Console(stderr=True, force_jupyter=False)
    results = iter(
        track(
            _results(tasks, jobs),
            "Playing episodes",
            len(tasks),
            console=console,
            transient=True,
            disable=not (progress and console.file.isatty()),  # Rich takes Jupyter for a terminal
        )
    )
    optimum = np.concatenate([next(results) for _ in solves])
    unseen, needed = unseen_overuse(problem), episodes_needed(problem)
    scores = {
        entry.label: Scores((len(entry.runs), len(episodes)), unseen, needed) for entry in field
    }
    for outcome, (label, run, _, batch) in zip(results, plays, strict=True):
        best = optimum[batch.start : batch.stop]
        scores[label].add(run, batch, problem.scores(outcome.totals, outcome.observation, best))
        scores[label].seconds += outcome.seconds
        scores[label].decisions += outcome.observation[:, -1].sum()
    return optimum, scores


def _check_unseen(contestant: Contestant, episodes: Episodes) -> None:
    efforts = contestant.details.get("tuning", [])
    for effort in efforts if isinstance(efforts, list) else [efforts]:
        if (effort["split"], effort["seed"]) == (episodes.split, episodes.seed):
            raise ValueError(
                f"{contestant.label} was tuned on these very buyers, which would flatter it. Use "
                f"the test split, or a seed other than {episodes.seed}."
            )


def _results(tasks: list[Any], jobs: int | None) -> Iterator[Any]:
    """Return the results of joblib's tasks in order, as they come if its back end can do that."""
    backend, _ = get_active_backend()
    # Workers share large arrays copy-on-write, since a policy may write into its own.
    if backend.supports_return_generator:
        return Parallel(n_jobs=jobs, return_as="generator", mmap_mode="c")(tasks)
    # That is multiprocessing, whose plain pickles cannot hold a lambda either.
    calls = (functools.partial(function, *arguments) for function, arguments, _ in tasks)
    wrapped = (delayed(wrap_non_picklable_objects(call))() for call in calls)
    return iter(Parallel(n_jobs=jobs)(wrapped))


def _play(problem: Problem, label: str, policy: Policy, batch: Episodes) -> Outcome:
    try:
        return rollout(problem, policy, batch)
    except ValueError as error:
        raise ValueError(f"Policy {label!r} failed. {error}") from error
