"""The sections of a comparison's report."""

from collections.abc import Iterator

import pandas as pd

from fisher_gym.core.formatting import counted, pages, plus_minus, spaced
from fisher_gym.core.rendering.viewer import History
from fisher_gym.evaluation import sweeps
from fisher_gym.evaluation.result import Comparison, reported
from fisher_gym.evaluation.rollout import Episodes, play
from fisher_gym.evaluation.search import only_hindsight
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.report import figures
from fisher_gym.report.document import BOLD, Section, Table, leaders, numbered
from fisher_gym.report.legend import Lineup
from fisher_gym.report.policies import policy_sections

_PATHS_PER_FIGURE = 6
_FISHER_SCORES = (
    "Regret is the hindsight optimum less the welfare reached; overselling can make it negative. "
    "Violation is the norm of the mean overuse. Shortfall is regret plus the penalty for overuse. "
    "P(oversold) is the share of episodes in which any good is oversold, with its 95% interval."
)


def comparison_sections(result: Comparison) -> Iterator[Section]:
    """Yield the sections that apply to a comparison, with its main table in the first."""
    lineup = Lineup(result.ranking, result.given, result.problem)
    yield _ranking(result, lineup)
    if len(lineup.labels) > 1:
        yield _differences(result)
    yield from policy_sections({"": result}, lineup)
    table, fisher = result.table, isinstance(result.problem, FisherProblem)
    # Where stock is hard, nobody oversells and there is nothing to trade.
    trades = not (fisher and result.problem.keywords()["stock"] == "hard")
    if trades and {"regret", "violation"} <= set(table):
        yield _plane(result, lineup)
    if trades and isinstance(result.problem, FisherProblem):
        yield _penalties(result, lineup, result.problem.penalty)
    yield _paths(result, lineup)


def _ranking(result: Comparison, lineup: Lineup) -> Section:
    table, cells = result.table.loc[lineup.labels], result.summaries()[0].loc[lineup.labels]
    cells.insert(1, "rank", table["rank"].astype(str))
    names = {spaced(name): name for name in reported(result.problem)}
    for name, values in result.scores[lineup.labels[0]].values.items():
        if values.dtype == bool:
            ends = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
            names = {title: other for title, other in names.items() if other != name}
            names[f"P({spaced(name)})"] = name
            cells = cells.drop(columns=spaced(name), errors="ignore")
            cells[f"P({spaced(name)})"] = ["{:.3f} [{:.3f}, {:.3f}]".format(*row) for row in ends]
    cells["knows"] = table["knows"]
    panels = {title: table[[name, f"{name}_low", f"{name}_high"]] for title, name in names.items()}
    strong = {(lineup.labels.index(label), 2) for label in leaders(result.table)}
    first, *more = result.notes()
    text = [f"{first} {BOLD}", *more]
    text += [_FISHER_SCORES] * isinstance(result.problem, FisherProblem)
    main = Table(cells, words=(0, cells.shape[1] - 1), strong=strong)
    return Section("Ranking", text, [main], {"ranking": figures.dots(panels, lineup)})


def _differences(result: Comparison) -> Section:
    ranking, rows, faint = result.ranking, [], set()
    for i, label in enumerate(ranking):
        estimates = [result.difference(label, better) for better in ranking[:i]]
        faint |= {(i, j + 1) for j, estimate in enumerate(estimates) if estimate.low <= 0}
        blanks = [""] * (len(ranking) - 1 - i)
        rows.append([f"{i + 1}. {label}", *map(result.scores[label].text, estimates), *blanks])
    cells = pd.DataFrame(
        rows, columns=["policy", *(f"against {j}" for j in range(1, len(ranking)))]
    )
    text = (
        f"Each row's {spaced(result.problem.rank_by)} less that of a better policy, on the same "
        "episodes. A grey interval includes zero. Each interval holds at 95% by itself, with no "
        "correction for the number of pairs."
    )
    return Section("Paired differences", [text], [Table(cells, faint=faint)])


def _plane(result: Comparison, lineup: Lineup) -> Section:
    traced, fisher = {}, isinstance(result.problem, FisherProblem)
    hindsight = fisher and only_hindsight(result.problem)
    for label, *_ in lineup.groups if fisher and not hindsight else ():
        if label in lineup.families and lineup.families[label].ranges:
            traced[label] = sweeps.frontier(result, lineup.families[label])
    frontiers = {label: points for label, points in traced.items() if points}
    text = ["Lower left is better. A marker is a row of the ranking, with its 95% intervals."]
    if frontiers:
        fewest = min(points[0]["episodes"] for points in frontiers.values())
        episodes = f"at least the first {counted(fewest, 'episode')} of this run"
        text.append(
            f"A line is a policy's tuned frontier. Of up to {sweeps.CANDIDATES} settings, it joins "
            "those that did best on validation buyers at each penalty from 1/32 to 8, as scored on "
            f"{episodes if fewest < len(result.played) else 'the episodes of this run'}. "
            "run.json has them all, also any outside the picture."
        )
    if hindsight:
        text.append("A replay has tuned frontiers only if there is a forecast to tune them on.")
    if costly := [label for label in traced if label not in frontiers]:
        text.append(f"At this size a frontier costs too much to trace for {', '.join(costly)}.")
    plane = {"regret-violation": figures.plane(result.table, frontiers, lineup)}
    return Section("Regret against violation", text, [], plane, {"frontiers": frontiers})


def _penalties(result: Comparison, lineup: Lineup, own: float) -> Section:
    table = result.across_penalties()
    cells, strong = {"policy": lineup.labels}, set()
    for j, (penalty, group) in enumerate(table.groupby("penalty"), 1):
        rows = group.set_index("policy").loc[lineup.labels]
        ends = rows[["shortfall", "shortfall_low", "shortfall_high"]].to_numpy()
        cells[f"penalty {penalty!r}".removesuffix(".0")] = [plus_minus(*row) for row in ends]
        strong |= {(lineup.labels.index(label), j) for label in leaders(group)}
    text = (
        f"The shortfall of the same play, made at penalty {own:g}, when its overuse is charged at "
        "another rate. No policy is run or tuned again, so this shows how far the ranking rests on "
        "the rate, and not how a policy would adapt to it. Below 2, overselling can pay."
    )
    tables = [Table(pd.DataFrame(cells), strong=strong)]
    ranks = {"penalties": figures.ranks(table, lineup, own)}
    return Section("Across penalty rates", [text], tables, ranks)


def _paths(result: Comparison, lineup: Lineup) -> Section:
    problem, policies = result.problem, {c.label: c.runs[0] for c in result.contestants}
    first = Episodes(result.played.seed, result.played.split, 0, 1)
    episodes, stride = {}, 1
    for label in lineup.labels:
        history = None
        for simulator, _ in play(problem, policies[label], first):
            history = history or History(simulator.problem, 1)
            history.record(simulator.observation, simulator.frame)
        assert history is not None
        episodes[label], stride = history.paths(0), history.stride
    groups = pages(list(episodes.items()), _PATHS_PER_FIGURE)
    drawn = numbered("paths", [figures.paths(dict(group), problem) for group in groups])
    text = "The first episode, which brings every policy the same arrivals."
    text += " Each line is a good." * isinstance(problem, FisherProblem)
    text += f" It is sampled every {stride:,} steps or more." * (stride > 1)
    return Section("Paths", [text], [], drawn)
