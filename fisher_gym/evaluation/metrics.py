"""Users' own scores: functions from an episode's trace to a number."""

import math
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.traces import tracer_of

Metrics = Mapping[str, Callable[[pd.DataFrame], Any]]

# What results call their columns and keys, apart from the scores.
_COLUMNS = ("policy", "rank", "knows", "episodes", "runs", "behind", "seconds_per_decision")
_COLUMNS_AT_TIMES = ("episodes_needed", "parameters", "tuning", "market", "skipped")
_OF_EPISODES = ("run", "episode", "optimum")
_ENDINGS = ("_low", "_high", "_slope", "_slope_reason")
_LARGEST = 1e150  # an interval squares it


def checked_metrics(metrics: Any, problem: Problem) -> Metrics:
    """Return the user's functions by name. Bad ones are refused before any tuning starts."""
    if metrics is None:
        return {}
    if not isinstance(metrics, Mapping):
        raise ValueError(
            "metrics is a dict from a name to a function of an episode's trace, as in "
            f"metrics={{'total': lambda trace: trace['reward'].sum()}}. It got {metrics!r:.100}."
        )
    for name, function in metrics.items():
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"A metric's name must be text that is not blank, not {name!r}.")
        if not callable(function):
            raise ValueError(
                f"Metric {name!r} must be a function of an episode's trace, not {function!r:.100}."
            )
    check_names(metrics, [*problem.reported, *problem.everyday], problem)
    if metrics:
        tracer_of(problem)
    return dict(metrics)


def check_names(names: Collection[str], scores: Collection[str], problem: Problem) -> None:
    """Refuse a metric whose columns would be mistaken for others, given the built-in scores."""
    taken = {*_COLUMNS, *_COLUMNS_AT_TIMES, *_OF_EPISODES, *scores, problem.horizon_keyword}
    taken |= {f"{problem.step_noun}s", *(f"episode_{score}" for score in scores)}
    taken |= {name + ending for name in (*scores, *names, "behind") for ending in _ENDINGS}
    for name in names:
        if name in taken or name.endswith("_ci"):
            raise ValueError(
                f"A metric cannot be named {name!r}: results use that name, or its ending, for a "
                "column of their own. Choose another."
            )


def measured(
    metrics: Metrics, traces: Iterable[pd.DataFrame], episodes: Iterable[int], label: str
) -> dict[str, Floats]:
    """Return each metric's value in these episodes of a policy, with NaN where it has none."""
    values: dict[str, list[float]] = {name: [] for name in metrics}
    for episode, trace in zip(episodes, traces, strict=True):
        for name, function in metrics.items():
            try:
                values[name].append(_number(function(trace.copy())))  # which it may change
            except Exception as error:
                raise ValueError(
                    f"Metric {name!r} failed on episode {episode} of policy {label!r}. "
                    f"{type(error).__name__}: {error}"
                ) from error
    return {name: np.array(each) for name, each in values.items()}


def _number(value: Any) -> float:
    if value is pd.NA:
        return math.nan
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(f"It must return one number, but it returned a {type(value).__name__}.")
    if abs(number := float(value)) > _LARGEST:
        raise OverflowError(f"It returned {number:g}. Return NaN to leave an episode out.")
    return number
