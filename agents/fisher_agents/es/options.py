"""The settings of `--algo es` that a user can change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import HARD, CompiledForm, Prior, qualified
from fisher_agents.es.search import Search
from fisher_agents.storage import load
from fisher_gym.core.errors import check_keywords, unknown
from fisher_gym.core.limits import count, flag, number
from fisher_gym.core.problem import Problem
from fisher_gym.core.simd import WIDTH


@dataclass
class Options:
    """Checked settings. The page on evolved agents says what each means."""

    form: str
    population: int = 96
    episodes: int | None = None
    sigma: float = 1.0
    learning_rate: float = 1.0
    start: str | None = None
    paired: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any], by_form: Mapping[str, Mapping[str, Any]]) -> Self:
        """Return a user's options over the defaults of their form, which is the first if none."""
        check_keywords(cls, given, "option of es")
        form = given.get("form", next(iter(by_form)))
        if form not in list(by_form):
            raise ValueError(unknown("form for this problem", form, by_form))
        return cls(**{"form": form, **by_form[form], **given})

    def __post_init__(self) -> None:
        self.population = count("population", self.population, 4096, least=WIDTH)
        if self.population % WIDTH:
            raise ValueError(f"population must be a multiple of {WIDTH}, not {self.population}.")
        if self.episodes is not None:
            self.episodes = count("episodes", self.episodes, 1 << 16)
        self.sigma = number("sigma", self.sigma, 1e-6, 100)
        self.learning_rate = number("learning_rate", self.learning_rate, 1e-6, 1)
        self.paired = flag("paired", self.paired)

    def start_agent(self, problem: Problem) -> CompiledForm | None:
        """Return the agent that `start` names, if it names one."""
        if self.start is None:
            return None
        agent = load(str(self.start), problem, transfer=True)
        if not isinstance(agent, CompiledForm) or agent.architecture != self.form:
            raise ValueError(
                f"start must be an agent of the form {self.form!r}, not {agent.architecture!r}."
            )
        return agent

    def search(self, priors: Mapping[str, Prior], rng: np.random.Generator) -> Search:
        """Return a search with these settings."""
        return Search(priors, self.population, self.sigma, self.learning_rate, rng)


def started(
    priors: dict[str, Prior], agent: CompiledForm | None, regime: str | None = None
) -> dict[str, Prior]:
    """Return the priors, moved to the agent's weights for a regime: by default, its market's."""
    if agent is None:
        return priors
    weights = agent.weights_for(regime or agent.regime(agent.setting))
    return {
        name: Prior(weights[name], spread) if np.any(spread) else Prior(start, spread)
        for name, (start, spread) in priors.items()
    }


def inherited(agent: CompiledForm | None) -> Arrays:
    """Return the agent's weights if it has a set for each regime, or else none."""
    weights = {} if agent is None else agent.weights
    by_regime = any(qualified(HARD, name) in weights for name in weights)
    return weights if by_regime else {}
