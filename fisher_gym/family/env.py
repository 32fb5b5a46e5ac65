"""The single env of a family, which can also show each episode in its own market."""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import REWARD
from fisher_gym.core.env import ProblemEnv, checked_render_mode
from fisher_gym.core.rendering.viewer import Viewer
from fisher_gym.fisher.columns import SERVED


class FamilyEnv(ProblemEnv):
    """What `gym.make("FisherMarketFamily-v0")` returns."""

    simulator: Any

    def __init__(self, problem: str, *, render_mode: str | None = None, **keywords: Any) -> None:
        super().__init__(problem, **keywords)
        self.render_mode = checked_render_mode(render_mode)
        self._episode_viewer: Any = None

    def current_problem(self) -> tuple[Any, dict[str, Any]]:
        """Return the market and the keywords of this episode. An agent must not look at them."""
        simulator = self.simulator
        return simulator.problem.drawn(simulator.numbers.item(), simulator.split)

    def render(self) -> Any:
        """Draw the episode so far, in the env's `render_mode`."""
        return self._episode_viewer and self._episode_viewer.render(0)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._episode_viewer:
            self._episode_viewer.close()

    def _info(self, frame: Floats) -> dict[str, Any]:
        info = super()._info(frame)
        if self.render_mode is not None:
            self._record(frame[REWARD], info)
        return info

    def _record(self, reward: float, info: dict[str, Any]) -> None:
        """Hand the viewer the step as the episode's own market would give it, without padding."""
        simulator, state = self.simulator, self.simulator.state
        if state[0, SERVED] == 0:
            self.close()
            self._member = simulator.problem.member(simulator.numbers.item(), simulator.split)
            self._episode_viewer = Viewer(self._member, str(self.render_mode))
        m = len(self._member.names)
        frame = np.hstack([reward, *(np.ravel(info[name])[:m] for name in self._member.fields)])
        self._episode_viewer.record(state[:, [*range(m), SERVED]], frame[None])
