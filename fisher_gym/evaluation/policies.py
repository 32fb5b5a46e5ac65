"""Turns what users pass as policies into labelled `Policy` objects."""

import os
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from fisher_gym.core.errors import unknown
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.functions import FunctionPolicy, ScaledPolicy
from fisher_gym.evaluation.models import model_policy
from fisher_gym.evaluation.policy_names import PolicySpec, name_of, named_policies, policy_spec
from fisher_gym.evaluation.rollout import Episodes, play
from fisher_gym.evaluation.search import Tuning, search
from fisher_gym.evaluation.wrapped import Wrapped, WrappedPolicy

CODE = "<Python code>"


@dataclass
class Contestant:
    """One row of a comparison: a policy, or one method's training seeds.

    Attributes:
        given: What the user passed for it.
        spec: Its class and fixed values, if it was one name, class or `Tuning`.
        tunings: The search behind each run that was tuned.
    """

    label: str
    runs: list[Policy]
    given: Any
    spec: PolicySpec | None
    tunings: list[Tuning]

    @property
    def details(self) -> dict[str, Any]:
        """The tuned values and the effort, as a list of each if there are several runs."""
        if not self.tunings:
            return {}
        values = [tuning.parameters for tuning in self.tunings]
        efforts = [tuning.effort for tuning in self.tunings]
        if len(self.runs) > 1:
            return {"parameters": values, "tuning": efforts}
        return {"parameters": values[0], "tuning": efforts[0]}


def contestants(policies: Any, problem: Problem, **tuning: Any) -> list[Contestant]:
    """Return a contestant for each policy of a list or dict, or for the problem's defaults.

    `tuning` holds the keywords of the `search` behind `NAME:tuned`.
    """
    found = []
    for label, given in labelled(policies, problem).items():
        runs = [_tuned(run, problem, **tuning) for run in runs_of(given)]
        spec = given.spec if isinstance(given, Tuning) else policy_spec(given, problem)
        made = [make_policy(run, problem) for run in runs]
        tunings = [run for run in runs if isinstance(run, Tuning)]
        found.append(Contestant(label, made, given, spec, tunings))
    return found


def entered(label: str, given: Any, place: str, problem: Problem, **tuning: Any) -> Contestant:
    """Return a row of a suite on one market, after one step has shown that its actions fit.

    A dict gives the policy for each market, by the name of its `place`.
    """
    if isinstance(given, Mapping):
        if place not in given:
            raise ValueError(f"None was given for {place}.")
        given = given[place]
    (contestant,) = contestants({label: given}, problem, **tuning)
    for run in contestant.runs:
        next(play(problem, run, Episodes(0, "validation", 0, 1)))
    return contestant


def labelled(policies: Any, problem: Problem) -> dict[str, Any]:
    """Return what was given for each row of a comparison, by label."""
    policies = problem.default_policies if policies is None else policies
    found: dict[str, Any] = {}
    if isinstance(policies, Mapping):
        found = {str(label): given for label, given in policies.items()}
    else:
        single = isinstance(policies, str) or not isinstance(policies, Iterable)
        for given in [policies] if single else policies:
            found[distinct(_label(given), found)] = given
    if not found or not all(map(runs_of, found.values())):
        raise ValueError("The list of policies is empty. Name at least one, or pass None.")
    return found


def distinct(name: str, taken: Container[str]) -> str:
    """Return the first of `name`, `name (2)`, `name (3)` and so on that is not taken."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name} ({number})"
    return free


def runs_of(given: Any) -> list[Any]:
    """Return what was given for each training seed of a row."""
    return list(given) if isinstance(given, list | tuple) else [given]


def make_policy(given: Any, problem: Problem) -> Policy:
    """Return the policy for a name, an agent's folder, a class, a model or a function."""
    given = _tuned(given, problem)
    if isinstance(given, Tuning):
        given = given.policy
    if spec := policy_spec(given, problem):
        return spec.make(problem)
    if isinstance(given, str | os.PathLike):
        check_exists(given, problem)
        given = entry_points(group="fisher_gym.loaders")["agent"].load()(given, problem)
    if hasattr(given, "for_problem"):
        return given.for_problem(problem)
    if isinstance(given, Wrapped):
        return WrappedPolicy(problem, given)
    if isinstance(given, ScaledPolicy):
        return FunctionPolicy(problem, given.function, scaled=True)
    if hasattr(given, "predict") and hasattr(given, "observation_space"):
        return model_policy(problem, given)
    if callable(given):
        return FunctionPolicy(problem, given)
    raise ValueError(
        f"{given!r} is not a policy. Give a name, a saved agent's folder, a Policy, an SB3 model "
        "or a function from an observation to an action."
    )


def check_exists(given: Any, problem: Problem) -> None:
    """Refuse a text that is neither a policy's name, with its parameters, nor a folder."""
    is_text = isinstance(given, str | os.PathLike)
    if is_text and not policy_spec(given, problem) and not Path(given).exists():
        known = unknown("policy", str(given), named_policies(problem.env_id))
        raise ValueError(f"{known} Or give the folder of a saved agent.")


def spelling(given: Any, problem: Problem) -> Any:
    """Return the text that makes a policy again, or `CODE` if no text can."""
    if isinstance(given, Mapping):
        return {key: spelling(value, problem) for key, value in given.items()}
    if isinstance(given, list | tuple):
        return [spelling(run, problem) for run in given]
    if isinstance(given, str | os.PathLike):
        return os.fspath(given)
    if isinstance(given, Tuning):
        return name_of(type(given.policy), given.parameters, problem) or CODE
    spec = policy_spec(given, problem)
    return (spec and name_of(spec.cls, spec.fixed, problem)) or CODE


def _tuned(given: Any, problem: Problem, **tuning: Any) -> Any:
    """Return the `Tuning` that `NAME:tuned` stands for, and anything else as it is."""
    spec = policy_spec(given, problem)
    return search(spec, problem, given, **tuning) if spec and spec.tuned else given


def _label(policy: Any) -> str:
    if isinstance(policy, str | os.PathLike):
        return os.fspath(policy)
    if isinstance(policy, Tuning):
        return policy.label
    if isinstance(policy, list | tuple) and policy:
        return _label(policy[0])
    named = getattr(policy, "func", policy)
    return getattr(named, "__name__", type(named).__name__)
