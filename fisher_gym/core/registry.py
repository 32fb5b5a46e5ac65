"""The problems by env id, and their registration with Gymnasium."""

import pkgutil
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from fisher_gym.core.errors import UnknownKeywordError, check_keywords, unknown

if TYPE_CHECKING:
    from fisher_gym.core.problem import Problem

FISHER = "FisherMarket-v0"
PROBLEMS: dict[str, str] = {}


def register_problem(env_id: str, entry_point: str) -> None:
    """Register `Name-v0` and `NameScaled-v0`, single and vector, for a `"module:Class"`."""
    PROBLEMS[env_id] = entry_point
    for name, single, vector in (
        (env_id, "env:ProblemEnv", "vector:ProblemVectorEnv"),
        (env_id.replace("-v", "Scaled-v"), "wrappers:scaled_env", "wrappers:scaled_vector_env"),
    ):
        gym.register(
            name,
            entry_point=f"fisher_gym.core.{single}",
            vector_entry_point=f"fisher_gym.core.{vector}",
            kwargs={"problem": env_id},
            # The env checks its own input and order of calls, at a fraction of the wrappers' cost.
            order_enforce=False,
            disable_env_checker=True,
        )


def problem_class(env_id: str) -> "type[Problem]":
    """Return the class of the problem with this env id."""
    if env_id not in PROBLEMS:
        raise ValueError(unknown("env", env_id, PROBLEMS))
    return pkgutil.resolve_name(PROBLEMS[env_id])


def make_problem(env: Any = FISHER, /, **keywords: Any) -> "Problem":
    """Return the problem of an env id and its keywords, or the one under an existing env."""
    from fisher_gym.core.problem import Problem

    if isinstance(env, str):
        cls = problem_class(env)
        if env == FISHER and {"utility", "rho"} & set(keywords):
            raise UnknownKeywordError(
                "utility and rho belong to the market. Use Market.load(...).replace(utility=...)."
            )
        check_keywords(cls, keywords, "keyword")
        return cls(**keywords)
    if keywords:
        raise ValueError(
            f"An env that exists cannot take {', '.join(keywords)}. Make it with those keywords."
        )
    problem = getattr(getattr(env, "unwrapped", env), "problem", env)
    if hasattr(problem, "get_attr"):  # a vector of single envs, Gymnasium's or SB3's
        problem = problem.get_attr("problem")[0]
    if not isinstance(problem, Problem):
        raise ValueError(f"Expected a fisher-gym env, as from gym.make({FISHER!r}), not {env!r}.")
    return problem
