"""The figures, each as wide as the text of a one-column paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fisher_gym.core.formatting import spaced
from fisher_gym.core.problem import Problem
from fisher_gym.core.rendering import styles
from fisher_gym.report.document import Legend, with_interval

WIDTH = 6.75
_MARKERS = "osD^vP<X>p*"
_SCALE_NOTES = {"linear": "", "log": " (log scale)", "symlog": " (log scale, linear near zero)"}


def look_of(label: str, legend: Legend) -> dict[str, Any]:
    """Return a colour and a marker per group, hollow for a default that has a tuned twin."""
    i, group = next((i, group) for i, group in enumerate(legend.groups) if label in group)
    colour = styles.COLOURS[i % len(styles.COLOURS)]
    hollow = label not in legend.tuned and not legend.tuned.isdisjoint(group)
    return {
        "color": colour,
        "marker": _MARKERS[i % len(_MARKERS)],
        "markerfacecolor": "white" if hollow else colour,
        "linestyle": "--" if hollow else "-",
    }


def add_legend(figure: Figure, legend: Legend, lines: bool) -> None:
    """Name the looks under a figure, and make it taller by as much."""
    plain: dict[str, Any] = {} if lines else {"linestyle": "none"}
    handles = [Line2D([], [], **look_of(label, legend) | plain) for label in legend.labels]
    rows = styles.legend(figure, handles, legend.labels)
    figure.set_figheight(figure.get_figheight() + 0.18 * rows)


def dots(
    panels: Mapping[str, pd.DataFrame], legend: Legend, across: int = 4, mark: float = 0
) -> Figure:
    """Return a panel per table of `(value, low, high)` by label, with a rule at `mark`."""
    across = min(across, len(panels))
    labels = [label for label in legend.labels if any(label in t.index for t in panels.values())]
    down = -(-len(panels) // across)
    figure = Figure((WIDTH, down * (0.6 + 0.17 * len(labels)) + 0.1))
    grid = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, (title, table) in zip(grid, panels.items(), strict=False):
        for y, label in enumerate(labels):
            if label in table.index:
                value, *ends = table.loc[label]
                axes.plot(ends, [y, y], color=look_of(label, legend)["color"])
                axes.plot(value, y, **look_of(label, legend))
        axes.set_title(styles.lettering(title, 24))
        axes.margins(x=0.1)
        axes.tick_params(axis="y", length=0)
        scale_axis(axes, "x", table["value"], most=3 if across > 2 else 6)
        if axes.get_xscale() == "linear":
            axes.axvline(mark, color="#bbbbbb", linewidth=0.8, zorder=1)
    grid[0].set_yticks(range(len(labels)), [styles.lettering(label, 26) for label in labels])
    grid[0].set_ylim(len(labels) - 0.4, -0.6)
    for axes in grid[len(panels) :]:
        axes.set_visible(False)
    return figure


def plane(
    table: pd.DataFrame, frontiers: Mapping[str, Any], problem: Problem, legend: Legend
) -> Figure:
    """Return each policy's regret against its violation, over its tuned frontier."""
    figure = Figure((WIDTH, 3.8))
    axes = figure.subplots()
    _crosses(axes, table, "violation", "regret", legend)
    for label, points in frontiers.items():
        x, y = ([point[name] for point in points] for name in ("violation", "regret"))
        axes.plot(x, y, ".-", color=look_of(label, legend)["color"], alpha=0.5)
    points, rate = (
        [point for points in frontiers.values() for point in points],
        problem.penalty_rate(),
    )
    usual = [point for point in points if rate and rate.default in point["penalties"]]
    for which, name in (("x", "violation"), ("y", "regret")):
        scale_axis(axes, which, table[name])
        scale = getattr(axes, f"get_{which}scale")()
        axes.set(**{f"{which}label": name + _SCALE_NOTES[scale]})
        if scale == "linear":
            ranked = [
                *with_interval(table, name).fillna(0).to_numpy().flat,
                *(p[name] for p in usual),
            ]
            axes.set(**{f"{which}lim": _limits(ranked, [point[name] for point in points])})
    add_legend(figure, legend, lines=False)
    return figure


def envy_and_waste(table: pd.DataFrame, legend: Legend) -> Figure:
    """Return each policy's envy against its waste."""
    figure = Figure((WIDTH, 3.4))
    axes = figure.subplots()
    _crosses(axes, table, "waste", "envy", legend)
    axes.update_datalim([(0, 0)])
    axes.set(xlabel="waste: the share of stock left over", ylabel="envy")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(ticker.MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 9):zg}%".replace("-", "−"))
    add_legend(figure, legend, lines=False)
    return figure


