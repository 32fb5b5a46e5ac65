"""The record of a run: the call that repeats it, and the software that it ran on."""

import platform
from collections.abc import Sequence
from importlib import metadata
from typing import Any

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
