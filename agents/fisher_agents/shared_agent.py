"""The actor of a `SharedPolicy`, in NumPy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_agents.mlp import ACTIVATIONS
from fisher_gym.core.errors import unknown
from fisher_gym.family.features import FEATURES, PRESENT, Features
from fisher_gym.family.policy import FamilyActor


class SharedActor:
    """One network for every good, which acts deterministically on `inputs` features of each.

    The weights are `own.i.weight` and `own.i.bias` for each hidden layer, `pooled.i.weight` for
    the mean that layer `i + 1` takes, and `gains.weight` and `gains.bias`. The config holds
    `activation`.
    """

    def __init__(self, weights: Arrays, config: Mapping[str, Any], inputs: int) -> None:
        self._weights, self._activation = weights, config["activation"]
        if config["activation"] not in ACTIVATIONS:
            raise ValueError(unknown("activation", config["activation"], ACTIVATIONS))
        depth = max(sum(name.startswith("own.") for name in weights) // 2, 1)
        widths = [inputs, *(weights[f"own.{i}.bias"].size for i in range(depth))]
        self._own = [self._layer(f"own.{i}", *widths[i : i + 2]) for i in range(depth)]
        self._pooled = [
            self._array(f"pooled.{i - 1}.weight", *widths[i : i + 2]) for i in range(1, depth)
        ]
        self._gains = self._layer("gains", widths[-1], inputs)
        self.widest = max(widths)

    def _layer(self, name: str, inputs: int, outputs: int) -> tuple[Features, Features]:
        return self._array(f"{name}.weight", inputs, outputs), self._array(f"{name}.bias", outputs)

    def _array(self, name: str, *shape: int) -> Features:
        """Return some weights with a row for each input, where torch has one for each output."""
        array = self._weights[name].T
        if array.shape != shape:
            raise ValueError(f"{name} has shape {array.T.shape}, but needs {shape[::-1]}.")
        return np.ascontiguousarray(array, np.float32)

    def __call__(self, features: Features) -> Features:
        """Return what the policy's `predict` does, for a batch of observations."""
        # Each product is of one episode, since BLAS would round a whole batch by its size.
        activation = ACTIVATIONS[self._activation]
        present = features[:, None, :, PRESENT]
        averaging = present / present.sum(axis=2, keepdims=True)
        matrix, bias = self._own[0]
        h = activation(features @ matrix + bias)
        for (matrix, bias), pooled in zip(self._own[1:], self._pooled, strict=True):
            h = activation(h @ matrix + (averaging @ h @ pooled + bias))
        matrix, bias = self._gains
        return np.vecdot(h @ matrix + bias, features).clip(-1, 1)


class SharedAgent(Agent, FamilyActor):
    """A `SharedActor` on the family env's features."""

    architecture = "shared"
    any_market = True

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        self._actor = SharedActor(weights, config, len(FEATURES))

    @property
    def floats_per_episode(self) -> int:
        return super().floats_per_episode + 2 * self._actor.widest * self.setting.m

    def act(self, features: Features) -> Features:
        return self._actor(features)
