"""The result of a suite: comparisons on several markets, and scores that can be averaged."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.formatting import counted, pages, plus_minus, spaced
from fisher_gym.evaluation.caveats import settings
from fisher_gym.evaluation.comparison import Comparison
from fisher_gym.evaluation.intervals import Estimate, mean_interval
from fisher_gym.evaluation.result import in_json, stacked, tabulated
from fisher_gym.evaluation.series import Series
from fisher_gym.report.document import Section

BLOCKS = 10
_POLICIES_ACROSS = 6
_NONE = Estimate(math.nan)


class Standings(Series):
    """What `suite` measured.

    Attributes:
        comparisons: The comparison on each market where a policy applied.
        markets: The horizon of each market.
        skipped: The reason, by policy and market, wherever a policy could not apply.
        reference: The ranking score, by market and episode, of the problem's first baseline.
        given: The policies as they were given, by label.
        changed: The env's keywords that the run set, apart from a fixed horizon.
        by_name: Whether every market was given by a name or a path, which loads it again.
        first: The comparison on the first market.
    """

    _function = "suite"

    def __init__(
        self,
        comparisons: dict[str, Comparison],
        markets: dict[str, int],
        skipped: dict[tuple[str, str], str],
        given: dict[str, Any],
        changed: dict[str, Any],
        by_name: bool,
    ) -> None:
        self.first = next(iter(comparisons.values()))
        super().__init__(comparisons, self.first)
        self.markets, self.skipped, self.given = markets, skipped, given
        self.changed, self.by_name = changed, by_name
        baseline = self.problem.default_policies[0]
        self.reference = {name: c.baseline(baseline)[0] for name, c in comparisons.items()}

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
        """A row per policy, best first: its mean `score`, if it ran everywhere, and its `wins`.

        `behind` is the paired difference from the best mean score.
        """
        rows, scores = [], {label: self.score(label) for label in self.score_matrix()}
        best = max(scores, key=scores.__getitem__, default="")
        for label in self.given:
            ran = [result for result in self.comparisons.values() if label in result.scores]
            rows.append(
                {
                    "policy": label,
                    **in_json("score", *scores.get(label, _NONE)),
                    "wins": sum(result.ranking[0] == label for result in ran),
                    "markets": len(ran),
                    **in_json(
                        "behind", *self.difference(best, label) if label in scores else _NONE
                    ),
                }
            )
        table = tabulated(rows).astype({"score": float, "behind": float})
        return table.sort_values(["score", "wins"], ascending=False, kind="stable")

    @property
    def scored_markets(self) -> list[str]:
        """The markets where the reference falls short of hindsight, so that scores exist."""
        return [name for name, reference in self.reference.items() if reference.mean() > 1e-9]

    def score(self, policy: str, markets: Iterable[str] | None = None) -> Estimate:
        """Return the mean over markets of `1 − shortfall / the reference's shortfall`."""
        names = self._chosen(markets)
        return self._mean(names, self._terms(policy, names))

    def difference(
        self, policy: str, against: str, markets: Iterable[str] | None = None
    ) -> Estimate:
        """Return `policy`'s mean score minus `against`'s on the same buyers, with its interval."""
        names = self._chosen(markets)
        ours, theirs = self._terms(policy, names), self._terms(against, names)
        return Estimate(0.0, 0.0, 0.0) if policy == against else self._mean(names, ours, theirs)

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

    def heading(self) -> str:
        markets = counted(len(self.markets), "market")
        extent = f"on each of {markets}"
        if isinstance(self.changed.get(self.problem.horizon_keyword), list | tuple):
            extent = f"of {self.problem.horizon_text()} {extent}"
        return self._heading(f"suite{settings(self.problem)}", extent)

    def summaries(self) -> list[pd.DataFrame]:
        labels, by = list(self.overall.index), self.problem.rank_by
        scored = counted(len(self.scored_markets), "market")
        overall = [
            {
                "policy": row.policy,
                f"mean score over {scored}": plus_minus(row.score, row.score_low, row.score_high),
                "behind best": plus_minus(row.behind, row.behind_low, row.behind_high),
                "wins": f"{row.wins} of {row.markets}",
            }
            for row in self.overall.itertuples()
        ]
        tables = [pd.DataFrame(overall, labels)]
        for some in pages(labels, _POLICIES_ACROSS):
            rows = [[name, *(self.cell(label, name) for label in some)] for name in self.markets]
            tables.append(pd.DataFrame(rows, columns=[f"{spaced(by)} on", *some]))
        return tables + self._extra_means(labels)

    def _extra_means(self, labels: list[str]) -> list[pd.DataFrame]:
        """Return the everyday scores and metrics of the policies that ran everywhere, averaged."""
        parts, means = self.comparisons.values(), {}
        for label in (x for x in labels if all(x in part.scores for part in parts)):
            each = [part.scores[label] for part in parts]
            values = {
                name: np.mean([scores.values[name] for scores in each], axis=0)
                for name in (*self.everyday, *self.metrics)
            }
            means[label] = replace(max(each, key=lambda scores: scores.needed), values=values)
        title, tables = f"mean over {counted(len(parts), 'market')}", []
        for names in self._extra_groups() if means else []:
            rows = [[label, *map(scores.cell, names)] for label, scores in means.items()]
            tables.append(pd.DataFrame(rows, columns=[title, *names]))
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
            "a policy that ran on every market has a mean. ± is a 95% interval; differences are "
            "paired."
        ]
        if unscored := [name for name in self.comparisons if name not in self.scored_markets]:
            notes.append(f"{reference}'s {by} gives no scale on {', '.join(unscored)}: no scores.")
        own = list(self.changed)
        if self.markets != self.problem.suite:
            own = ["markets or horizons", *own]
        if own and self.problem.suite:
            notes.append(f"This run is not the frozen suite: it sets its own {', '.join(own)}.")
        notes += self._everyday_notes() + self.caveats()
        for label in self.given:
            if missed := [name for name in self.markets if (label, name) in self.skipped]:
                reason = self.skipped[label, missed[0]]
                notes.append(f"{label} is n/a on {', '.join(missed)}. On {missed[0]}: {reason}")
        return notes

    def _keywords(self) -> dict[str, Any]:
        return {"markets": self.markets} | self.changed

    def _record(self) -> dict[str, Any]:
        record = super()._record()
        if not self.by_name:
            record["python_code"].append("markets")
        return record

    def _files(self) -> dict[str, Any]:
        exported = {"markets": self.scored_markets, "scores": self.score_matrix()}
        return super()._files() | {"scores.json": exported}

    def _sections(self) -> Iterator[Section]:
        from fisher_gym.report import suite_page as page  # which imports matplotlib

        legend, by, caveats = self._legend(self.overall.index), self.problem.rank_by, self.caveats()
        tables = {name: result.table for name, result in self.comparisons.items()}
        yield page.by_market(list(self.markets), tables, self.cell, caveats, by, legend)
        if len(legend.labels) > 1:
            gaps = {
                name: {label: result.gap(label, result.ranking[0]) for label in result.ranking}
                for name, result in self.comparisons.items()
            }
            yield page.behind(gaps, by, legend)
        notes = [note for note in self.notes() if note not in caveats + self._everyday_notes()]
        yield page.overall(self.overall, self.summaries()[0], notes, BLOCKS, legend)
        if self.skipped:
            yield page.skipped(self.skipped)
        yield from self._extra_sections(legend, "market")
        yield from self._policy_sections(legend)

    def _chosen(self, markets: Iterable[str] | None) -> list[str]:
        names = self.scored_markets if markets is None else list(markets)
        for name in names:
            if name not in self.scored_markets:
                raise ValueError(unknown("scored market", name, self.scored_markets))
        return names

    def _terms(self, policy: str, markets: list[str]) -> Floats:
        """Return terms whose mean is a policy's mean score, by training seed and episode."""
        if not markets:
            raise ValueError("There is no scored market to average over.")
        terms = []
        for name in markets:
            if policy not in self.comparisons[name].scores:
                raise ValueError(f"{policy!r} has no score on {name}. Leave that market out.")
            ratios, reference = self._ratios(policy, name), self.reference[name]
            # The reference is measured too, on the same buyers; this is the ratio's first order.
            terms.append(1 - ratios + ratios.mean() * (reference / reference.mean() - 1))
        return np.mean(terms, axis=0).round(12) + 0.0  # the reference gets just 0

    def _mean(self, markets: list[str], terms: Floats, baseline: Floats | None = None) -> Estimate:
        mean = mean_interval(terms, baseline)
        too_few = any(self.comparisons[name].episodes_needed for name in markets)
        return Estimate(mean.value) if too_few else mean

    def _ratios(self, policy: str, market: str) -> Floats:
        values = self.comparisons[market].scores[policy].values[self.problem.rank_by]
        return values / self.reference[market].mean()
