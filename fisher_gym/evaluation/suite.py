"""`suite`: the same policies on each of the frozen markets, or on the problems of a family."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import count
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem, problem_class
from fisher_gym.evaluation.compare import checked_episodes, playable
from fisher_gym.evaluation.comparison import Comparison
from fisher_gym.evaluation.family_play import FamilyRun
from fisher_gym.evaluation.family_standings import FamilyStandings
from fisher_gym.evaluation.metrics import Metrics, checked_metrics
from fisher_gym.evaluation.policies import (
    Contestant,
    check_exists,
    distinct,
    entered,
    labelled,
    runs_of,
)
from fisher_gym.evaluation.record import shared_keywords
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.evaluation.scoring import Extras
from fisher_gym.evaluation.search import tuning_seed
from fisher_gym.evaluation.standings import Standings
from fisher_gym.evaluation.workers import Workers
from fisher_gym.family.family import Family

FAMILY_PROBLEMS, FAMILY_EPISODES = 200, 32
MOST_PROBLEMS = 100_000


def suite(
    policies: Any = None,
    markets: Iterable[str] | Mapping[Any, int | None] | None = None,
    *,
    family: Any = None,
    n_markets: int | None = None,
    env: str = FISHER,
    episodes: int | None = None,
    seed: int = 0,
    split: str = "test",
    metrics: Metrics | None = None,
    jobs: int | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Standings | FamilyStandings:
    """Compare policies on each market of the suite, or on each problem of a family.

    The other arguments are those of `compare`.

    Args:
        policies: As for `compare`. Under a label, a dict from market to policy, or to a list of
            training seeds, stands for a method that is trained on each market.
        markets: Some of the suite's names, or a dict from any market to its horizon. A market is
            a preset's name, a path or a `Market`.
        family: In place of `markets`, whatever `Family.load` takes. Policies then get ratios to
            `guarded`, on 32 episodes by default, and `split` picks the problems too. A dict under
            a label goes by the problems' numbers.
        n_markets: How many of the family's problems to play: 200, or all of a list.
    """
    if "market" in keywords:
        raise ValueError("suite sets the market itself. To run some of its own, give markets.")
    workers = Workers(jobs, progress)
    if family is None:
        if n_markets is not None:
            raise ValueError("n_markets counts a family's problems. Give family too (--family).")
        played = checked_episodes(episodes, seed, split)
        return _on_markets(policies, markets, env, keywords, played, workers, metrics)
    if metrics:
        raise ValueError(
            "A family is scored by shortfall alone, so it takes no metrics. Give them to compare, "
            "with the market and the keywords of Family.problem."
        )
    if markets is not None or env != FISHER or {"replay", "forecast"} & set(keywords):
        raise ValueError(
            "A family draws its own markets: it takes no markets, env, replay or forecast."
        )
    if "read" in keywords:
        family = {"table": family, **keywords.pop("read")}
    played = checked_episodes(FAMILY_EPISODES if episodes is None else episodes, seed, split)
    return _on_family(
        policies, FamilyRun(Family.load(family), keywords, played), n_markets, workers
    )


def _on_family(
    policies: Any, run: FamilyRun, n_markets: int | None, workers: Workers
) -> FamilyStandings:
    size, first = run.family.size, run.problem(0)
    wanted = (size or FAMILY_PROBLEMS) if n_markets is None else n_markets
    problems = count("n_markets", wanted, size or MOST_PROBLEMS)
    given = labelled(policies, first)
    for label, policy in given.items():
        _check(label, policy, first)
        if isinstance(policy, Mapping):
            given[label] = {str(number): runs for number, runs in policy.items()}
        else:
            run.check_fits(label, policy, problems)
    calls = [partial(run.play, given, number) for number in range(problems)]
    parts = list(workers.run("Playing problems", calls))
    if not any(part.terms for part in parts):
        raise ValueError(f"No policy fits any problem. {next(iter(parts[0].skipped.values()))}")
    return FamilyStandings(run, given, parts)


def _on_markets(
    policies: Any,
    markets: Any,
    env: str,
    keywords: dict[str, Any],
    played: Episodes,
    workers: Workers,
    metrics: Metrics | None,
) -> Standings:
    keyword = problem_class(env).horizon_keyword
    names: dict[Any, str] = {}
    problems: dict[str, Problem] = {}
    for market, n in _horizons(markets, env).items():
        names[market] = name = distinct(_name(market), problems)
        horizon = {} if n is None else {keyword: n}
        problems[name] = make_problem(env, market=market, **horizon | keywords)
        metrics = checked_metrics(metrics, problems[name])
    first, extras = next(iter(problems.values())), Extras(everyday=True, metrics=metrics or {})
    played, given = playable(first, played), labelled(policies, first)
    for label, policy in given.items():
        if isinstance(policy, Mapping):
            given[label] = {names.get(market, market): runs for market, runs in policy.items()}
        _check(label, given[label], first)
    fields, skipped = _fields(given, problems, tuning_seed(played))
    comparisons = {
        name: Comparison(problems[name], field, played, workers, extras)
        for name, field in fields.items()
        if field
    }
    lengths = {name: problem.n for name, problem in problems.items()}
    changed = shared_keywords(keywords, first)
    if not isinstance(changed.get(keyword), list | tuple):  # `lengths` holds all but a range
        changed.pop(keyword, None)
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


def _fields(
    given: dict[str, Any], problems: dict[str, Problem], seed: int
) -> tuple[dict[str, list[Contestant]], dict[tuple[str, str], str]]:
    """Return each market's contestants, and by policy and market the reason why one is missing."""
    fields: dict[str, list[Contestant]] = {name: [] for name in problems}
    skipped = {}
    for label, policy in given.items():
        for name, problem in problems.items():
            try:
                fields[name].append(entered(label, policy, name, problem, seed=seed))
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
