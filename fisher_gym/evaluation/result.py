"""The result of a comparison."""

import itertools
import math
import os
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.formatting import counted, spaced
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.caveats import caveats, settings, suite_horizon
from fisher_gym.evaluation.display import Displayed
from fisher_gym.evaluation.intervals import Estimate
from fisher_gym.evaluation.policies import Contestant
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scoring import Scorer, Scores


class Result(Displayed):
    """What `compare`, `scale` and `suite` return."""

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The scores and their intervals."""

    @property
    @abstractmethod
    def episodes(self) -> pd.DataFrame:
        """The scores of every episode."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """Return the rows that `--json` prints."""

    @abstractmethod
    def parts(self) -> "dict[Any, Comparison]":
        """Return the comparisons that make up the result, by horizon or market."""

    def caveats(self) -> list[str]:
        """Return what a reader must know to trust these figures. The notes end with it."""
        return caveats(self.parts())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a report into a folder: a page, figures, tables and the record of the run.

        An earlier report there moves to a subfolder, and other files stay as they are.
        """
        from fisher_gym.report.writing import write_report

        write_report(self, folder)


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """What `compare` measured. It displays as a table in a terminal and in a notebook."""

    problem: Problem
    contestants: list[Contestant]
    played: Episodes
    scorer: Scorer
    scores: dict[str, Scores]
    given: dict[str, Any] = field(default_factory=dict)

    @property
    def optimum(self) -> Floats:
        """The hindsight optimum of each episode."""
        return self.scorer.optimum

    @property
    def episodes_needed(self) -> int | None:
        """How many episodes an interval needs, if rare large arrivals left this run without."""
        scores = next(iter(self.scores.values()))
        return scores.needed if scores.too_few else None

    @property
    def has_intervals(self) -> bool:
        """Whether there were enough episodes for intervals."""
        return len(self.played) > 1 and not self.episodes_needed

    @cached_property
    def ranking(self) -> list[str]:
        """The labels, best first."""
        by = self.problem.rank_by
        return sorted(self.scores, key=lambda label: self.scores[label].values[by].mean())

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per policy, best first. Each score `x` has its interval in `x_low` and `x_high`.

        `behind` is the paired difference from the best policy.
        """
        rows = []
        for record in sorted(self.records(), key=lambda record: record["rank"]):
            row = {}
            for key, value in record.items():
                if key.endswith("_ci"):
                    row[f"{key[:-3]}_low"], row[f"{key[:-3]}_high"] = np.array(value, float)
                else:
                    row[key] = value
            rows.append(row)
        return pd.DataFrame(rows, index=self.ranking)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row per policy, training seed (`run`) and episode.

        `episode_violation` is that episode's own norm, whose mean is not the table's `violation`.
        """
        frames = []
        for label, scores in self.scores.items():
            runs, episodes = np.indices(scores.shape).reshape(2, -1)
            columns = {"policy": label, "run": runs, "episode": episodes}
            columns["optimum"] = self.optimum[episodes]
            for name, values in scores.values.items():
                columns[f"episode_{name}" if name in scores.sums else name] = values.ravel()
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The paired difference in the ranking score, for every pair of policies."""
        pairs = itertools.combinations(self.ranking, 2)
        rows = [(worse, better, *self.difference(worse, better)) for better, worse in pairs]
        return pd.DataFrame(rows, columns=["policy", "against", "difference", "low", "high"])

    def difference(self, policy: str, against: str, score: str | None = None) -> Estimate:
        """Return `policy`'s score minus `against`'s on the same episodes, with its interval."""
        for label in (policy, against):
            if label not in self.scores:
                raise ValueError(unknown("policy", label, self.scores))
        ours, theirs = self.scores[policy], self.scores[against]
        score = score or self.problem.rank_by
        means = [name for name in ours.values if name not in ours.sums]
        if score not in means:
            raise ValueError(unknown("per-episode score", score, means))
        if ours is theirs:
            return Estimate(0.0, 0.0, 0.0)
        return ours.mean(ours.values[score].astype(float), theirs.values[score].astype(float))

    def across_penalties(self, penalties: Iterable[float] | None = None) -> pd.DataFrame:
        """Return each policy's shortfall and rank when the same play is charged other penalties.

        No policy is run again. To see how policies adapt to a rate, call `compare` with it.
        """
        from fisher_gym.evaluation.sweeps import across_penalties

        return across_penalties(self, penalties)

    def parts(self) -> "dict[Any, Comparison]":
        return {self.problem.n: self}

    def records(self) -> list[dict[str, Any]]:
        """Return a row per policy, in the order given and in JSON's types, as `--json` prints."""
        return [self._record(contestant) for contestant in self.contestants]

    def _record(self, contestant: Contestant) -> dict[str, Any]:
        label, problem = contestant.label, self.problem
        scores = self.scores[label]
        record = {
            "policy": label,
            "rank": self.ranking.index(label) + 1,
            "knows": contestant.runs[0].knows,
            problem.horizon_keyword: problem.n,
            "episodes": len(self.played),
            "runs": len(contestant.runs),
        }
        estimates = {name: scores.estimate(name) for name in scores.values}
        estimates["behind"] = self.difference(label, self.ranking[0])
        for name, (value, *ends) in estimates.items():
            record[name] = value
            record[f"{name}_ci"] = [None if math.isnan(end) else end for end in ends]
        record["seconds_per_decision"] = scores.seconds / float(scores.decisions)
        if self.episodes_needed:
            record["episodes_needed"] = self.episodes_needed
        return record | contestant.details

    def heading(self) -> str:
        problem, played = self.problem, self.played
        return (
            f"{problem.market.name}{settings(problem)}: {counted(len(played), 'episode')} of "
            f"{counted(problem.n, problem.step_noun)}, seed {played.seed}, {played.split} stream"
        )

    def summaries(self) -> list[pd.DataFrame]:
        table = self.table
        first, *rest = reported(self.problem)
        seeds = [f" ({runs} seeds)" * (runs > 1) for runs in table["runs"]]
        cells = {"policy": list(table["policy"] + seeds)}
        for name in (first, *rest):
            cells[spaced(name)] = [self.scores[label].cell(name) for label in self.ranking]
        best, *others = self.ranking
        behind = [self.scores[label].text(self.difference(label, best)) for label in others]
        summary = pd.DataFrame(cells, self.ranking)
        summary.insert(2, "behind best", ["", *behind])
        return [summary]

    def caveats(self) -> list[str]:
        return super().caveats() + suite_horizon(self.problem)

    def notes(self) -> list[str]:
        interval = " ± is a 95% interval; differences are paired." if self.has_intervals else ""
        by = spaced(self.problem.rank_by)
        return [f"Lower {by} is better.{interval}", *self.caveats()]


def stacked(frames: Mapping[Any, pd.DataFrame], name: str) -> pd.DataFrame:
    """Return the frames one under another, with their keys in a first column."""
    return pd.concat(frames, names=[name]).reset_index(level=0).reset_index(drop=True)


def reported(problem: Problem) -> list[str]:
    """Return the scores of a short table, with the one that ranks first."""
    return list(dict.fromkeys([problem.rank_by, *problem.reported]))
