"""The actor of an SB3 model, in NumPy."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import flag
from fisher_gym.core.problem import Info
from fisher_gym.core.registry import problem_under

ACTIVATIONS = {"tanh": lambda x: np.tanh(x, out=x), "relu": lambda x: np.maximum(x, 0, out=x)}


class MlpAgent(Agent):
    """A multilayer perceptron that acts deterministically, in float32 as torch does.

    Layer `i` is the weights `i.weight`, with a row per output, and `i.bias`. The last layer's
    output is clipped to the action space, or is the logits of a discrete choice, or, if there
    are weights `low` and `high`, is squashed between them. The config holds `activation`,
    `scale_action` and `scale_observation`.
    """

    architecture = "mlp"

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        problem = problem_under(env)
        if config["activation"] not in ACTIVATIONS:
            raise ValueError(unknown("activation", config["activation"], ACTIVATIONS))
        self._horizon_keyword = problem.horizon_keyword
        self._scaling = scaling = problem.scaling()
        self._features = flag("scale_observation", config["scale_observation"])
        self._scaled = flag("scale_action", config["scale_action"])
        self._space: Any = (scaling if self._scaled else problem).action_space
        self._discrete = isinstance(self._space, gym.spaces.Discrete)
        depth = sum(name.endswith(".weight") for name in weights)
        self._layers = [
            (weights[f"{i}.weight"].T.astype(np.float32), weights[f"{i}.bias"].astype(np.float32))
            for i in range(max(depth, 1))
        ]
        width = (scaling if self._features else problem).observation_space.shape[0]
        for i, (matrix, bias) in enumerate(self._layers):
            if bias.ndim != 1 or matrix.shape != (width, len(bias)):
                raise ValueError(f"Layer {i} has shape {matrix.T.shape}, but {width} inputs.")
            width = len(bias)
        if width != (needed := gym.spaces.flatdim(self._space)):
            raise ValueError(f"The network has {width} outputs, but the env needs {needed}.")

    def action(self, seen: Any) -> Any:
        """Return what SB3's `predict` does for a batch of the training env's observations."""
        # A product for each row, since BLAS would round a whole batch by its size.
        x = np.ascontiguousarray(seen, np.float32)[:, None]
        for i, (matrix, bias) in enumerate(self._layers):
            x = (ACTIVATIONS[self.config["activation"]](x) if i else x) @ matrix
            x += bias
        x = x[:, 0]
        if self._discrete:
            return x.argmax(axis=1)
        if "low" in self.weights:
            low, high = self.weights["low"], self.weights["high"]
            return low + (np.tanh(x) + 1) / 2 * (high - low)
        return x.clip(self._space.low, self._space.high)

    def caveats(self) -> list[str]:
        keywords = self.record.keywords if self.record else {}
        trained = np.max(keywords.get(self._horizon_keyword, self.setting.n))  # perhaps a range
        if trained == self.setting.n:
            return super().caveats()
        return [*super().caveats(), f"was trained at a horizon of {trained:,}, not at this one."]

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self._scaling.observe(observation) if self._features else observation
        actions = self.action(seen).astype(float).reshape(len(seen), -1)
        if self._scaled:
            actions = self._scaling.act(actions, observation)
        return actions.reshape(len(seen)) if self._discrete else actions
