"""The native Stable-Baselines3 vector env: a simulator with a row per sub-environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_agents.train_extra import train_extra
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.columns import REWARD
from fisher_gym.core.env import SWITCHES, check_options, make_viewer
from fisher_gym.core.errors import unknown
from fisher_gym.core.problem import Problem
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.simulator import checked_actions, episode_option
from fisher_gym.core.wrappers import Transforms

with train_extra():
    from stable_baselines3.common.vec_env import VecEnv


class NativeVecEnv(VecEnv):
    """Many episodes, stepped in one compiled call. It equals a `DummyVecEnv` of single envs.

    Args:
        env: An env id, plain or scaled, or a problem.
        num_envs: The number of sub-environments.
        split: The stream of arrivals: `"train"`, `"validation"` or `"test"`.
        info_keys: The keys to put in each `info`; all by default. A dict per sub-environment costs
            more than its step does, so pass `()` for training that reads none.
        scale_action: Switches one transform. By default all three are on for a scaled id, and off
            otherwise.
        scale_observation: Likewise.
        shape_reward: Likewise.
        render_mode: `"human"`, `"rgb_array"` or `"ansi"`.
        **keywords: The problem's own keywords.
    """

    def __init__(
        self,
        env: str | Problem = FISHER,
        num_envs: int = 1,
        *,
        split: str = "train",
        info_keys: Sequence[str] | None = None,
        scale_action: bool | None = None,
        scale_observation: bool | None = None,
        shape_reward: bool | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        plain = env.replace("Scaled-v", "-v") if isinstance(env, str) else env
        scaled = plain != env and plain in PROBLEMS
        self.problem = problem = make_problem(plain if scaled else env, **keywords)
        self.market, self.simulator = problem.market, problem.simulator(num_envs, split)
        on = [scaled if s is None else s for s in (scale_action, scale_observation, shape_reward)]
        self.switches = dict(zip(SWITCHES, on, strict=True)) if any(on) else {}
        self.transforms = Transforms(self.simulator, *on)
        for key in info_keys or ():
            if key not in problem.columns:
                raise ValueError(unknown("info key", key, problem.columns))
        keys = problem.columns if info_keys is None else info_keys
        self._columns = {key: problem.columns[key] for key in keys}
        self.render_mode, self._viewer = render_mode, make_viewer(problem, render_mode)
        self._actions: Any = None
        self.num_envs = int(num_envs)  # the base constructor calls get_attr
        spaces = self.transforms.observation_space, self.transforms.action_space
        super().__init__(self.num_envs, *spaces)
        self._shape = (self.num_envs, *(self.action_space.shape or ()))
        self._plain_shape = (self.num_envs, *problem.action_shape)

    def reset(self) -> Any:
        """Start each sub-environment's next episode, or the one that `seed` and options ask for."""
        for options in self._options:
            check_options(self.problem, options)
        rows, episodes = np.arange(self.num_envs), list(map(episode_option, self._options))
        self.simulator.seed(rows, self._seeds)
        for episode in set(episodes):
            self.simulator.reset(rows[[e == episode for e in episodes]], episode)
        self._reset_seeds()
        self._reset_options()
        blank = np.zeros_like(self.simulator.frame)
        self.reset_infos = self._infos(blank)
        self._record(blank)
        return self._observe()

    def restart(self, rows: Ints) -> Any:
        """Start the next episode in some sub-environments, and return all the observations."""
        self.simulator.reset(rows)
        return self._observe()

    def step_async(self, actions: Any) -> None:
        """Hold the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> Any:
        """Step every sub-environment, and reset those that end."""
        simulator, transforms = self.simulator, self.transforms
        if simulator.done[0]:
            raise gym.error.ResetNeeded("No episode began. Call reset() before step().")
        actions = checked_actions(transforms.act(self._actions, self._shape), self._plain_shape)
        ended = simulator.step(actions.reshape(self.num_envs, -1))
        frame, dones = simulator.frame, simulator.done.copy()
        rewards = transforms.reward(frame[:, REWARD]).astype(np.float32)
        observations, infos = self._observe(), self._infos(frame, {"TimeLimit.truncated": False})
        if ended:
            rows = np.flatnonzero(dones)
            blanks = self._infos(np.zeros((ended, frame.shape[1])))
            for row, last, blank in zip(rows.tolist(), observations[rows], blanks, strict=True):
                infos[row]["terminal_observation"], self.reset_infos[row] = last, blank
            simulator.reset(rows)
            observations[rows] = transforms.observe(simulator.observation[rows])
        self._record(frame)
        return observations, rewards, dones, infos

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._viewer:
            self._viewer.close()

    def get_images(self) -> list[Any]:
        """Draw each sub-environment's episode so far."""
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return an attribute, such as `market`, once for each sub-environment. They share it."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set an attribute, which all sub-environments share."""
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError("Native sub-environments share their attributes. Set it on them all.")
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call `render`, the only method that a sub-environment has of its own."""
        if method_name != "render":
            raise AttributeError(f"Native sub-environments have no {method_name}. Use DummyVecEnv.")
        return [self._viewer and self._viewer.render(row) for row in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        """Return `False` for each sub-environment. For episode statistics, use `VecMonitor`."""
        return [False for _ in self._get_indices(indices)]

    def _observe(self) -> Any:
        return self.transforms.observe(self.simulator.observation.copy())

    def _infos(self, frame: Floats, shared: dict[str, Any] | None = None) -> list[dict[str, Any]]:
        infos = list(map(dict.copy, [shared or {}] * len(frame)))
        for key, at in self._columns.items():
            column = frame[:, at].tolist() if isinstance(at, int) else frame[:, at]
            for info, value in zip(infos, column, strict=True):
                info[key] = value
        return infos

    def _record(self, frame: Floats) -> None:
        if self._viewer:
            self._viewer.record(self.simulator.observation, frame)
