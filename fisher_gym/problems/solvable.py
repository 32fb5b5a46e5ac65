"""A problem with an offline program to print, and its setting."""

import copy
import dataclasses
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from fisher_gym.core.errors import check_keywords
from fisher_gym.core.instance import Instance
from fisher_gym.core.problem import Knows, Problem, Setting
from fisher_gym.core.solution import Listing, Solution


class PlainSetting(Setting):
    """A setting that matches another if all their public numbers are equal."""

    def matches(self, other: Setting) -> bool:
        names = [field.name for field in dataclasses.fields(self) if field.compare]
        return type(self) is type(other) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in names
        )


class SolvableProblem(Problem):
    """A problem whose offline program `fisher-gym solve --env` prints.

    Attributes:
        solution_tables: The keys of `solution` that a terminal shows, a table at a time.
        constants: What every policy is told.
    """

    solution_tables: ClassVar[tuple[tuple[str, ...], ...]]
    market: Instance
    constants: Setting

    @abstractmethod
    def solution(self) -> dict[str, Any]:
        """Return the offline program's `value` and its solution, in JSON's types."""

    @classmethod
    def solve(cls, keywords: dict[str, Any]) -> Solution:
        check_keywords(cls, keywords, "keyword")
        found = cls(**keywords).solution()
        listings = [Listing({key: found[key] for key in keys}) for keys in cls.solution_tables]
        return Solution(listings, f"Optimal value {found['value']:.12g}.", found.copy)

    def _distribution(self) -> dict[str, Any]:
        """Return the fields of the setting that only a policy that knows the distribution gets."""
        return {}

    def setting(self, knows: Knows) -> Setting:
        more = self._distribution() if knows == "distribution" else {}
        return dataclasses.replace(copy.deepcopy(self.constants), **more)

    def keywords(self) -> dict[str, Any]:
        return {"market": self.market.recorded(), "horizon": self.n}
