"""The default `compare` on a survey's table, and `resolve` on 200,000 types.

    python benchmarks/real_table.py [TABLE] [--episodes N]

Without a table, it generates 2,876 people's whole-number values for 50 goods.
"""

import argparse

import numpy as np
from harness import Row, duration, seconds, show

import fisher_gym

MANY_TYPES, FEW_EPISODES = 200_000, 50


def survey():
    rng = np.random.default_rng(0)
    values = rng.lognormal(3, 0.5, 50) * rng.lognormal(0, 0.8, (2876, 50))
    return fisher_gym.Market(utilities=np.ceil(values.clip(max=100)))


def timed(what, policies, market, episodes):
    """Return the row of a whole call of `compare`, with its set-up, and the result."""
    fisher_gym.compare(policies, market=market, episodes=2, n_buyers=3)  # compiles
    results = []
    wall, cores = seconds(
        lambda: results.append(fisher_gym.compare(policies, market=market, episodes=episodes))
    )
    each = duration(wall / episodes)
    return Row(what, f"{duration(wall)} on {cores:.1f} cores, {each} an episode"), results[0]


def rows(table, episodes):
    market = fisher_gym.Market.load(table) if table else survey()
    types, goods = market.utilities.shape
    row, result = timed(
        f"`compare`, {types:,} × {goods}, {episodes:,} episodes", None, market, episodes
    )
    yield row
    for label, scores in result.scores.items():
        yield Row(f"of which `{label}`", duration(scores.seconds))
    for goods in (5, 10, 50):
        market = fisher_gym.Market(utilities=np.random.default_rng(0).random((MANY_TYPES, goods)))
        few = min(episodes, FEW_EPISODES)
        yield timed(
            f"`resolve`, {MANY_TYPES:,} × {goods}, {few} episodes", ["resolve"], market, few
        )[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?")
    parser.add_argument("--episodes", type=int, default=1000)
    show(rows(**vars(parser.parse_args())))
