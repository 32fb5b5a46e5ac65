"""The result of a suite on a family: each policy's ratios to `guarded`, problem by problem."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.formatting import counted, ratio_text, span_text, with_seeds
from fisher_gym.evaluation.comparison import legend_of
from fisher_gym.evaluation.family_play import EPSILON, REFERENCE, FamilyRun, Played
from fisher_gym.evaluation.intervals import Estimate
from fisher_gym.evaluation.policy_names import policy_spec
from fisher_gym.evaluation.ratios import geometric_ratio, log_means
from fisher_gym.evaluation.result import Result, in_json, stacked, tabulated
from fisher_gym.report.document import Section
from fisher_gym.report.policies import speed_section

_QUANTILES = {
    "least": 0,
    "10%": 0.1,
    "25%": 0.25,
    "median": 0.5,
    "75%": 0.75,
    "90%": 0.9,
    "most": 1,
}
_NONE = Estimate(np.nan)
_NUMBERS = {"score": float, "behind": float}  # also where every one is None
_SIZES = {"goods": "goods", "n_buyers": "buyers"}


class FamilyStandings(Result):
    """What `suite` measured on a family.

    Attributes:
        name: The family's name.
        problems: A row per problem, with its `goods`, `n_buyers` and `epsilon`.
        skipped: The reason, by policy and problem, wherever a policy could not apply.
    """

    _function = "suite"

    def __init__(self, run: FamilyRun, given: dict[str, Any], parts: list[Played]) -> None:
        self.problem, self.played, self.given = run.problem(0), run.played, given
        self.name, self._family, self._changed = (
            run.family.name,
            run.family.recorded(),
            run.keywords,
        )
        self._parts = parts
        self.problems = pd.DataFrame(part.facts for part in parts).set_index("problem")
        self.skipped = {
            (label, number): reason
            for number, part in enumerate(parts)
            for label, reason in part.skipped.items()
        }

    @cached_property
    def ratios(self) -> pd.DataFrame:
        """A row per problem and a column per policy, with NaN where it could not apply."""
        logs = [
            {
                label: log_means(terms[:, None]).mean() - log_means(part.reference[:, None]).mean()
                for label, terms in part.terms.items()
            }
            for part in self._parts
        ]
        return np.exp(pd.DataFrame(logs, self.problems.index, list(self.given), float))

    @cached_property
    def ranking(self) -> list[str]:
        """The labels, best first. A policy that missed a problem comes after the others."""
        means = np.log(self.ratios).mean(skipna=False)
        return list(means.sort_values(kind="stable").index)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """A row per policy, best first: its `score`, and `behind`, its paired ratio to the best."""
        return tabulated(self.records()).loc[self.ranking].drop(columns="ratios").astype(_NUMBERS)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per problem and policy that ran: its `ratio`, and `Comparison.table`'s columns."""
        rows = [
            part.facts | {"policy": row["policy"], "ratio": self.ratios.at[i, row["policy"]]} | row
            for i, part in enumerate(self._parts)
            for row in part.records
        ]
        return tabulated(rows).reset_index(drop=True)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row per problem, policy, training seed and episode."""
        frames = {i: part.episodes for i, part in enumerate(self._parts) if part.terms}
        return stacked(frames, "problem")

    def score(self, policy: str, problems: Iterable[int] | None = None) -> Estimate:
        """Return the geometric mean of a policy's ratios, on all problems or the given ones."""
        parts = self._chosen(problems)
        reference = np.stack([part.reference for part in parts], axis=1)
        return geometric_ratio(self._terms(policy, parts), reference)

    def ratio(self, policy: str, against: str, problems: Iterable[int] | None = None) -> Estimate:
        """Return `policy`'s score over `against`'s, paired on the same problems and buyers."""
        parts = self._chosen(problems)
        ours, theirs = self._terms(policy, parts), self._terms(against, parts)
        return Estimate(1.0, 1.0, 1.0) if policy == against else geometric_ratio(ours, theirs)

    def by(self, size: str) -> pd.DataFrame:
        """Return the scores on up to four groups of problems, by `"goods"` or by `"n_buyers"`."""
        if size not in _SIZES:
            raise ValueError(unknown("size", size, _SIZES))
        sizes, rows = self.problems[size], []
        quartiles = sizes.quantile([0.25, 0.5, 0.75], interpolation="lower")
        for _, group in sizes.groupby(np.searchsorted(quartiles, sizes)):
            for label in self.ranking:
                score = self.score(label, group.index) if self._ran(label, group.index) else _NONE
                rows.append((group.min(), group.max(), len(group), label, *score))
        columns = ["least", "most", "problems", "policy", "score", "score_low", "score_high"]
        return pd.DataFrame(rows, columns=columns)

    def records(self) -> list[dict[str, Any]]:
        """Return a row per policy, in the order given and in JSON's types, as `--json` prints."""
        rows, best = [], self.ranking[0]
        wins = self.ratios.dropna(how="all").idxmin(axis=1)
        for label, ratios in self.ratios.items():
            ran = [row for part in self._parts for row in part.records if row["policy"] == label]
            first, complete = next(iter(ran), {}), len(ran) == len(self._parts)
            rows.append(
                {
                    "policy": label,
                    "rank": self.ranking.index(label) + 1,
                    "knows": "distribution" if label in self._tuned else first.get("knows"),
                    "runs": first.get("runs", 0),
                    "problems": len(ran),
                    **in_json("score", *(self.score(label) if complete else _NONE)),
                    **in_json("behind", *(self.ratio(label, best) if complete else _NONE)),
                    "wins": int((wins == label).sum()),
                    "ratios": [None if np.isnan(ratio) else ratio for ratio in ratios],
                }
            )
        return rows

    def heading(self) -> str:
        changed = ", ".join(f"{key}={value}" for key, value in self._changed.items())
        subject = f"{self.name} ({changed})" if changed else self.name
        return self._heading(subject, f"on each of {counted(len(self._parts), 'problem')}")

    def summaries(self) -> list[pd.DataFrame]:
        overall = pd.DataFrame(
            {
                "policy": with_seeds(row.policy, row.runs),
                "score": ratio_text(row.score, row.score_low, row.score_high),
                "over the best's": ratio_text(row.behind, row.behind_low, row.behind_high),
                "wins": f"{row.wins} of {row.problems}",
                "knows": str(row.knows),
            }
            for row in self.overall.itertuples()
        )
        ratios = self.ratios[self.ranking]
        spread = {name: ratios.quantile(q).map(ratio_text) for name, q in _QUANTILES.items()}
        spread["below 1"] = ((ratios < 1).sum() / ratios.count()).map("{:.0%}".format)
        distribution = pd.DataFrame({"ratios of": self.ranking} | spread, self.ranking)
        return [overall.set_axis(self.ranking), distribution, *map(self._by_cells, _SIZES)]

    def notes(self) -> list[str]:
        return [
            f"Lower is better. A ratio is (shortfall + ε)/({REFERENCE}'s shortfall + ε) on one "
            f"problem, where ε is {EPSILON:g} of the mean budget, and a score is their geometric "
            "mean. A 95% interval covers the draw of problems, buyers and training seeds, and "
            "ratios between policies are paired.",
            *self.caveats(),
        ]

    def caveats(self) -> list[str]:
        notes = list(dict.fromkeys(note for part in self._parts for note in part.caveats))
        notes += [
            f"{label} was tuned on each problem's own validation buyers, so it knows the "
            "distribution."
            for label in self._tuned
        ]
        for label in self.given:
            reasons = {i: reason for (name, i), reason in self.skipped.items() if name == label}
            if reasons:
                notes.append(f"{label} has no score, as it does not apply on {self._some(reasons)}")
            noted = {
                i: f"It {part.notes[label][0]}"
                for i, part in enumerate(self._parts)
                if part.notes.get(label)
            }
            if noted:
                notes.append(f"{label} has a caveat on {self._some(noted)}")
        return notes

    @cached_property
    def _tuned(self) -> list[str]:
        rows = [row for part in self._parts for row in part.records]
        return list(dict.fromkeys(row["policy"] for row in rows if "tuning" in row))

    def _some(self, texts: dict[int, str]) -> str:
        first = min(texts)
        return f"{len(texts)} of {len(self._parts)} problems. On problem {first}: {texts[first]}"

    def _by_cells(self, size: str) -> pd.DataFrame:
        cells = pd.DataFrame({f"score by {_SIZES[size]}": self.ranking}, self.ranking)
        for row in self.by(size).itertuples():
            column = f"{span_text(row.least, row.most)} ({counted(row.problems, 'problem')})"
            cells.loc[row.policy, column] = ratio_text(row.score, row.score_low, row.score_high)
        return cells

    def _ran(self, policy: str, problems: Iterable[int]) -> bool:
        return not any((policy, number) in self.skipped for number in problems)

    def _chosen(self, problems: Iterable[int] | None) -> list[Played]:
        numbers = list(self.problems.index if problems is None else problems)
        if numbers and np.asarray(numbers).dtype == bool:
            if len(numbers) != len(self._parts):
                raise ValueError(f"A mask needs an entry for each of {len(self._parts)} problems.")
            numbers = np.flatnonzero(numbers).tolist()
        if not numbers or not set(numbers) <= set(self.problems.index):
            raise ValueError(f"Give some of the problems' numbers, 0 to {len(self._parts) - 1}.")
        return [self._parts[number] for number in dict.fromkeys(numbers)]

    def _terms(self, policy: str, parts: list[Played]) -> Floats:
        """Return a policy's terms by training seed, problem and episode."""
        if policy not in self.given:
            raise ValueError(unknown("policy", policy, self.given))
        for part in parts:
            if policy in part.skipped:
                raise ValueError(
                    f"{policy!r} has no ratio on problem {part.facts['problem']}, so leave that "
                    f"out of problems. {part.skipped[policy]}"
                )
        return np.stack([part.terms[policy] for part in parts], axis=1)

    def _keywords(self) -> dict[str, Any]:
        return {"family": self._family, "n_markets": len(self._parts), **self._changed}

    def _names(self) -> list[str]:
        return []

    def _sections(self) -> Iterator[Section]:
        from fisher_gym.report import family_page as page  # which imports matplotlib

        specs = {label: policy_spec(given, self.problem) for label, given in self.given.items()}
        legend = legend_of(self.ranking, specs)
        yield page.scores(self.overall, self.summaries(), self.notes(), legend)
        yield page.ratios(self.ratios, {_SIZES[size]: self.by(size) for size in _SIZES}, legend)
        complete = [label for label in self.ranking if self._ran(label, self.problems.index)]
        if len(complete) > 1:
            yield page.paired(complete, self.ratio)
        yield speed_section([speed for part in self._parts for speed in part.speeds])
