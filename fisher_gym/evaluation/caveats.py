"""What a reader must know beside a result: the env's settings, and how far to trust tuning."""

import inspect
from collections.abc import Iterator
from typing import Any

from fisher_gym.core.formatting import counted
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.policies import Contestant

_FEW_EPISODES, _LONGEST_LIST = 16, 6
_IMPLIED = {"arrivals": "iid"}  # a default that no signature states


def settings(problem: Problem) -> str:
    """Return the keywords that are not at their defaults, as ` (ties=first)`, or no text."""
    signature = inspect.signature(type(problem)).parameters
    defaults = {name: parameter.default for name, parameter in signature.items()} | _IMPLIED
    shown = [
        f"{key}={_text(value)}"
        for key, value in problem.shown_keywords().items()
        if key not in ("market", problem.horizon_keyword) and value != defaults.get(key)
    ]
    return f" ({', '.join(shown)})" if shown else ""


def suite_horizon(problem: Problem) -> Iterator[str]:
    """Yield a note if one of the suite's markets is played at another horizon than its own."""
    own = problem.suite.get(problem.market.name, problem.n)
    if own != problem.n:
        yield (
            f"The suite plays {problem.market.name} with {counted(own, problem.step_noun)}, not "
            f"{problem.n:,}. For its figures, pass --buyers {own}, or "
            f"{problem.horizon_keyword}={own}."
        )


def on_contestant(contestant: Contestant, problem: Problem) -> Iterator[str]:
    """Yield the notes on a row's policies and their tuning, each to follow its label."""
    for run in contestant.runs:
        yield from run.caveats()
    for tuning in contestant.tunings:
        episodes, horizon = tuning.effort["episodes"], tuning.effort["horizon"]
        if horizon < problem.n or episodes < _FEW_EPISODES:
            steps = counted(horizon, problem.step_noun)
            short = f", not {problem.n:,}," if horizon < problem.n else ""
            yield (
                f"was tuned on {counted(episodes, 'episode')} of {steps}{short} and may be far "
                "from its best. Buy a larger search with NAME:tuned,effort=10."
            )
        if problem.only_hindsight:
            yield "was tuned on the replayed rows, in random order, which is hindsight."
        for name in tuning.effort["at_edge"]:
            yield f"chose {name}={tuning.parameters[name]:g}, at the edge of the range searched."


def _text(value: Any) -> str:
    if not isinstance(value, list):
        return f"{value:.10g}" if isinstance(value, float) else str(value)
    texts = [_text(item) for item in value]
    if len(set(texts)) == 1 and not isinstance(value[0], list):
        return texts[0]
    if len(texts) > _LONGEST_LIST:
        texts[_LONGEST_LIST:] = ["..."]
    return f"[{', '.join(texts)}]"
