"""Scores policies on a run's validation buyers."""

import numpy as np

from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.rollout import Episodes, rollout

SEED = 0  # the same for every run, so that their curves can be compared
_NUMBERS = 4_000_000  # in the frames of one validation, which then takes about a tenth of a second


class Validation:
    """The score that ranks the problem's policies, on fixed episodes. Lower is better."""

    def __init__(self, problem: Problem, episodes: int | None) -> None:
        if episodes is None:
            affordable = _NUMBERS // (problem.n * problem.frame_width)
            episodes = 1 if problem.deterministic else min(max(affordable, 16), 1000)
        self.problem, self.episodes = problem, Episodes(SEED, "validation", 0, episodes)
        batches = self.episodes.batches(problem)
        self._optimum = np.concatenate([problem.optimum(batch.keys) for batch in batches])

    def __call__(self, policy: Policy) -> float:
        problem, total = self.problem, 0.0
        for batch in self.episodes.batches(problem, policy):
            played, best = rollout(problem, policy, batch), self._optimum[batch.start : batch.stop]
            total += problem.scores(played.totals, played.observation, best)[problem.rank_by].sum()
        return float(total / len(self.episodes))
