"""An env's public constants, which are all that an agent needs of its market in order to act."""

import copy
import dataclasses
import json
from collections.abc import Mapping
from typing import Any, NoReturn, get_type_hints

import gymnasium as gym
import numpy as np
from pydantic import TypeAdapter

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Knows, Problem, Setting, box
from fisher_gym.core.registry import problem_class
from fisher_gym.core.scaling import Scaling


def public_constants(problem: Problem) -> dict[str, Any]:
    """Return the setting that every policy is told and the env's spaces, in JSON's types."""
    if problem.setting_class is None:
        return {}
    setting, space = problem.setting("observation"), problem.action_space
    told = {field.name: getattr(setting, field.name) for field in dataclasses.fields(setting)}
    constants = {name: value for name, value in told.items() if value is not None}
    constants["observation_size"] = problem.observation_space.shape[0]
    if isinstance(space, gym.spaces.Box):
        constants["action_box"] = [space.low, space.high]
    else:
        constants["choices"] = gym.spaces.flatdim(space)
    text = json.dumps(constants, default=lambda array: array.tolist())
    return json.loads(text, parse_constant=str)  # JSON has no −∞, which is Leontief's exponent


class PublicProblem(Problem):
    """A problem without its market. An agent can act in it, but it cannot be played."""

    def __init__(self, env_id: str, constants: Mapping[str, Any]) -> None:
        self._class: Any = problem_class(env_id)
        setting: Any = self._class.setting_class
        kinds = {name: kind for name, kind in get_type_hints(setting).items() if name in constants}
        self.constants = setting(**{k: _typed(constants[k], kind) for k, kind in kinds.items()})
        self.env_id, self.n = env_id, self.constants.n  # type: ignore[misc]
        self.horizon_keyword = self._class.horizon_keyword  # type: ignore[misc]
        self.told = self._class.told  # type: ignore[misc]
        unbounded = np.full(constants["observation_size"], np.inf)
        self.observation_space = box(-unbounded, unbounded)
        if "choices" in constants:
            self.action_space = gym.spaces.Discrete(constants["choices"])
        else:
            self.action_space = box(*constants["action_box"])

    def setting(self, knows: Knows) -> Setting:
        return copy.deepcopy(self.constants)

    def scaling(self) -> Scaling:
        return self._class.scaling_class(self.constants)

    def _needs_market(self, *args: Any, **keywords: Any) -> NoReturn:
        raise ValueError("A saved agent does not hold its market. Use load(folder, env).")

    simulator = optimum = scores = paths = keywords = _needs_market


def _typed(value: Any, kind: Any) -> Any:
    if kind in (Floats, Floats | None):
        return np.array(value, float)
    return TypeAdapter(kind).validate_python(value)
