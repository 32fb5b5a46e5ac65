"""`tune`: give a policy its best shot, on validation buyers."""

from typing import Any

from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.evaluation.policies import asked_effort, policy_factory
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
    label = policy if isinstance(policy, str) else None
    factory = policy if label is None else policy_factory(label, problem)
    effort = asked_effort(label or "") if effort is None else effort
    return search(factory, problem, label, episodes, seed, effort)
