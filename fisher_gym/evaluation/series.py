"""A result that is made of comparisons: one at each horizon, or on each market."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from fisher_gym.evaluation.comparison import Comparison, legend_of, policy_sections
from fisher_gym.evaluation.result import Result
from fisher_gym.report.document import Legend, Section, Table


class Series(Result):
    """Comparisons of the same policies on the same episodes. One of them stands for all."""

    def __init__(self, comparisons: dict[Any, Comparison], typical: Comparison) -> None:
        self.comparisons = comparisons
        self.problem, self.played, self.given = typical.problem, typical.played, typical.given
        parts, self.metrics = comparisons.values(), typical.metrics
        self.everyday = tuple(x for x in typical.everyday if all(x in c.everyday for c in parts))

    def parts(self) -> dict[Any, Comparison]:
        """Return the comparisons that make up the result, by horizon or market."""
        return self.comparisons

    def caveats(self) -> list[str]:
        parts = self._by_place()
        notes = list(dict.fromkeys(note for c in parts.values() for note in c.problem.notes()))
        places: dict[str, list[str]] = {}
        for place, part in parts.items():
            for note in part.own_caveats():
                places.setdefault(note, []).append(place)
        if len(parts) == 1:
            return notes + list(places)
        return notes + [f"At {', '.join(at)}: {note}" for note, at in places.items()]

    def _by_place(self) -> dict[str, Comparison]:
        return {f"{at:,}" if isinstance(at, int) else at: c for at, c in self.comparisons.items()}

    def _extra_tables(self, ranking: Iterable[str], place: str) -> list[pd.DataFrame]:
        """Return the everyday scores and the metrics as text, by policy and then by `place`."""
        parts = self._by_place().items()
        played = [
            (x, at, part.scores[x]) for x in ranking for at, part in parts if x in part.scores
        ]
        labels, tables = [label for label, _, _ in played], []
        for names in self._extra_groups():
            rows = [[label, at, *map(scores.cell, names)] for label, at, scores in played]
            cells = pd.DataFrame(rows, labels, ["policy", place, *names])
            cells.loc[cells.index.duplicated(), "policy"] = ""
            tables.append(cells)
        return tables

    def _extra_sections(self, legend: Legend, place: str) -> Iterator[Section]:
        if tables := [Table(cells) for cells in self._extra_tables(legend.labels, place)]:
            title = "Everyday scores" if self.everyday else "Your own scores"
            yield Section(title, self._everyday_notes(), tables, in_latex=True)

    def _legend(self, ranking: Iterable[str]) -> Legend:
        parts = self.comparisons.values()
        return legend_of(ranking, {c.label: c.spec for part in parts for c in part.contestants})

    def _policy_sections(self, legend: Legend) -> Iterator[Section]:
        return policy_sections(self._by_place(), legend)

    def _names(self) -> list[str]:
        return list(self._by_place())
