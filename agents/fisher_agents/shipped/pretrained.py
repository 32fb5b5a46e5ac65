"""`pretrained`: the shipped agent of a preset."""

import copy
from typing import Any

import numpy as np

from fisher_agents.record import same_market
from fisher_agents.shipped import FOLDER, PRESETS
from fisher_agents.storage import load
from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info
from fisher_gym.core.registry import problem_under
from fisher_gym.fisher.market import Market


class PretrainedAgent(Policy):
    """The agent that was trained on `default`, `uniform` or `two-goods` at 200 buyers.

    It runs at any horizon. Where the env has a `forecast`, it is the forecast's agent.

    Args:
        env: The env to price.

    Attributes:
        agent: The saved agent that acts, with the `record` of its training.
    """

    learned = True
    applies_to = "FisherMarket-v0"

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        problem = problem_under(env)
        self.agent = load(FOLDER / _preset(problem), problem, transfer=True)

    def start(self, episodes: int) -> None:
        self.agent = copy.copy(self.agent)  # copies of this policy must not share a memory
        self.agent.start(episodes)

    def price(self, observation: Floats, info: Info) -> Floats:
        return self.agent.price(observation, info)


def _preset(problem: Any) -> str:
    keywords = problem.keywords()
    believed = keywords["forecast"] or keywords["market"]
    # A name needs no comparing, which would build each preset in turn.
    for name in [believed] if believed in PRESETS else PRESETS:
        supply = Market.load(name).supply
        if same_market(problem, name, believed):
            if np.allclose(problem.constants.d, supply, rtol=1e-9, atol=0):
                return name
            cause = f"{name} with a supply per buyer of {supply.tolist()}, and this one differs"
            break
    else:
        cause = f"{', '.join(PRESETS)}, and not on {(problem.forecast or problem.market).name!r}"
    raise ValueError(
        f"pretrained was trained on {cause}. Use universal, which fits any market, or train an "
        "agent for this one with: fisher-gym train --algo es"
    )
