"""Spreads work over joblib's workers, with a progress bar."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from rich.console import Console
from rich.progress import track

from fisher_gym.core.threads import on_one_core


@dataclass(frozen=True)
class Workers:
    """`jobs` of joblib's workers. By default, the calling process alone."""

    jobs: int | None = 1
    progress: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and (not isinstance(self.jobs, Integral) or self.jobs == 0):
            raise ValueError(
                f"jobs must be a number of workers, or -1 for one per core, not {self.jobs!r}."
            )

    def run(self, title: str, calls: Sequence[Callable[[], Any]]) -> Iterable[Any]:
        """Return the results of the calls in order, as they come if the back end can do that."""
        backend, _ = get_active_backend()
        if effective_n_jobs(self.jobs) != 1:
            calls = [partial(on_one_core, call) for call in calls]
        if self.jobs == 1:
            results = (call() for call in calls)
        elif backend.supports_return_generator:
            # Workers share large arrays copy-on-write, since a policy may write into its own.
            parallel = Parallel(n_jobs=self.jobs, return_as="generator", mmap_mode="c")
            results = parallel(delayed(call)() for call in calls)
        else:  # such as multiprocessing, whose plain pickles cannot hold a lambda either
            wrapped = (delayed(wrap_non_picklable_objects(call))() for call in calls)
            results = Parallel(n_jobs=self.jobs)(wrapped)
        console = Console(stderr=True, force_jupyter=False)
        if not (self.progress and console.file.isatty()):  # Rich takes Jupyter for a terminal
            return results
        return track(results, title, len(calls), console=console, transient=True)
