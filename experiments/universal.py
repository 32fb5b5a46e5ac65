"""Rebuilds `universal` or `lookahead` on `mixed-v1` with several training seeds.

`universal` begins from the weights in `universal-start`, which took 250M steps. It then takes 400M
steps with `loudest=4` and 150M without, and its seeds differ only in that last stage. Whole units
and quasi-linear buyers are not in its training. `lookahead` is one run of 100M steps.

Both have separate weights for three regimes: linear buyers with soft stock, linear buyers with hard
stock, and buyers who take bundles. Their forms were designed on validation problems, in three trial
runs and one.
"""

import os
from pathlib import Path
from typing import Annotated

import typer

from fisher_agents import save, train
from fisher_agents.storage import SHIPPED

RELEASED = Path(__file__).parent / "universal-start"  # the first release's agent
FIRST_STEPS = 400_000_000
STEPS = {"universal": 150_000_000, "lookahead": 100_000_000}


def evolve(folder, seed, steps, options, quick):
    """Train on `mixed-v1`, going on from the run in `folder` if there is one."""
    size = {"steps": 2_000_000, "validation_episodes": 128} if quick else {"steps": steps}
    how = {"family": "mixed-v1", "algo": "es", "options": options, "baselines": []}
    return train(seed=seed, out=folder, resume=True, **size, **how)


def options_of(agent, out, quick):
    """Return the options of each seed's run, after any first stage that the seeds share.

    Damping loud problems makes that stage quick, but leaves it careless of rare large budgets.
    """
    if agent == "lookahead":
        return {"form": "lookahead"}
    first = out / "universal-first"
    evolve(first, 0, FIRST_STEPS, {"start": os.path.relpath(RELEASED), "loudest": 4}, quick)
    return {"start": os.path.relpath(first), "sigma": 1.0, "learning_rate": 0.5}


def main(
    agent: Annotated[str, typer.Option(help="universal or lookahead")] = "universal",
    out: Path = Path("runs"),
    steps: int | None = None,
    seeds: int = 3,
    ship: bool = False,
    quick: bool = False,
):
    """Runs in OUT/AGENT/SEED are resumed. With --ship, seed 0 replaces the package's agent."""
    if agent not in STEPS:
        raise typer.BadParameter(f"The agent is one of {', '.join(STEPS)}.")
    if ship and quick:
        raise typer.BadParameter("A quick run is too short to ship.")
    out = out / "quick" if quick else out
    steps, options = steps or STEPS[agent], options_of(agent, out, quick)
    folders = [out / agent / str(seed) for seed in range(seeds)]
    agents = [evolve(folder, seed, steps, options, quick) for seed, folder in enumerate(folders)]
    for seed, trained in enumerate(agents):
        score = trained.record.validation["value"]
        print(f"seed {seed}: {score:.2f} on validation problems; {trained.record.effort}")
    if ship:
        save(agents[0], SHIPPED / agent, overwrite=True)
    return folders


if __name__ == "__main__":
    typer.run(main)
