"""`scale`: how scores grow with the horizon."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.errors import unknown
from fisher_gym.core.formatting import spaced
from fisher_gym.core.limits import MAX_STEPS, count
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem, problem_class
from fisher_gym.evaluation.caveats import settings
from fisher_gym.evaluation.compare import compare
from fisher_gym.evaluation.comparison import Comparison
from fisher_gym.evaluation.metrics import Metrics, checked_metrics
from fisher_gym.evaluation.policies import labelled
from fisher_gym.evaluation.record import shared_keywords
from fisher_gym.evaluation.result import in_json, stacked
from fisher_gym.evaluation.series import Series
from fisher_gym.evaluation.slopes import Slope, fitted_slope
from fisher_gym.report.document import Section, Table


class Growth(Series):
    """What `scale` measured.

    Attributes:
        comparisons: The comparison at each horizon, shortest first.
        longest: The comparison at the longest horizon.
        fitted: The scores that `slopes` covers.
    """

    _function = "scale"

    def __init__(
        self, comparisons: dict[int, Comparison], keywords: dict[str, Any] | None = None
    ) -> None:
        self.longest = comparisons[max(comparisons)]
        super().__init__(comparisons, self.longest)
        self._shared = shared_keywords(keywords or {}, self.problem)
        scores = dict.fromkeys([self.problem.rank_by, *self.problem.reported])
        self.fitted = [name for name in scores if name != "return"]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per policy and horizon, with the columns of `Comparison.table`."""
        tables = [result.table for result in self.comparisons.values()]
        return pd.concat(tables).loc[self.longest.ranking].reset_index(drop=True)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row per horizon, policy, training seed and episode."""
        frames = {n: result.episodes for n, result in self.comparisons.items()}
        return stacked(frames, self.problem.horizon_keyword)

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """A row per policy and score: `slope`, `low` and `high`, or the `reason` for no fit."""
        rows = [
            (label, name, *self.slope(label, name))
            for label in self.longest.ranking
            for name in self.fitted
        ]
        return pd.DataFrame(rows, columns=["policy", "score", "slope", "low", "high", "reason"])

    def slope(
        self, policy: str, score: str | None = None, horizons: Iterable[int] | None = None
    ) -> Slope:
        """Return the log-log slope of a score, over all the horizons or the given ones."""
        if policy not in self.longest.scores:
            raise ValueError(unknown("policy", policy, self.longest.scores))
        score, known = score or self.problem.rank_by, self.longest.scores[policy]
        if score not in known.values:
            raise ValueError(unknown("score", score, known.values))
        chosen = {}
        for n in self.comparisons if horizons is None else horizons:
            if n not in self.comparisons:
                raise ValueError(unknown("horizon", n, map(str, self.comparisons)))
            chosen[n] = self.comparisons[n].scores[policy]
        # A difference from the optimum is no more exact than the optimum.
        rounding = 1e-11 * float(np.abs(self.longest.optimum).mean())
        return fitted_slope(chosen, score, rounding if score in ("regret", "shortfall") else 0.0)

    def records(self) -> list[dict[str, Any]]:
        """Return a row per policy and horizon, with the slopes, as `--json` prints."""
        rows = []
        for group in zip(*(result.records() for result in self.comparisons.values()), strict=True):
            slopes: dict[str, Any] = {}
            for name in self.fitted:
                value, low, high, reason = self.slope(group[0]["policy"], name)
                slopes |= in_json(f"{name}_slope", value, low, high)
                slopes[f"{name}_slope_reason"] = reason
            rows += [record | slopes for record in group]
        return rows

    def heading(self) -> str:
        subject = self.problem.market.name + settings(self.problem)
        extent = f"at each number of {self.problem.step_noun}s"
        if self.problem.horizon_keyword in self._shared:
            extent += f" (the top of a hidden range, as in {self.problem.horizon_text()})"
        return self._heading(subject, extent)

    def summaries(self) -> list[pd.DataFrame]:
        names = [spaced(name) for name in self.fitted]
        scores, slopes = [], []
        for label in self.longest.ranking:
            for i, (n, result) in enumerate(self.comparisons.items()):
                cells = [result.scores[label].cell(name) for name in self.fitted]
                scores.append(["" if i else label, f"{n:,}", *cells])
            fits = [self.slope(label, name) for name in self.fitted]
            slopes.append([label, *(fit.reason or _exponent(fit) for fit in fits)])
        ranking, noun = self.longest.ranking, self.problem.step_noun
        labels = np.repeat(ranking, len(self.comparisons))
        return [
            pd.DataFrame(scores, labels, ["policy", f"{noun}s", *names]),
            pd.DataFrame(slopes, ranking, ["policy", *(f"{name} slope" for name in names)]),
            *self._extra_tables(ranking, f"{noun}s"),
        ]

    def notes(self) -> list[str]:
        notes = [
            "A slope b means that the score grows as n^b over these horizons. A score that is not "
            "clearly above zero has no log, and gets no slope."
        ]
        if any(result.has_intervals for result in self.comparisons.values()):
            notes.append("± is a 95% interval for sampling error, not for a bend in the curve.")
        return notes + self._everyday_notes() + self.caveats()

    def _keywords(self) -> dict[str, Any]:
        longest, *others = (c.problem.keywords() for c in reversed(self.comparisons.values()))
        # What differs by horizon was either given in another form, or follows from the rest.
        fixed = {key: x for key, x in longest.items() if all(o.get(key) == x for o in others)}
        return fixed | self._shared | {"horizons": list(self.comparisons)}

    def _files(self) -> dict[str, Any]:
        return super()._files() | {"slopes.csv": self.slopes}

    def _sections(self) -> Iterator[Section]:
        from fisher_gym.report import figures  # which imports matplotlib

        legend = self._legend(self.longest.ranking)
        scores, slopes = (Table(cells.loc[legend.labels]) for cells in self.summaries()[:2])
        growth = {"growth": figures.growth(self.table, self.fitted, legend, self.problem)}
        omitted = "A log-log panel leaves out the points that are not clearly above zero."
        notes = [note for note in self.notes() if note not in self._everyday_notes()]
        yield Section("Slopes", [*notes, omitted], [slopes], growth)
        text = "Episode i has the same random draws at every horizon; the slopes allow for that."
        yield Section("Scores", [text], [scores])
        yield from self._extra_sections(legend, f"{self.problem.step_noun}s")
        yield from self._policy_sections(legend)


def scale(
    policies: Any = None,
    horizons: Iterable[int | tuple[int, int]] = (250, 1000, 4000),
    *,
    env: str = FISHER,
    episodes: int | None = None,
    seed: int = 0,
    split: str = "test",
    metrics: Metrics | None = None,
    jobs: int | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Growth:
    """Compare policies at each horizon, and fit the log-log slope of each score.

    The other arguments are those of `compare`. Each policy is made, and tuned, afresh at each
    horizon, so give names, classes or functions rather than `Policy` objects.

    To hide the number of buyers, give ranges of one proportion, as in `[(50, 150), (100, 300)]`.
    Each range's upper end is then its horizon.
    """
    if not isinstance(env, str):
        raise ValueError("An env that exists has one horizon. Give scale its id and keywords.")
    given: list[Any] = list(horizons) if isinstance(horizons, Iterable) else [horizons]
    if any(np.shape(n) == (2,) for n in given):
        given, keywords = _from_ranges(given, problem_class(env), keywords)
    lengths = sorted({count("Each horizon", n, MAX_STEPS) for n in given})
    if len(lengths) < 2:
        raise ValueError("A slope needs at least two different horizons, such as 250,1000,4000.")
    problems = [make_problem(env, **problem_class(env).at_horizon(keywords, n)) for n in lengths]
    policies = labelled(policies, problems[0])
    run: dict[str, Any] = {"episodes": episodes, "seed": seed, "split": split, "jobs": jobs}
    run["metrics"] = checked_metrics(metrics, problems[-1])
    comparisons = {p.n: compare(policies, env=p, progress=progress, **run) for p in problems}
    return Growth(comparisons, keywords)


def _from_ranges(
    ranges: list[Any], kind: type[Problem], keywords: dict[str, Any]
) -> tuple[list[int], dict[str, Any]]:
    """Return the ranges' upper ends, and keywords from which `at_horizon` makes each range."""
    key = kind.horizon_keyword
    if key in keywords or any(np.shape(pair) != (2,) for pair in ranges):
        raise ValueError(f"If one horizon is a range, give them all as ranges, and no {key}.")
    pairs = [tuple(count("Each end of a range", n, MAX_STEPS) for n in pair) for pair in ranges]
    longest = max(pairs, key=max)
    keywords = keywords | {key: longest}
    for low, high in pairs:
        made = kind.at_horizon(keywords, high)[key]
        if made != (low, high):
            raise ValueError(
                f"A slope needs ranges of one proportion. Beside {longest}, use {made} in place "
                f"of {(low, high)}."
            )
    return [high for _, high in pairs], keywords


def _exponent(fit: Slope) -> str:
    half = fit.high - fit.value
    if not half > 1e-9:
        return f"{fit.value:z.2f}"
    digits = 2 if half >= 0.02 else 3
    return f"{fit.value:z.{digits}f} ± {half:.{digits}f}"
