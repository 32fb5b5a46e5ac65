"""Runs the benchmarks that are named, or all of them: `python benchmarks/run.py envs solver`."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = (
    "envs",
    "conditions",
    "family",
    "rollouts",
    "solver",
    "sparse",
    "comparison",
    "real_table",
    "tables",
    "fit",
    "siblings",
    "algorithms",
    "sale",
    "startup",
    "growth",
)

for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"Unknown benchmark {name!r}. Choose from: {', '.join(BENCHMARKS)}.")
    print(f"## {name}", flush=True)
    # A process each, so that one peer's threads and memory do not weigh on the next.
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
