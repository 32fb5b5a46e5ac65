"""PPO with each combination of the three transforms, the plain env first.

The settings were chosen with all three transforms on, and are not retuned. So the other rows show
what the transforms save a user, and not the best that PPO could do without them.
"""

import itertools

import numpy as np
import typer

from fisher_agents import train
from fisher_gym import compare

TRANSFORMS = ("scale_action", "scale_observation", "shape_reward")


def main(steps: int = 1_500_000, seeds: int = 2, quick: bool = False):
    """Every row has the plain network's settings, and is scored on the same test buyers."""
    steps, seeds, episodes = (20_000, 1, 100) if quick else (steps, seeds, 2000)
    print("| " + " | ".join([*TRANSFORMS, "shortfall", "range over seeds"]) + " |")
    print("|---" * 5 + "|")
    for switches in itertools.product((False, True), repeat=3):
        keywords = dict(zip(TRANSFORMS, switches, strict=True), options={"network": "mlp"})
        agents = [
            train(steps=steps, seed=seed, baselines=[], validation_episodes=128, **keywords)
            for seed in range(seeds)
        ]
        result = compare({"ppo": agents}, episodes=episodes)
        means = np.mean(result.scores["ppo"].values["shortfall"], axis=1)
        cells = [("off", "on")[on] for on in switches]
        cells += [f"{means.mean():,.1f}", f"{means.min():,.1f} to {means.max():,.1f}"]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    typer.run(main)
