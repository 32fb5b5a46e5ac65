"""An episode's trace: a DataFrame with a row per arrival."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import CLOCK, REWARD
from fisher_gym.core.limits import MAX_CELLS, count
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.recorder import Tracer
from fisher_gym.core.simulator import Simulator


class StepsTracer(Tracer):
    """Keeps each step's reward and `info`, and the observation after it."""

    def __init__(self, problem: Problem) -> None:
        self._n, self._fields = problem.n, problem.fields
        widths = {**problem.fields, "observation": problem.observation_space.shape[0]}
        self.labels = {
            name: problem.names if width == len(problem.names) else range(width)
            for name, width in widths.items()
            if width
        }
        self.floats_per_episode = problem.n * (1 + sum(width or 1 for width in widths.values()))

    def start(self, simulator: Simulator) -> None:
        self._simulator, self._steps = simulator, 0
        self._frames, self._observations = (
            np.zeros((len(now), self._n, now.shape[1]))
            for now in (simulator.frame, simulator.observation)
        )

    def after_step(self) -> None:
        self._frames[:, self._steps] = self._simulator.frame
        self._observations[:, self._steps] = self._simulator.observation
        self._steps += 1

    def result(self) -> Info:
        frames, columns = self._frames, self._simulator.problem.columns
        info = {name: frames[..., columns[name]] for name in self._fields}
        return {"reward": frames[..., REWARD], **info, "observation": self._observations}


def tracer_of(problem: Problem) -> Tracer:
    """Return a new tracer, or refuse episodes that are too long to hold."""
    tracer = problem.tracer() or StepsTracer(problem)
    what = f"The number of values that tracing {problem.horizon_text()} holds"
    count(what, tracer.floats_per_episode, MAX_CELLS, way="Use shorter episodes, or no metrics.")
    return tracer


def traces(tracer: Tracer, observation: Floats, noun: str) -> Iterator[pd.DataFrame]:
    """Yield the trace of each episode of a finished batch, given its last observations.

    A name with several columns, such as `purchase`, has their labels on a second level.
    """
    arrays = tracer.result()
    columns = _columns({name: tracer.labels.get(name, [""]) for name in arrays})
    for row, length in enumerate(observation[:, CLOCK].astype(int)):
        values = np.column_stack([array[row, :length] for array in arrays.values()])
        yield pd.DataFrame(values, pd.RangeIndex(length, name=noun), columns, copy=False)


def _columns(labels: dict[str, Any]) -> pd.MultiIndex:
    """Return the columns with their levels in this order, so that pandas takes them as sorted."""
    pairs = [(name, str(label)) for name, each in labels.items() for label in each]
    codes, levels = zip(
        *(pd.Index(level).factorize() for level in zip(*pairs, strict=True)), strict=True
    )
    return pd.MultiIndex(levels, codes)
