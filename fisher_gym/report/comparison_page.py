"""The sections of a comparison's report."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fisher_gym.core.formatting import counted, pages, plus_minus, spaced
from fisher_gym.core.problem import Problem
from fisher_gym.core.rendering.prices import PRICE
from fisher_gym.core.rendering.viewer import History
from fisher_gym.report import figures, path_figures
from fisher_gym.report.document import (
    BOLD,
    Cell,
    Legend,
    Section,
    Table,
    against_better,
    leaders,
    numbered,
    with_interval,
)

_PATHS_PER_FIGURE = 6


def ranking(
    table: pd.DataFrame,
    summary: pd.DataFrame,
    notes: list[str],
    events: list[str],
    problem: Problem,
    legend: Legend,
) -> Section:
    """Return the main table and its figure. `events` are the scores that are probabilities."""
    means = [name for name in (problem.rank_by, *problem.reported) if name not in events]
    panels = {spaced(name): with_interval(table, name) for name in means}
    cells, by, best = summary.copy(), spaced(problem.rank_by), leaders(table)
    cells[by] = [Cell(text, strong=label in best) for label, text in summary[by].items()]
    cells.insert(1, "rank", table["rank"].astype(str))
    for name in events:
        title = f"P({spaced(name)})"
        panels[title] = ends = with_interval(table, name)
        cells = cells.drop(columns=spaced(name), errors="ignore")
        cells[title] = ["{:.3f} [{:.3f}, {:.3f}]".format(*row) for row in ends.to_numpy()]
    cells["knows"] = table["knows"]
    first, *more = notes
    text = [f"{first} {BOLD}", *more]
    if problem.glossary:
        text.append(problem.glossary)
    main = Table(cells.loc[legend.labels], words=["knows"])
    return Section("Ranking", text, [main], {"ranking": figures.dots(panels, legend)})


def everyday(table: pd.DataFrame, cells: pd.DataFrame, notes: list[str], legend: Legend) -> Section:
    """Return the everyday scores, and envy against waste."""
    text = [
        *notes,
        "In the figure, the lower left is better. Prices that never change treat all buyers alike, "
        "but tend to leave stock over or to run out of it. Changing them uses the stock better, "
        "and makes some buyers envy those who came at a cheaper time.",
    ]
    drawn = {"envy-waste": figures.envy_and_waste(table, legend)}
    return Section("Everyday scores", text, [Table(cells.loc[legend.labels])], drawn, in_latex=True)


def metrics(table: pd.DataFrame, cells: pd.DataFrame, legend: Legend) -> Section:
    """Return the user's own scores."""
    text = "Each is the mean over episodes of a function of the episode's trace."
    drawn = figures.dots({name: with_interval(table, name) for name in cells.columns[1:]}, legend)
    tables = [Table(cells.loc[legend.labels])]
    return Section("Your own scores", [text], tables, {"metrics": drawn}, in_latex=True)


def differences(ranking: list[str], gap: Callable[[str, str], Cell], problem: Problem) -> Section:
    """Return the paired difference of each policy from every better one."""
    text = (
        f"Each row's {spaced(problem.rank_by)} less that of a better policy, on the same "
        "episodes. A grey interval includes zero. Each interval holds at 95% by itself, with no "
        "correction for the number of pairs."
    )
    return Section("Paired differences", [text], [against_better(ranking, gap)])


def plane(
    table: pd.DataFrame,
    traced: Mapping[str, Any],
    candidates: int,
    problem: Problem,
    legend: Legend,
) -> Section:
    """Return regret against violation. A `traced` frontier is empty if it cost too much."""
    frontiers = {label: points for label, points in traced.items() if points}
    text = ["Lower left is better. A marker is a row of the ranking, with its 95% intervals."]
    if frontiers:
        fewest = min(points[0]["episodes"] for points in frontiers.values())
        episodes = "the episodes"
        if fewest < table["episodes"].max():
            episodes = f"at least the first {counted(fewest, 'episode')}"
        text.append(
            f"A line is a policy's tuned frontier. Of up to {candidates} settings, it joins those "
            "that did best on validation buyers at each penalty from 1/32 to 8, as scored on "
            f"{episodes} of this run. run.json has them all, also any outside the picture."
        )
    if problem.only_hindsight:
        text.append("A replay has tuned frontiers only if there is a forecast to tune them on.")
    if problem.penalty_rate() is None:
        text.append(
            "These lots give each good a penalty rate of its own, so the report has no tuned "
            "frontiers and no ranking across penalty rates."
        )
    if costly := [label for label in traced if label not in frontiers]:
        text.append(f"At this size a frontier costs too much to trace for {', '.join(costly)}.")
    drawn = {"regret-violation": figures.plane(table, frontiers, problem, legend)}
    return Section("Regret against violation", text, [], drawn, {"frontiers": frontiers})


def penalties(table: pd.DataFrame, own: float, legend: Legend) -> Section:
    """Return the ranking at each penalty of `Comparison.across_penalties`."""
    cells = pd.DataFrame({"policy": legend.labels}, legend.labels)
    for penalty, group in table.groupby("penalty"):
        ends, best = with_interval(group.set_index("policy"), "shortfall"), leaders(group)
        cells[f"penalty {penalty!r}".removesuffix(".0")] = [
            Cell(plus_minus(*ends.loc[label]), strong=label in best) for label in legend.labels
        ]
    text = (
        f"The shortfall of the same play, made at penalty {own:g}, when its overuse is charged at "
        "another rate. No policy is run or tuned again, so this shows how far the ranking rests on "
        "the rate, and not how a policy would adapt to it. Below 2, overselling can pay."
    )
    ranks = {"penalties": figures.ranks(table, legend, own)}
    return Section("Across penalty rates", [text], [Table(cells)], ranks)


def paths(histories: Mapping[str, History], problem: Problem, legend: Legend) -> Section:
    """Return each policy's first episode."""
    groups = pages(legend.labels, _PATHS_PER_FIGURE)
    episodes = [{label: histories[label].paths(0) for label in group} for group in groups]
    drawn = numbered("paths", [path_figures.paths(some, problem) for some in episodes])
    text = f"The first episode, which brings every policy the same arrivals. {problem.paths_legend}"
    if (stride := max(history.stride for history in histories.values())) > 1:
        text += f" It is sampled every {stride:,} {problem.step_noun}s or more."
    _, series = next(iter(episodes[0].values()))
    if PRICE in series:
        text += " Each policy has its own price axis, and a triangle marks a price that leaves it."
        if np.isnan(series[PRICE]).any():
            text += " A good has no price while it is not on offer."
    if problem.delivery_times():
        text += " A dotted line marks a delivery."
    return Section("Paths", [text], [], drawn)
