"""The Gymnasium env: a simulator with one row."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.errors import unknown
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.core.simulator import Simulator, checked_actions, episode_option
from fisher_gym.core.streams import seed_word

if TYPE_CHECKING:
    from fisher_gym.core.viewer import Viewer

Step = Callable[[Simulator, Floats], tuple[Any, float]]
METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 20}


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

    @property
    def market(self) -> Any:
        """The market that this env runs."""
        return self.problem.market

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start the seed's first episode, the next one, or `options["episode"]`."""
        episode, rows = episode_option(options), np.zeros(1, np.int64)
        if seed is not None:
            super().reset(seed=seed_word(seed))
            self.simulator.seed(rows, [seed])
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
        return simulator.observation[0].copy(), frame.item(0), ended, False, self._info(frame)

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


def make_viewer(problem: Problem, render_mode: str | None) -> "Viewer | None":
    """Return what records and draws episodes in this mode."""
    if render_mode is None:
        return None
    if render_mode not in METADATA["render_modes"]:
        raise ValueError(unknown("render_mode", render_mode, METADATA["render_modes"]))
    from fisher_gym.core.viewer import Viewer

    return Viewer(problem, render_mode)
