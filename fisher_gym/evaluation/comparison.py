"""The result of a comparison."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.formatting import counted, spaced, span_text, with_seeds
from fisher_gym.core.limits import count
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation import sweeps
from fisher_gym.evaluation.caveats import on_contestant, settings, suite_horizon
from fisher_gym.evaluation.intervals import Estimate
from fisher_gym.evaluation.policies import Contestant, make_policy
from fisher_gym.evaluation.policy_names import PolicySpec
from fisher_gym.evaluation.result import Result, in_json, tabulated
from fisher_gym.evaluation.rollout import Episodes, Rows, first_episode, rollout
from fisher_gym.evaluation.scoring import NO_EXTRAS, Extras, Scorer
from fisher_gym.evaluation.traces import tracer_of, traces
from fisher_gym.evaluation.workers import Workers
from fisher_gym.report.document import Cell, Legend, Section
from fisher_gym.report.opening import opening
from fisher_gym.report.policies import Speed, Tuned, speed_section, tuning_section


class Comparison(Result):
    """What `compare` measured. It displays as a table in a terminal and in a notebook."""

    _function = "compare"

    def __init__(
        self,
        problem: Problem,
        field: list[Contestant],
        played: Episodes,
        workers: Workers,
        extras: Extras = NO_EXTRAS,
    ) -> None:
        for contestant in field:
            _check_unseen(contestant, played)
        self.problem, self.contestants, self.played = problem, field, played
        self.given = {contestant.label: contestant.given for contestant in field}
        self.scorer = Scorer(problem, played, workers)
        self.everyday = problem.everyday if extras.everyday else ()
        self.metrics = tuple(extras.metrics)  # the names alone, since a lambda has no pickle
        runs = {contestant.label: contestant.runs for contestant in field}
        self.scores = self.scorer.score_all(runs, workers, extras=extras)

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
        return tabulated(self.records()).loc[self.ranking]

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
        if score in self.metrics and ours is not theirs:
            return ours.known_mean(ours.values[score], theirs.values[score])
        if ours is theirs:
            return Estimate(0.0, 0.0, 0.0)
        return ours.mean(ours.values[score].astype(float), theirs.values[score].astype(float))

    def trace(self, policy: str, episode: int = 0, run: int = 0) -> pd.DataFrame:
        """Play one episode again, and return a row per buyer, or per step in another problem.

        `run` picks the training seed, where the policy has several.
        """
        if policy not in self.scores:
            raise ValueError(unknown("policy", policy, self.scores))
        runs = next(entry.runs for entry in self.contestants if entry.label == policy)
        played, way = self.played, "They are numbered from 0."
        episode = count("episode", episode, len(played) - 1, least=0, way=way)
        run = count("run", run, len(runs) - 1, least=0, way=way)
        tracer, row = tracer_of(self.problem), Rows(played.seed, played.split, np.array([episode]))
        outcome = rollout(self.problem, runs[run], row, reward_only=True, recorders=[tracer])
        return next(traces(tracer, outcome.observation, self.problem.step_noun))

    def across_penalties(self, penalties: Iterable[float] | None = None) -> pd.DataFrame:
        """Return each policy's shortfall and rank when the same play is charged other penalties.

        No policy is run again. To see how policies adapt to a rate, call `compare` with it.
        """
        ranked = {label: self.scores[label] for label in self.ranking}
        return sweeps.across_penalties(self.problem, ranked, penalties)

    def parts(self) -> "dict[Any, Comparison]":
        """Return the comparison itself, by its horizon."""
        return {self.problem.n: self}

    def records(self) -> list[dict[str, Any]]:
        """Return a row per policy, in the order given and in JSON's types, as `--json` prints."""
        return [self._row(contestant) for contestant in self.contestants]

    def _row(self, contestant: Contestant) -> dict[str, Any]:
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
        for name in scores.values:
            record |= in_json(name, *scores.estimate(name))
        record |= in_json("behind", *self.difference(label, self.ranking[0]))
        record["seconds_per_decision"] = scores.seconds / float(scores.decisions)
        if self.episodes_needed:
            record["episodes_needed"] = self.episodes_needed
        return record | contestant.details

    def heading(self) -> str:
        problem = self.problem
        steps = problem.horizon_text()
        return self._heading(problem.market.name + settings(problem), f"of {steps}")

    def summaries(self) -> list[pd.DataFrame]:
        rows, best = [], self.ranking[0]
        for label in self.ranking:
            scores = self.scores[label]
            row = {"policy": with_seeds(label, self.table.at[label, "runs"])}
            row[spaced(self.problem.rank_by)] = scores.cell(self.problem.rank_by)
            row["behind best"] = "" if label == best else self.gap(label, best).text
            rows.append(row | {spaced(name): scores.cell(name) for name in self.problem.reported})
        return [pd.DataFrame(rows, self.ranking), *map(self.cells, self._extra_groups())]

    def cells(self, names: Sequence[str]) -> pd.DataFrame:
        """Return a table of these scores as text, best policy first."""
        rows = [[label, *map(self.scores[label].cell, names)] for label in self.ranking]
        return pd.DataFrame(rows, self.ranking, ["policy", *names])

    def notes(self) -> list[str]:
        interval = " ± is a 95% interval; differences are paired." if self.has_intervals else ""
        first = f"Lower {spaced(self.problem.rank_by)} is better.{interval}"
        return [first, *self._everyday_notes(), *self.caveats()]

    def caveats(self) -> list[str]:
        return [*self.problem.notes(), *self.own_caveats(), *suite_horizon(self.problem)]

    def own_caveats(self) -> list[str]:
        """Return the caveats on the episodes and the policies, without those on the problem."""
        notes = []
        if self.episodes_needed:
            notes.append(
                f"Rare large arrivals weigh so much here that {len(self.played):,} episodes give "
                "no interval, and the means and the ranking can be far off. An interval needs "
                f"{self.episodes_needed:,} episodes."
            )
        for entry in self.contestants:
            notes += [f"{entry.label} {note}" for note in on_contestant(entry, self.problem)]
        for name in self.metrics:
            missing = [np.isnan(s.values[name]).any(axis=0).sum() for s in self.scores.values()]
            if any(missing):
                some = span_text(min(missing), max(missing))
                notes.append(
                    f"The metric {name!r} is NaN in {some} of a policy's "
                    f"{counted(len(self.played), 'episode')}, which its mean leaves out."
                )
        return list(dict.fromkeys(notes))

    def gap(self, policy: str, against: str) -> Cell:
        """Return a paired difference as a table's cell, which is grey if it may be zero."""
        difference = self.difference(policy, against)
        return Cell(self.scores[policy].text(difference), faint=difference.low <= 0)

    def baseline(self, name: str) -> Floats:
        """Return a named policy's ranking scores as one row. It plays now if it was left out."""
        by = self.problem.rank_by
        for label, given in self.given.items():
            if isinstance(given, str) and given == name:
                return self.scores[label].values[by]
        return self.scorer.score(make_policy(name, self.problem)).values[by]

    def speed(self, contestant: Contestant) -> Speed:
        """Return what a contestant knows, and the time that its decisions took."""
        label, runs, scores = contestant.label, contestant.runs, self.scores[contestant.label]
        return Speed(label, runs[0].knows, len(runs), scores.seconds, scores.decisions)

    def _keywords(self) -> dict[str, Any]:
        return self.problem.keywords()

    def _sections(self) -> Iterator[Section]:
        from fisher_gym.report import comparison_page as page  # which imports matplotlib

        problem, ranking, table = self.problem, self.ranking, self.table
        specs = {contestant.label: contestant.spec for contestant in self.contestants}
        legend, rate = legend_of(ranking, specs), problem.penalty_rate()
        events = [name for name, v in self.scores[ranking[0]].values.items() if v.dtype == bool]
        yield opening(table, problem, self._oversold_units())
        notes = [note for note in self.notes() if note not in self._everyday_notes()]
        yield page.ranking(table, self.summaries()[0], notes, events, problem, legend)
        if self.everyday:
            yield page.everyday(table, self.cells(self.everyday), self._everyday_notes(), legend)
        if self.metrics:
            yield page.metrics(table, self.cells(self.metrics), legend)
        if len(ranking) > 1:
            yield page.differences(ranking, self.gap, problem)
        yield from policy_sections({"": self}, legend)
        # Where stock is hard, nobody oversells and there is nothing to trade.
        if problem.one_overuse() != 0 and {"regret", "violation"} <= set(table):
            tunable = rate is not None and not problem.only_hindsight
            traced = {
                label: sweeps.frontier(self.scorer, spec)
                for label, *_ in legend.groups
                if tunable and (spec := specs[label]) and spec.ranges
            }
            yield page.plane(table, traced, sweeps.CANDIDATES, problem, legend)
            if rate is not None:
                yield page.penalties(self.across_penalties(), rate.multiplier, legend)
        shown = {c.label: first_episode(problem, c.runs[0], self.played) for c in self.contestants}
        yield page.paths(shown, problem, legend)

    def _oversold_units(self) -> float:
        """Return the best policy's mean overuse in an episode, summed over the goods."""
        best = self.scores[self.ranking[0]]
        return float(np.sum(best.sums.get("violation", 0.0)) / np.prod(best.shape))

    def _gain(self, tuned: Contestant) -> dict[str, str]:
        """Return a tuned row beside its default, which is played now if the run left it out."""
        by, scores = self.problem.rank_by, self.scores[tuned.label]
        if tuned.spec is None:
            return {"default": "", "tuned": scores.cell(by), "gain": ""}
        untuned = {c.spec.kind: c.label for c in self.contestants if c.spec and not c.spec.tuned}
        if tuned.spec.kind in untuned:
            default = self.scores[untuned[tuned.spec.kind]]
        else:
            default = self.scorer.score(tuned.spec.make(self.problem))
        gain = default.mean(default.values[by], scores.values[by])
        return {"default": default.cell(by), "tuned": scores.cell(by), "gain": default.text(gain)}


