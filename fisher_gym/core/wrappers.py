"""Gymnasium wrappers that apply a problem's scaling, and the scaled envs that they make."""

from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from fisher_gym.core.env import SWITCHES, ProblemEnv
from fisher_gym.core.rendering import METADATA
from fisher_gym.core.simulator import Simulator, checked_actions
from fisher_gym.core.vector import ProblemVectorEnv


class Transforms:
    """A simulator's scaling, with each of its three transforms switched on or off."""

    def __init__(
        self, simulator: Simulator, scale_action: bool, scale_observation: bool, shape_reward: bool
    ) -> None:
        problem = simulator.problem
        self.simulator = simulator
        if scale_action or scale_observation or shape_reward:
            self.scaling = problem.scaling()
        if shape_reward:
            self.scaling.follow(simulator)
        self.scale_action, self.scale_observation = scale_action, scale_observation
        self.shape_reward, self._plain = shape_reward, problem.action_shape
        self.action_space = (self.scaling if scale_action else problem).action_space
        self.observation_space = (self.scaling if scale_observation else problem).observation_space

    def act(self, actions: Any, shape: tuple[int, ...]) -> Any:
        """Return the plain actions for an agent's, which must have the given shape."""
        if not self.scale_action:
            return actions
        observation = self.simulator.observation
        rows = checked_actions(actions, shape).reshape(len(observation), -1)
        return self.scaling.act(rows, observation).reshape(self._batch(shape) + self._plain)

    def _batch(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[: len(shape) - len(self.action_space.shape or ())]

    def observe(self, observation: Any) -> Any:
        """Return what an agent sees of a batch of plain observations."""
        return self.scaling.observe(observation) if self.scale_observation else observation

    def reward(self, reward: Any) -> Any:
        """Return what an agent is paid for the step just taken, a number per row."""
        if not self.shape_reward:
            return reward
        return self.scaling.factor * (reward + self.scaling.bonus(self.simulator))


class Scaled(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Shapes a fisher-gym env for neural agents. `info` stays the plain env's.

    Args:
        env: A plain env. Given a scaled one, these switches replace its own.
        scale_action: Take actions in `[-1, 1]`, which map to log prices.
        scale_observation: Return scale-free features.
        shape_reward: Return rewards with less noise and the same best policy.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        scale_action: bool = True,
        scale_observation: bool = True,
        shape_reward: bool = True,
    ) -> None:
        switches = (scale_action, scale_observation, shape_reward)
        self.switches = dict(zip(SWITCHES, switches, strict=True))
        gym.utils.RecordConstructorArgs.__init__(self, **self.switches)
        env = env.env if isinstance(env, Scaled) else env
        gym.Wrapper.__init__(self, env)
        self._transforms = Transforms(env.get_wrapper_attr("simulator"), *switches)
        self.action_space = self._transforms.action_space
        self.observation_space = self._transforms.observation_space
        self._shape = self.action_space.shape or ()
        # With nothing in between, the plain action need not be checked nor its observation copied.
        self._direct = env if type(env) is ProblemEnv and all(switches) and self._shape else None

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset the env and scale its observation."""
        observation, info = self.env.reset(seed=seed, options=options)
        return self._transforms.observe(observation[None])[0], info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Step the env through the transforms."""
        transforms = self._transforms
        if self._direct is not None:
            return self._direct.step_by(
                transforms.scaling.step, checked_actions(action, self._shape)
            )
        observation, reward, ended, cut, info = self.env.step(transforms.act(action, self._shape))
        if transforms.shape_reward:
            reward = transforms.reward(reward).item()
        return transforms.observe(observation[None])[0], float(reward), ended, cut, info


class ScaledEnv(Scaled):
    """The env of a scaled id."""

    @property
    def spec(self) -> Any:  # type: ignore[override]
        """The id and its keywords. These imply the wrapper, and `make_vec` refuses a listed one."""
        return self.env.spec


class ScaledVector(VectorWrapper):
    """`Scaled`, for a native vector env."""

    def __init__(
        self,
        env: VectorEnv[Any, Any, Any],
        scale_action: bool = True,
        scale_observation: bool = True,
        shape_reward: bool = True,
    ) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, ProblemVectorEnv):
            raise ValueError("ScaledVector needs a native vector env. Wrap single envs in Scaled.")
        simulator = env.unwrapped.simulator
        switches = (scale_action, scale_observation, shape_reward)
        self.switches = dict(zip(SWITCHES, switches, strict=True))
        self._transforms = Transforms(simulator, *switches)
        self.single_action_space = self._transforms.action_space
        self.single_observation_space = self._transforms.observation_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._shape = self.action_space.shape or ()

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset the envs and scale their observations."""
        observations, info = self.env.reset(seed=seed, options=options)
        return self._transforms.observe(observations), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step the envs through the transforms."""
        transforms = self._transforms
        seen, rewards, ended, cut, info = self.env.step(transforms.act(actions, self._shape))
        return transforms.observe(seen), transforms.reward(rewards), ended, cut, info


def scaled_env(**keywords: Any) -> Scaled:
    """Return the plain env under `Scaled`, given the keywords of both."""
    switches = {name: keywords.pop(name) for name in SWITCHES if name in keywords}
    return ScaledEnv(ProblemEnv(**keywords), **switches)


def scaled_vector_env(**keywords: Any) -> ScaledVector:
    """Return the plain vector env under `ScaledVector`, given the keywords of both."""
    switches = {name: keywords.pop(name) for name in SWITCHES if name in keywords}
    return ScaledVector(ProblemVectorEnv(**keywords), **switches)


scaled_env.metadata = METADATA  # type: ignore[attr-defined]  # gym.make reads the render modes here
