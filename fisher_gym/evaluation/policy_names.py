"""How a contestant was made: enough to vary its parameters, and to name it again in JSON."""

import functools
import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from fisher_gym.core.env import PrivateEnv
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.policies import named_policies, policy_factory
from fisher_gym.evaluation.search import Tuning

CODE = "<Python code>"


class Family(NamedTuple):
    """A `Policy` class and the values held fixed. A default row and its tuned row share one."""

    cls: type[Policy]
    fixed: dict[str, Any]

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The declared parameters that are free."""
        return {key: ends for key, ends in self.cls.parameters.items() if key not in self.fixed}

    def make(self, problem: Problem, **values: Any) -> Policy:
        """Return the member with these values, and defaults for the rest."""
        return self.cls(PrivateEnv(problem), **self.fixed, **values)

    def __eq__(self, other: object) -> bool:
        # By their text, since a fixed value can be an array.
        if not isinstance(other, Family) or other.cls is not self.cls:
            return False
        return repr(sorted(self.fixed.items())) == repr(sorted(other.fixed.items()))


def family(given: Any, problem: Problem) -> Family | None:
    """Return the family of a name, a class, a partial of one or a `Tuning`."""
    if isinstance(given, Tuning):
        fixed = {k: v for k, v in given.parameters.items() if k not in given.effort["ranges"]}
        return Family(type(given.policy), fixed)
    if isinstance(given, str) and given.partition(":")[0] in named_policies(problem.env_id):
        given = policy_factory(given, problem)
    cls, fixed = (given.func, given.keywords) if type(given) is functools.partial else (given, {})
    return Family(cls, fixed) if isinstance(cls, type) and issubclass(cls, Policy) else None


def is_tuned(given: Any, problem: Problem) -> bool:
    """Return whether a policy is a `Tuning`, or a name that asks for one."""
    if isinstance(given, str) and family(given, problem):
        return "tuned" in given.partition(":")[2].replace(" ", "").split(",")
    return isinstance(given, Tuning)


def spelling(given: Any, problem: Problem) -> Any:
    """Return the text that makes a policy again, or `CODE` if no text can."""
    if isinstance(given, Mapping):
        return {key: spelling(value, problem) for key, value in given.items()}
    if isinstance(given, list | tuple):
        return [spelling(run, problem) for run in given]
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    if found := family(given, problem):
        values = given.parameters if isinstance(given, Tuning) else found.fixed
        plain = all(value is None or type(value) in (bool, int, float) for value in values.values())
        for name, point in named_policies(problem.env_id).items():
            if plain and point.attr == found.cls.__name__ and point.load() is found.cls:
                options = ",".join(f"{key}={json.dumps(value)}" for key, value in values.items())
                return f"{name}:{options}" if options else name
    return CODE
