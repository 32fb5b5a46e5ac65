"""A live sale after 100,000 events, beside one with none. Each call is on a newly opened sale.

The sales are filled through `Sale.record`, which takes some minutes for each policy:
`python benchmarks/sale.py inferred` runs just one.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Row, duration, show
from startup import COMMAND, warm

from fisher_gym import Market, Sale

EVENTS = 100_000
MARKET = Market.load("default")


def sell(sale, buyers):
    """Record the purchases of some buyers, each of whom takes their best good."""
    types = np.random.default_rng(0).choice(len(MARKET.budgets), buyers, p=MARKET.probabilities)
    for budget, utilities in zip(MARKET.budgets[types], MARKET.utilities[types], strict=True):
        prices = sale.prices().to_numpy()
        best = (utilities / prices).argmax()
        sale.record({sale.goods[best]: budget / prices[best]})


def times(path):
    """Return the median seconds of each call. The sale is left as it was."""
    calls = {
        "open and get prices": Sale.prices,
        "status": Sale.status,
        "record one more": lambda sale: sell(sale, 1),
        "undo": Sale.undo,
        "restock": lambda sale: sale.restock(MARKET.supply),
        "undo the restock": Sale.undo,
    }
    laps = {what: [] for what in calls}
    for _ in range(3):
        for what, call in calls.items():
            start = time.perf_counter()
            call(Sale.open(path))
            laps[what].append(time.perf_counter() - start)
    return {what: statistics.median(seconds) for what, seconds in laps.items()}


def rows(policy, folder):
    """Yield one policy's results."""
    sale = Sale.create(Path(folder, f"{policy}.db"), MARKET, policy, n_buyers=2 * EVENTS)
    fresh = times(sale.path)
    sell(sale, EVENTS + 30)  # the most steps since the policy's memory was last kept
    for what, seconds in times(sale.path).items():
        row = Row(f"`{policy}`: {what}", f"{duration(seconds)} ({duration(fresh[what])} at first)")
        if what != "restock":
            row.target, row.met = "1 s more", seconds < fresh[what] + 1
        yield row
    yield Row(f"`{policy}`: the file", f"{sale.path.stat().st_size / EVENTS:,.0f} bytes an event")
    for command in ("prices", "status"):
        seconds, _ = warm(COMMAND, "sale", command, str(sale.path), rounds=3)
        yield Row(f"`{policy}`: `fisher-gym sale {command}`", duration(seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        policies = sys.argv[1:] or ["inferred", "universal"]
        show([row for policy in policies for row in rows(policy, scratch)])