def _crosses(axes: Axes, table: pd.DataFrame, across: str, up: str, legend: Legend) -> None:
    """Draw a marker per policy, with the intervals of both scores."""
    for label in legend.labels:
        row, look = table.loc[label], look_of(label, legend)
        x, y, colour = row[across], row[up], look["color"]
        axes.plot(row[[f"{across}_low", f"{across}_high"]], [y, y], color=colour, lw=0.8)
        axes.plot([x, x], row[[f"{up}_low", f"{up}_high"]], color=colour, lw=0.8)
        axes.plot(x, y, **look, markersize=6, zorder=3)


def _limits(ranked: list[float], traced: list[float]) -> tuple[float, float]:
    """Return limits that stay near what is ranked, as a frontier runs far out at low penalties."""
    low, high = min(0, *ranked), max(0, *ranked)
    near = np.clip([low, high, *traced], low - (high - low) / 4, high + (high - low) / 2)
    margin = np.ptp(near) / 25 or 1
    return near.min() - margin, near.max() + margin


def ranks(table: pd.DataFrame, legend: Legend, own: float) -> Figure:
    """Return each policy's rank at each penalty."""
    places = table.pivot(index="penalty", columns="policy", values="rank")
    figure = Figure((WIDTH, 0.7 + 0.22 * len(legend.labels)))
    axes, x = figure.subplots(), np.arange(len(places))
    axes.axvline(list(places.index).index(own), color="#eeeeee", linewidth=16, zorder=0)
    for label in legend.labels:
        axes.plot(x, places[label], **look_of(label, legend))
    axes.set(xlabel="penalty", ylabel="rank", yticks=range(1, len(legend.labels) + 1))
    axes.set(ylim=(len(legend.labels) + 0.5, 0.5))
    axes.set_xticks(x, [f"{penalty:g}" for penalty in places.index])
    right = axes.secondary_yaxis("right")
    right.set_ticks(places.iloc[-1], [styles.lettering(label) for label in places.columns])
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    return figure


def growth(table: pd.DataFrame, scores: Sequence[str], legend: Legend, problem: Problem) -> Figure:
    """Return a log-log panel per score, with the points that are clearly above zero."""
    figure = Figure((WIDTH, 2.9))
    grid = figure.subplots(1, len(scores), squeeze=False)[0]
    horizons = np.unique(table[problem.horizon_keyword])
    for axes, name in zip(grid, scores, strict=True):
        ends = with_interval(table, name)
        positive = ends.min(axis=1) > 1e-9 * ends["value"].abs().max()
        # A panel with no such point shows all of them, on a linear scale.
        ends = ends.where(positive, axis=0) if positive.any() else ends
        for label in legend.labels:
            (value, low, high), look = (
                ends[table["policy"] == label].T.values,
                look_of(label, legend),
            )
            axes.plot(horizons, value, **look, markersize=4)
            axes.plot([horizons, horizons], [low, high], color=look["color"], lw=0.8)
        axes.set(title=spaced(name), xlabel=f"{problem.step_noun}s", xscale="log")
        axes.set_xlim(horizons[0] / 1.2, horizons[-1] * 1.2)
        styles.plain_ticks(axes.xaxis, most=3)
        middle = horizons[np.abs(np.log(horizons) - np.log(horizons[[0, -1]]).mean()).argmin()]
        axes.set_xticks(np.unique([horizons[0], middle, horizons[-1]]))
        axes.set_xticks(horizons, minor=True)
        scale_axis(axes, "y", ends["value"], span=0 if positive.any() else np.inf)
    add_legend(figure, legend, lines=True)
    return figure


def scale_axis(
    axes: Axes, which: str, data: Any, most: int = 7, span: float = 30, around_zero: bool = True
) -> None:
    """Make an axis logarithmic if its values span a wide range, and linear only around zero."""
    axis, values = getattr(axes, f"{which}axis"), np.asarray(data, float)
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    set_scale = getattr(axes, f"set_{which}scale")
    axis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10]))
    if len(sizes) and sizes.max() > span * np.quantile(sizes, 0.1):
        if values.min() > 1e-6 * sizes.max():
            set_scale("log")
        elif around_zero or sizes.max() > 1000 * np.median(sizes):
            near = 10 ** np.floor(np.log10(max(np.median(sizes), 1e-6 * sizes.max())))
            set_scale("symlog", linthresh=near, linscale=0.6)
        axes.autoscale_view()
    styles.plain_ticks(axis, most)
