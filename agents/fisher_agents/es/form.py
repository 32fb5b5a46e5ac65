"""A policy form: a rule with free weights, which plays for one agent or a whole population."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_gym.core.arrays import Floats
from fisher_gym.core.simd import WIDTH, LaneArray, lane_array
from fisher_gym.fisher.setting import FisherSetting


class Prior(NamedTuple):
    """Where the search for an array of weights starts, and its first step size. 0 fixes it."""

    start: Floats
    spread: Any


class Form(Agent):
    """An agent whose weights an evolution strategy can search."""

    @classmethod
    @abstractmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        """Return the prior of each array of weights."""

    @abstractmethod
    def play_as(self, population: Arrays) -> Self:
        """Let member `i % members` play row `i`. Each array has a first axis of members."""


class CompiledForm(Form):
    """A form for the Fisher market whose kernel gives each lane the weights of its own member."""

    applies_to = "FisherMarket-v0"
    setting: FisherSetting

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        for name, shape in self._shapes().items():
            if weights[name].shape != shape:
                raise ValueError(f"Its {name} have shape {weights[name].shape}, not {shape}.")
        self.play_as({name: array[None] for name, array in weights.items()})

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
