"""What a reader must know beside a result: the env's settings, and how far to trust tuning."""

import inspect
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fisher_gym.core.formatting import counted
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.policies import Contestant
from fisher_gym.evaluation.search import only_hindsight
from fisher_gym.fisher.arrivals import Replay
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.fisher.suite import SUITE
from fisher_gym.fisher.utility import TIES

if TYPE_CHECKING:
    from fisher_gym.evaluation.result import Comparison

_FEW_EPISODES, _LONGEST_LIST = 16, 6
_IMPLIED = {"utility": "linear", "arrivals": "iid"}  # defaults that no signature states


def settings(problem: Problem) -> str:
    """Return the keywords that are not at their defaults, as ` (ties=first)`, or no text."""
    signature = inspect.signature(type(problem)).parameters
    defaults = {name: parameter.default for name, parameter in signature.items()} | _IMPLIED
    shown = [
        f"{key}={_text(value)}"
        for key, value in _keywords(problem).items()
        if key not in ("market", problem.horizon_keyword) and value != defaults.get(key)
    ]
    return f" ({', '.join(shown)})" if shown else ""


def caveats(parts: "Mapping[Any, Comparison]") -> list[str]:
    """Return the notes on the comparisons at each horizon or market."""
    notes = list(dict.fromkeys(note for part in parts.values() for note in part.problem.notes()))
    places: dict[str, list[str]] = {}
    for place, part in parts.items():
        for note in dict.fromkeys(_on_comparison(part)):
            places.setdefault(note, []).append(f"{place:,}" if isinstance(place, int) else place)
    if len(parts) == 1:
        return notes + list(places)
    return notes + [f"At {', '.join(at)}: {note}" for note, at in places.items()]


def suite_horizon(problem: Problem) -> list[str]:
    """Return a note if one of the suite's markets is played at another horizon than its own."""
    name = problem.market.name
    if not isinstance(problem, FisherProblem) or SUITE.get(name, problem.n) == problem.n:
        return []
    return [
        f"The suite plays {name} with {SUITE[name]:,} buyers, not {problem.n:,}. For its figures, "
        f"pass --buyers {SUITE[name]}, or n_buyers={SUITE[name]}."
    ]


def _on_comparison(result: "Comparison") -> Iterator[str]:
    if needed := result.episodes_needed:
        yield (
            f"Rare large arrivals weigh so much here that {len(result.played):,} episodes give no "
            "interval, and the means and the ranking can be far off. An interval needs "
            f"{needed:,} episodes."
        )
    for contestant in result.contestants:
        for run in contestant.runs:
            yield from (f"{contestant.label} {caveat}" for caveat in run.caveats())
        yield from _on_tuning(contestant, result)


def _on_tuning(contestant: Contestant, result: "Comparison") -> Iterator[str]:
    label = contestant.label
    found = [contestant.details.get(key, []) for key in ("parameters", "tuning")]
    for values, effort in zip(*(x if isinstance(x, list) else [x] for x in found), strict=True):
        if effort["horizon"] < result.problem.n or effort["episodes"] < _FEW_EPISODES:
            steps = counted(effort["horizon"], result.problem.step_noun)
            short = f", not {result.problem.n:,}," if effort["horizon"] < result.problem.n else ""
            yield (
                f"{label} was tuned on {counted(effort['episodes'], 'episode')} of {steps}{short} "
                "and may be far from its best. Buy a larger search with NAME:tuned,effort=10."
            )
        if only_hindsight(result.problem):
            yield f"{label} was tuned on the replayed rows, in random order, which is hindsight."
        for name in effort["at_edge"]:
            yield f"{label} chose {name}={values[name]:g}, at the edge of the range searched."


def _keywords(problem: Problem) -> dict[str, Any]:
    if not isinstance(problem, FisherProblem):
        return problem.keywords()
    # Not its `keywords()`, which spell out a table of any size and keep the utility inside it.
    s, market = problem.constants, problem.market
    return {
        "utility": market.utility,
        "rho": market.rho,
        "capacity": None if np.array_equal(s.c, s.n * market.supply) else s.c.tolist(),
        "penalty": problem.penalty,
        "ties": TIES[s.rules.ties],
        "tie_tolerance": s.rules.tie_tolerance,
        "stock": "hard" if s.rules.hard else "soft",
        "whole_units": s.rules.whole,
        "replay": isinstance(problem.arrivals, Replay),
        "forecast": problem.forecast and problem.forecast.name,
    }


def _text(value: Any) -> str:
    if not isinstance(value, list):
        return f"{value:.10g}" if isinstance(value, float) else str(value)
    if len(set(value)) == 1:
        return _text(value[0])
    return (
        f"[{', '.join(map(_text, value[:_LONGEST_LIST]))}{', ...' * (len(value) > _LONGEST_LIST)}]"
    )
