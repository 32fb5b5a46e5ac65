"""Plays policies on one problem of a family, and keeps only what the family's result needs."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.caveats import on_contestant
from fisher_gym.evaluation.comparison import Comparison
from fisher_gym.evaluation.policies import entered, runs_of
from fisher_gym.evaluation.policy_names import policy_spec
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.search import tuning_seed
from fisher_gym.evaluation.workers import Workers
from fisher_gym.family.family import Family
from fisher_gym.report.policies import Speed

REFERENCE = "guarded"
EPSILON = 0.1  # mean budgets, added to every shortfall, since one can be 0
TUNING_EPISODES = 128


@dataclass
class Played:
    """What one problem showed. A term is a shortfall plus ε, by training seed and episode.

    Attributes:
        facts: The problem's number, its goods, its mean number of buyers and its ε.
        caveats: The caveats on the problem. `notes` has those on each policy.
        skipped: The reason, wherever a policy could not apply.
    """

    facts: dict[str, Any]
    terms: dict[str, Floats]
    reference: Floats
    records: list[dict[str, Any]]
    episodes: pd.DataFrame
    speeds: list[Speed]
    caveats: list[str]
    notes: dict[str, list[str]]
    skipped: dict[str, str]


@dataclass
class FamilyRun:
    """Episodes on each problem of a family, which all take these env `keywords` too."""

    family: Family
    keywords: dict[str, Any]
    played: Episodes

    def problem(self, number: int) -> Problem:
        """Return one of the problems."""
        market, own = self.family.problem(number, self.played.split)
        return make_problem(market=market, **own | self.keywords)

    def check_fits(self, label: str, given: Any, problems: int) -> None:
        """Refuse, before any tuning or play, a policy that applies to none of the problems."""
        reasons = []
        for problem in map(self.problem, range(problems)):
            try:
                for run in runs_of(given):
                    spec = policy_spec(run, problem)
                    entered(label, spec.make(problem) if spec else run, "", problem)
                return
            except ValueError as error:
                reasons.append(error)
        raise ValueError(f"Policy {label!r} fits no problem of the family. {reasons[0]}")

    def play(self, given: dict[str, Any], number: int) -> Played:
        """Return the scores on one problem, or raise an error that names it."""
        try:
            return self._play(given, number)
        except ValueError as error:
            where = f"{self.played.split} problem {number} of {self.family.name}"
            raise ValueError(f"On {where}: {error}") from error

    def _play(self, given: dict[str, Any], number: int) -> Played:
        problem, field, skipped = self.problem(number), [], {}
        problem.check_scorable()
        tuning = {"seed": tuning_seed(self.played), "most_episodes": TUNING_EPISODES}
        for label, policy in given.items():
            try:
                field.append(entered(label, policy, str(number), problem, **tuning))
            except ValueError as error:
                skipped[label] = str(error)
        result = Comparison(problem, field, self.played, Workers())
        setting: Any = problem.setting("observation")
        epsilon = EPSILON * setting.mean_budget
        terms = {
            label: _terms(label, scores.values["shortfall"], epsilon)
            for label, scores in result.scores.items()
        }
        buyers = round(setting.conditions.mean_buyers) if setting.conditions else problem.n
        return Played(
            {"problem": number, "goods": setting.m, "n_buyers": buyers, "epsilon": epsilon},
            terms,
            _terms(REFERENCE, result.baseline(REFERENCE), epsilon),
            result.records(),
            result.episodes if field else pd.DataFrame(),
            [result.speed(entry) for entry in field],
            problem.notes(),
            {entry.label: list(on_contestant(entry, problem)) for entry in field},
            skipped,
        )


def _terms(label: str, shortfalls: Floats, epsilon: float) -> Floats:
    least = shortfalls.mean(axis=1).min()
    if not least + epsilon > 0:
        raise ValueError(
            f"{label} has a shortfall of {least:.4g}, but a ratio needs one above -ε, which is "
            f"{-epsilon:.4g}. It beats hindsight where overselling pays, as at a penalty below 2."
        )
    return shortfalls + epsilon
