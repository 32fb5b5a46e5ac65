"""Scores agents and baselines on a run's validation buyers. Lower is better."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fisher_agents.agent import Agent
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.policies import contestants, labelled
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scoring import Scorer
from fisher_gym.family.problem import FamilyProblem

SEED = 0  # the same for every run, so that their curves can be compared
_NUMBERS = 4_000_000  # in the frames of one validation, which then takes about a tenth of a second
_BASELINE_WORK = 500_000_000  # the most numbers that a default baseline may touch: a few seconds
_PROBLEMS, _EPISODES_EACH = 32, 32  # of a family, by default
_SLACK = 0.1  # mean budgets, added to each shortfall as in a family's ratios

Levels = dict[str, Callable[[], float]]


class Validation(ABC):
    """What chooses a run's best agent.

    Attributes:
        score: The name of the score.
        episodes: How many episodes it plays.
        problem: A problem that the run's agents can be made for.
    """

    score: str
    episodes: int
    problem: Problem

    @abstractmethod
    def __call__(self, agent: Agent) -> float:
        """Return an agent's score."""

    @abstractmethod
    def baselines(self, given: Sequence[Any] | None) -> Levels:
        """Return what scores each of these policies, or the default ones, by label."""


class ProblemValidation(Validation):
    """The score that ranks the problem's policies, on fixed episodes."""

    def __init__(self, problem: Problem, episodes: int, seed: int = SEED) -> None:
        self.problem, self.score, self.episodes = problem, problem.rank_by, episodes
        self._scorer = Scorer(problem, Episodes(seed, "validation", 0, episodes))

    def __call__(self, agent: Policy) -> float:
        return float(self._scorer.score(agent).values[self.score].mean())

    def baselines(self, given: Sequence[Any] | None) -> Levels:
        """Of the defaults, slow ones are left out."""
        most = _BASELINE_WORK / (self.problem.n * self.episodes) if given is None else np.inf
        found = {entry.label: entry.runs[0] for entry in contestants(given, self.problem)}
        return {
            label: partial(self, policy)
            for label, policy in found.items()
            if policy.floats_per_decision <= most
        }


def usual_episodes(problem: Problem, most_steps: float) -> int:
    """Return how many episodes validate on a problem by default."""
    steps = min(_NUMBERS / problem.frame_width, most_steps)
    return 1 if problem.deterministic else min(max(int(steps / problem.n), 16), 1000)


class FamilyValidation(Validation):
    """The geometric mean over validation problems of the shortfall in mean budgets, plus 0.1.

    One policy's score over another's is their paired ratio on the family.
    """

    score = "shortfall_in_budgets"

    def __init__(self, family: FamilyProblem, episodes: int | None) -> None:
        self.episodes = episodes or _PROBLEMS * _EPISODES_EACH
        numbers = np.arange(max(self.episodes // _EPISODES_EACH, 1))
        if size := family.family.size:  # a list may be sorted, so its start would not stand for it
            numbers = np.random.default_rng(SEED).permutation(size)[: len(numbers)]
        shares = np.array_split(np.arange(self.episodes), len(numbers))
        self._each = [
            ProblemValidation(family.member(number, "validation"), len(share), seed=number)
            for number, share in zip(numbers.tolist(), shares, strict=True)
        ]
        self.problem = self._each[0].problem

    def __call__(self, agent: Agent) -> float:
        return self._overall(agent.rebuilt)

    def baselines(self, given: Sequence[Any] | None) -> Levels:
        given = ["pacing", "guarded"] if given is None else given
        contestants(given, self.problem)  # so that a bad name is refused before training
        return {
            label: partial(self._overall, partial(_made, policy))
            for label, policy in labelled(given, self.problem).items()
        }

    def _overall(self, make: Callable[[Problem], Policy]) -> float:
        def in_budgets(one: ProblemValidation) -> float:
            policy = make(one.problem)
            return max(one(policy), 0) / policy.setting.mean_budget + _SLACK

        return statistics.geometric_mean(map(in_budgets, self._each))


def _made(given: Any, problem: Problem) -> Policy:
    return contestants([given], problem)[0].runs[0]
