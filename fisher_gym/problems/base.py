"""What these problems share beyond the core's `Problem`."""

import dataclasses
from abc import abstractmethod
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.problem import Problem, Setting

FEATURE_LIMIT = 5.0
STOCK_TABLE = ("resources", "prices", "capacity", "used")


class SolvableProblem(Problem):
    """A problem whose offline program `fisher-gym solve --env` prints.

    Attributes:
        solution_tables: The keys of `solution` that a terminal shows, a table at a time.
    """

    solution_tables: ClassVar[tuple[tuple[str, ...], ...]] = (STOCK_TABLE,)

    @abstractmethod
    def solution(self) -> dict[str, Any]:
        """Return the offline program's `value` and its solution, in JSON's types."""


class PlainSetting(Setting):
    """A setting that matches another if all their public numbers are equal."""

    def matches(self, other: Setting) -> bool:
        names = [field.name for field in dataclasses.fields(self) if field.compare]
        return type(self) is type(other) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in names
        )


def unit_box(size: int, limit: float = 1.0) -> Any:
    """Return the float32 box `[-limit, limit]`."""
    return gym.spaces.Box(-limit, limit, (size,), np.float32)


def features(*columns: Any) -> NDArray[np.float32]:
    """Return columns side by side, inside the box of features."""
    joined = np.concatenate(columns, axis=1, dtype=np.float32)
    return joined.clip(-FEATURE_LIMIT, FEATURE_LIMIT, out=joined)
