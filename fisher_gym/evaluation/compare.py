"""`compare`: the one call that scores policies against each other."""

from typing import Any

from fisher_gym.core.layers import switches
from fisher_gym.core.limits import MAX_EPISODES, count
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.streams import seed_word, split_number
from fisher_gym.evaluation.comparison import Comparison
from fisher_gym.evaluation.functions import FunctionPolicy
from fisher_gym.evaluation.metrics import Metrics, checked_metrics
from fisher_gym.evaluation.policies import Contestant, contestants
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scoring import Extras
from fisher_gym.evaluation.search import tuning_seed
from fisher_gym.evaluation.workers import Workers


def compare(
    policies: Any = None,
    *,
    env: Any = FISHER,
    episodes: int | None = None,
    seed: int = 0,
    split: str = "test",
    metrics: Metrics | None = None,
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
        metrics: Scores of your own, as a dict from a name to a function. The function is given
            each episode's `Comparison.trace`, and returns a number, or NaN to leave it out.
        jobs: The number of joblib workers; -1 is one per core. Results do not depend on it.
        progress: Show a progress bar, if standard error is a terminal.
        **keywords: The env's keywords, such as `market`, `n_buyers` and `penalty`.
    """
    problem = make_problem(env, **keywords)
    played = playable(problem, checked_episodes(episodes, seed, split))
    workers = Workers(jobs, progress)
    extras = Extras(everyday=True, metrics=checked_metrics(metrics, problem))
    field = contestants(policies, problem, seed=tuning_seed(played))
    _check_functions(field, env)
    return Comparison(problem, field, played, workers, extras)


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


def checked_episodes(episodes: int | None, seed: int, split: str) -> Episodes:
    """Return the episodes that were asked for. Bad values are refused before any tuning starts."""
    episodes = count("episodes", 1000 if episodes is None else episodes, MAX_EPISODES)
    split_number(split), seed_word(seed)
    return Episodes(int(seed), split, 0, episodes)


def playable(problem: Problem, asked: Episodes) -> Episodes:
    """Return the episodes to play, which are one if all are alike, or refuse the problem."""
    problem.check_scorable()
    return Episodes(asked.seed, asked.split, 0, 1) if problem.deterministic else asked
