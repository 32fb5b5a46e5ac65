"""The sections of a suite's report."""

from collections.abc import Callable, Mapping

import pandas as pd

from fisher_gym.core.formatting import pages, spaced
from fisher_gym.report import figures
from fisher_gym.report.document import (
    BOLD,
    Cell,
    Legend,
    Section,
    Table,
    leaders,
    numbered,
    with_interval,
)

_PANELS_ACROSS, _LINES_PER_FIGURE = 4, 45


def by_market(
    markets: list[str],
    tables: Mapping[str, pd.DataFrame],
    text_of: Callable[[str, str], str],
    caveats: list[str],
    by: str,
    legend: Legend,
) -> Section:
    """Return the main table, given that of each market and the text of a policy on a market."""
    labels, cells = legend.labels, pd.DataFrame(index=legend.labels)
    for name in markets:
        best = leaders(tables[name]) if name in tables else []
        texts = {label: text_of(label, name) for label in labels}
        cells[name] = [Cell(text, label in best, text == "n/a") for label, text in texts.items()]
    cells = cells.rename_axis(index="policy", columns="market")
    main = (cells.T if len(labels) < len(markets) else cells).reset_index(allow_duplicates=True)
    panels = [(name, with_interval(table, by)) for name, table in tables.items()]
    size = _PANELS_ACROSS * max(_LINES_PER_FIGURE // (len(labels) + 3), 1)
    sheets = [figures.dots(dict(page), legend, _PANELS_ACROSS) for page in pages(panels, size)]
    text = f"Each policy's {spaced(by)}, with its 95% interval. Lower is better. {BOLD}"
    return Section("By market", [text, *caveats], [Table(main)], numbered("markets", sheets))


def behind(gaps: Mapping[str, Mapping[str, Cell]], by: str, legend: Legend) -> Section:
    """Return each policy's gap to the best, given the gaps on each market with the best's first."""
    rows = []
    for name, cells in gaps.items():
        shown = {**cells, next(iter(cells)): "best"}
        rows.append([name, *(shown.get(label, "n/a") for label in legend.labels)])
    text = (
        f"Each policy's {spaced(by)} less that of the market's best, on the same episodes. A grey "
        "95% interval includes zero."
    )
    table = Table(pd.DataFrame(rows, columns=["market", *legend.labels]))
    return Section("Paired differences", [text], [table])


def overall(
    table: pd.DataFrame, summary: pd.DataFrame, notes: list[str], blocks: int, legend: Legend
) -> Section:
    """Return the mean scores of `Standings.overall`."""
    means = with_interval(table, "score").dropna()
    export = (
        "scores.json holds these scores for rliable: a row per training seed or, with one seed, "
        f"for each of up to {blocks} blocks of episodes, and a column per market."
    )
    drawn = {"overall": figures.dots({"mean score": means}, legend)} if len(means) else {}
    return Section("Overall", [*notes, export], [Table(summary.loc[legend.labels])], drawn)


def skipped(reasons: Mapping[tuple[str, str], str]) -> Section:
    """Return the reason, by policy and market, wherever a policy could not apply."""
    rows = [(*pair, reason) for pair, reason in reasons.items()]
    cells = pd.DataFrame(rows, columns=["policy", "market", "reason"])
    return Section("Where a policy does not apply", [], [Table(cells, words=["market", "reason"])])
