"""The record of a run: the call that repeats it, and the software that it ran on."""

import numbers
import platform
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

from fisher_gym.core.json_keywords import json_keywords
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.policies import CODE, spelling
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.report.folder import FORMAT

VERSION = 1
_PACKAGES = ("fisher-gym", "gymnasium", "numba", "numpy", "scipy", "stable-baselines3", "torch")


def run_record(
    function: str,
    given: dict[str, Any],
    metrics: Sequence[str],
    keywords: dict[str, Any],
    problem: Problem,
    played: Episodes,
) -> dict[str, Any]:
    """Return the record. `getattr(fisher_gym, function)(**arguments)` repeats the run."""
    policies = spelling(given, problem)
    code = [f"policies[{label!r}]" for label, text in policies.items() if CODE in str(text)]
    code += [key for key, value in keywords.items() if _is_code(value)]
    if metrics:
        keywords = keywords | {"metrics": dict.fromkeys(metrics, CODE)}
        code += [f"metrics[{name!r}]" for name in metrics]
    return {
        "format": FORMAT,
        "version": VERSION,
        "function": function,
        "arguments": {
            "policies": policies,
            "env": problem.env_id,
            "episodes": len(played),
            "seed": played.seed,
            "split": played.split,
            **keywords,
        },
        "python_code": code,
        "versions": _versions(),
    }


def shared_keywords(given: Mapping[str, Any], problem: Problem) -> dict[str, Any]:
    """Return the keywords that were given for several problems, of which this is one, for JSON.

    Numbers stay as they were given, since a problem spells out `deliveries=3` for its own size.
    So do deliveries and periods in any form: it would also add a lot at time 0 to its own opening
    stock, order amounts by its own goods, and drop the periods that it does not reach.
    """
    spelt = problem.keywords()
    shared = {
        key: given[key] if _is_numbers(given[key]) else value
        for key, value in spelt.items()
        if key in given
    }
    as_given = {key: given[key] for key in ("deliveries", "price_period") if key in given}
    return shared | json_keywords(as_given)


def _is_numbers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_numbers, value))
    return isinstance(value, numbers.Real)


def _is_code(value: Any) -> bool:
    """Markets and families record what they were given as code by a text in angle brackets."""
    if isinstance(value, list):
        return any(map(_is_code, value))
    return isinstance(value, str) and value.startswith("<")


def _versions() -> dict[str, str]:
    installed = {
        name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)
    }
    return {**installed, "python": platform.python_version(), "platform": platform.platform()}
