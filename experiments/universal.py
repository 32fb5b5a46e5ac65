"""Rebuilds `universal`, on random markets alone. `learned_vs_analytic.py` scores it."""

from pathlib import Path

import typer

from fisher_agents import save, train
from fisher_agents.shipped import FOLDER


def main(
    out: Path = Path("runs/universal"),
    steps: int = 250_000_000,
    seeds: int = 1,
    ship: bool = False,
    quick: bool = False,
):
    """Runs already in OUT/SEED are resumed. With --ship, the best replaces the package's agent."""
    if ship and quick:
        raise typer.BadParameter("A quick run is too short to ship.")
    out, steps, episodes = (out / "quick", 2_000_000, 256) if quick else (out, steps, 3072)
    how = {"family": "mixed-v1", "algo": "es", "steps": steps, "validation_episodes": episodes}
    agents = [train(seed=seed, out=out / str(seed), resume=True, **how) for seed in range(seeds)]
    scores = [agent.record.validation["value"] for agent in agents]
    for seed, agent in enumerate(agents):
        print(f"seed {seed}: {scores[seed]:.2f} on validation markets; {agent.record.effort}")
    if ship:
        save(agents[scores.index(min(scores))], FOLDER / "universal", overwrite=True)


if __name__ == "__main__":
    typer.run(main)
