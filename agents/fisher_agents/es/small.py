"""A small network on any problem's scaled env."""

from collections.abc import Mapping
from typing import Any, Self

import gymnasium as gym
import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import Form, Prior
from fisher_agents.mlp import MlpAgent

_UNITS = 16


class SmallForm(MlpAgent, Form):
    """One hidden layer. It is saved, and loads, as the plain perceptron that it is."""

    work = 3_000_000_000
    _population: Arrays | None = None

    @classmethod
    def config_for(cls, transforms: Mapping[str, bool]) -> dict[str, Any]:
        scaled = {name: transforms[name] for name in ("scale_action", "scale_observation")}
        return {"activation": "tanh"} | scaled

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        scaling = problem.scaling()
        inputs = (scaling if config["scale_observation"] else problem).observation_space.shape[0]
        outputs = gym.spaces.flatdim((scaling if config["scale_action"] else problem).action_space)
        return {
            "0.weight": Prior(rng.normal(0, inputs**-0.5, (_UNITS, inputs)), 0.3 * inputs**-0.5),
            "0.bias": Prior(np.zeros(_UNITS), 0.1),
            "1.weight": Prior(np.zeros((outputs, _UNITS)), 0.03),
            "1.bias": Prior(np.zeros(outputs), 0.05),
        }

    def play_as(self, population: Arrays) -> Self:
        self._population = {name: array.astype(np.float32) for name, array in population.items()}
        return self

    def action(self, seen: Any) -> Any:
        if (w := self._population) is None:
            return super().action(seen)
        x = np.asarray(seen, np.float32).reshape(-1, len(w["0.bias"]), seen.shape[1])
        hidden = np.tanh(w["0.weight"] @ x.transpose(1, 2, 0) + w["0.bias"][..., None])
        out = (w["1.weight"] @ hidden + w["1.bias"][..., None]).transpose(2, 0, 1)
        out = out.reshape(len(seen), -1)
        return out.argmax(axis=1) if self._discrete else out.clip(self._space.low, self._space.high)
