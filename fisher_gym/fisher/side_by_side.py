"""Several Fisher problems as one batch, in which each row has its own market and horizon."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.problem import Info, Knows, Problem, box
from fisher_gym.fisher.columns import SERVED, STOCK, info_fields
from fisher_gym.fisher.plans import Plans
from fisher_gym.fisher.problem import FisherProblem, fisher_scores
from fisher_gym.fisher.scaling import FisherScaling
from fisher_gym.fisher.setting import FisherSetting, stacked
from fisher_gym.fisher.simulator import FisherSimulator


class SideBySide(Problem):
    """Row `i` of a batch plays `problems[i]`, exactly as it would alone.

    Markets with fewer goods than the widest are padded with goods that have no stock and that
    nobody wants. A row that has finished stands still while the others go on.
    """

    env_id, told = FisherProblem.env_id, FisherProblem.told

    def __init__(self, problems: Sequence[FisherProblem]) -> None:
        self.problems = problems
        self.constants = s = stacked([problem.constants for problem in problems])
        self.n, m = int(np.max(s.n)), int(np.max(s.m))
        self.fields, self.revealed = info_fields(m, False), info_fields(m, True)
        low, high = np.full(m + 1, -np.inf), np.empty(m + 1)
        low[SERVED], high[SERVED], high[STOCK] = 0, self.n, s.c.max(axis=0)
        self.observation_space = box(low, high)
        self.action_space = box(s.low.min(axis=0), s.high.max(axis=0))

    def simulator(self, batch: int, split: str) -> FisherSimulator:
        plans = Plans.of(*(problem.plan() for problem in self.problems))
        return FisherSimulator(self, plans, batch, split)

    def setting(self, knows: Knows) -> FisherSetting:
        return stacked([problem.setting(knows) for problem in self.problems])

    def scaling(self) -> FisherScaling:
        return FisherScaling(*(problem.constants for problem in self.problems))

    def optimum(self, keys: Keys) -> Floats:
        pairs = zip(self.problems, keys[:, None], strict=True)
        return np.concatenate([problem.optimum(key) for problem, key in pairs])

    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        return fisher_scores(self.constants, totals, observation, optimum)

    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        raise ValueError("Markets side by side have no one picture. Draw each problem by itself.")

    def keywords(self) -> dict[str, Any]:
        return {"problems": [problem.keywords() for problem in self.problems]}
