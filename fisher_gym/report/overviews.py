"""The sections of the reports that span horizons or markets."""

from collections.abc import Iterator

import pandas as pd

from fisher_gym.core.formatting import pages, spaced
from fisher_gym.evaluation.growth import Growth
from fisher_gym.evaluation.standings import BLOCKS, Standings
from fisher_gym.report import figures
from fisher_gym.report.document import BOLD, Section, Table, leaders, numbered
from fisher_gym.report.legend import Lineup
from fisher_gym.report.policies import policy_sections

_PANELS_ACROSS, _LINES_PER_FIGURE = 4, 45


def growth_sections(result: Growth) -> Iterator[Section]:
    """Yield the sections of `scale`'s report, with its main table in the first."""
    lineup = Lineup(result.longest.ranking, result.longest.given, result.problem)
    scores, slopes = (cells.loc[lineup.labels] for cells in result.summaries())
    growth = {"growth": figures.growth(result.table, result.fitted, lineup, result.problem)}
    omitted = "A log-log panel leaves out the points that are not clearly above zero."
    yield Section("Slopes", [*result.notes(), omitted], [Table(slopes)], growth)
    text = "Episode i has the same random draws at every horizon; the slopes allow for that."
    yield Section("Scores", [text], [Table(scores)])
    yield from policy_sections({f"{n:,}": c for n, c in result.comparisons.items()}, lineup)


def suite_sections(result: Standings) -> Iterator[Section]:
    """Yield the sections of `suite`'s report, with its main table in the first."""
    lineup = Lineup(result.overall.index, result.given, result.problem)
    by, labels = result.problem.rank_by, lineup.labels
    tables = {name: c.table for name, c in result.comparisons.items()}
    rows = [[label, *(result.cell(label, name) for name in result.markets)] for label in labels]
    strong = {
        (labels.index(label), j)
        for j, name in enumerate(result.markets, 1)
        if name in tables
        for label in leaders(tables[name])
    }
    faint = {(i, j) for i, row in enumerate(rows) for j, cell in enumerate(row) if cell == "n/a"}
    main = Table(pd.DataFrame(rows, columns=["policy", *result.markets]), (0,), strong, faint)
    panels = [(name, table[[by, f"{by}_low", f"{by}_high"]]) for name, table in tables.items()]
    size = _PANELS_ACROSS * max(_LINES_PER_FIGURE // (len(labels) + 3), 1)
    sheets = [figures.dots(dict(page), lineup, _PANELS_ACROSS) for page in pages(panels, size)]
    drawn = numbered("markets", sheets)
    text = f"Each policy's {spaced(by)}, with its 95% interval. Lower is better. {BOLD}"
    main = main.transposed("market") if len(labels) < len(result.markets) else main
    yield Section("By market", [text, *result.caveats()], [main], drawn)
    if len(labels) > 1:
        yield _behind(result, labels)

    means = result.overall[["score", "score_low", "score_high"]].dropna()
    export = (
        "scores.json holds these scores for rliable: a row per training seed or, with one seed, "
        f"for each of up to {BLOCKS} blocks of episodes, and a column per market."
    )
    drawn = {"overall": figures.dots({"mean score": means}, lineup)} if len(means) else {}
    notes = [note for note in result.notes() if note not in result.caveats()]
    overall = Table(result.summaries()[0].loc[labels])
    yield Section("Overall", [*notes, export], [overall], drawn)
    if result.skipped:
        reasons = [(*pair, reason) for pair, reason in result.skipped.items()]
        cells = pd.DataFrame(reasons, columns=["policy", "market", "reason"])
        yield Section("Where a policy does not apply", [], [Table(cells, words=(0, 1, 2))])
    yield from policy_sections(result.comparisons, lineup)


def _behind(result: Standings, labels: list[str]) -> Section:
    rows, faint = [], set()
    for i, (name, part) in enumerate(result.comparisons.items()):
        cells = dict.fromkeys(labels, "n/a") | {part.ranking[0]: "best"}
        for label in part.ranking[1:]:
            behind = part.difference(label, part.ranking[0])
            cells[label] = part.scores[label].text(behind)
            if behind.low <= 0:
                faint.add((i, labels.index(label) + 1))
        rows.append([name, *cells.values()])
    text = (
        f"Each policy's {spaced(result.problem.rank_by)} less that of the market's best, on the "
        "same episodes. A grey 95% interval includes zero."
    )
    table = Table(pd.DataFrame(rows, columns=["market", *labels]), faint=faint)
    return Section("Paired differences", [text], [table])
