"""Loads and solves a table of 100,000 buyers and 50 goods, from a cold start of the command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import Row, duration, show

BUYERS, GOODS = 100_000, 50
SECONDS, BYTES = 10, 1e9
FILES = {
    "CSV, whole numbers": "whole.csv",
    "CSV, 17 digits": "floats.csv",
    "CSV, semicolons and decimal commas": "european.csv",
    "long CSV, 5,000,000 lines": "long.csv",
    "Parquet": "floats.parquet",
}


def write_tables(folder: Path) -> None:
    import numpy as np
    import pandas as pd

    values = np.random.default_rng(0).uniform(0, 100, (BUYERS, GOODS))
    buyers = pd.Index([f"b{i}" for i in range(BUYERS)], name="buyer")
    frame = pd.DataFrame(values, buyers, pd.Index([f"g{j}" for j in range(GOODS)], name="good"))
    frame.astype(int).to_csv(folder / "whole.csv")
    frame.to_csv(folder / "floats.csv")
    frame.round(2).to_csv(folder / "european.csv", sep=";", decimal=",")
    frame.astype(int).stack().rename("value").to_csv(folder / "long.csv")
    frame.to_parquet(folder / "floats.parquet")


def solve(market: str | Path) -> tuple[float, float]:
    """Return the seconds and the peak bytes of `fisher-gym solve --json`."""
    command = [Path(sys.executable).with_name("fisher-gym"), "solve", market, "--json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - start
    if not json.loads(output)["checks"]["passed"]:
        raise RuntimeError(f"The division of {market} failed its checks.")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's
            pool.submit(write_tables, Path(folder)).result()
        solve(Path(folder, "floats.parquet"))  # fills Numba's cache
        for what, name in FILES.items():
            seconds, peak = solve(Path(folder, name))
            yield Row(
                f"load and solve {BUYERS:,} × {GOODS}: {what}",
                f"{duration(seconds)}, {peak / 1e6:,.0f} MB",
                target=f"{SECONDS} s, {BYTES / 1e9:g} GB",
                met=seconds < SECONDS and peak < BYTES,
            )


if __name__ == "__main__":
    show(rows())
