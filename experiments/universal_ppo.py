"""Rebuilds `universal-ppo`: Stable-Baselines3's PPO on `mixed-v1`'s training problems.

The shipped agent is the best of three seeds of 4M steps on validation problems. It starts from the
env's suggested price, which accounts for nearly all of its score. A better learner must pass these
obstacles:

- A price is at most five times `pacing`'s, which is too little against rare large budgets.
- Noise on a price causes penalties near a sell-out, so PPO learns margins that it does not need.
- Undiscounted, PPO responds too strongly to uneven stock, probably because its critic cannot see
  the market. With `gae_lambda=0.98`, which relies less on the critic, the policy hardly moves.
"""

from pathlib import Path

import typer

import fisher_gym
from fisher_agents import save, train
from fisher_agents.storage import SHIPPED
from fisher_gym.family.features import FEATURES

FIRST = Path(__file__).parent / "universal-start"  # the first release of `universal`


def suggested(features):
    return features[:, FEATURES.index("suggested")]


def main(
    out: Path = Path("runs/universal-ppo"),
    steps: int = 4_000_000,
    seeds: int = 3,
    ship: bool = False,
    quick: bool = False,
):
    """Runs already in OUT/SEED are resumed. With --ship, the best replaces the package's agent."""
    if ship and quick:
        raise typer.BadParameter("A quick run is too short to ship.")
    out, steps, problems = (out / "quick", 50_000, 4) if quick else (out, steps, 200)
    how = {"family": "mixed-v1", "algo": "ppo", "steps": steps, "baselines": []}
    folders = [out / str(seed) for seed in range(seeds)]
    agents = {
        f"seed {seed}": train(seed=seed, out=folder, resume=True, **how)
        for seed, folder in enumerate(folders)
    }
    policies = agents | {"untrained": fisher_gym.FamilyPolicy(suggested), "first universal": FIRST}
    standings = fisher_gym.suite(
        policies, family="mixed-v1", n_markets=problems, split="validation"
    )
    print(standings)
    for label, agent in agents.items():
        print(label, agent.record.effort)
        for other in ("untrained", "first universal"):
            print(f"  over {other}: {standings.ratio(label, other)}")
    if ship:
        best = min(agents, key=lambda label: standings.score(label).value)
        save(agents[best], SHIPPED / "universal-ppo", overwrite=True)
    return folders


if __name__ == "__main__":
    typer.run(main)
