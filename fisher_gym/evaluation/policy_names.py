"""Policies by name: `NAME:tuned,key=value` as a class and its values, and back again."""

import functools
import json
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from fisher_gym.core.assignments import assignments
from fisher_gym.core.env import PrivateEnv
from fisher_gym.core.errors import check_keywords, unknown
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER


@dataclass(frozen=True, eq=False)
class PolicySpec:
    """A `Policy` class and the values held `fixed`. The rest are `tuned`, or their defaults.

    Attributes:
        effort: A multiple of the usual search, as in `NAME:tuned,effort=10`.
    """

    cls: type[Policy]
    fixed: dict[str, Any]
    tuned: bool = False
    effort: float = 1.0

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The declared parameters that are free."""
        return {key: ends for key, ends in self.cls.parameters.items() if key not in self.fixed}

    @property
    def kind(self) -> Hashable:
        """What a default row and its tuned row share. It holds text, as a value can be an array."""
        return self.cls, repr(sorted(self.fixed.items()))

    def make(self, problem: Problem, **values: Any) -> Policy:
        """Return the policy with these values, and defaults for the rest."""
        return self.cls(PrivateEnv(problem), **self.fixed, **values)


@functools.cache
def named_policies(env_id: str) -> dict[str, EntryPoint]:
    """Return a problem's policies. An entry point is `Problem.NAME`, or `NAME` for the default."""
    found = {}
    for point in entry_points(group="fisher_gym.policies"):
        owner, _, name = point.name.rpartition(".")
        if env_id.startswith(f"{owner}-v" if owner else FISHER):
            found[name] = point
    return found


def parse_name(text: str, problem: Problem) -> PolicySpec:
    """Return what `NAME`, `NAME:key=value,key=value` or `NAME:tuned` stands for."""
    name, _, rest = text.partition(":")
    known = named_policies(problem.env_id)
    if name not in known:
        raise ValueError(unknown("policy", name, known))
    options = [option.strip() for option in rest.split(",")] if rest else []
    tuned = "tuned" in options
    values = assignments(option for option in options if option != "tuned")
    effort = values.pop("effort", 1.0) if tuned else 1.0
    cls = known[name].load()
    check_keywords(cls, values, f"parameter of {name}")
    return PolicySpec(cls, values, tuned, effort)


def policy_spec(given: Any, problem: Problem) -> PolicySpec | None:
    """Return what a name, a `Policy` class or a partial of one stands for, and else `None`."""
    if isinstance(given, str):
        named = given.partition(":")[0] in named_policies(problem.env_id)
        return parse_name(given, problem) if named else None
    cls, fixed = given, {}
    if isinstance(given, functools.partial) and not given.args:
        cls, fixed = given.func, given.keywords
    return PolicySpec(cls, fixed) if isinstance(cls, type) and issubclass(cls, Policy) else None


def name_of(cls: type[Policy], values: Mapping[str, Any], problem: Problem) -> str | None:
    """Return the text that stands for a class with these values, if one does."""
    if not all(value is None or type(value) in (bool, int, float) for value in values.values()):
        return None
    options = ",".join(f"{key}={json.dumps(value)}" for key, value in values.items())
    for name, point in named_policies(problem.env_id).items():
        if point.attr == cls.__name__ and point.load() is cls:
            return f"{name}:{options}" if options else name
    return None
