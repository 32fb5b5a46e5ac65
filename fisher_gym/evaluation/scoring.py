"""Scores policies on common episodes, batch by batch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.formatting import plus_minus
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.intervals import (
    GROUPS,
    Estimate,
    mean_interval,
    norm_interval,
    probability_interval,
    skewed_interval,
)
from fisher_gym.evaluation.rollout import Episodes, Outcome, rollout
from fisher_gym.evaluation.workers import Workers

_ALONE = Workers()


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


def episodes_needed(problem: Problem) -> int:
    """Return the fewest episodes that give an interval, or 0 if no large arrival is rare."""
    jumps = problem.jumps()
    return 0 if jumps is None else jumps.episodes_needed()


class Scorer:
    """Scores policies on fixed episodes of a problem, whose optima it finds once."""

    def __init__(self, problem: Problem, episodes: Episodes, workers: Workers = _ALONE) -> None:
        self.problem, self.episodes = problem, episodes
        solves = [partial(problem.optimum, batch.keys) for batch in episodes.batches(problem)]
        self.optimum = np.concatenate(list(workers.run("Solving in hindsight", solves)))
        self._unseen, self._needed = problem.one_overuse(), episodes_needed(problem)

    def score(self, policy: Policy, first: int | None = None) -> Scores:
        """Return one policy's scores, on all the episodes or on the `first` ones."""
        (scores,) = self.score_all({type(policy).__name__: [policy]}, first=first).values()
        return scores

    def score_all(
        self,
        runs: Mapping[str, Sequence[Policy]],
        workers: Workers = _ALONE,
        first: int | None = None,
    ) -> dict[str, Scores]:
        """Return the scores of each label, which has a policy for each of its training seeds."""
        problem, size = self.problem, first or len(self.episodes)
        episodes = Episodes(self.episodes.seed, self.episodes.split, 0, size)
        plays = [
            (label, run, policy, batch)
            for label, policies in runs.items()
            for run, policy in enumerate(policies)
            for batch in episodes.batches(problem, policy)
        ]
        calls = [partial(_play, problem, label, policy, batch) for label, _, policy, batch in plays]
        outcomes = workers.run("Playing episodes", calls)
        scores = {
            label: Scores((len(runs[label]), size), self._unseen, self._needed) for label in runs
        }
        for outcome, (label, run, _, batch) in zip(outcomes, plays, strict=True):
            best = self.optimum[batch.start : batch.stop]
            scores[label].add(run, batch, problem.scores(outcome.totals, outcome.observation, best))
            scores[label].seconds += outcome.seconds
            scores[label].decisions += outcome.steps
        return scores


def _play(problem: Problem, label: str, policy: Policy, batch: Episodes) -> Outcome:
    try:
        return rollout(problem, policy, batch)
    except ValueError as error:
        raise ValueError(f"Policy {label!r} failed. {error}") from error
