"""`pretrained`: the shipped agent of a preset."""

import copy
from typing import Any

from fisher_agents.shipped import PRESETS
from fisher_agents.storage import SHIPPED, load, read_manifest
from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.registry import problem_under


class PretrainedAgent(Policy):
    """The agent that was trained on `default`, `uniform` or `two-goods` at 200 buyers.

    It runs at any horizon, but under no selling condition. Where the env has a `forecast`, it is
    the forecast's agent. It knows the distribution: its weights hold the expected equilibrium
    prices and, on `default`, the buyer types themselves.

    Args:
        env: The env to price.

    Attributes:
        agent: The saved agent that acts, with the `record` of its training.
    """

    knows = "distribution"
    learned = True
    applies_to = "FisherMarket-v0"

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        problem = problem_under(env)
        self.agent = load(SHIPPED / _preset(problem), problem)

    def for_problem(self, problem: Problem) -> Policy:
        """Return the same agent at the problem's horizon and rules, if it was trained for it."""
        policy = copy.copy(self)
        Policy.__init__(policy, problem)
        policy.agent = self.agent.for_problem(problem)  # type: ignore[assignment]
        return policy

    def start(self, episodes: int) -> None:
        self.agent = copy.copy(self.agent)  # copies of this policy must not share a memory
        self.agent.start(episodes)

    def price(self, observation: Floats, info: Info) -> Floats:
        return self.agent.price(observation, info)


def _preset(problem: Any) -> str:
    if problem.conditions:
        raise ValueError(
            "pretrained was trained without selling conditions. Use field, which fits any, or "
            "train an agent for these with: fisher-gym train --algo es"
        )
    believed = problem.forecast or problem.market
    mark = believed.fingerprint()
    for name in PRESETS:
        record = read_manifest(SHIPPED / name)
        if record.fingerprint == mark:
            if record.same_supply(problem):
                return name
            cause = f"{name} with a supply per buyer of {record.constants['d']}, and this differs"
            break
    else:
        cause = f"{', '.join(PRESETS)}, and not on {believed.name!r}"
    raise ValueError(
        f"pretrained was trained on {cause}. Use universal or lookahead, which fit any market, or "
        "train an agent for this one with: fisher-gym train --algo es"
    )
