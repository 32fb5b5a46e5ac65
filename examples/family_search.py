"""A learner for the family env in one file: random search over a rule that every good shares.

python examples/family_search.py --family five-v1 --rounds 100
"""

import functools

import gymnasium as gym
import numpy as np
import typer

import fisher_gym

PAIRS, NOISE, LEARNING_RATE = 256, 0.03, 0.3


def act(features: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Return each good's action, which is linear in its features. Change the rule here."""
    return (features * gains[..., None, :]).sum(axis=-1).clip(-1, 1)


def returns(envs: gym.vector.VectorEnv, gains: np.ndarray, seeds: list[int]) -> np.ndarray:
    """Play one episode in each row, with that row's gains."""
    features, _ = envs.reset(seed=seeds)
    total, running = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while running.any():  # horizons differ, and a row that ends starts another episode
        features, reward, ended, _, _ = envs.step(act(features, gains))
        total[running] += reward[running]
        running &= ~ended
    return total


def train(family: str, rounds: int, seed: int, **keywords: int) -> np.ndarray:
    """Return a gain for each feature. They start at 0, which posts `pacing`'s prices."""
    envs = gym.make_vec("FisherMarketFamily-v0", 2 * PAIRS, family=family, **keywords)
    rng, gains = np.random.default_rng(seed), np.zeros(envs.observation_space.shape[-1])
    for done in range(rounds):
        noise = rng.normal(size=(PAIRS, len(gains)))
        tried = gains + NOISE * np.concatenate([noise, -noise])
        # Rows with one seed meet the same problem and buyers, so a pair differs by its noise alone.
        seeds = rng.integers(1 << 62, size=PAIRS).tolist()
        plus, minus = returns(envs, tried, seeds + seeds).reshape(2, PAIRS)
        # The score is a mean of log ratios, so a gain counts relative to its problem's losses.
        better = (plus - minus) / (abs(plus) + abs(minus) + 1)
        gains += LEARNING_RATE * (1 - done / rounds) * better @ noise / PAIRS
    return gains


def main(family: str = "five-v1", rounds: int = 100, seed: int = 0, problems: int = 50) -> None:
    """Train on the family's training problems, and score on its validation problems."""
    rule = functools.partial(act, gains=train(family, rounds, seed))
    policies = {"learned": fisher_gym.FamilyPolicy(rule), "pacing": "pacing"}
    print(fisher_gym.suite(policies, family=family, n_markets=problems, split="validation"))


if __name__ == "__main__":
    typer.run(main)
