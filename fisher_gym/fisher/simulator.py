"""The simulator of the Fisher market."""

import math
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.problem import Problem
from fisher_gym.core.simulator import REFUSED, Simulator
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.dynamics import bundle_step, one_good_step
from fisher_gym.fisher.plans import Plans
from fisher_gym.fisher.queue import BuyerQueue


class FisherSimulator(Simulator):
    """Episodes of one Fisher market, or of one for each row. The observation is the `state`."""

    def __init__(self, problem: Problem, plans: Plans, batch: int, split: str) -> None:
        super().__init__(problem, batch, split)
        if len(plans.each) not in (1, batch):
            raise ValueError(f"{len(plans.each)} markets need as many rows, not {batch}.")
        self.plans, self.queue = plans, BuyerQueue(plans, batch)
        self.observation = self.state = np.zeros((batch, plans.m + 1))
        self._queued = 0  # steps that every row has buyers for
        market = plans.constants, self.queue.table, self.queue.index
        self._arrays = *market, self.keys, self.state, self.done

    def _start(self, rows: Ints) -> None:
        capacity = self.plans.constants[:, at.C, : self.plans.m]
        self.state[rows, at.STOCK] = capacity[rows] if len(capacity) > 1 else capacity
        self.state[rows, at.SERVED] = 0
        self.queue.clear(rows)
        self._queued = 0

    def _advance(self, actions: Floats, frame: Floats) -> int:
        if not self._queued:
            self._draw_buyers()
        ended = one_good_step(*self._arrays, actions, frame) if self.plans.any_one_good else 0
        if self.plans.steps:
            for utility, step in self.plans.steps.items():
                ended += bundle_step(utility, step, *self._arrays, actions, frame)
        if ended < 0:  # a bad action is refused by every kernel
            return REFUSED
        self._queued -= 1
        return ended

    def step_through(self, kernel: Any, action: Floats, out: Any) -> float:
        """Step one row by a kernel that wraps `one_good_step`, and returns NaN if that refuses."""
        if not self._queued:
            self._draw_buyers()
        frame = np.empty(self._frame_shape)
        result = kernel(*self._arrays, action, frame, out)
        if math.isnan(result):
            raise ValueError(f"{self._refusal(action[None])} The episode is as it was.")
        self.frame = frame
        self._queued -= 1
        return result

    def _draw_buyers(self) -> None:
        self._queued = self.queue.fill(self.keys, self.state[:, at.SERVED], self.done)
