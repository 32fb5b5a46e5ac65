"""Times us and a peer in one run, interleaved, and prints the ratio with its spread."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table

Work = Callable[[], float | None]


@dataclass
class Row:
    """One line of results. `met` is `None` where there is no target."""

    what: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def seconds(work: Work) -> tuple[float, float]:
    """Return the seconds per unit of `work`, which returns its units, and the cores it used."""
    wall, cpu = time.perf_counter(), time.process_time()
    units = work() or 1
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return wall / units, cpu / wall


def stepping(env, actions, steps: int, buyers: int = 1) -> Work:
    """Return work that steps a batch through a few actions, which stay in cache as a policy's do.

    Its unit is a buyer, of whom a step serves this many in each env.
    """
    actions = list(actions)

    def work():
        for t in range(steps):
            env.step(actions[t % len(actions)])
        return steps * len(actions[0]) * buyers

    return work


def race(what: str, ours: Work, peer: Work, target: float | None, rounds: int = 5) -> Row:
    """Time both in turn. Our side is warmed up here; warm the peer's if it compiles."""
    ours()
    laps = [(seconds(ours), seconds(peer)) for _ in range(rounds)]
    ratios = [theirs[0] / mine[0] for mine, theirs in laps]
    ratio = statistics.median(ratios)
    mine, theirs = (_summary([lap[side] for lap in laps]) for side in (0, 1))
    spread = f"{_short(ratio)}× ({_short(min(ratios))} to {_short(max(ratios))})"
    if target is None:
        return Row(what, mine, theirs, spread)
    return Row(what, mine, theirs, spread, f"{target:,g}×", ratio >= target)


def duration(time_taken: float) -> str:
    """Return seconds in the unit that suits them."""
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if time_taken >= size:
            return f"{_short(time_taken / size)} {unit}"
    return f"{_short(time_taken / 1e-9)} ns"


def show(rows: Iterable[Row]) -> None:
    """Print the rows as a Markdown table."""
    from rich.box import MARKDOWN

    table = Table("what", "fisher-gym", "peer", "ratio (range)", "target", "met", box=MARKDOWN)
    for row in rows:
        verdict = {True: "yes", False: "**no**", None: ""}[row.met]
        table.add_row(row.what, row.ours, row.peer, row.ratio, row.target, verdict)
    Console(markup=False, width=220).print(table)


def _summary(laps: list[tuple[float, float]]) -> str:
    time_taken, cores = (statistics.median(column) for column in zip(*laps, strict=True))
    return duration(time_taken) + (f" on {cores:.1f} cores" if cores > 1.15 else "")


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
