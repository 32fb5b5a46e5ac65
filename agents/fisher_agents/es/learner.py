"""`--algo es`: the evolution strategy on one problem."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_agents.es.form import Form, qualified
from fisher_agents.es.lookahead.form import FieldForm, LookaheadForm
from fisher_agents.es.options import Options, inherited, started
from fisher_agents.es.population import population_returns
from fisher_agents.es.search import paired
from fisher_agents.es.small import SmallForm
from fisher_agents.es.stock import StockForm
from fisher_agents.learner import Learner
from fisher_agents.storage import SHIPPED
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.rollout import Episodes

# The first form that fits a problem is its default.
_FORMS: dict[str, type[Form]] = {
    "lookahead": LookaheadForm,
    "field": FieldForm,
    "stock": StockForm,
    "mlp": SmallForm,
}
_DEFAULTS = {
    "lookahead": {"population": 64, "sigma": 1.2, "start": str(SHIPPED / "lookahead")},
    "field": {"population": 64, "sigma": 1.2, "start": str(SHIPPED / "field"), "paired": True},
}
_GENERATIONS = 150  # in a default run, unless that makes one longer than `_LONGEST_ROUND`
_LONGEST_ROUND = 400_000  # env steps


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
        fitting = [name for name, form in _FORMS.items() if form.can_train(problem, transforms)]
        self._given, self._defaults = options, {name: _DEFAULTS.get(name, {}) for name in fitting}
        self._rng, self._losses, self._steps = np.random.default_rng(seeds), np.zeros(1), 0
        self._begin(Options.of(options, self._defaults))

    def _begin(self, options: Options) -> None:
        self._options, self._form = options, _FORMS[options.form]
        self._config = self._form.config_for(self.transforms)
        priors = self._form.priors(self.problem, self._config, self._rng)
        start = options.start_agent(self.problem)
        self._search = options.search(started(priors, start), self._rng)
        self._inherited = inherited(start)
        self._player = self._form(self.problem, self._search.weights(), self._config)
        self.default_steps = self._player.affordable_steps(self.problem)
        steps = min(self.default_steps // _GENERATIONS, _LONGEST_ROUND)
        self._episodes = options.episodes or max(steps // (options.population * self.problem.n), 1)

    def advance(self, progress: float) -> int:
        self._losses = self._search.step(self._loss, progress)
        return self._steps

    def _loss(self, population: Arrays) -> Floats:
        episodes = Episodes(int(self._rng.integers(1 << 63)), "train", 0, self._episodes)
        form, members = self._player.play_as(population), self._options.population
        returns, self._steps = population_returns(self.problem, form, members, episodes)
        losses = -returns.mean(axis=0)
        return paired(losses) if self._options.paired else losses

    def agent(self) -> Agent:
        weights = self._search.weights()
        if self._inherited:  # so that it keeps its start's skill under the other kind of stock
            player: Any = self._player
            regime = player.regime(player.setting)
            weights = self._inherited | {qualified(regime, name): x for name, x in weights.items()}
        return self._form(self.problem, weights, self._config)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self._search.state(), {"form": self._options.form}

    def restore(self, arrays: Arrays, values: dict[str, Any]) -> None:
        if "form" not in values and "stock" in self._defaults:  # a checkpoint of the first release
            self._begin(Options.of({**self._given, "form": "stock"}, self._defaults))
        self._search.restore(arrays)

    def diagnostics(self) -> dict[str, float]:
        return {"es/mean_loss": self._losses.mean(), "es/loss_spread": self._losses.std()}
