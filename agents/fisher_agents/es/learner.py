"""`--algo es`: the evolution strategy as an algorithm of the training loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_agents.es.form import Form
from fisher_agents.es.population import population_returns
from fisher_agents.es.search import Search
from fisher_agents.es.small import SmallForm
from fisher_agents.es.stock import StockForm
from fisher_agents.learner import Learner
from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import check_keywords
from fisher_gym.core.limits import count, number
from fisher_gym.core.problem import Problem
from fisher_gym.core.simd import WIDTH
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.fisher.problem import FisherProblem

_ROUND = 400_000  # env steps in a generation, by default
_WORK = 15_000_000_000


@dataclass
class _Options:
    population: int = 96
    episodes: int | None = None
    sigma: float = 1.0
    learning_rate: float = 1.0


class EsLearner(Learner):
    """Each generation plays every member on the same fresh buyers, and ranks them by true return.

    Common buyers cancel the luck of the draw, and with it any term that shaping could remove.
    """

    def __init__(
        self,
        problem: Problem,
        transforms: Mapping[str, bool],
        seeds: np.random.SeedSequence,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(problem, transforms, seeds, options)
        check_keywords(_Options, options, "option of es")
        chosen = _Options(**options)
        self._members = count("population", chosen.population, 4096, least=WIDTH)
        if self._members % WIDTH:
            raise ValueError(f"population must be a multiple of {WIDTH}, not {self._members}.")
        self._episodes = max(_ROUND // (self._members * problem.n), 1)
        if chosen.episodes is not None:
            self._episodes = count("episodes", chosen.episodes, 1 << 16)
        self._rng = np.random.default_rng(seeds)
        self._form, self._config = self._choose()
        priors = self._form.priors(problem, self._config, self._rng)
        # A step costs about as much as its frame is wide, and five times more outside a kernel.
        work = _WORK if self._form is StockForm else _WORK // 5
        self.default_steps = work // (problem.frame_width + 10)
        sigma = number("sigma", chosen.sigma, 1e-6, 100)
        rate = number("learning_rate", chosen.learning_rate, 1e-6, 1)
        self._search = Search(priors, self._members, sigma, rate, self._rng)
        self._losses, self._steps = np.zeros(1), 0

    def _choose(self) -> tuple[type[Form], dict[str, Any]]:
        """Return the form and its config. The stock form is a scaling in itself."""
        if isinstance(self.problem, FisherProblem) and all(self.transforms.values()):
            return StockForm, {}
        scaled = {name: self.transforms[name] for name in ("scale_action", "scale_observation")}
        return SmallForm, {"activation": "tanh"} | scaled

    def advance(self, progress: float) -> int:
        self._losses = self._search.step(self._loss, progress)
        return self._steps

    def _loss(self, population: Arrays) -> Floats:
        episodes = Episodes(int(self._rng.integers(1 << 63)), "train", 0, self._episodes)
        form = self._player(self.problem).play_as(population)
        returns, self._steps = population_returns(self.problem, form, self._members, episodes)
        return -returns.mean(axis=0)

    def _player(self, problem: Problem) -> Form:
        return self._form(problem, self._search.weights(), self._config)

    def agent(self) -> Agent:
        return self._player(self.problem)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self._search.state(), {}

    def restore(self, arrays: Arrays, values: dict[str, Any]) -> None:
        self._search.restore(arrays)

    def diagnostics(self) -> dict[str, float]:
        return {"es/mean_loss": self._losses.mean(), "es/loss_spread": self._losses.std()}
