"""Plain functions, as policies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.simulator import checked_actions


class FunctionPolicy(Policy):
    """A function from one observation to one action, of the plain env or of the scaled one."""

    def __init__(self, env: Problem, function: Callable[[Any], Any], scaled: bool = False) -> None:
        super().__init__(env)
        self._function, self.scaled = function, scaled
        self._scaling = env.scaling() if scaled else None
        self._shape = (self._scaling or env).action_space.shape or ()

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self._scaling.observe(observation) if self._scaling else observation
        actions = np.empty((len(seen), *self._shape))
        for i, row in enumerate(seen):
            action = self._function(row)
            if self._shape == (1,) and np.isscalar(action):
                action = [action]
            actions[i] = checked_actions(action, self._shape)
        return self._scaling.act(actions, observation) if self._scaling else actions


class ScaledPolicy:
    """Marks a function for `compare` as written for the scaled env.

    Args:
        function: Maps one observation of the scaled env to one of its actions.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function
        self.__name__ = getattr(function, "__name__", "scaled")
