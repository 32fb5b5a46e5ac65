"""Whole commands, each in a fresh process: time to the first result, and peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import Row, duration, show

COMMAND = str(Path(sys.executable).with_name("fisher-gym"))
FIRST_STEP = "import gymnasium; e = gymnasium.make('fisher_gym:FisherMarket-v0'); e.reset(); e.step([1] * 5); import os; os._exit(0)"  # noqa: E501
FIVE = "static adaptive resolve dual-gradient pacing"
DEMO = "static adaptive resolve dual-gradient pacing pacing:tuned guarded pretrained"


def run(*command, **variables):
    """Return a command's seconds and peak megabytes."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | variables, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def warm(*command, rounds=5):
    """Return the median seconds and megabytes, after a run that fills the caches."""
    laps = [run(*command) for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*laps, strict=True)]


def within(what, seconds, most):
    """Return a row for a limit on time."""
    return Row(what, duration(seconds), target=f"{most:g} s", met=seconds <= most)


def rows():
    """Yield the results."""
    extra = "import gymnasium, time; t = time.perf_counter(); import fisher_gym; print(time.perf_counter() - t)"  # noqa: E501
    laps = [float(subprocess.check_output([sys.executable, "-c", extra])) for _ in range(5)]
    yield within("`import fisher_gym`, after Gymnasium", statistics.median(laps), 0.1)
    yield within("`fisher-gym --help`", warm(COMMAND, "--help")[0], 0.5)
    yield within(
        "from starting Python to the first step", warm(sys.executable, "-c", FIRST_STEP)[0], 1
    )
    seconds, memory = warm(COMMAND, "compare", rounds=3)
    yield within(f"`fisher-gym compare` ({memory:,.0f} MB)", seconds, 10)
    demo = [COMMAND, "compare", *(f"--policy={name}" for name in DEMO.split())]
    with tempfile.TemporaryDirectory() as empty:
        cold, again = (run(*demo, NUMBA_CACHE_DIR=empty)[0] for _ in range(2))
    yield within("compiling in `make demo`, with a cold cache", cold - again, 30)
    five = [f"--policy={name}" for name in FIVE.split()]
    for options in ("--episodes 100000", "--episodes 1 --buyers 1000000"):
        seconds, memory = run(COMMAND, "compare", *five, *options.split())
        ours = f"{duration(seconds)}, {memory:,.0f} MB"
        yield Row(f"`fisher-gym compare {options}`", ours, target="1 GB", met=memory <= 1024)


if __name__ == "__main__":
    show(rows())
