"""How every feature's time grows with goods and with buyers, on random markets."""

import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
from harness import duration

import fisher_agents
import fisher_gym

GOODS = (2, 5, 50, 500)
BUYERS = (20, 2000, 20_000, 200_000)
POLICIES = (
    "static adaptive resolve dual-gradient mirror pacing dynamic-saa primal guarded universal"
)


def market(m, **more):
    """Return a market of 100 types, each of which wants about half of the goods."""
    rng = np.random.default_rng(m)
    u = rng.lognormal(size=(100, m)) * (rng.random((100, m)) < 0.5)
    u[np.arange(100), rng.integers(m, size=100)] += 1
    w, d = rng.lognormal(size=100), rng.uniform(1, 5, m)
    return fisher_gym.Market(utilities=u, budgets=w, supply=d, **more)


def comparing(policy, buyers=None, **keywords):
    """Return a feature that compares one policy over four episodes."""
    return lambda m, n, folder: fisher_gym.compare(
        [policy], market=market(m, **buyers or {}), n_buyers=n, episodes=4, **keywords
    )


def reporting(m, n, folder):
    comparing("pacing")(m, n, folder).save(folder / "report")


def rendering(m, n, folder):
    env = gym.make("FisherMarketScaled-v0", market=market(m), n_buyers=n, render_mode="rgb_array")
    env.reset(seed=0)
    for t in range(n):
        env.step(np.zeros(m))
        if t % (n // 5) == 0:
            env.render()


def drifting(m, n, folder):
    mixes = np.random.default_rng(0).dirichlet(np.ones(100), 2)
    comparing("pacing", {"probabilities": mixes})(m, n, folder)


def acting(m, n, folder):
    """Time the loading and play of a saved network. Its training is as short as can be."""
    brief = {"steps": 1, "validation_episodes": 2, "baselines": [], "progress": False}
    fisher_agents.train(market(m), "a2c", out=folder, n_buyers=20, **brief)
    start = time.perf_counter()
    comparing(folder)(m, n, folder)
    return time.perf_counter() - start


def loading(m, n, folder):
    table = np.random.default_rng(0).integers(1, 100, (n, m))
    pd.DataFrame(table).add_prefix("good ").to_csv(folder / "market.csv", index=False)
    start = time.perf_counter()
    fisher_gym.Market.load(folder / "market.csv")
    return time.perf_counter() - start


FEATURES = {
    **{f"`{name}`": comparing(name) for name in POLICIES.split()},
    "`resolve`, Cobb–Douglas": comparing("resolve", {"utility": "cobb-douglas"}),
    "`resolve`, Leontief": comparing("resolve", {"utility": "leontief"}),
    "`resolve`, CES": comparing("resolve", {"utility": "ces", "rho": 0.5}),
    "`pacing`, hard stock": comparing("pacing", stock="hard"),
    "`pacing`, whole units": comparing("pacing", whole_units=True),
    "`pacing`, drift": drifting,
    "a saved agent": acting,
    "`pacing:tuned`": comparing("pacing:tuned"),
    "a report": reporting,
    "an episode and five frames": rendering,
    "loading a row per buyer": loading,
}


def timed(feature, m, n):
    """Return the seconds that a feature takes, unless it times its own part."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        own = feature(m, n, Path(folder))
        return own if isinstance(own, float) else time.perf_counter() - start


def main():
    """Print a table of goods at 200 buyers, then buyers at 5 goods."""
    sizes = {f"{m} goods": (m, 200) for m in GOODS} | {f"{n:,} buyers": (5, n) for n in BUYERS}
    print("| feature |", " | ".join(sizes), "|\n" + "|---" * (len(sizes) + 1) + "|")
    for name, feature in FEATURES.items():
        timed(feature, 3, 20)  # compiles, or loads the cache
        cells = (duration(timed(feature, *size)) for size in sizes.values())
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
