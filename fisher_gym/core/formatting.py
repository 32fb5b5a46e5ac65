"""Names, counts and numbers as text for tables and figures."""

import math
import re
from collections.abc import Sequence
from typing import Any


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


def with_seeds(label: str, seeds: int) -> str:
    """Return a policy's label, with its number of training seeds if there are several."""
    return f"{label} ({seeds} seeds)" if seeds > 1 else label


def plus_minus(value: float, low: float, high: float) -> str:
    """Return `value ± half-width`, with the digits that the interval supports."""
    if math.isnan(value):
        return "n/a"
    half = max(high - value, value - low)
    if not half > 1e-9 * abs(value):
        return f"{value + 0.0:,.6g}"
    digits = max(1 - math.floor(math.log10(half)), 0)
    if digits > 6:
        return f"{value:.3g} ± {half:.2g}"
    return f"{value:,.{digits}f} ± {half:,.{digits}f}"


def ratio_text(value: float, low: float = math.nan, high: float = math.nan) -> str:
    """Return `0.842 [0.811, 0.873]`, or the ratio alone if its interval is unknown or a point."""
    if math.isnan(value):
        return "n/a"
    digits = 3 if value < 10 else 1
    text, *ends = (f"{number:,.{digits}f}" for number in (value, low, high))
    return f"{text} [{', '.join(ends)}]" if low < high else text


def span_text(least: int, most: int) -> str:
    """Return `2 to 4`, or `5` for a span of one number."""
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def pages(items: Sequence[Any], most: int) -> list[Sequence[Any]]:
    """Cut items into the fewest pages of at most `most`, about equally full."""
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
