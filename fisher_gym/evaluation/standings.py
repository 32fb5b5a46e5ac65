"""The result of a suite: comparisons on several markets, and scores that can be averaged."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.formatting import counted, pages, plus_minus, spaced
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER
from fisher_gym.evaluation.caveats import settings
from fisher_gym.evaluation.intervals import Estimate, mean_interval
from fisher_gym.evaluation.result import Comparison, Result, stacked
from fisher_gym.fisher.suite import SUITE

BLOCKS = 10
_POLICIES_ACROSS = 6


@dataclass(eq=False, repr=False)
class Standings(Result):
    """What `suite` measured.

    Attributes:
        comparisons: The comparison on each market where a policy applied.
        markets: The horizon of each market.
        skipped: The reason, by policy and market, wherever a policy could not apply.
        reference: The ranking score, by market and episode, of the problem's first baseline.
        given: The policies as they were given, by label.
        changed: The env's keywords that the run set, apart from the horizon.
        by_name: Whether every market was given by a name or a path, which loads it again.
    """

    comparisons: dict[str, Comparison]
    markets: dict[str, int]
    skipped: dict[tuple[str, str], str]
    reference: dict[str, Floats]
    given: dict[str, Any]
    changed: list[str]
    by_name: bool

    @property
    def first(self) -> Comparison:
        """The comparison on the first market."""
        return next(iter(self.comparisons.values()))

    @property
    def problem(self) -> Problem:
        """The problem of the first market."""
        return self.first.problem

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per market and policy that ran, with the columns of `Comparison.table`."""
        return stacked({name: result.table for name, result in self.comparisons.items()}, "market")

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row per market, policy, training seed and episode."""
        return stacked({name: c.episodes for name, c in self.comparisons.items()}, "market")

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row per policy, best first: its mean `score`, if it ran everywhere, and its `wins`."""
        rows, complete = [], self.score_matrix()
        for label in self.given:
            ran = [result for result in self.comparisons.values() if label in result.scores]
            score = self.score(label) if label in complete else (math.nan,) * 3
            rows.append((label, *score, sum(c.ranking[0] == label for c in ran), len(ran)))
        columns = ["policy", "score", "score_low", "score_high", "wins", "markets"]
        table = pd.DataFrame(rows, list(self.given), columns)
        return table.sort_values(["score", "wins"], ascending=False, kind="stable")

    @property
    def scored_markets(self) -> list[str]:
        """The markets where the reference falls short of hindsight, so that scores exist."""
        return [name for name, reference in self.reference.items() if reference.mean() > 1e-9]

    def score(self, policy: str, markets: Iterable[str] | None = None) -> Estimate:
        """Return the mean over markets of `1 − shortfall / the reference's shortfall`."""
        terms, names = [], self._chosen(markets)
        if not names:
            raise ValueError("There is no scored market to average over.")
        for name in names:
            if policy not in self.comparisons[name].scores:
                raise ValueError(f"{policy!r} has no score on {name}. Leave that market out.")
            ratios, reference = self._ratios(policy, name), self.reference[name]
            # The reference is measured too, on the same buyers; this is the ratio's first order.
            terms.append(1 - ratios + ratios.mean() * (reference / reference.mean() - 1))
        mean = mean_interval(np.mean(terms, axis=0).round(12) + 0.0)  # the reference gets just 0
        too_few = any(self.comparisons[name].episodes_needed for name in names)
        return Estimate(mean.value) if too_few else mean

    def score_matrix(self, markets: Iterable[str] | None = None) -> dict[str, Floats]:
        """Return rliable's runs × markets matrix of each policy that ran on all these markets.

        A run is a training seed or, for a policy with one seed, a tenth of the episodes.
        """
        names, matrices = self._chosen(markets), {}
        for label in self.given:
            if names and not any((label, name) in self.skipped for name in names):
                scores = 1 - np.stack([self._ratios(label, name) for name in names], axis=2)
                blocks = np.array_split(scores[0], min(BLOCKS, scores.shape[1]))
                runs = scores if len(scores) > 1 else blocks
                matrices[label] = np.array([run.mean(axis=0) for run in runs])
        return matrices

    def records(self) -> list[dict[str, Any]]:
        """Return a row per market and policy, as `--json` prints. A skipped one has the reason."""
        rows = []
        for name, n in self.markets.items():
            ran = self.comparisons[name].records() if name in self.comparisons else []
            by_label = {record["policy"]: record for record in ran}
            for label in self.given:
                row = {"market": name, "policy": label, self.problem.horizon_keyword: n}
                row |= by_label.get(label, {})
                rows.append(row | {"skipped": self.skipped.get((label, name))})
        return rows

    def parts(self) -> dict[Any, Comparison]:
        return self.comparisons

    def heading(self) -> str:
        played = self.first.played
        return (
            f"suite{settings(self.problem)}: {counted(len(played), 'episode')} on each of "
            f"{counted(len(self.markets), 'market')}, seed {played.seed}, {played.split} stream"
        )

    def summaries(self) -> list[pd.DataFrame]:
        labels, by = list(self.overall.index), self.problem.rank_by
        overall, scored = [], counted(len(self.scored_markets), "market")
        for label, *score, wins, ran in self.overall.to_numpy():
            mean = "n/a" if math.isnan(score[0]) else plus_minus(*score)
            overall.append((label, mean, f"{wins} of {ran}"))
        tables = [pd.DataFrame(overall, labels, ["policy", f"mean score over {scored}", "wins"])]
        for some in pages(labels, _POLICIES_ACROSS):
            rows = [[name, *(self.cell(label, name) for label in some)] for name in self.markets]
            tables.append(pd.DataFrame(rows, columns=[f"{spaced(by)} on", *some]))
        return tables

    def cell(self, policy: str, market: str) -> str:
        """Return a policy's ranking score on a market, as text."""
        if (policy, market) in self.skipped:
            return "n/a"
        return self.comparisons[market].scores[policy].cell(self.problem.rank_by)

    def notes(self) -> list[str]:
        by, reference = spaced(self.problem.rank_by), self.problem.default_policies[0]
        notes = [
            f"A score is 1 - {by} / {reference}'s {by}: 0 is {reference} and 1 is hindsight. Only "
            "a policy that ran on every market has a mean. ± is a 95% interval."
        ]
        if unscored := [name for name in self.comparisons if name not in self.scored_markets]:
            notes.append(f"{reference}'s {by} gives no scale on {', '.join(unscored)}: no scores.")
        own = ["markets or horizons"] * (self.markets != SUITE) + self.changed
        if own and self.problem.env_id == FISHER:
            notes.append(f"This run is not the frozen suite: it sets its own {', '.join(own)}.")
        notes += self.caveats()
        for label in self.given:
            if missed := [name for name in self.markets if (label, name) in self.skipped]:
                reason = self.skipped[label, missed[0]]
                notes.append(f"{label} is n/a on {', '.join(missed)}. On {missed[0]}: {reason}")
        return notes

    def _chosen(self, markets: Iterable[str] | None) -> list[str]:
        names = self.scored_markets if markets is None else list(markets)
        for name in names:
            if name not in self.scored_markets:
                raise ValueError(unknown("scored market", name, self.scored_markets))
        return names

    def _ratios(self, policy: str, market: str) -> Floats:
        values = self.comparisons[market].scores[policy].values[self.problem.rank_by]
        return values / self.reference[market].mean()
