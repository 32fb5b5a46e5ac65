"""Trains the purchases form on fresh markets of a family."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import Form
from fisher_agents.es.learner import EsLearner
from fisher_agents.es.population import row_returns
from fisher_agents.es.purchases.form import PurchasesForm
from fisher_gym.core.arrays import Floats
from fisher_gym.core.simd import WIDTH
from fisher_gym.evaluation.rollout import Episodes

_OPTIONS = {"population": 96, "episodes": 16, "sigma": 1.5, "learning_rate": 0.7}


def _in_budgets(problem: Any, shortfall: float) -> float:
    """Return a shortfall in mean budgets, kept away from 0."""
    return max(shortfall, 0) / problem.constants.mean_budget + 0.5


class FamilyLearner(EsLearner):
    """Each of a generation's episodes is in a market of its own, and counts by relative loss."""

    def __init__(
        self,
        problem: Any,
        transforms: Mapping[str, bool],
        seeds: np.random.SeedSequence,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(problem.member(0, "train"), transforms, seeds, _OPTIONS | dict(options))
        self._family, self.default_steps = problem, 100_000_000

    def _choose(self) -> tuple[type[Form], dict[str, Any]]:
        return PurchasesForm, {}

    def _loss(self, population: Arrays) -> Floats:
        # Extra rows play the present agent in other episodes, to size up the market. Sizing it up
        # on the members' own episode would discount the disasters that they should learn to avoid.
        now, members = self._search.weights(), self._members
        players = {k: np.concatenate([population[k], [now[k]] * WIDTH]) for k in now}
        numbers = np.maximum(np.arange(members + WIDTH) - members + 1, 0)
        losses, self._steps = np.zeros(members), 0
        for _ in range(self._episodes):
            problem = self._family.member(int(self._rng.integers(1 << 52)), "train")
            seed = int(self._rng.integers(1 << 63))
            form = PurchasesForm(problem, now, {}).play_as(players)
            optimum = problem.optimum(Episodes(seed, "train", 0, WIDTH + 1).keys)
            returns, steps = row_returns(problem, form, seed, numbers)
            shortfall = optimum[numbers] - returns
            usual = _in_budgets(problem, shortfall[members:].mean() + shortfall[members:].std() / 2)
            losses += shortfall[:members] / (usual * problem.constants.mean_budget)
            self._steps += steps
        return losses / self._episodes
