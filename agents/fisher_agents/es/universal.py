"""Trains the purchases form on fresh random markets, and chooses it on other random markets."""

from pathlib import Path
from typing import Any

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_agents.checkpoint import Budget, Checkpoint
from fisher_agents.es.form import Form
from fisher_agents.es.learner import EsLearner
from fisher_agents.es.markets import random_problem
from fisher_agents.es.population import row_returns
from fisher_agents.es.purchases.form import PurchasesForm
from fisher_agents.folder import CHECKPOINT
from fisher_agents.record import Record
from fisher_agents.run import Run
from fisher_agents.validation import SEED, Validation
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem
from fisher_gym.core.simd import WIDTH
from fisher_gym.core.streams import split_number
from fisher_gym.evaluation.rollout import Episodes

_OPTIONS = {"population": 96, "episodes": 16, "sigma": 1.5, "learning_rate": 0.7}
_VALIDATION_EPISODES = 64


def train_universal(folder: Path, steps: int, seed: int, validation_markets: int = 48) -> Agent:
    """Train for `steps` in all, going on from the folder's checkpoint if it has one."""
    record = Record(
        env="FisherMarket-v0",
        keywords={},
        algorithm="es",
        options=_OPTIONS,
        seeds={"training": seed, "validation": SEED},
        validation={"score": "shortfall", "episodes": validation_markets * _VALIDATION_EPISODES},
    )
    past = Checkpoint.read(folder / CHECKPOINT) if (folder / CHECKPOINT).exists() else None
    if past and (past.record.seeds, past.record.options) != (record.seeds, record.options):
        raise ValueError(f"{folder} holds a run with another seed or algorithm. Choose another.")
    validation, spent = (
        RandomMarkets(validation_markets),
        past.record.effort["steps"] if past else 0,
    )
    seeds = np.random.SeedSequence([split_number("train"), seed], spawn_key=[int(spent)])
    learner = _UniversalLearner(validation.problem, {}, seeds, _OPTIONS)
    run = Run(record, {}, learner, validation, folder)
    if past:
        run.restore(past)
    return run.finish(Budget(steps), {}, progress=True)


def _in_budgets(problem: Any, shortfall: float) -> float:
    """Return a shortfall in mean budgets, kept away from 0."""
    return max(shortfall, 0) / problem.constants.mean_budget + 0.5


class _UniversalLearner(EsLearner):
    """Each of a generation's episodes is in a market of its own, and counts by relative loss."""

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
            problem, seed = random_problem(self._rng), int(self._rng.integers(1 << 63))
            form = PurchasesForm(problem, now, {}).play_as(players)
            optimum = problem.optimum(Episodes(seed, "train", 0, WIDTH + 1).keys)
            returns, steps = row_returns(problem, form, seed, numbers)
            shortfall = optimum[numbers] - returns
            usual = _in_budgets(problem, shortfall[members:].mean() + shortfall[members:].std() / 2)
            losses += shortfall[:members] / (usual * problem.constants.mean_budget)
            self._steps += steps
        return losses / self._episodes


class RandomMarkets(Validation):
    """The geometric mean over fixed validation markets of the shortfall, in mean budgets."""

    def __init__(self, markets: int) -> None:
        rng = np.random.default_rng([split_number("validation"), SEED])
        self._each = [Validation(random_problem(rng), _VALIDATION_EPISODES) for _ in range(markets)]
        self.problem: Problem = self._each[0].problem
        self.score, self.episodes = (
            "shortfall",
            Episodes(SEED, "validation", 0, markets * _VALIDATION_EPISODES),
        )

    def __call__(self, policy: Any) -> float:
        scores = [
            _in_budgets(one.problem, one(PurchasesForm(one.problem, policy.weights, {})))
            for one in self._each
        ]
        return float(np.exp(np.log(scores).mean()))
