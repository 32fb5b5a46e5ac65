"""A result that is made of comparisons: one at each horizon, or on each market."""

from collections.abc import Iterable, Iterator
from typing import Any

from fisher_gym.evaluation.comparison import Comparison, legend_of, policy_sections
from fisher_gym.evaluation.result import Result
from fisher_gym.report.document import Legend, Section


class Series(Result):
    """Comparisons of the same policies on the same episodes. One of them stands for all."""

    def __init__(self, comparisons: dict[Any, Comparison], typical: Comparison) -> None:
        self.comparisons = comparisons
        self.problem, self.played, self.given = typical.problem, typical.played, typical.given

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

    def _legend(self, ranking: Iterable[str]) -> Legend:
        parts = self.comparisons.values()
        return legend_of(ranking, {c.label: c.spec for part in parts for c in part.contestants})

    def _policy_sections(self, legend: Legend) -> Iterator[Section]:
        return policy_sections(self._by_place(), legend)

    def _names(self) -> list[str]:
        return list(self._by_place())
