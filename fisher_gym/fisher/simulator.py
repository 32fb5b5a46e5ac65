"""The simulator of the Fisher market."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.fisher import columns as at
from fisher_gym.fisher import selling
from fisher_gym.fisher.dynamics import Queue, bundle_step, one_good_step
from fisher_gym.fisher.plans import Plans
from fisher_gym.fisher.queue import BuyerQueue

_Arrays = tuple[Floats, Floats, Queue, Keys, Floats, Bools]  # that the step kernels take


class Sales(NamedTuple):
    """One buyer's visit to each row. The arrays are the simulator's own, and are soon overwritten.

    Attributes:
        served: The rows that had a buyer. The others have a frame of zeros.
        frame: What each of those buyers alone bought, paid and gained.
        table: With `queue`, the buyers as `dynamics.last_buyer` finds them. A good that is not on
            offer has no value there, and a buyer who wants nothing on offer has no budget.
    """

    served: Bools
    frame: Floats
    table: Floats
    queue: Queue


class FisherSimulator(Simulator):
    """Episodes of one Fisher market, or of one for each row. The observation is the `state`.

    Attributes:
        watchers: Functions that are called after every buyer, even within a price period, with
            the simulator and the `Sales`. Lots change only after that.
    """

    def __init__(self, problem: Problem, plans: Plans, batch: int, split: str) -> None:
        super().__init__(problem, batch, split)
        if len(plans.each) not in (1, batch):
            raise ValueError(f"{len(plans.each)} markets need as many rows, not {batch}.")
        self.plans, self.queue, m = plans, BuyerQueue(plans, batch), plans.m
        self.observation = self.state = np.zeros((batch, m + 1))
        self.watchers: dict[str, Callable[[Any, Sales], None]] = {}
        self._queued = 0  # buyers that every row has been drawn
        market = plans.constants, self.queue.table, self.queue.index
        self._arrays = *market, self.keys, self.state, self.done
        self._offered = np.zeros((batch, 1 + m))
        self._own_row = np.arange(batch, dtype=np.int32)[None]
        self._agenda = np.zeros((batch, len(selling.AGENDA)))
        self._written_off = np.zeros((batch, m))

    def closing(self) -> Info:
        """Return each good's `overuse` so far."""
        return {"overuse": self._written_off + np.maximum(-self.state[:, at.STOCK], 0)}

    def _start(self, rows: Ints) -> None:
        opening = self.plans.constants[:, at.OPENING, : self.plans.m]
        self.state[rows, at.STOCK] = opening[rows] if len(opening) > 1 else opening
        self.state[rows, at.SERVED] = 0
        self.queue.clear(rows)
        self._queued = 0
        if schedule := self.plans.schedule:
            selling.start(schedule.buyers, self.keys, rows, self._agenda, self._written_off)

    def _advance(self, actions: Floats, frame: Floats) -> int:
        if self.plans.schedule:
            return self._serve_period(actions, frame)
        if not self._queued:
            self._draw_buyers()
        if not self.watchers:
            return self._serve(self._arrays, actions, frame)
        sales = Sales(~self.done, frame, self.queue.table, self.queue.index)
        ended = self._serve(self._arrays, actions, frame)
        if ended != REFUSED:
            self._show(sales)
        return ended

    def _serve(self, arrays: _Arrays, actions: Floats, frame: Floats) -> int:
        """Serve one buyer in each row that is not idle."""
        ended = one_good_step(*arrays, actions, frame) if self.plans.any_one_good else 0
        if self.plans.steps:
            for utility, step in self.plans.steps.items():
                ended += bundle_step(utility, step, *arrays, actions, frame)
        if ended < 0:  # a bad action is refused by every kernel
            return REFUSED
        self._queued -= 1
        return ended

    def _serve_period(self, actions: Floats, frame: Floats) -> int:
        """Serve each row's buyers at one price, until its period or its episode is over."""
        if not all_finite(actions, self.done):
            return REFUSED
        plans, state, agenda, m = self.plans, self.state, self._agenda, self.plans.m
        assert plans.schedule
        _, periods, starts, lots = plans.schedule
        drawn = self.queue.table, self.queue.index
        table, queue = (self._offered, self._own_row) if plans.any_withheld else drawn
        finished, resting, idle = self.done.copy(), self.done.copy(), self.done.copy()
        arrays = plans.constants, table, queue, self.keys, state, idle
        sale, width = frame, at.frame_width(m)
        if plans.any_held or frame.shape[1] > width:
            sale, frame[:] = np.empty((len(frame), width)), 0.0
        ended, waiting = 0, 1
        while waiting:
            if not self._queued:
                self._draw_buyers()
            if plans.any_withheld:
                selling.offer(lots, agenda, *drawn, state, self._offered)
            self._serve(arrays, actions, sale)
            if plans.any_withheld:
                selling.leave_out(self._offered, sale)
            if sale is not frame:
                selling.add_sale(resting, sale, frame, m)
            if frame.shape[1] > width:
                selling.reveal(resting, agenda, *drawn, state, frame)
            if self.watchers:
                self._show(Sales(~resting, sale, table, queue))
            over, waiting = selling.move_on(
                periods, starts, lots, agenda, self._written_off, state, self.done, resting, idle
            )
            ended += over
        if lots.shape[1] > 1:
            selling.total_overuse(finished, self._written_off, state, frame)
        return ended

    def _show(self, sales: Sales) -> None:
        for watcher in self.watchers.values():
            watcher(self, sales)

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
