"""Words for tables and figures."""

import re

from fisher_gym.core.problem import Problem


def printable(text: object) -> str:
    """Return users' text with its control characters spelt out, so that none of them acts."""
    controls = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(controls, lambda found: ascii(found[0])[1:-1], str(text))


def counted(number: int, noun: str) -> str:
    """Return `1 episode` or `1,000 episodes`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def spaced(name: str) -> str:
    """Return a score's name as words."""
    return name.replace("_", " ")


def step_noun(problem: Problem) -> str:
    """Return what the horizon counts."""
    return "buyer" if problem.horizon_keyword == "n_buyers" else "step"
