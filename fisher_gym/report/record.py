"""The record of a run: the call that repeats it, and the software that it ran on."""

import platform
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from fisher_gym.evaluation.growth import Growth
from fisher_gym.evaluation.policy_names import CODE, spelling
from fisher_gym.evaluation.result import Result
from fisher_gym.evaluation.standings import Standings
from fisher_gym.report.folder import FORMAT

VERSION = 1
_PACKAGES = ("fisher-gym", "gymnasium", "numba", "numpy", "scipy", "stable-baselines3", "torch")


def run_record(result: Result) -> dict[str, Any]:
    """Return the record. `getattr(fisher_gym, function)(**arguments)` repeats the run."""
    some = next(iter(result.parts().values()))
    problem, played, keywords = some.problem, some.played, some.problem.keywords()
    function, given = "compare", some.given
    if isinstance(result, Growth):
        function, keywords["horizons"] = "scale", list(result.comparisons)
        del keywords[problem.horizon_keyword]
    elif isinstance(result, Standings):
        function, given = "suite", result.given
        keywords = {"markets": result.markets} | {key: keywords[key] for key in result.changed}
    policies = spelling(given, problem)
    code = list(_code(policies, keywords))
    if isinstance(result, Standings) and not result.by_name:
        code.append("markets")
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
        "results": result.records(),
    }


def _code(policies: dict[str, Any], keywords: dict[str, Any]) -> Iterator[str]:
    """Yield the arguments that only the user's own code can give again."""
    yield from (f"policies[{label!r}]" for label, text in policies.items() if CODE in str(text))
    # A problem records what it was given as code by a description in angle brackets.
    yield from (k for k, value in keywords.items() if isinstance(value, str) and value[:1] == "<")


def _versions() -> dict[str, str]:
    installed = {
        name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)
    }
    return {**installed, "python": platform.python_version(), "platform": platform.platform()}
