"""What the training loop asks of an algorithm."""

import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_gym.core.errors import unknown
from fisher_gym.core.problem import Problem

ALGORITHMS = {
    "ppo": "fisher_agents.residual_learner:ppo_learner",
    "a2c": "fisher_agents.sb3_learner:A2cLearner",
    "sac": "fisher_agents.sb3_learner:SacLearner",
    "td3": "fisher_agents.sb3_learner:Td3Learner",
    "es": "fisher_agents.es.learner:EsLearner",
}
FAMILY_ALGORITHMS = {
    "ppo": "fisher_agents.sb3_learner:FamilyPpoLearner",
    "es": "fisher_agents.es.family_learner:FamilyLearner",
}


class Learner(ABC):
    """One algorithm's run on one problem. It draws its episodes from the `"train"` split.

    Args:
        problem: What to train on. For one of `FAMILY_ALGORITHMS` it is a `FamilyProblem`, and
            `agent` returns an agent for any one market, which the run rebuilds for the others.
        transforms: Whether `scale_action`, `scale_observation` and `shape_reward` are on.
        seeds: The source of all its randomness. A resumed run is given a fresh one.
        options: The user's changes to its settings. An unknown one is a `ValueError`.

    Attributes:
        default_steps: The env steps of a default run, which takes about three minutes or less.
        validations: How many times a run scores its agent.
        validation_steps: The most env steps that one of those plays by default, if steps are slow.
    """

    default_steps: int
    validations = 30
    validation_steps = math.inf

    def __init__(
        self,
        problem: Problem,
        transforms: Mapping[str, bool],
        seeds: np.random.SeedSequence,
        options: Mapping[str, Any],
    ) -> None:
        self.problem, self.transforms = problem, dict(transforms)

    @abstractmethod
    def advance(self, progress: float) -> int:
        """Do one short round of training and return its env steps. `progress` runs from 0 to 1."""

    @abstractmethod
    def agent(self) -> Agent:
        """Return the current policy, which later training leaves unchanged."""

    @abstractmethod
    def state(self) -> tuple[Arrays, dict[str, Any]]:
        """Return all that a resumed run needs, as arrays and JSON."""

    @abstractmethod
    def restore(self, arrays: Arrays, values: dict[str, Any]) -> None:
        """Go on from what `state` returned."""

    def diagnostics(self) -> dict[str, float]:
        """Return the last round's numbers for TensorBoard."""
        return {}


def learner_class(algo: str, known: Mapping[str, str] = ALGORITHMS) -> Callable[..., Learner]:
    """Return what makes an algorithm's learner, given its name."""
    if algo in ALGORITHMS and algo not in known:
        raise ValueError(f"{algo} trains on one market. On a family, use {' or '.join(known)}.")
    if algo not in known:
        raise ValueError(unknown("algorithm", algo, known))
    return pkgutil.resolve_name(known[algo])
