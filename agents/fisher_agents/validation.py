"""Scores policies on a run's validation buyers."""

from typing import Any

from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scoring import Scorer

SEED = 0  # the same for every run, so that their curves can be compared
_NUMBERS = 4_000_000  # in the frames of one validation, which then takes about a tenth of a second


class Validation:
    """The score that ranks the problem's policies, on fixed episodes. Lower is better."""

    def __init__(self, problem: Problem, episodes: int | None) -> None:
        if episodes is None:
            affordable = _NUMBERS // (problem.n * problem.frame_width)
            episodes = 1 if problem.deterministic else min(max(affordable, 16), 1000)
        self.problem, self.episodes = problem, Episodes(SEED, "validation", 0, episodes)
        self.score = problem.rank_by
        self._scorer = Scorer(problem, self.episodes)

    def described(self) -> dict[str, Any]:
        """Return what an agent's record says of this validation."""
        return {"score": self.score, "episodes": len(self.episodes)}

    def __call__(self, policy: Policy) -> float:
        return float(self._scorer.score(policy).values[self.problem.rank_by].mean())
