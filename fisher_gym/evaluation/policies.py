"""Turns what users pass as policies into labelled `Policy` objects."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from fisher_gym.core.assignments import assignments
from fisher_gym.core.env import PrivateEnv
from fisher_gym.core.errors import check_keywords, unknown
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER
from fisher_gym.evaluation.functions import FunctionPolicy, ScaledPolicy
from fisher_gym.evaluation.models import ModelPolicy
from fisher_gym.evaluation.search import Tuning, search
from fisher_gym.evaluation.wrapped import Wrapped, WrappedPolicy


@dataclass
class Contestant:
    """One row of a comparison: a policy, or one method's training seeds.

    Attributes:
        details: What a repeat of the run needs and a reader should see, such as tuned values.
    """

    label: str
    runs: list[Policy]
    details: dict[str, Any] = field(default_factory=dict)


def contestants(policies: Any, problem: Problem) -> list[Contestant]:
    """Return a contestant for each policy of a list or dict, or for the problem's defaults."""
    found = [_contestant(*entry, problem) for entry in labelled(policies, problem).items()]
    if not found or not all(contestant.runs for contestant in found):
        raise ValueError("The list of policies is empty. Name at least one, or pass None.")
    return found


def labelled(policies: Any, problem: Problem) -> dict[str, Any]:
    """Return what was given for each row of a comparison, by label."""
    policies = problem.default_policies if policies is None else policies
    if isinstance(policies, Mapping):
        return {str(label): given for label, given in policies.items()}
    single = isinstance(policies, str) or not isinstance(policies, Iterable)
    found: dict[str, Any] = {}
    for given in [policies] if single else policies:
        names = (_label(given) + f" ({i})" * (i > 1) for i in range(1, len(found) + 2))
        found[next(name for name in names if name not in found)] = given
    return found


def _contestant(label: str, given: Any, problem: Problem) -> Contestant:
    runs = [_tuned(run, problem) for run in (given if isinstance(given, list | tuple) else [given])]
    contestant = Contestant(label, [make_policy(run, problem) for run in runs])
    if tunings := [run for run in runs if isinstance(run, Tuning)]:
        found = {
            "parameters": [t.parameters for t in tunings],
            "tuning": [t.effort for t in tunings],
        }
        contestant.details = {key: v if len(runs) > 1 else v[0] for key, v in found.items()}
    return contestant


def _tuned(given: Any, problem: Problem) -> Any:
    """Return the `Tuning` that `NAME:tuned` stands for, and anything else as it is."""
    if _is_named(given, problem) and "tuned" in _options(given):
        return search(policy_factory(given, problem), problem, given, effort=asked_effort(given))
    return given


def asked_effort(text: str) -> Any:
    """Return the multiple of the usual search that `NAME:tuned,effort=10` asks for."""
    return _values(text).get("effort", 1.0) if "tuned" in _options(text) else 1.0


def _values(text: str) -> dict[str, Any]:
    return assignments(option for option in _options(text) if option != "tuned")


def _is_named(given: Any, problem: Problem) -> bool:
    return isinstance(given, str) and given.split(":")[0] in named_policies(problem.env_id)


def _options(text: str) -> list[str]:
    options = text.partition(":")[2]
    return [option.strip() for option in options.split(",")] if options else []


def make_policy(given: Any, problem: Problem) -> Policy:
    """Return the policy for a name, an agent's folder, a class, a model or a function."""
    given = _tuned(given, problem)
    if isinstance(given, Tuning):
        given = given.policy
    if _is_named(given, problem):
        return policy_factory(given, problem)(PrivateEnv(problem))
    if isinstance(given, str | os.PathLike):
        if not Path(given).exists():
            known = unknown("policy", str(given), named_policies(problem.env_id))
            raise ValueError(f"{known} Or give the folder of a saved agent.")
        given = entry_points(group="fisher_gym.loaders")["agent"].load()(given, problem)
    if hasattr(given, "for_problem") and not isinstance(given, type):
        return given.for_problem(problem)
    maker = given.func if isinstance(given, functools.partial) else given
    if isinstance(maker, type) and issubclass(maker, Policy):
        return given(PrivateEnv(problem))
    if isinstance(given, Wrapped):
        return WrappedPolicy(problem, given)
    if isinstance(given, ScaledPolicy):
        return FunctionPolicy(problem, given.function, scaled=True)
    if hasattr(given, "predict") and hasattr(given, "observation_space"):
        return ModelPolicy(problem, given)
    if callable(given):
        return FunctionPolicy(problem, given)
    raise ValueError(
        f"{given!r} is not a policy. Give a name, a saved agent's folder, a Policy, an SB3 model "
        "or a function from an observation to an action."
    )


def policy_factory(text: str, problem: Problem) -> Callable[..., Policy]:
    """Return the constructor for `NAME` or `NAME:key=value,key=value`, before any tuning."""
    name, known = text.partition(":")[0], named_policies(problem.env_id)
    if name not in known:
        raise ValueError(unknown("policy", name, known))
    cls, values = known[name].load(), _values(text)
    if "tuned" in _options(text):
        values.pop("effort", None)
    check_keywords(cls, values, f"parameter of {name}")
    return functools.partial(cls, **values)


@functools.cache
def named_policies(env_id: str) -> dict[str, EntryPoint]:
    """Return a problem's policies by name: `NAME` for the Fisher market, else `Problem.NAME`."""
    prefix = "" if env_id == FISHER else env_id.split("-v")[0]
    points = entry_points(group="fisher_gym.policies")
    return {p.name.rpartition(".")[2]: p for p in points if p.name.rpartition(".")[0] == prefix}


def _label(policy: Any) -> str:
    if isinstance(policy, str | os.PathLike):
        return os.fspath(policy)
    if isinstance(policy, Tuning):
        return policy.label
    if isinstance(policy, list | tuple) and policy:
        return _label(policy[0])
    named = getattr(policy, "func", policy)
    return getattr(named, "__name__", type(named).__name__)
