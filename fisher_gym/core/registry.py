"""Finds and makes the problem behind an env id or an env."""

import pkgutil
from typing import Any

from fisher_gym.core.errors import UnknownKeywordError, check_keywords, unknown
from fisher_gym.core.layers import DIFFERING, acting_wrappers, attributes
from fisher_gym.core.problem import Problem
from fisher_gym.core.registration import FOR_TRAINING, PROBLEMS

FISHER = "FisherMarket-v0"


def problem_class(env_id: str) -> type[Problem]:
    """Return the class of the problem with this env id."""
    known = PROBLEMS | FOR_TRAINING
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
