"""What a run trains on: one problem, or a family of markets."""

from collections.abc import Mapping
from typing import Any

from fisher_agents.learner import ALGORITHMS, FAMILY_ALGORITHMS, Learner, learner_class
from fisher_agents.record import Record, fingerprint, without_tables
from fisher_agents.validation import FamilyValidation, ProblemValidation, Validation, usual_episodes
from fisher_gym.core.env import SWITCHES
from fisher_gym.core.limits import count
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.search import unseen
from fisher_gym.family.problem import FamilyProblem

MAX_HORIZON = 100_000


class ProblemTask:
    """Training for one problem.

    Attributes:
        problem: What the user asked for.
        home: The problem that the trained agent is handed back for.
    """

    def __init__(self, problem: Problem) -> None:
        count(f"For training, {problem.horizon_keyword}", problem.n, MAX_HORIZON)
        self.problem = self.home = problem

    def record(self, switches: Mapping[str, bool], **fields: Any) -> Record:
        """Return the record of a new run."""
        transforms = dict.fromkeys(SWITCHES, True) | dict(switches)
        believed = self.problem.forecast or self.problem.market
        return Record.of(self.problem, believed, transforms=transforms, **fields)

    def keywords_beside(self, record: Record) -> dict[str, Any]:
        """Return the env's keywords in the form that compares with a record's."""
        problem = self.problem
        keywords = without_tables(problem.keywords())
        if fingerprint(problem, problem.market) == record.fingerprint and not problem.forecast:
            keywords["market"] = record.keywords["market"]  # a preset, by name or in full
        return keywords

    def prepare(self, record: Record, episodes: int | None) -> tuple[Learner, Validation]:
        """Return the run's learner and its validation, on the forecast's buyers if there is one."""
        problem = self.problem
        if problem.forecast and record.fingerprint == problem.market.fingerprint():
            # A run of format 1 began on the market's own buyers, and goes on with them.
            keywords = problem.keywords() | {"market": problem.market, "forecast": None}
            problem = make_problem(problem.env_id, **keywords)
        drawn, cls = unseen(problem), learner_class(record.algorithm, ALGORITHMS)
        learner = cls(drawn, record.transforms, record.next_seeds(), record.options)
        episodes = episodes or usual_episodes(drawn, learner.validation_steps)
        return learner, ProblemValidation(drawn, episodes)


class FamilyTask:
    """Training for any market, on those of a family. It has the methods of `ProblemTask`."""

    def __init__(self, problem: FamilyProblem) -> None:
        if problem.family.test_only:
            raise ValueError(f"{problem.family.name} is kept for testing. Train on mixed-v1.")
        self.problem, self.home = problem, make_problem()
        self._keywords = problem.keywords() | {"family": problem.family.fingerprint()}

    def record(self, switches: Mapping[str, bool], **fields: Any) -> Record:
        if switches:
            raise ValueError(f"A family's env is always scaled. Leave out {', '.join(switches)}.")
        return Record(env=self.problem.env_id, keywords=self._keywords, **fields)

    def keywords_beside(self, record: Record) -> dict[str, Any]:
        return self._keywords

    def prepare(self, record: Record, episodes: int | None) -> tuple[Learner, Validation]:
        cls = learner_class(record.algorithm, FAMILY_ALGORITHMS)
        learner = cls(self.problem, record.transforms, record.next_seeds(), record.options)
        return learner, FamilyValidation(self.problem, episodes)


Task = ProblemTask | FamilyTask


def task_for(problem: Problem) -> Task:
    """Return the task of training on an env's problem."""
    return FamilyTask(problem) if isinstance(problem, FamilyProblem) else ProblemTask(problem)
