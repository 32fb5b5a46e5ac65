"""The line on a terminal that shows a long solve's gap as it falls."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

Watch = Callable[[Callable[[], float]], None]
"""Called after each step, with a function that estimates the gap as a share of the total budget."""

_PAUSE = 1.0  # seconds before the first figure, and between two


@contextmanager
def showing_gap() -> Iterator[Watch]:
    """Yield a `Watch` that writes to standard error, if that is a terminal."""
    console, shown = Console(stderr=True), time.monotonic()
    status = console.status("")

    def watch(gap: Callable[[], float]) -> None:
        nonlocal shown
        if console.is_terminal and time.monotonic() - shown >= _PAUSE:
            status.update(f"Solving: the gap is about {gap():.0e}. Ctrl-C stops.")
            status.start()
            shown = time.monotonic()

    try:
        yield watch
    finally:
        status.stop()
