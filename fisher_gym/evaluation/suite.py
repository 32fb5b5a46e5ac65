"""`suite`: the same policies on each of the frozen markets."""

import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fisher_gym.core.errors import unknown
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem, problem_class
from fisher_gym.evaluation.comparison import checked_episodes, compared
from fisher_gym.evaluation.policies import (
    Contestant,
    contestants,
    labelled,
    make_policy,
    policy_factory,
)
from fisher_gym.evaluation.result import Comparison
from fisher_gym.evaluation.rollout import Episodes, play
from fisher_gym.evaluation.scoring import Scores
from fisher_gym.evaluation.standings import Standings
from fisher_gym.evaluation.workers import Workers
from fisher_gym.fisher.suite import SUITE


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
    horizons = _horizons(markets, env, keywords)
    names = _names(horizons)
    keyword = problem_class(env).horizon_keyword
    problems = {
        names[market]: make_problem(
            env, market=market, **({} if n is None else {keyword: n}) | keywords
        )
        for market, n in horizons.items()
    }
    first = next(iter(problems.values()))
    played, given = checked_episodes(first, episodes, seed, split, jobs), labelled(policies, first)
    for label, policy in given.items():
        if isinstance(policy, Mapping):
            given[label] = {names.get(market, market): runs for market, runs in policy.items()}
        _check(label, given[label], problems)
    fields: dict[str, list[Contestant]] = {name: [] for name in problems}
    skipped = {}
    for label, policy in given.items():
        for name, problem in problems.items():
            try:
                fields[name].append(_entered(label, _on(policy, name), problem))
            except ValueError as error:
                skipped[label, name] = str(error)
        reasons = {skipped.get((label, name)) for name in problems}
        # Values that suit no market are a mistake, and so is one reason on every market.
        valued = any(isinstance(run, str) and ":" in run for run in _runs(policy))
        if None not in reasons and (valued or (len(problems) > 1 and len(reasons) == 1)):
            reason = skipped[label, next(iter(problems))]
            raise ValueError(f"Policy {label!r} fits no market. {reason}")
    if not any(fields.values()):
        raise ValueError(f"No policy fits any market. {next(iter(skipped.values()), '')}")

    comparisons, reference = {}, {}
    for name, problem in problems.items():
        if field := fields[name]:
            made = {entry.label: _on(given[entry.label], name) for entry in field}
            result = compared(problem, field, played, Workers(jobs, progress), made)
            comparisons[name] = result
            reference[name] = _reference(result).values[problem.rank_by][0]
    lengths = {name: problem.n for name, problem in problems.items()}
    by_name = all(isinstance(market, str | os.PathLike) for market in horizons)
    changed = [key for key in first.keywords() if key in keywords and key != first.horizon_keyword]
    return Standings(comparisons, lengths, skipped, reference, given, changed, by_name)


def _reference(result: Comparison) -> Scores:
    """Return the scores of the problem's first baseline, which is played if the run left it out."""
    name = result.problem.default_policies[0]
    for label, given in result.given.items():
        if isinstance(given, str) and given == name:
            return result.scores[label]
    return result.scorer.score(make_policy(name, result.problem))


def _horizons(markets: Any, env: str, keywords: dict[str, Any]) -> Mapping[Any, int | None]:
    if "market" in keywords:
        raise ValueError("suite sets the market itself. To run some of its own, give markets.")
    frozen: Mapping[str, int] = SUITE if env == FISHER else {}
    if not isinstance(markets, Mapping):
        names = [markets] if isinstance(markets, str) else frozen if markets is None else markets
        markets = {name: frozen.get(name) for name in names}
        if frozen and (strangers := [name for name in markets if name not in frozen]):
            raise ValueError(unknown("market of the suite", strangers[0], frozen))
    if not markets:
        raise ValueError(f"Name the markets to run. Only {FISHER} has a frozen list of them.")
    return markets


def _names(markets: Iterable[Any]) -> dict[Any, str]:
    """Return a different name for each market, which is a preset's name, a path or an object."""
    names: dict[Any, str] = {}
    for market in markets:
        own = os.fspath(market) if isinstance(market, str | os.PathLike) else None
        name = own or str(getattr(market, "name", market))
        numbered = itertools.chain([name], (f"{name} ({i})" for i in itertools.count(2)))
        names[market] = next(free for free in numbered if free not in names.values())
    return names


def _check(label: str, policy: Any, problems: dict[str, Problem]) -> None:
    """Refuse a mistake, before any tuning, that would pass for a policy that does not apply."""
    if isinstance(policy, Mapping):
        if len({len(_runs(runs)) for runs in policy.values()}) > 1:
            raise ValueError(f"Give {label!r} the same number of training seeds on every market.")
        for runs in policy.values():
            _check(label, runs, problems)
    for run in _runs(policy):
        if isinstance(run, str) and not Path(run).exists():
            policy_factory(run, next(iter(problems.values())))


def _runs(policy: Any) -> list[Any]:
    return list(policy) if isinstance(policy, list | tuple) else [policy]


def _on(policy: Any, market: str) -> Any:
    if isinstance(policy, Mapping) and market not in policy:
        raise ValueError(f"None was given for {market}.")
    return policy[market] if isinstance(policy, Mapping) else policy


def _entered(label: str, policy: Any, problem: Problem) -> Contestant:
    """Return the contestant, after one step has shown that its actions fit the market."""
    (contestant,) = contestants({label: policy}, problem)
    for run in contestant.runs:
        next(play(problem, run, Episodes(0, "validation", 0, 1)))
    return contestant
