"""The sections of the report on a family."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fisher_gym.core.formatting import ratio_text, span_text
from fisher_gym.core.rendering import styles
from fisher_gym.report.document import (
    BOLD,
    Cell,
    Legend,
    Section,
    Table,
    against_better,
    leaders,
    with_interval,
)
from fisher_gym.report.figures import WIDTH, add_legend, dots, look_of


def scores(
    overall: pd.DataFrame, summaries: list[pd.DataFrame], notes: list[str], legend: Legend
) -> Section:
    """Return the scores, the distribution of ratios, and the scores by goods and by buyers."""
    main, *more = (cells.loc[legend.labels] for cells in summaries)
    means = with_interval(overall, "score").dropna(subset="value")
    best = leaders(overall.loc[means.index], level=1)
    main["score"] = [Cell(text, strong=label in best) for label, text in main["score"].items()]
    drawn = {"overall": dots({"score": means}, legend, mark=1)} if len(means) else {}
    first, *caveats = notes
    tables = [Table(main, words=["knows"]), *map(Table, more)]
    return Section("Scores", [f"{first} {BOLD}", *caveats], tables, drawn)


def ratios(table: pd.DataFrame, groups: Mapping[str, pd.DataFrame], legend: Legend) -> Section:
    """Return the figures of each policy's ratios, and of its scores on groups of one size."""
    text = (
        "The first figure gives the share of problems on which a policy's ratio is at most a "
        "value, so further left is better. The second gives the scores of the tables above."
    )
    drawn = {"ratios": _distribution(table, legend), "sizes": _sizes(groups, legend)}
    return Section("Ratios", [text], [], drawn)


def paired(ranking: list[str], ratio: Callable[[str, str], tuple[float, float, float]]) -> Section:
    """Return the paired ratio of each policy to every better one."""

    def cell(policy: str, against: str) -> Cell:
        value, low, high = ratio(policy, against)
        return Cell(ratio_text(value, low, high), faint=low <= 1)

    text = (
        "Each row's score over that of a better policy, on the same problems and buyers. A grey "
        "interval includes 1. Each holds at 95% by itself, with no correction for the number of "
        "pairs."
    )
    return Section("Paired ratios", [text], [against_better(ranking, cell)])


def _distribution(table: pd.DataFrame, legend: Legend) -> Figure:
    figure = Figure((WIDTH, 2.9))
    axes = figure.subplots()
    for label in legend.labels:
        if len(values := table[label].dropna()):
            axes.ecdf(values, **look_of(label, legend), markevery=0.2)
    axes.set(xlabel="ratio (log scale)", ylabel="share of problems", xscale="log")
    styles.plain_ticks(axes.xaxis)
    add_legend(figure, legend, lines=True)
    return figure


def _sizes(groups: Mapping[str, pd.DataFrame], legend: Legend) -> Figure:
    figure = Figure((WIDTH, 2.9))
    panels = figure.subplots(1, len(groups), sharey=True)
    for axes, (size, table) in zip(panels, groups.items(), strict=True):
        _size_panel(axes, table, legend)
        axes.set_xlabel(size)
    panels[0].set(ylabel="score (log scale)", yscale="log")
    styles.plain_ticks(panels[0].yaxis)
    add_legend(figure, legend, lines=True)
    return figure


def _size_panel(axes: Axes, table: pd.DataFrame, legend: Legend) -> None:
    spans = table[["least", "most"]].drop_duplicates().to_numpy()
    x = np.arange(len(spans))
    axes.axhline(1, color="#bbbbbb", linewidth=0.8, zorder=1)
    shifts = np.linspace(-0.15, 0.15, len(legend.labels) + 2)[1:-1]  # so that no bar hides another
    for label, shift in zip(legend.labels, shifts, strict=True):
        rows, look, at = table[table["policy"] == label], look_of(label, legend), x + shift
        axes.plot(at, rows["score"], **look, markersize=4)
        axes.plot([at, at], [rows["score_low"], rows["score_high"]], color=look["color"], lw=0.8)
    axes.set_xticks(x, [span_text(*span) for span in spans], size="small")