def legend_of(ranking: Iterable[str], specs: Mapping[str, PolicySpec | None]) -> Legend:
    """Return the order and the looks of ranked policies, for a report."""
    kinds = {label: spec.kind for label, spec in specs.items() if spec}
    tuned = {label for label, spec in specs.items() if spec and spec.tuned}
    return Legend({label: kinds.get(label, label) for label in ranking}, tuned)


def policy_sections(parts: Mapping[str, Comparison], legend: Legend) -> Iterator[Section]:
    """Yield the sections on the policies, given the comparison at each horizon or market."""
    speeds, tunings = [], []
    for label in legend.labels:
        for place, part in parts.items():
            for entry in (c for c in part.contestants if c.label == label):
                speeds.append(part.speed(entry))
                if entry.tunings:
                    values = [tuning.parameters for tuning in entry.tunings]
                    efforts = [tuning.effort for tuning in entry.tunings]
                    tunings.append(Tuned(label, place, values, part._gain(entry), efforts))
    yield speed_section(speeds)
    if tunings:
        yield tuning_section(tunings, part.problem.rank_by, places=len(parts) > 1)


def _check_unseen(contestant: Contestant, played: Episodes) -> None:
    for tuning in contestant.tunings:
        if (tuning.effort["split"], tuning.effort["seed"]) == (played.split, played.seed):
            raise ValueError(
                f"{contestant.label} was tuned on these very buyers, which would flatter it. Use "
                f"the test split, or a seed other than {played.seed}."
            )
