"""Plain functions and Stable-Baselines3 models, as policies."""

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
        self._function = function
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


class ModelPolicy(Policy):
    """An SB3 model, acting deterministically through the transforms that its spaces show."""

    def __init__(self, env: Problem, model: Any) -> None:
        super().__init__(env)
        from_sb3 = hasattr(model, "get_vec_normalize_env")
        # The network alone: a model holds its env, whose processes cannot be sent to a worker.
        self._model, self._scaling = model.policy if from_sb3 else model, env.scaling()
        # The plain observation's bounds depend on the horizon, and VecNormalize keeps them.
        seen, plain = model.observation_space, env.observation_space
        self._features = (seen.shape, seen.dtype) != (plain.shape, plain.dtype)
        self._scaled = model.action_space != env.action_space
        if env.action_space == self._scaling.action_space:  # only the observations can tell
            self._scaled = self._features
        if (self._features and seen != self._scaling.observation_space) or (
            self._scaled and model.action_space != self._scaling.action_space
        ):
            raise ValueError(
                f"The model sees {seen} and acts in {model.action_space}, which fits neither the "
                "plain nor the scaled env of this market. Compare it on the market that it was "
                "trained on, or pass a function that applies your own wrappers."
            )
        self._normaliser = model.get_vec_normalize_env() if from_sb3 else None
        if from_sb3 and self._normaliser is None and _was_normalised(model, self._features):
            raise ValueError(
                "The model was trained under VecNormalize, whose statistics it no longer has. Load "
                "them with it: PPO.load(path, env=VecNormalize.load(statistics, venv))."
            )

    def start(self, episodes: int) -> None:
        self._memory = None

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self._scaling.observe(observation) if self._features else observation
        if self._normaliser is not None:
            seen = self._normaliser.normalize_obs(seen)
        first = np.full(len(seen), self._memory is None)
        actions, self._memory = self._model.predict(seen, self._memory, first, deterministic=True)
        actions = actions.astype(float)
        return self._scaling.act(actions, observation) if self._scaled else actions


def _was_normalised(model: Any, features: bool) -> bool:
    """Return whether the last observations, which SB3 saves with a model, show `VecNormalize`."""
    if not hasattr(model, "replay_buffer"):  # on-policy models keep originals only under it
        return getattr(model, "_last_original_obs", None) is not None
    # Off-policy ones always do, so the only sign is a count of steps that is not whole.
    return not features and model._last_obs is not None and (model._last_obs[:, -1] % 1).any()
