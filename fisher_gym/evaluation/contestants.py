"""Turns what users pass as policies into labelled `Policy` objects."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from fisher_gym.core.errors import check_keywords, unknown
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER
from fisher_gym.evaluation.adapters import FunctionPolicy, ModelPolicy, ScaledPolicy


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
    policies = problem.default_policies if policies is None else policies
    if isinstance(policies, str) or not isinstance(policies, Iterable):
        policies = [policies]
    if not isinstance(policies, Mapping):
        labelled: dict[str, Any] = {}
        for policy in policies:
            label, copies = _label(policy), 1
            while label in labelled:
                copies += 1
                label = f"{_label(policy)} ({copies})"
            labelled[label] = policy
        policies = labelled
    found = []
    for label, given in policies.items():
        runs = given if isinstance(given, list | tuple) else [given]
        found.append(Contestant(str(label), [make_policy(run, problem) for run in runs]))
    if not found or not all(contestant.runs for contestant in found):
        raise ValueError("The list of policies is empty. Name at least one, or pass None.")
    return found


def make_policy(given: Any, problem: Problem) -> Policy:
    """Return the policy for a name, an agent's folder, a class, a model or a function."""
    if isinstance(given, str) and given.split(":")[0] in named_policies(problem.env_id):
        return policy_factory(given, problem)(problem)
    if isinstance(given, str | os.PathLike):
        if not Path(given).exists():
            known = unknown("policy", str(given), named_policies(problem.env_id))
            raise ValueError(f"{known} Or give the folder of a saved agent.")
        return entry_points(group="fisher_gym.loaders")["agent"].load()(given, problem)
    if isinstance(given, Policy):
        if not given.setting.matches(problem.setting("observation")):
            raise ValueError(
                f"This {type(given).__name__} was made for another market or horizon. Pass the "
                "keywords of its env too, or pass its class, or a functools.partial of its class."
            )
        return given
    maker = given.func if isinstance(given, functools.partial) else given
    if isinstance(maker, type) and issubclass(maker, Policy):
        return given(problem)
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
    """Return the constructor for `NAME` or `NAME:key=value,key=value`."""
    name, _, options = text.partition(":")
    known = named_policies(problem.env_id)
    if name not in known:
        raise ValueError(unknown("policy", name, known))
    cls, values = known[name].load(), assignments(options.split(",") if options else [])
    check_keywords(cls, values, f"parameter of {name}")
    return functools.partial(cls, **values)


@functools.cache
def named_policies(env_id: str) -> dict[str, EntryPoint]:
    """Return a problem's policies by name: `NAME` for the Fisher market, else `Problem.NAME`."""
    prefix = "" if env_id == FISHER else env_id.split("-v")[0]
    points = entry_points(group="fisher_gym.policies")
    return {p.name.rpartition(".")[2]: p for p in points if p.name.rpartition(".")[0] == prefix}


def assignments(texts: Iterable[str]) -> dict[str, Any]:
    """Return the keywords in texts such as `k=3` or `floor=false`."""
    values = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise ValueError(f"Expected key=value, as in k=3, not {text!r}.")
        try:
            values[key] = json.loads(value.lower())
        except ValueError:
            values[key] = value
    return values


def _label(policy: Any) -> str:
    if isinstance(policy, str | os.PathLike):
        return os.fspath(policy)
    if isinstance(policy, list | tuple) and policy:
        return _label(policy[0])
    named = getattr(policy, "func", policy)
    return getattr(named, "__name__", type(named).__name__)
