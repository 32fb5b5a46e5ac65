"""Rebuilds `pretrained`: trains several seeds per preset, and picks on validation buyers.

Each run takes 200M, 150M or 60M steps, on `default`, `uniform` or `two-goods`. The form was
designed in about 15 short runs on `default` and two on `uniform`, which is more effort than the
baselines' tuning has had.
"""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from fisher_agents import load, save, train
from fisher_agents.shipped import PRESETS
from fisher_agents.shipped.values import fit_endgame
from fisher_agents.storage import SHIPPED
from fisher_gym import compare
from fisher_gym.core.registry import make_problem

STEPS = {"default": 200_000_000, "uniform": 150_000_000, "two-goods": 60_000_000}
STATES = 8192


def with_endgame(agent, folder, quick):
    """Return the agent with value networks for its last buyers, fitted now or found in `folder`."""
    if not folder.exists():
        problem, record = make_problem(**agent.record.keywords), agent.record
        size = {"buyers": 4, "states": 512, "updates": 50} if quick else {"states": STATES}
        began = time.perf_counter(), time.process_time()
        endgame = fit_endgame(problem, agent, record.seeds["training"], **size)
        more = {
            "steps": size["states"] * problem.n,
            "seconds": time.perf_counter() - began[0],
            "cpu_seconds": time.process_time() - began[1],
        }
        effort = {name: round(spent + more[name], 3) for name, spent in record.effort.items()}
        seen = compare([endgame], split="validation", episodes=record.validation["episodes"])
        endgame.record = record.model_copy(
            update={
                "algorithm": "es, then fitted value iteration",
                "steps": record.steps + more["steps"],
                "effort": effort,
                "validation": record.validation | {"value": seen.table["shortfall"].item()},
            }
        )
        save(endgame, folder)
    return load(folder)


def main(
    market: Annotated[list[str] | None, typer.Option()] = None,
    out: Path = Path("runs"),
    seeds: int = 5,
    ship: bool = False,
    quick: bool = False,
):
    """Runs already in OUT are resumed. With --ship, the best replaces the package's agent."""
    if ship and quick:
        raise typer.BadParameter("A quick run is too short to ship.")
    torch.set_num_threads(1)
    out = out / "quick" if quick else out
    for name in market or PRESETS:
        steps, agents = 800_000 if quick else STEPS[name], []
        for seed in range(seeds):
            folder = out / "es" / name / str(seed)
            how = {"resume": True, "baselines": [], "options": {"form": "stock"}}
            agents.append(train(name, "es", steps, seed, folder, **how))
            if name == "default":
                agents[-1] = with_endgame(agents[-1], out / "endgame" / name / str(seed), quick)
        episodes = 100 if quick else 4000
        result = compare({name: agents}, market=name, split="validation", episodes=episodes)
        scores = result.scores[name].values["shortfall"].mean(axis=1)
        print(f"{name}: validation shortfall by seed {scores.round(3)}", flush=True)
        if ship:
            save(agents[np.argmin(scores)], SHIPPED / name, overwrite=True)


if __name__ == "__main__":
    typer.run(main)
