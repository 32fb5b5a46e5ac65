"""The family env's steps, resets included, and the time to score a family."""

import gymnasium as gym
import numpy as np
from harness import Row, duration, race, seconds, show, stepping

import fisher_gym

BATCH, EPISODE = 1024, 201  # the step after an episode's last one resets it


class Remade(gym.Wrapper):
    """A family by hand: a new scaled env for each episode."""

    def __init__(self, family, first):
        self.family, self.number = family, first
        super().__init__(self.made())

    def made(self):
        market, keywords = self.family.problem(self.number, split="train")
        self.number += BATCH
        return gym.make("FisherMarketScaled-v0", market=market, **keywords)

    def reset(self, **how):
        self.env = self.made()
        return self.env.reset(**how)


def acting(env, steps):
    """Return work that steps a vector env, on prices near the reference."""
    env.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-0.1, 0.1, (8, *env.action_space.shape))
    return stepping(env, actions.astype(np.float32), steps)


def rows():
    five, mixed = (
        acting(gym.make_vec("FisherMarketFamily-v0", BATCH, family=name), 3 * EPISODE)
        for name in ("five-v1", "mixed-v1")
    )
    scaled = acting(gym.make_vec("FisherMarketScaled-v0", BATCH), 3 * EPISODE)
    yield race("`five-v1`, 1,024 envs / the scaled vector env", five, scaled, 0.25)
    family = fisher_gym.Family.load("five-v1")
    remade = gym.vector.SyncVectorEnv([lambda i=i: Remade(family, i) for i in range(BATCH)])
    peer = acting(remade, EPISODE)
    peer()  # compiles
    yield race("`five-v1`, 1,024 envs / a new env for each episode", five, peer, 100, rounds=3)
    yield race("`mixed-v1`, 1,024 envs / the scaled vector env", mixed, scaled, None, rounds=3)

    def score(problems=200):
        policies = ["universal", "guarded"]
        fisher_gym.suite(policies, family="mixed-v1", n_markets=problems, split="validation")

    score(5)  # compiles
    wall, _ = seconds(score)
    what = "`universal` and `guarded` on 200 problems of `mixed-v1`"
    yield Row(what, duration(wall), target="120 s", met=wall <= 120)


if __name__ == "__main__":
    show(rows())
