"""The transforms that shape a problem for neural agents."""

from abc import ABC, abstractmethod

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import REWARD
from fisher_gym.core.simulator import Simulator


class Scaling(ABC):
    """Batched transforms of one problem's actions, observations and rewards, with no memory.

    The shaped reward is `factor · (reward + bonus)`. An episode's bonuses sum to a term that no
    policy can affect, so shaping leaves the best policy as it is.

    Attributes:
        action_space: The scaled actions: a float32 `[-1, 1]` box, unless actions are discrete.
        observation_space: The features, a float32 box.
        factor: The positive factor on rewards.
    """

    action_space: gym.Space[NDArray[np.float32]]
    observation_space: gym.spaces.Box
    factor: float

    @abstractmethod
    def act(self, actions: Floats, observation: Floats) -> Floats:
        """Return the plain actions that scaled ones stand for. NaN and infinity stay non-finite."""

    @abstractmethod
    def observe(self, observation: Floats) -> NDArray[np.float32]:
        """Return the features of plain observations, in a fresh array."""

    def follow(self, simulator: Simulator) -> None:  # noqa: B027
        """Prepare a simulator, before the first step whose `bonus` is wanted."""

    def bonus(self, simulator: Simulator) -> Floats:
        """Return the shaping term of the step just taken: 0 for a row that has just been reset."""
        return np.zeros(len(simulator.done))

    def step(self, simulator: Simulator, action: Floats) -> tuple[NDArray[np.float32], float]:
        """Step a simulator of one row through all three transforms: a problem may fuse them."""
        simulator.step(self.act(action[None], simulator.observation))
        reward = simulator.frame.item(REWARD) + self.bonus(simulator).item()
        return self.observe(simulator.observation)[0], float(self.factor * reward)
