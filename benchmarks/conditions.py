"""The buyers that a vector env serves under each selling condition, against the plain market."""

import gymnasium as gym
import numpy as np
from harness import race, show, stepping

import fisher_gym  # noqa: F401

BUYERS = 1200  # that each env serves in a lap
CONDITIONS = {
    "a period of 10": {"price_period": 10},
    "100 to 300 buyers": {"n_buyers": (100, 300)},
    "three deliveries": {"deliveries": 3},
    "a shelf life of 150": {"shelf_life": 150},
}


def serving(env_id, batch, **keywords):
    """Return work that serves buyers, resets included, at prices near the reference."""
    env = gym.make_vec(env_id, batch, **keywords)
    env.reset(seed=0)
    actions = np.random.default_rng(0).normal(0.1, 0.2, (8, *env.action_space.shape))
    if env_id == "FisherMarket-v0":
        actions = env.unwrapped.problem.constants.r * np.exp(actions)
    period = keywords.get("price_period", 1)
    return stepping(env, actions.astype(env.action_space.dtype), BUYERS // period, period)


def rows():
    """Yield the results, in time per buyer."""
    for env_id, market in (
        ("FisherMarket-v0", "default"),
        ("FisherMarket-v0", "uniform"),
        ("FisherMarketScaled-v0", "default"),
    ):
        for batch in (256, 4096):
            plain = serving(env_id, batch, market=market)
            plain()  # compiles
            for name, keywords in CONDITIONS.items():
                ours = serving(env_id, batch, market=market, **keywords)
                what = f"`{env_id}`, `{market}`, {batch:,} envs: {name} / none"
                yield race(what, ours, plain, 0.33, rounds=3)


if __name__ == "__main__":
    show(rows())
