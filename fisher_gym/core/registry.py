"""The problems by env id, and their registration with Gymnasium."""

import pkgutil
from typing import Any

import gymnasium as gym

from fisher_gym.core.errors import UnknownKeywordError, check_keywords, unknown
from fisher_gym.core.layers import DIFFERING, acting_wrappers, attributes
from fisher_gym.core.problem import Problem

FISHER = "FisherMarket-v0"
PROBLEMS: dict[str, str] = {}
_FOR_TRAINING: dict[str, str] = {}
_SINGLE, _VECTOR = "fisher_gym.core.env:ProblemEnv", "fisher_gym.core.vector:ProblemVectorEnv"


def register_problem(env_id: str, entry_point: str) -> None:
    """Register `Name-v0` and `NameScaled-v0`, single and vector, for a `"module:Class"`."""
    PROBLEMS[env_id] = entry_point
    _register(env_id, env_id, _SINGLE, _VECTOR)
    scaled = "fisher_gym.core.wrappers:scaled_env", "fisher_gym.core.wrappers:scaled_vector_env"
    _register(env_id.replace("-v", "Scaled-v"), env_id, *scaled)


def register_training_env(env_id: str, entry_point: str, single: str) -> None:
    """Register a problem that is shaped already and is not scored, with its own single env."""
    _FOR_TRAINING[env_id] = entry_point
    _register(env_id, env_id, single, _VECTOR)


def _register(name: str, env_id: str, single: str, vector: str) -> None:
    gym.register(
        name,
        entry_point=single,
        vector_entry_point=vector,
        kwargs={"problem": env_id},
        # The env checks its own input and order of calls, at a fraction of the wrappers' cost.
        order_enforce=False,
        disable_env_checker=True,
    )


def problem_class(env_id: str) -> type[Problem]:
    """Return the class of the problem with this env id."""
    known = PROBLEMS | _FOR_TRAINING
    if env_id not in known:
        raise ValueError(unknown("env", env_id, known))
    return pkgutil.resolve_name(known[env_id])


def make_problem(env: Any = FISHER, /, **keywords: Any) -> Problem:
    """Return the problem of an env id and its keywords, or the one that an existing env plays."""
    if isinstance(env, str):
        cls = problem_class(env)
        if misplaced := [key for key in cls.market_fields if key in keywords]:
            raise UnknownKeywordError(
                f"{' and '.join(cls.market_fields)} belong to the market. "
                f"Use Market.load(...).replace({misplaced[0]}=...)."
            )
        check_keywords(cls, keywords, "keyword")
        return cls(**keywords)
    if keywords:
        raise ValueError(
            f"An env that exists cannot take {', '.join(keywords)}. Make it with those keywords."
        )
    problem = problem_under(env)
    if wrappers := acting_wrappers(env):
        raise ValueError(
            f"The env is changed by {', '.join(wrappers)}, which would not be applied: training "
            "and scores use the env itself. Give its id and keywords. To score a model under its "
            "own wrappers, pass fisher_gym.Wrapped(model, wrap, vec_wrap) as the policy."
        )
    return problem


def problem_under(env: Any) -> Problem:
    """Return the problem of an env id, or the one under an env, whatever its wrappers."""
    if isinstance(env, str):
        return make_problem(env)
    first, *others = attributes(env, "problem") or [env]
    if not isinstance(first, Problem):
        raise ValueError(f"Expected a fisher-gym env, as from gym.make({FISHER!r}), not {env!r}.")
    if others := [other for other in others if other is not first]:
        keywords = first.keywords()
        if any(type(other) is not type(first) or other.keywords() != keywords for other in others):
            raise ValueError(DIFFERING)
    return first
