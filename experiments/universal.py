"""Rebuilds `universal`, on random markets alone. `learned_vs_analytic.py` scores it on the suite."""

from pathlib import Path

import typer

from fisher_agents import save
from fisher_agents.es.universal import train_universal
from fisher_agents.shipped import FOLDER


def main(
    out: Path = Path("runs/universal"),
    steps: int = 2_000_000_000,
    seeds: int = 1,
    ship: bool = False,
    quick: bool = False,
):
    """Runs already in OUT/SEED are resumed. With --ship, the best replaces the package's agent."""
    if ship and quick:
        raise typer.BadParameter("A quick run is too short to ship.")
    out, steps, markets = (out / "quick", 2_000_000, 8) if quick else (out, steps, 200)
    agents = [train_universal(out / str(seed), steps, seed, markets) for seed in range(seeds)]
    for agent in agents:
        print(agent.record.seeds, agent.record.validation, agent.record.effort)
    if ship:
        best = min(agents, key=lambda agent: agent.record.validation["value"])
        save(best, FOLDER / "universal", overwrite=True)


if __name__ == "__main__":
    typer.run(main)
