"""One figure that is redrawn for every frame of an episode."""

import math
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem
from fisher_gym.core.rendering import METADATA, styles
from fisher_gym.core.rendering.prices import PRICE, usual_range

_INCHES, _DPI = (6.4, 4.8), 100


class Screen:
    """A panel per series. The axes are drawn again only when their limits change."""

    def __init__(self, problem: Problem, series: dict[str, Floats], window: bool) -> None:
        self._texts, self._window, self._n = (
            [problem.market.name, *problem.names],
            window,
            problem.n,
        )
        self._limits: list[tuple[float, float]] = []
        with styles.style(self._texts):
            if window:
                import matplotlib.pyplot as plt

                self._figure = plt.figure(figsize=_INCHES, dpi=_DPI)
                plt.show(block=False)
            else:
                self._figure = Figure(_INCHES, _DPI)
                FigureCanvasAgg(self._figure)
            self._axes = self._figure.subplots(len(series), sharex=True, squeeze=False)[:, 0]
            self._lines = [styles.bundle(values.shape[1]) for values in series.values()]
            for axes, title, lines in zip(self._axes, series, self._lines, strict=True):
                axes.add_collection(lines, autolim=False)
                axes.set_title(title, loc="left", pad=3)
                axes.set(xlim=(0, problem.n), yticks=[0], yticklabels=["−0,000,000"])
                styles.plain_ticks(axes.xaxis)
                styles.mark_deliveries(axes, problem.delivery_times())
            panels = dict(zip(series, self._axes, strict=True))
            self._beyond = styles.Beyond(panels[PRICE]) if PRICE in panels else None
            axes.set_xlabel(f"{problem.step_noun}s")
            styles.name_legend(self._figure, problem.names, series.values())
            name = styles.lettering(problem.market.name)
            self._figure.suptitle(name, x=0.01, ha="left", size="large")
            self._clock = self._figure.text(0.99, 0.99, "", ha="right", va="top", size="large")
            # Lay out once, with room for wide ticks, so that the panels stand still in a video.
            self._figure.draw_without_rendering()
            self._figure.set_layout_engine("none")
        self._moving = [*self._lines, self._clock, *(self._beyond.marks if self._beyond else [])]
        for artist in self._moving:
            artist.set_animated(not window)

    def draw(self, steps: Floats, series: dict[str, Floats], clock: str) -> Any:
        """Show the series so far, and return the pixels unless there is a window."""
        canvas: Any = self._figure.canvas
        self._clock.set_text(clock)
        for lines, values in zip(self._lines, series.values(), strict=True):
            lines.set_segments(styles.curves(steps, values, self._n))
        limits = [_round_limits(title, values) for title, values in series.items()]
        for axes, (low, high) in zip(self._axes, limits, strict=True):
            axes.set_ylim(low - (high - low) / 30, high + (high - low) / 30)
        if self._beyond:
            self._beyond.show(steps, series[PRICE])
        if limits != self._limits or self._window:
            self._limits = limits
            with styles.style(self._texts):
                for axes, (low, high) in zip(self._axes, limits, strict=True):
                    axes.set_yticks(np.unique([low, 0, (low + high) / 2 * (low * high == 0), high]))
                    styles.plain_ticks(axes.yaxis)
                canvas.draw()
            if self._window:
                return canvas.start_event_loop(1 / METADATA["render_fps"])
            self._background = canvas.copy_from_bbox(self._figure.bbox)
        canvas.restore_region(self._background)
        for artist in self._moving:
            self._figure.draw_artist(artist)
        return np.asarray(canvas.buffer_rgba())[..., :3].copy()

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window:
            import matplotlib.pyplot as plt

            plt.close(self._figure)


def _round_limits(title: str, values: Floats) -> tuple[float, float]:
    """Return round limits that hold zero and the values. They seldom change from step to step."""
    finite = np.array(usual_range(values)) if title == PRICE else values[np.isfinite(values)]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
    least = (high - low) / 6  # keeps a limit's label clear of zero's
    ends = [_round_up(max(end, least)) if end else 0.0 for end in (-low, high)]
    return (-ends[0], ends[1]) if any(ends) else (0.0, 1.0)


def _round_up(x: float) -> float:
    power = 10.0 ** math.floor(math.log10(x))
    return next(step * power for step in (1, 2, 3, 5, 10, 20) if step * power >= x)
