"""`compare`: the one call that scores policies against each other."""

from numbers import Integral
from typing import Any

from fisher_gym.core.layers import switches
from fisher_gym.core.limits import MAX_EPISODES, count
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.streams import seed_word, split_number
from fisher_gym.evaluation.functions import FunctionPolicy
from fisher_gym.evaluation.policies import Contestant, contestants, labelled
from fisher_gym.evaluation.result import Comparison
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scoring import Scorer
from fisher_gym.evaluation.workers import Workers


def compare(
    policies: Any = None,
    *,
    env: Any = FISHER,
    episodes: int | None = None,
    seed: int = 0,
    split: str = "test",
    jobs: int | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Comparison:
    """Score policies on the same buyers, against each episode's hindsight optimum.

    Args:
        policies: A list of names, saved agents' folders, `Policy` objects or classes, SB3 models
            and functions; or a dict from label to one of those, or to a list of one method's
            training seeds. By default, the problem's baselines.
        env: An env id, or an env whose keywords to use. Wrappers that would change an episode are
            refused: give a model's to `Wrapped`.
        episodes: How many episodes each policy plays: 1,000 by default. A replay has only one.
        seed: Episode `i` is what the env gives on `reset(seed=seed, options={"episode": i})`.
        split: The stream of buyers. Keep `"test"` for the figures that you report.
        jobs: The number of joblib workers; -1 is one per core. Results do not depend on it.
        progress: Show a progress bar, if standard error is a terminal.
        **keywords: The env's keywords, such as `market`, `n_buyers` and `penalty`.
    """
    problem = make_problem(env, **keywords)
    played, given = (
        checked_episodes(problem, episodes, seed, split, jobs),
        labelled(policies, problem),
    )
    field = contestants(given, problem)
    _check_functions(field, env)
    return compared(problem, field, played, Workers(jobs, progress), given)


def compared(
    problem: Problem, field: list[Contestant], played: Episodes, workers: Workers, given: Any
) -> Comparison:
    """Return the comparison of contestants that are ready to play."""
    for contestant in field:
        efforts = contestant.details.get("tuning", [])
        for effort in efforts if isinstance(efforts, list) else [efforts]:
            if (effort["split"], effort["seed"]) == (played.split, played.seed):
                raise ValueError(
                    f"{contestant.label} was tuned on these very buyers, which would flatter it. "
                    f"Use the test split, or a seed other than {played.seed}."
                )
    scorer = Scorer(problem, played, workers)
    scores = scorer.score_all({entry.label: entry.runs for entry in field}, workers)
    return Comparison(problem, field, played, scorer, scores, given)


def _check_functions(field: list[Contestant], env: Any) -> None:
    """Refuse a bare function beside a scaled env, since it could be written for either form."""
    scaled = switches(env)
    if not (scaled.get("scale_action") or scaled.get("scale_observation")):
        return
    for contestant in field:
        if any(isinstance(run, FunctionPolicy) and not run.scaled for run in contestant.runs):
            raise ValueError(
                f"The env is scaled, but the function {contestant.label!r} would get plain "
                "observations and post plain prices. If it is written for the scaled env, pass "
                "fisher_gym.ScaledPolicy(function). If not, give the plain env."
            )


def checked_episodes(
    problem: Problem, episodes: int | None, seed: int, split: str, jobs: int | None
) -> Episodes:
    """Return the episodes to play. Bad values are refused here, before any tuning starts."""
    if episodes is None:
        episodes = 1000
    episodes = count("episodes", episodes, MAX_EPISODES)
    if jobs is not None and (not isinstance(jobs, Integral) or jobs == 0):
        raise ValueError(f"jobs must be a number of workers, or -1 for one per core, not {jobs!r}.")
    split_number(split), seed_word(seed)
    problem.check_scorable()
    return Episodes(int(seed), split, 0, 1 if problem.deterministic else episodes)
