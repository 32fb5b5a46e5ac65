"""`tune`: give a policy its best shot, on validation buyers."""

import dataclasses
from typing import Any

from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.evaluation.policy_names import parse_name, policy_spec
from fisher_gym.evaluation.search import Tuning, search


def tune(
    policy: Any,
    env: Any = FISHER,
    *,
    episodes: int | None = None,
    seed: int = 0,
    effort: float | None = None,
    **keywords: Any,
) -> Tuning:
    """Return the values of a policy's declared `parameters` with the best mean return.

    The search is deterministic, sees validation buyers only, and keeps the defaults unless it
    beats them. `compare` takes the result as a policy, and runs the same search for `NAME:tuned`.

    Args:
        policy: A name, a `Policy` class or a `functools.partial` of one. Values that are given,
            as in `"dual-gradient:floor=false"`, stay fixed.
        env: An env id, or an env whose keywords to use.
        episodes: How many episodes judge each candidate; by default, what a few seconds allow.
        seed: Fixes the validation buyers.
        effort: A multiple of the usual work, as in `NAME:tuned,effort=10`.
        **keywords: The env's keywords, such as `market`, `n_buyers` and `penalty`.
    """
    problem = make_problem(env, **keywords)
    named = isinstance(policy, str)
    spec = parse_name(policy, problem) if named else policy_spec(policy, problem)
    if spec is None:
        raise ValueError(
            f"{policy!r} has nothing to tune. Tuning makes a policy anew for each candidate, so it "
            "takes the name or the class of a Policy that declares parameters."
        )
    label = policy if named else spec.cls.__name__
    if not spec.tuned:
        label += ",tuned" if ":" in label else ":tuned"
    if effort is not None:
        spec = dataclasses.replace(spec, effort=effort)
    return search(spec, problem, label, episodes, seed)
