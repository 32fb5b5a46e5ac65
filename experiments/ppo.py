"""The default run of an SB3 algorithm on `default`, over training seeds, scored on test buyers.

The settings were chosen on `default`'s validation buyers, from about 25 for PPO's plain network,
four for SAC and thirteen for TD3. The manual's picture of the plain network comes from `--network
mlp --episodes 10000 --picture docs/images/ppo.png`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from fisher_agents import train
from fisher_gym import compare, tune

BASELINES = ["adaptive", "pacing", "pacing:tuned", "guarded"]


def draw(folders, levels, path):
    """Draw each seed's validation curve against CPU time."""
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for folder in folders:
        curve = pd.read_csv(folder / "curve.csv")
        axes.plot(curve["cpu_seconds"], curve["shortfall"], "C0", lw=1)
    for label, level in levels.items():
        axes.axhline(level, color="gray", ls="--", lw=1)
        axes.annotate(
            label, (0.99, level), xycoords=("axes fraction", "data"), ha="right", va="bottom"
        )
    axes.set(xlabel="CPU seconds", ylabel="shortfall on validation buyers", yscale="log")
    axes.set_yticks([30, 40, 50, 70, 100, 200], minor=False)
    axes.minorticks_off()
    axes.set_ylim(top=260)
    axes.yaxis.set_major_formatter(ScalarFormatter())
    figure.savefig(path, dpi=100)


def main(
    out: Path = Path("runs"),
    algo: str = "ppo",
    network: str | None = None,
    seeds: int = 5,
    episodes: int = 1000,
    steps: int | None = None,
    picture: Path | None = None,
    quick: bool = False,
):
    """Runs that are already in OUT/ALGO/SEED are resumed, or only scored."""
    name = f"{algo}-{network}" if network else algo
    if quick:
        name, steps, episodes = f"{name}-quick", 20_000, 100
    folders = [out / name / str(seed) for seed in range(seeds)]
    how = {"algo": algo, "steps": steps, "options": {"network": network} if network else None}
    agents = [
        train(seed=seed, out=folder, resume=True, baselines=[], **how)
        for seed, folder in enumerate(folders)
    ]
    result = compare({algo: agents} | {b: b for b in BASELINES}, episodes=episodes)
    runs = pd.DataFrame([agent.record.effort for agent in agents]).rename_axis("seed")
    runs["validation"] = [agent.record.validation["value"] for agent in agents]
    runs["test"] = np.mean(result.scores[algo].values["shortfall"], axis=1)
    print(runs.round(2), result, sep="\n")
    if picture:
        # Seed 0 of the validation stream is the one that the curves are measured on.
        field = [tune(b, seed=1) if b.endswith(":tuned") else b for b in BASELINES]
        episodes = agents[0].record.validation["episodes"]
        seen = compare(field, split="validation", episodes=episodes)
        draw(folders, seen.table["shortfall"], picture)


if __name__ == "__main__":
    typer.run(main)
