"""`--algo es --family`: the evolution strategy on fresh markets of a family."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_agents.es.form import REGIMES, USUAL, CompiledForm, qualified
from fisher_agents.es.lookahead.form import FieldForm, LookaheadForm
from fisher_agents.es.options import Options, started
from fisher_agents.es.population import row_returns
from fisher_agents.es.purchases.form import PurchasesForm
from fisher_agents.es.search import paired
from fisher_agents.learner import Learner
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import MAX_STEPS, count, number
from fisher_gym.core.simd import WIDTH
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.family.family import PROBLEMS_PER_SPLIT
from fisher_gym.fisher.problem import FisherProblem

_FORMS: dict[str, type[CompiledForm]] = {
    "purchases": PurchasesForm,
    "lookahead": LookaheadForm,
    "field": FieldForm,
}
_DEFAULTS = {
    "purchases": {"population": 128, "episodes": 8, "sigma": 1.2, "learning_rate": 0.8},
    "lookahead": {
        "population": 64,
        "episodes": 6,
        "sigma": 1.2,
        "learning_rate": 0.8,
        "loudest": 4,
    },
    "field": {
        "population": 112,
        "episodes": 5,
        "sigma": 1.5,
        "learning_rate": 0.2,
        "paired": True,
        "loudest": 4,
        "longest": 150,
    },
}

_STEPS = {"purchases": 300_000_000, "lookahead": 100_000_000, "field": 100_000_000}
_SLACK = 0.2  # mean budgets, which keep a market's usual shortfall away from 0
_USUAL_WORK = 2500  # buyers times goods, in a problem that is played once
_MOST_REPEATS = 4
_TRUSTED = 4  # problems, with fewer than which a search takes a shorter step


@dataclass
class _Options(Options):
    loudest: float | None = None
    longest: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.loudest is not None:
            self.loudest = number("loudest", self.loudest, 1, 1e6)
        if self.longest is not None:
            self.longest = count("longest", self.longest, MAX_STEPS)


class FamilyLearner(Learner):
    """A generation plays several fresh problems, each of which counts by its relative loss.

    Each regime of market has weights and a search of its own, so that the noise of the common
    regime does not drown the rare ones.
    """

    def __init__(
        self,
        problem: Any,
        transforms: Mapping[str, bool],
        seeds: np.random.SeedSequence,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(problem.member(0, "train"), transforms, seeds, options)
        self._options = chosen = _Options.of(options, _DEFAULTS)
        self._family, self._form = problem, _FORMS[chosen.form]
        self.default_steps = _STEPS[chosen.form]
        self._rng, self._steps = np.random.default_rng(seeds), 0
        priors = self._form.priors(self.problem, {}, self._rng)
        start = chosen.start_agent(self.problem)
        self._searches = {
            regime: chosen.search(started(priors, start, regime), self._rng)
            for regime in self._form.regimes
        }

    def advance(self, progress: float) -> int:
        most = self._options.episodes or 1
        problems = self._problems(len(REGIMES) * most)
        self._steps = 0
        for regime, search in self._searches.items():
            own = [one for one in problems if self._form.regime(one.constants) == regime][:most]
            if own:
                trust = math.sqrt(min(len(own) / _TRUSTED, 1))
                search.step(partial(self._loss, own, search.weights()), progress, trust)
        return self._steps

    def _problems(self, size: int) -> list[FisherProblem]:
        """Draw problems. Long ones teach least per step, so `longest` thins them out."""
        numbers = self._rng.integers(PROBLEMS_PER_SPLIT, size=size)
        problems = [self._family.member(i, "train") for i in numbers.tolist()]
        if self._options.longest is None:
            return problems
        longest = max(self._options.longest, min(one.n for one in problems))
        return [one for one in problems if self._rng.random() < longest / one.n]

    def _loss(self, problems: Sequence[FisherProblem], now: Arrays, population: Arrays) -> Floats:
        players = {name: np.concatenate([population[name], [now[name]] * WIDTH]) for name in now}
        forms = (self._form(problem, now, {}).play_as(players) for problem in problems)
        losses = np.array(list(map(self._relative_losses, problems, forms)))
        if self._options.paired:
            losses = paired(losses)
        if self._options.loudest is None:
            return losses.sum(axis=0)
        spreads = losses.std(axis=1) + 1e-12
        return np.minimum(self._options.loudest * np.median(spreads) / spreads, 1) @ losses

    def _relative_losses(self, problem: FisherProblem, form: CompiledForm) -> Floats:
        """Return each member's loss, in units of the problem's usual shortfall.

        Extra rows play the present agent in other episodes, to find that shortfall. Finding it on
        the members' own episodes would discount the disasters that they should learn to avoid.
        """
        s, members = problem.constants, self._options.population
        seed = int(self._rng.integers(1 << 63))
        repeats = min(math.ceil(math.sqrt(_USUAL_WORK / (s.n * s.m))), _MOST_REPEATS)
        extra = np.arange(repeats * WIDTH).reshape(repeats, WIDTH)
        common = np.repeat(extra.size + np.arange(repeats)[:, None], members, axis=1)
        returns, steps = row_returns(problem, form, seed, np.hstack([common, extra]).ravel())
        own, others = np.hsplit(returns.reshape(repeats, -1) / s.mean_budget, [members])
        optimum = problem.optimum(Episodes(seed, "train", 0, WIDTH).keys) / s.mean_budget
        shortfall = optimum - others[0]
        self._steps += steps
        return -own.mean(axis=0) / (max(shortfall.mean() + shortfall.std() / 4, 0) + _SLACK)

    def agent(self) -> Agent:
        """A regime that has not come up is left to the usual weights."""
        weights = {
            qualified(regime, name): array
            for regime, search in self._searches.items()
            for name, array in search.weights().items()
            if search.generation or regime == USUAL or self._options.start
        }
        return self._form(self.problem, weights, {})

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {
            qualified(regime, name): array
            for regime, search in self._searches.items()
            for name, array in search.state().items()
        }
        return arrays, {}

    def restore(self, arrays: Arrays, values: dict[str, Any]) -> None:
        for regime, search in self._searches.items():
            search.restore({name: arrays[qualified(regime, name)] for name in search.state()})
