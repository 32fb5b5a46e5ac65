"""Fits logs of up to 1,000,000 purchases, from a cold start of the command."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import Row, duration, show

SECONDS = 60
LOGS = [(250_000, 32, "wide"), (1_000_000, 32, "wide"), (1_000_000, 32, "long")]


def write_log(path: Path, records: int, goods: int, layout: str) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    from fisher_gym.fisher.purchase_log import log_frame

    rng, everyone = np.random.default_rng(0), np.arange(records)
    days = everyone // 1000
    prices = rng.lognormal(1, 0.2, (days[-1] + 1, goods)).round(2)[days]
    best = (rng.random((records, goods)) / prices).argmax(axis=1)
    amounts = (rng.lognormal(3, 0.5, records) / prices[everyone, best]).round(3)
    if layout == "long":
        columns = {"day": days, "buyer": everyone, "good": np.char.add("g", best.astype(str))}
        table = pa.table(columns | {"price": prices[everyone, best], "quantity": amounts})
    else:
        purchases = np.zeros(prices.shape)
        purchases[everyone, best] = amounts
        table = pa.table(log_frame([f"g{j}" for j in range(goods)], prices, purchases))
    pyarrow.csv.write_csv(table, path)


def fit(log: Path) -> tuple[float, float]:
    """Return the seconds and the peak bytes of `fisher-gym fit`."""
    market = log.with_suffix(".json")
    command = [Path(sys.executable).with_name("fisher-gym"), "fit", log, "--out", market]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        usage = os.wait4(process.pid, 0)[2]
    if not market.exists():
        raise RuntimeError(f"The fit of {log} failed.")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def rows() -> Iterator[Row]:
    for records, goods, layout in LOGS:
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log.csv")
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
                pool.submit(write_log, log, records, goods, layout).result()
            seconds, peak = fit(log)
        yield Row(
            f"read and fit {records:,} purchases of {goods} goods: {layout} CSV",
            f"{duration(seconds)}, {peak / 1e6:,.0f} MB",
            target=f"{SECONDS} s",
            met=seconds < SECONDS,
        )


if __name__ == "__main__":
    show(rows())
