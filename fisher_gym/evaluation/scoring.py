"""Scores policies on common episodes, batch by batch, through joblib."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.contestants import Contestant
from fisher_gym.evaluation.intervals import (
    GROUPS,
    Estimate,
    mean_interval,
    norm_interval,
    probability_interval,
)
from fisher_gym.evaluation.rollout import Episodes, Outcome, rollout


@dataclass
class Scores:
    """One contestant's scores, with a row per training seed and a column per episode.

    A score with a column per resource is kept as each episode's norm, and summed by group of
    episodes in `sums`.
    """

    shape: tuple[int, int]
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

    def estimate(self, name: str) -> Estimate:
        """Return a score and its 95% interval."""
        if name in self.sums:
            sizes = np.bincount(np.arange(self.shape[1]) % GROUPS).astype(float)
            return norm_interval(self.sums[name], sizes)
        values = self.values[name]
        return probability_interval(values) if values.dtype == bool else mean_interval(values)


def score_all(
    problem: Problem, field: list[Contestant], episodes: Episodes, jobs: int | None, progress: bool
) -> tuple[Floats, dict[str, Scores]]:
    """Return each episode's optimum, and each contestant's scores by label."""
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
            # Workers share large arrays copy-on-write, since a policy may write into its own.
            Parallel(n_jobs=jobs, return_as="generator", mmap_mode="c")(tasks),
            "Playing episodes",
            len(tasks),
            console=console,
            transient=True,
            disable=not (progress and console.file.isatty()),  # Rich takes Jupyter for a terminal
        )
    )
    optimum = np.concatenate([next(results) for _ in solves])
    scores = {entry.label: Scores((len(entry.runs), len(episodes))) for entry in field}
    for outcome, (label, run, _, batch) in zip(results, plays, strict=True):
        best = optimum[batch.start : batch.stop]
        scores[label].add(run, batch, problem.scores(outcome.totals, outcome.observation, best))
        scores[label].seconds += outcome.seconds
        scores[label].decisions += outcome.observation[:, -1].sum()
    return optimum, scores


def _play(problem: Problem, label: str, policy: Policy, batch: Episodes) -> Outcome:
    try:
        return rollout(problem, policy, batch)
    except ValueError as error:
        raise ValueError(f"Policy {label!r} failed. {error}") from error
