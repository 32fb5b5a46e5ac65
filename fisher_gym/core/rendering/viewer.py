"""Records episodes as they are played, and shows them as a picture or as text."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import CLOCK
from fisher_gym.core.formatting import printable
from fisher_gym.core.problem import Problem
from fisher_gym.core.rendering.prices import PRICE, usual_range

if TYPE_CHECKING:
    from fisher_gym.core.rendering.picture import Screen

_MOST_POINTS = 500  # about a frame's width in pixels
_MOST_NUMBERS = 1 << 22
_BARS = np.array(list("▁▂▃▄▅▆▇█"))
_TEXT_POINTS, _TEXT_LINES = 50, 10


class History:
    """Each row's episode so far: evenly spaced steps and the latest, so that memory is bounded."""

    def __init__(self, problem: Problem, batch: int) -> None:
        self.problem = problem
        width = problem.observation_space.shape[0]
        points = min(_MOST_POINTS, max(_MOST_NUMBERS // (batch * (width + problem.frame_width)), 1))
        self.stride = -(-problem.n // points)
        slots = self._slot(problem.n) + 1
        self._observations = np.zeros((slots, batch, width))
        self._frames = np.zeros((slots, batch, problem.frame_width))
        self._clocks = np.zeros(batch, np.int64)

    def record(self, observations: Floats, frame: Floats) -> None:
        """Take in a reset or a step. A row whose clock stands still past 0 is left alone."""
        rows: Any
        if len(frame) == 1:  # whole numbers index several times faster than arrays
            rows, clocks = 0, int(observations[0, CLOCK])
            if clocks and clocks == self._clocks[0]:
                return
        else:
            now = observations[:, CLOCK].astype(np.int64)
            rows = np.flatnonzero((now != self._clocks) | (now == 0))
            clocks = now[rows]
        if not np.all(clocks):  # a new episode may skip slots that the last one filled
            self._observations[:, observations[:, CLOCK] == 0, CLOCK] = 0
        slots = self._slot(clocks)
        self._clocks[rows] = clocks
        self._observations[slots, rows] = observations[rows]
        self._frames[slots, rows] = frame[rows]

    def paths(self, row: int) -> tuple[Floats, dict[str, Floats]]:
        """Return the times of a row's points, and the problem's series with a row for each."""
        # A step that serves several buyers leaves slots empty.
        slots = [0, *np.flatnonzero(self._observations[:, row, CLOCK])]
        observations, frames = self._observations[slots, row], self._frames[slots, row]
        end = len(slots)
        # The reset gives each series its shape before any step does. Its values are dropped.
        with np.errstate(all="ignore"):
            series = self.problem.paths(observations, self.problem.info(frames))
        columns = {title: np.array(y, float).reshape(end, -1)[1:] for title, y in series.items()}
        clock = observations[1:, CLOCK].copy()
        return self.problem.points(clock, columns) if len(clock) else (clock, columns)

    def _slot(self, clock: Any) -> Any:
        return -(-clock // self.stride)


class Viewer:
    """What an env renders with. It imports matplotlib at the first picture, and not before.

    Args:
        problem: The problem whose `paths` to draw.
        mode: `"rgb_array"`, `"ansi"`, or `"human"`, which redraws a window at every step.
    """

    def __init__(self, problem: Problem, mode: str) -> None:
        self.problem, self.mode = problem, mode
        self._history: History | None = None
        self._screen: Screen | None = None

    def record(self, observations: Floats, frame: Floats) -> None:
        """Take in a batch's reset or step."""
        if self._history is None:
            self._history = History(self.problem, len(frame))
        self._history.record(observations, frame)
        if self.mode == "human":
            self._draw(0)

    def render(self, row: int) -> Any:
        """Return a row's episode so far, as pixels or text. A window is up to date already."""
        return None if self.mode == "human" else self._draw(row)

    def close(self) -> None:
        """Let go of the figure, and close its window."""
        if self._screen:
            self._screen.close()
        self._screen = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_screen": None}

    def _draw(self, row: int) -> Any:
        if self._history is None:
            from gymnasium.error import ResetNeeded

            raise ResetNeeded("No episode began. Call reset() before render().")
        problem = self.problem
        steps, series = self._history.paths(row)
        clock = f"{int(steps.max(initial=0)):,} of {problem.horizon_text()}"
        if self.mode == "ansi":
            blocks = [_sparklines(title, y, problem) for title, y in series.items() if len(y)]
            return "\n".join([f"{printable(problem.market.name)}: {clock}\n", *blocks])
        from fisher_gym.core.rendering.picture import Screen

        self._screen = self._screen or Screen(problem, series, window=self.mode == "human")
        return self._screen.draw(steps, series, clock)


def _sparklines(title: str, values: Floats, problem: Problem) -> str:
    """Return a line per column: its course on a scale that all share, and its latest value."""
    at = np.linspace(0, len(values) - 1, min(len(values), _TEXT_POINTS)).round().astype(int)
    shown = values[at, :_TEXT_LINES]
    known = np.isfinite(shown)
    low, high = np.quantile(shown[known], [0, 1]) if known.any() else (0, 0)
    if title == PRICE:
        low, high = usual_range(shown)
    levels = ((np.where(known, shown, low) - low) / (high - low or 1)).clip(0, 1) * (len(_BARS) - 1)
    bars = np.where(known, _BARS[levels.round().astype(int)], " ")
    latest = ["-" if np.isnan(value) else f"{value:.4g}" for value in values[-1, :_TEXT_LINES]]
    width = values.shape[1]
    names = problem.names if width == len(problem.names) else [""] * width
    lines = [
        f"  {''.join(bars[:, j]):<{_TEXT_POINTS}} {latest[j]:>10}  {printable(name)}"
        for j, name in enumerate(names[:_TEXT_LINES])
    ]
    if width > _TEXT_LINES:
        lines.append(f"  and {width - _TEXT_LINES:,} more")
    return "\n".join([title, *lines, ""])
