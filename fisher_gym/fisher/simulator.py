"""The simulator of the Fisher market."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.simulator import REFUSED, Simulator
from fisher_gym.fisher.dynamics import bundle_step, linear_step, packed
from fisher_gym.fisher.queue import BuyerQueue
from fisher_gym.fisher.utility import LINEAR

if TYPE_CHECKING:
    from fisher_gym.fisher.problem import FisherProblem


class FisherSimulator(Simulator):
    """Episodes of a Fisher market. The observation is the whole state."""

    def __init__(self, problem: "FisherProblem", batch: int, split: str) -> None:
        super().__init__(problem, batch, split)
        s = problem.constants
        self.queue = BuyerQueue(problem.arrivals, s.n, len(self.done))
        self._constants, self._first = packed(s), np.append(s.c, 0.0)
        self.one_good = s.rules.rho == LINEAR and not (s.rules.hard or s.rules.whole)
        self._queued = 0

    def _start(self, rows: Ints) -> None:
        self.observation[rows] = self._first
        self.queue.clear(rows)
        self._queued = 0

    def _advance(self, actions: Floats, frame: Floats) -> int:
        queue, state = self.queue, self.observation
        if not self._queued:
            self._queued = queue.fill(self.keys, state[:, -1], self.done)
        ended = (linear_step if self.one_good else bundle_step)(
            self._constants, queue.table, queue.index, self.keys, state, self.done, actions, frame
        )
        self._queued -= ended != REFUSED
        return ended

    def step_through(self, kernel: Any, constants: Floats, action: Floats, out: Any) -> float:
        """Step one row by a kernel that wraps `linear_step`, and returns NaN if that refuses."""
        queue, state, frame = self.queue, self.observation, np.empty(self._frame_shape)
        if not self._queued:
            self._queued = queue.fill(self.keys, state[:, -1], self.done)
        result = kernel(
            constants, queue.table, queue.index, self.keys, state, self.done, action, frame, out
        )
        if result != result:
            raise ValueError(f"{self._refusal(action[None])} The episode is as it was.")
        self.frame = frame
        self._queued -= 1
        return result
