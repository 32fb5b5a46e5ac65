"""The Gymnasium env: a simulator with one row."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import REWARD
from fisher_gym.core.errors import unknown
from fisher_gym.core.origin import Origin
from fisher_gym.core.private import private_copy
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.rendering import METADATA
from fisher_gym.core.rendering.viewer import Viewer
from fisher_gym.core.simulator import Simulator, checked_actions, episode_option
from fisher_gym.core.streams import seed_word

Step = Callable[[Simulator, Floats], tuple[Any, float]]
SWITCHES = ("scale_action", "scale_observation", "shape_reward")


class ProblemEnv(gym.Env[Any, Any]):
    """One episode at a time of a problem. `gym.make` returns one.

    Args:
        problem: An env id, or a problem that exists.
        split: The stream of arrivals: `"train"`, `"validation"` or `"test"`.
        render_mode: `"human"`, `"rgb_array"` or `"ansi"`.
        **keywords: The problem's own keywords.
    """

    metadata = METADATA

    def __init__(
        self,
        problem: str | Problem = FISHER,
        *,
        split: str = "train",
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        self.problem = make_problem(problem, **keywords)
        self.__doc__ = type(self.problem).__doc__  # so that help() gives the env's specification
        self.simulator = self.problem.simulator(1, split)
        self.observation_space = self.problem.observation_space
        self.action_space = self.problem.action_space
        self.metadata = dict(METADATA)  # Gymnasium's vector envs write into it
        self.render_mode = render_mode
        self._viewer = make_viewer(self.problem, render_mode)
        self._action_shape = self.problem.action_shape
        columns = self.problem.columns.items()
        self._numbers = [(name, at) for name, at in columns if isinstance(at, int)]
        self._arrays = [(name, at) for name, at in columns if isinstance(at, slice)]
        self._running = False
        self._followed: np.random.Generator | None = None

    @property
    def market(self) -> Any:
        """The market that this env runs."""
        return self.problem.market

    @property
    def origin(self) -> Origin:
        """What tells whether a model that is trained here is later scored on another market."""
        return Origin.of(self.problem)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start the seed's first episode, the next one, or `options["episode"]`."""
        check_options(self.problem, options)
        episode, rows = episode_option(options), np.zeros(1, np.int64)
        if seed is not None:
            seed_word(seed)  # refuses a bad one
            super().reset(seed=int(seed))
        if self.np_random is not self._followed:
            self.simulator.seed(rows, [generator_seed(self)])
            self._followed = self.np_random
        self.simulator.reset(rows, episode)
        self._running = True
        info = self._info(np.zeros(self.problem.frame_width))
        return self.simulator.observation[0].copy(), info

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Apply one action. A bad one raises `ValueError` and changes nothing."""
        action, simulator = checked_actions(action, self._action_shape), self.simulator
        if not self._running:
            raise self._stopped()
        ended = simulator.step(action[None] if action.ndim else action[None, None]) > 0
        self._running = not ended
        frame = simulator.frame[0]
        return simulator.observation[0].copy(), frame.item(REWARD), ended, False, self._info(frame)

    def step_by(self, step: Step, action: Floats) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Apply a checked action through `step`, which returns the observation and the reward."""
        if not self._running:
            raise self._stopped()
        observation, reward = step(self.simulator, action)
        ended = self.simulator.done.item()
        self._running = not ended
        return observation, reward, ended, False, self._info(self.simulator.frame[0])

    def render(self) -> Any:
        """Draw the episode so far, in the env's `render_mode`."""
        return self._viewer.render(0) if self._viewer else None

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._viewer:
            self._viewer.close()

    def _stopped(self) -> Exception:
        cause = "The episode has ended" if self.simulator.observation.any() else "No episode began"
        return gym.error.ResetNeeded(f"{cause}. Call reset() before step().")

    def _info(self, frame: Floats) -> dict[str, Any]:
        if self._viewer is not None:
            self._viewer.record(self.simulator.observation, frame[None])
        info: dict[str, Any] = {}
        for name, index in self._numbers:
            info[name] = frame.item(index)
        for name, span in self._arrays:
            info[name] = frame[span]
        return info


class PrivateEnv(ProblemEnv):
    """The env that a `Policy` class is made with: training buyers, on a copy of the problem."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(private_copy(problem))

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Floats, dict[str, Any]]:
        """Start an episode, unless it is the one that the policy will be scored on."""
        if self._replays:
            raise ValueError(
                "Under replay, a policy cannot play its env: the only episode is the one that it "
                "is scored on. Let it practise on an env of its own, without replay."
            )
        return super().reset(seed=seed, options=options)

    @functools.cached_property
    def _replays(self) -> bool:
        return bool(self.problem.keywords().get("replay"))


def generator_seed(env: Any) -> int:
    """Return the seed of an env's `np_random`, or one drawn from a generator that a user set."""
    known = env.np_random_seed >= 0
    return env.np_random_seed if known else int(env.np_random.integers(1 << 63))


def check_options(problem: Problem, options: dict[str, Any] | None) -> None:
    """Refuse an option of `reset` that names a keyword. Others may be meant for a wrapper."""
    for name in options or ():
        if name in _keywords(type(problem)):
            raise ValueError(
                f"reset() cannot change {name!r}, which is fixed when the env is made. "
                f"Make another env, as in gym.make(id, {name}=...)."
            )


@functools.cache
def _keywords(cls: type[Problem]) -> set[str]:
    of_envs = ("problem", "split", "render_mode", "num_envs", "info_keys", *SWITCHES)
    return {*inspect.signature(cls).parameters, *of_envs}


def make_viewer(problem: Problem, render_mode: str | None) -> Viewer | None:
    """Return what records and draws episodes in this mode."""
    if checked_render_mode(render_mode) is None:
        return None
    if len(problem.observation_space.shape) > 1:
        raise ValueError(f"Only a single env of {problem.env_id} renders. Use gym.make.")
    return Viewer(problem, str(render_mode))


def checked_render_mode(render_mode: str | None) -> str | None:
    """Return the mode, if it is `None` or one of ours."""
    if render_mode is not None and render_mode not in METADATA["render_modes"]:
        raise ValueError(unknown("render_mode", render_mode, METADATA["render_modes"]))
    return render_mode
