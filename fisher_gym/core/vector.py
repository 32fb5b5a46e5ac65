"""The native Gymnasium vector env: a simulator with a row per sub-environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.columns import REWARD
from fisher_gym.core.env import check_options, generator_seed, make_viewer
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.rendering import METADATA
from fisher_gym.core.simulator import checked_actions, episode_option
from fisher_gym.core.streams import seed_word


class ProblemVectorEnv(VectorEnv[Floats, Any, Any]):
    """Many episodes of a problem, stepped in one compiled call. `gym.make_vec` returns one.

    It takes the single env's keywords and equals a `SyncVectorEnv` of them, step for step: the
    step after an episode's last ignores its action and returns the next first observation.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        problem: str | Problem = FISHER,
        *,
        num_envs: int = 1,
        split: str = "train",
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        self.problem = make_problem(problem, **keywords)
        self.__doc__ = type(self.problem).__doc__
        self.simulator = self.problem.simulator(num_envs, split)
        self.num_envs = int(num_envs)
        self.single_observation_space = self.problem.observation_space
        self.single_action_space = self.problem.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode = render_mode
        self._viewer = make_viewer(self.problem, render_mode)
        self._action_shape = (self.num_envs, *self.problem.action_shape)
        self._columns = [
            (name, (slice(None), column), f"_{name}", i)
            for i, (name, column) in enumerate(self.problem.columns.items())
        ]
        self._masks = np.ones((len(self._columns), self.num_envs), np.bool_)
        self._started = self._ended = False
        self._followed: np.random.Generator | None = None
        self._seeds = np.zeros(self.num_envs, object)  # of any length

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Floats, dict[str, Any]]:
        """Reset every sub-environment, or those in `options["reset_mask"]`; `i` gets `seed + i`."""
        check_options(self.problem, options)
        episode, mask = episode_option(options), self._reset_mask(options)
        rows = np.flatnonzero(mask)
        self._seed(rows, seed)
        self.simulator.reset(rows, episode)
        self._started = True
        return self._results(np.zeros_like(self.simulator.frame), self._masks & mask)

    def step(self, actions: Any) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        """Step every sub-environment. A bad action raises `ValueError` and changes nothing."""
        if not self._started:
            raise gym.error.ResetNeeded("No episode began. Call reset() before step().")
        simulator = self.simulator
        actions = checked_actions(actions, self._action_shape)
        finished = np.flatnonzero(simulator.done) if self._ended else None
        self._ended = simulator.step(actions if actions.ndim == 2 else actions[:, None]) > 0
        if finished is not None:
            simulator.reset(finished)
        frame = simulator.frame
        observations, info = self._results(frame, self._masks.copy())
        truncated = np.zeros(len(frame), bool)
        return observations, frame[:, REWARD], simulator.done.copy(), truncated, info

    def render(self) -> Any:
        """Draw each sub-environment's episode so far."""
        return tuple(map(self._viewer.render, range(self.num_envs))) if self._viewer else None

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, if there is one."""
        if viewer := getattr(self, "_viewer", None):  # __del__ calls this after a failed __init__
            viewer.close()

    def _seed(self, rows: Ints, seed: Any) -> None:
        """Seed these rows, and keep in `np_random_seed` what `reset` needs to replay every row."""
        listed = isinstance(seed, Sequence | np.ndarray)
        if listed and len(seed) != self.num_envs:
            raise ValueError(f"Give one seed per env ({self.num_envs}), not {len(seed)}.")
        if not listed and seed is not None:
            seed_word(seed)  # refuses a bad one
            super().reset(seed=int(seed))
        if self.np_random is not self._followed:
            first = generator_seed(self)
            self._seed_rows(rows, range(first, first + self.num_envs))
            self._followed = self.np_random
        if listed:
            self._seed_rows(rows, seed)
        if listed or (seed is not None and len(rows) < self.num_envs):
            self._np_random_seed = tuple(self._seeds.tolist())  # type: ignore[assignment]

    def _seed_rows(self, rows: Ints, seeds: Any) -> None:
        given = [row for row in rows.tolist() if seeds[row] is not None]
        chosen = [seeds[row] for row in given]
        self.simulator.seed(np.array(given, np.int64), chosen)
        self._seeds[given] = list(map(int, chosen))

    def _reset_mask(self, options: dict[str, Any] | None) -> Bools:
        mask = np.asarray((options or {}).get("reset_mask", self._masks[0]))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise ValueError(f"options['reset_mask'] must be {self.num_envs} booleans.")
        if not (self._started or mask.all()):
            raise gym.error.ResetNeeded("Reset every sub-environment once before using a mask.")
        return mask

    def _results(self, frame: Floats, masks: Bools) -> tuple[Floats, dict[str, Any]]:
        if self._viewer:
            self._viewer.record(self.simulator.observation, frame)
        info: dict[str, Any] = {}
        for name, index, mask_name, i in self._columns:
            info[name] = frame[index]
            info[mask_name] = masks[i]
        return self.simulator.observation.copy(), info
