"""A policy form: a rule with free weights, which plays for one agent or a whole population."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem
from fisher_gym.core.simd import WIDTH, LaneArray, lane_array
from fisher_gym.fisher.setting import FisherSetting

USUAL, HARD, BUNDLES = REGIMES = "linear", "hard", "bundles"
HELD, HELD_BUNDLES = "held", "held-bundles"
_HELD_REGIMES = {USUAL: HELD, BUNDLES: HELD_BUNDLES}  # for prices that serve several buyers


def regime_of(s: FisherSetting) -> str:
    """Return the kind of market. An agent for many markets can have weights for each kind."""
    if not s.utility_function.linear:
        return BUNDLES
    return HARD if s.rules.hard else USUAL


def qualified(regime: str, name: str) -> str:
    """Return the name under which an array of a regime is saved."""
    return name if regime == USUAL else f"{regime}.{name}"


class Prior(NamedTuple):
    """Where the search for an array of weights starts, and its first step size. 0 fixes it."""

    start: Floats
    spread: Any


class Form(Agent):
    """An agent whose weights an evolution strategy can search.

    Attributes:
        work: How much a default run may do. It is larger for a form that is quicker.
    """

    work: ClassVar[int] = 15_000_000_000

    @classmethod
    @abstractmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        """Return the prior of each array of weights."""

    @classmethod
    def can_train(cls, problem: Problem, transforms: Mapping[str, bool]) -> bool:
        """Return whether the form can be trained on this problem with these transforms."""
        return True

    @classmethod
    def config_for(cls, transforms: Mapping[str, bool]) -> dict[str, Any]:
        """Return the config of an agent that is trained with these transforms."""
        return {}

    def affordable_steps(self, problem: Problem) -> int:
        """Return the env steps of a default run on this agent's problem."""
        return self.work // (problem.frame_width + 10)  # a step costs about as its frame is wide

    @abstractmethod
    def play_as(self, population: Arrays) -> Self:
        """Let member `i % members` play row `i`. Each array has a first axis of members."""


class CompiledForm(Form):
    """A form for the Fisher market whose kernel gives each lane the weights of its own member.

    Attributes:
        regimes: The kinds of market for which it can have weights of their own.
    """

    applies_to = "FisherMarket-v0"
    regimes: tuple[str, ...] = REGIMES
    setting: FisherSetting

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        weights = self.weights_for(self.regime(self.setting))
        for name, shape in self._shapes().items():
            if weights[name].shape != shape:
                raise ValueError(f"Its {name} have shape {weights[name].shape}, not {shape}.")
        self.play_as({name: array[None] for name, array in weights.items()})

    @classmethod
    def regime(cls, s: FisherSetting) -> str:
        """Return which of its `regimes` a market is in."""
        plain = regime_of(s)
        held = _HELD_REGIMES.get(plain) if s.mean_period > 1 else None
        return held if held in cls.regimes else plain

    @classmethod
    def fits(cls, s: FisherSetting) -> bool:
        """Return whether the form can price this market."""
        return True

    @classmethod
    def can_train(cls, problem: Any, transforms: Mapping[str, bool]) -> bool:
        """A compiled form is a scaling in itself, so no transform can be switched off."""
        ours = problem.env_id == cls.applies_to
        return ours and all(transforms.values()) and cls.fits(problem.setting("observation"))

    def weights_for(self, regime: str) -> Arrays:
        """Return a regime's own weights if it has any, or else the usual ones."""
        return {
            name: self.weights.get(qualified(regime, name), self.weights[name])
            for name in self._shapes()
        }

    @abstractmethod
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape that each array must have. Kernels do not check their indices."""

    def play_as(self, population: Arrays) -> Self:
        self._members = {name: _in_lanes(population[name]) for name in self._shapes()}
        return self

    def _blank_prices(self, observation: Floats) -> Floats:
        if observation.shape[1:] != (self.setting.m + 1,):
            raise ValueError(
                f"Observations must be rows of {self.setting.m + 1} numbers, as the plain env "
                f"gives them, not of shape {observation.shape}."
            )
        return np.empty((len(observation), self.setting.m))


def _in_lanes(members: Floats) -> LaneArray:
    """Return an array by block of lanes, with the members repeated until the last is full."""
    rows = np.arange(np.lcm(len(members), WIDTH)) % len(members)
    blocks = np.moveaxis(members[rows].reshape(-1, WIDTH, *members.shape[1:]), 1, -1)
    array = lane_array(*blocks.shape[:-1])
    array[:] = blocks
    return array
