"""Shares the rows of a batch among threads, for kernels that are slow enough to gain from it.

Only our own solvers run on those threads, and they treat each row by itself. So results are the
same for any number of them, and the code of a user's policy or market stays on the calling thread.
"""

import functools
import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from numba.core import config

_SECONDS_PER_THREAD = 1e-3  # starting a thread costs about a tenth of this
_PIECES_PER_THREAD = 8  # rows differ in cost, so threads take pieces as they come free

_ONE_CORE = ContextVar("one_core", default=False)


class RowThreads:
    """Runs one kernel at each step of a batch, on as many threads as its last run was worth."""

    def __init__(self) -> None:
        self._seconds = 0.0

    def run(self, call: Callable[[slice], Any], rows: int) -> list[Any]:
        """Return `call(piece)` for each of some slices that together cover the rows."""
        if rows == 1:
            return [call(slice(0, 1))]
        threads = int(self._seconds / _SECONDS_PER_THREAD)
        if threads > 1:
            threads = 1 if _ONE_CORE.get() else min(threads, rows, cores())
        if threads <= 1:
            result, self._seconds = _timed(call, slice(0, rows))
            return [result]
        count = min(threads * _PIECES_PER_THREAD, rows)
        edges = [rows * i // count for i in range(count + 1)]
        pieces = itertools.starmap(slice, itertools.pairwise(edges))
        with ThreadPoolExecutor(threads) as pool:  # one that lived on would be dead after a fork
            results, seconds = zip(*pool.map(functools.partial(_timed, call), pieces), strict=True)
        self._seconds = sum(seconds)
        return list(results)


@functools.cache
def cores() -> int:
    """Return how many cores this process may use, which `NUMBA_NUM_THREADS` can lower."""
    import joblib  # slow to import, and the only one that knows a container's limit

    settings: Any = config
    return min(joblib.cpu_count(), settings.NUMBA_NUM_THREADS)


def on_one_core(call: Callable[[], Any]) -> Any:
    """Return `call()`, whose kernels start no threads, since other workers have the cores."""
    before = _ONE_CORE.set(True)
    try:
        return call()
    finally:
        _ONE_CORE.reset(before)


def _timed(call: Callable[[slice], Any], piece: slice) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(piece), time.perf_counter() - start
