"""The figure of each policy's first episode."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem
from fisher_gym.core.rendering import styles
from fisher_gym.core.rendering.prices import PRICE, usual_range
from fisher_gym.report.figures import WIDTH, scale_axis

Paths = tuple[Floats, dict[str, Floats]]


def paths(episodes: Mapping[str, Paths], problem: Problem) -> Figure:
    """Return a row of panels per policy, and a column per series of the problem."""
    first = next(iter(episodes.values()))[1]
    figure = Figure((WIDTH, 0.9 + 1.15 * len(episodes)))
    widths = [1.7 if title == PRICE else 1 for title in first]
    grid = figure.subplots(
        len(episodes), len(first), sharex=True, squeeze=False, width_ratios=widths
    )
    for column, title in zip(grid.T, first, strict=True):
        drawn = [(steps, series[title]) for steps, series in episodes.values()]
        for axes, (steps, values) in zip(column, drawn, strict=True):
            _draw(axes, steps, values, problem)
            axes.set_ylabel(textwrap.fill(title, 19), size="small")
            if title == PRICE:
                _frame_prices(axes, steps, values)
        if title != PRICE:
            _share_scales(column, [values for _, values in drawn])
        column[-1].set(xlim=(0, problem.n), xlabel=f"{problem.step_noun}s")
    for axes, label in zip(grid[:, 0], episodes, strict=True):
        axes.set_title(styles.lettering(label, 60), loc="left", pad=3)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=True))
    styles.plain_ticks(axes.xaxis, most=3)
    styles.name_legend(figure, problem.names, first.values())
    return figure


def _draw(axes: Axes, steps: Floats, values: Floats, problem: Problem) -> None:
    lines = styles.bundle(values.shape[1])
    lines.set_segments(styles.curves(steps, values, problem.n))
    lines.set(rasterized=values.shape[1] > len(styles.COLOURS))
    axes.add_collection(lines)
    if len(steps) == 1:
        axes.scatter(steps.repeat(values.size), values[0], 9, lines.get_colors())
    axes.autoscale_view()
    styles.mark_deliveries(axes, problem.delivery_times())


def _frame_prices(axes: Axes, steps: Floats, values: Floats) -> None:
    """Fit a policy's own axis to its usual prices, and mark where a price leaves it."""
    low, high = usual_range(values)
    if low > 0 and high > 30 * low:
        axes.set(yscale="log", ylim=(low / 1.2, high * 1.2))
    else:
        margin = (high - low) / 12 or abs(high) / 10 or 1
        axes.set_ylim(low - margin, high + margin)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    styles.plain_ticks(axes.yaxis, most=4)
    styles.Beyond(axes).show(steps, values)


def _share_scales(column: np.ndarray, series: list[Floats]) -> None:
    """Give policies one scale, but for any that strays so far that it would flatten the rest."""
    sizes = [np.abs(y[np.isfinite(y)]).max(initial=0) for y in series]
    alike = np.less_equal(sizes, 10 * np.quantile(sizes, 0.5, method="lower"))
    for axes in column[alike][1:]:
        axes.sharey(column[alike][0])
    for group in [np.flatnonzero(alike), *np.argwhere(~alike)]:
        values = np.concatenate([series[i].ravel() for i in group])
        column[group[0]].set_autoscaley_on(True)
        column[group[0]].autoscale_view()
        scale_axis(column[group[0]], "y", values, most=4, around_zero=False)
