"""The Fisher market's simulator, with a new problem for each episode of each row."""

from collections.abc import Callable, Iterable

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.columns import REWARD
from fisher_gym.core.problem import Problem
from fisher_gym.core.simulator import REFUSED
from fisher_gym.family.family import PROBLEMS_PER_SPLIT
from fisher_gym.family.features import Observer
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.conditions.scaling import plain_states
from fisher_gym.fisher.plans import Plan, Plans
from fisher_gym.fisher.scaling import scaled_prices
from fisher_gym.fisher.shaping import bonuses, follow_buyers
from fisher_gym.fisher.simulator import FisherSimulator

Planner = Callable[[str, Ints], Iterable[tuple[Ints, Plan]]]


class FamilySimulator(FisherSimulator):
    """It takes scaled actions, and gives shaped rewards and features.

    Attributes:
        numbers: The number of the problem that each row plays.
    """

    def __init__(self, problem: Problem, planner: Planner, batch: int, split: str) -> None:
        (goods,) = problem.action_shape
        super().__init__(problem, Plans(batch, goods), batch, split)
        self._planner, self.split, self.numbers = planner, split, np.zeros(batch, np.int64)
        self._observer = Observer(self.plans.constants, batch, goods)
        self.observation = self._observer.features

    def _start(self, rows: Ints) -> None:
        self.numbers[rows] = self.keys[rows] % np.uint64(PROBLEMS_PER_SPLIT)
        planned = [(rows[own], plan) for own, plan in self._planner(self.split, self.numbers[rows])]
        self.plans.assign(planned)
        for own, plan in planned:
            self._observer.assign(own, plan.setting)
        if self.plans.schedule:
            follow_buyers(self)
        super()._start(rows)
        self._observe(rows, self.frame)

    def _advance(self, actions: Floats, frame: Floats) -> int:
        constants, running = self.plans.constants, np.flatnonzero(~self.done)
        schedule = self.plans.schedule
        state = plain_states(constants, schedule, self.state) if schedule else self.state
        ended = super()._advance(scaled_prices(constants, actions, state), frame)
        if ended != REFUSED:
            shaped = frame[:, REWARD] + bonuses(self, frame)
            shaped /= constants[:, at.NUMBERS, at.MEAN_BUDGET]
            frame[running, REWARD] = shaped[running]
            self._observe(running, frame)
        return ended

    def _observe(self, rows: Ints, frame: Floats) -> None:
        columns = self.problem.columns
        prices, purchase = frame[:, columns["prices"]], frame[:, columns["purchase"]]
        self._observer.update(rows, self.plans.schedule, self.state, prices, purchase)
