"""Private copies of a problem, so that what one policy does to its own reaches nobody else."""

import copy
from typing import Any

import numpy as np

from fisher_gym.core.problem import Problem
from fisher_gym.core.read_only import read_only

_MOST_COPIED = 1 << 16  # numbers in an array; a larger one is shared, and read-only


def private_copy(problem: Problem) -> Problem:
    """Return a copy of a problem and its parts, at a cost that does not grow with its table.

    `copy.deepcopy` would copy the table, and what users gave: DataFrames, samplers and their data.
    """
    packages = {"fisher_gym", "gymnasium", _package(problem)}
    copies: dict[int, Any] = {}

    def copied(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            return _private_array(part)
        if type(part) is dict:
            return {key: copied(value) for key, value in part.items()}
        if _package(part) not in packages or not hasattr(part, "__dict__"):
            return part
        if id(part) not in copies:
            copies[id(part)] = twin = copy.copy(part)
            vars(twin).update(copied(vars(part)))
        return copies[id(part)]

    return copied(problem)


def _package(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def _private_array(array: Any) -> Any:
    if array.flags.writeable and array.size <= _MOST_COPIED:
        return array.copy()
    return read_only(array)
