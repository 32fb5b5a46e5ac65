"""`suite`: the same policies on each of the frozen markets."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from fisher_gym.core.errors import unknown
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem, problem_class
from fisher_gym.evaluation.compare import checked_episodes
from fisher_gym.evaluation.comparison import Comparison
from fisher_gym.evaluation.policies import (
    Contestant,
    check_exists,
    contestants,
    distinct,
    labelled,
    runs_of,
)
from fisher_gym.evaluation.rollout import Episodes, play
from fisher_gym.evaluation.search import tuning_seed
from fisher_gym.evaluation.standings import Standings
from fisher_gym.evaluation.workers import Workers


def suite(
    policies: Any = None,
    markets: Iterable[str] | Mapping[Any, int | None] | None = None,
    *,
    env: str = FISHER,
    episodes: int | None = None,
    seed: int = 0,
    split: str = "test",
    jobs: int | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Standings:
    """Compare policies on each market of the suite, at that market's own horizon.

    The other arguments are those of `compare`.

    Args:
        policies: As for `compare`. Under a label, a dict from market to policy, or to a list of
            training seeds, stands for a method that is trained on each market.
        markets: Some of the suite's names, or a dict from any market to its horizon. A market is
            a preset's name, a path or a `Market`.
    """
    if "market" in keywords:
        raise ValueError("suite sets the market itself. To run some of its own, give markets.")
    workers, keyword = Workers(jobs, progress), problem_class(env).horizon_keyword
    names: dict[Any, str] = {}
    problems = {}
    for market, n in _horizons(markets, env).items():
        names[market] = name = distinct(_name(market), problems)
        horizon = {} if n is None else {keyword: n}
        problems[name] = make_problem(env, market=market, **horizon | keywords)
    first = next(iter(problems.values()))
    played, given = checked_episodes(first, episodes, seed, split), labelled(policies, first)
    for label, policy in given.items():
        if isinstance(policy, Mapping):
            given[label] = {names.get(market, market): runs for market, runs in policy.items()}
        _check(label, given[label], first)
    fields, skipped = _entered(given, problems, tuning_seed(played))
    comparisons = {
        name: Comparison(problems[name], field, played, workers)
        for name, field in fields.items()
        if field
    }
    lengths = {name: problem.n for name, problem in problems.items()}
    changed = [key for key in first.keywords() if key in keywords and key != keyword]
    by_name = all(isinstance(market, str | os.PathLike) for market in names)
    return Standings(comparisons, lengths, skipped, given, changed, by_name)


def _horizons(markets: Any, env: str) -> Mapping[Any, int | None]:
    frozen = problem_class(env).suite
    if not isinstance(markets, Mapping):
        names = [markets] if isinstance(markets, str) else frozen if markets is None else markets
        markets = {name: frozen.get(name) for name in names}
        if frozen and (strangers := [name for name in markets if name not in frozen]):
            raise ValueError(unknown("market of the suite", strangers[0], frozen))
    if not markets:
        raise ValueError(f"Name the markets to run. Only {FISHER} has a frozen list of them.")
    return markets


def _name(market: Any) -> str:
    """Return what to call a market, which is a preset's name, a path or an object."""
    if isinstance(market, str | os.PathLike):
        return os.fspath(market)
    return str(getattr(market, "name", market))


def _check(label: str, policy: Any, problem: Problem) -> None:
    """Refuse a mistake, before any tuning, that would pass for a policy that does not apply."""
    each = [
        runs_of(runs) for runs in (policy.values() if isinstance(policy, Mapping) else [policy])
    ]
    if len({len(runs) for runs in each}) > 1:
        raise ValueError(f"Give {label!r} the same number of training seeds on every market.")
    for runs in each:
        for run in runs:
            check_exists(run, problem)


def _entered(
    given: dict[str, Any], problems: dict[str, Problem], seed: int
) -> tuple[dict[str, list[Contestant]], dict[tuple[str, str], str]]:
    """Return each market's contestants, and by policy and market the reason why one is missing."""
    fields: dict[str, list[Contestant]] = {name: [] for name in problems}
    skipped = {}
    for label, policy in given.items():
        for name, problem in problems.items():
            try:
                fields[name].append(_contestant(label, policy, name, problem, seed))
            except ValueError as error:
                skipped[label, name] = str(error)
        reasons = [skipped.get((label, name)) for name in problems]
        # Values that suit no market are a mistake, and so is one reason on every market.
        valued = any(isinstance(run, str) and ":" in run for run in runs_of(policy))
        if all(reasons) and (valued or (len(problems) > 1 and len(set(reasons)) == 1)):
            raise ValueError(f"Policy {label!r} fits no market. {reasons[0]}")
    if not any(fields.values()):
        raise ValueError(f"No policy fits any market. {next(iter(skipped.values()), '')}")
    return fields, skipped


def _contestant(label: str, policy: Any, market: str, problem: Problem, seed: int) -> Contestant:
    """Return the contestant, after one step has shown that its actions fit the market."""
    if isinstance(policy, Mapping):
        if market not in policy:
            raise ValueError(f"None was given for {market}.")
        policy = policy[market]
    (contestant,) = contestants({label: policy}, problem, seed=seed)
    for run in contestant.runs:
        next(play(problem, run, Episodes(0, "validation", 0, 1)))
    return contestant
