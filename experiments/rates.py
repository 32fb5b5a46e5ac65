"""Measured growth beside each rate that the slides state for the other four problems.

Run `python experiments/rates.py`. A rate holds over these horizons if the score, divided by the
rate, does not grow; or if the score's log-log slope is at most the rate's own.
"""

import argparse
from math import log, sqrt

import numpy as np
from rich.box import MARKDOWN
from rich.console import Console
from rich.table import Table

import fisher_gym
from fisher_gym.core.formatting import plus_minus
from fisher_gym.core.registry import make_problem

REGRETS = ("unmet_demand", "cost_regret", "payment_regret")


def learning_bound(n):
    """Return `√(m·log n/B)`, where `B` is the least capacity, in units of the largest amount."""
    problem = make_problem("OnlineLP-v0", horizon=n)
    least = (problem.constants.c / problem.market.bundles.max(axis=(0, 1))).min()
    return sqrt(len(problem.names) * log(n) / least)


def dynamic_learning(n):
    """The theorem takes `ε` in proportion to its bound."""
    return f"dynamic:epsilon={learning_bound(n) / 4}"


# The claim and its rate; the env, market and policy; the scores; the horizons and episodes.
CLAIMS = [
    (
        ("√(m·log n/B)", learning_bound),
        ("OnlineLP-v0", "default", dynamic_learning),
        ["regret_ratio"],
        ([1000, 4000, 16_000, 64_000], 40),
    ),
    (
        ("log T", log),
        ("BanditKnapsack-v0", "separated", "two-phase"),
        ["pseudo_regret"],
        ([16_000, 32_000, 64_000, 128_000], 40),
    ),
    (
        ("log log T", lambda t: log(log(t))),
        ("ElectricityMarket-v0", "fixed-demand", "fixed-demand"),
        REGRETS,
        ([64, 1024, 16_384, 131_072], 200),
    ),
    (
        ("√T·log log T", lambda t: sqrt(t) * log(log(t))),
        ("ElectricityMarket-v0", "default", "varying-demand"),
        REGRETS,
        ([1000, 4000, 16_000, 64_000], 100),
    ),
    (
        ("T^(2/3)", lambda t: t ** (2 / 3)),
        ("ElectricityMarket-v0", "varying-costs", "varying-costs"),
        REGRETS,
        ([10**3, 16**3, 25**3, 40**3], 40),
    ),
]


def measured(env, market, policy, horizons, episodes):
    """Return the growth of one policy, whose parameters may depend on the horizon."""
    run = {"env": env, "market": market, "episodes": episodes, "progress": False}
    policies = {n: {"it": policy(n) if callable(policy) else policy} for n in horizons}
    return fisher_gym.Growth(
        {n: fisher_gym.compare(p, horizon=n, **run) for n, p in policies.items()}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Use short horizons and few episodes.")
    quick = parser.parse_args().quick
    headings = "claim", "score", "horizons", "measured", "measured / rate", "slope", "rate's slope"
    table = Table(*headings, box=MARKDOWN)
    for (claim, rate), setting, scores, (horizons, episodes) in CLAIMS:
        if quick:
            horizons, episodes = [100, 400], 8
        growth, rates = measured(*setting, horizons, episodes), [rate(n) for n in horizons]
        claimed = np.polyfit(np.log(horizons), np.log(rates), 1)[0]
        for score in scores:
            found = [result.scores["it"].estimate(score) for result in growth.comparisons.values()]
            *slope, reason = growth.slope("it", score)
            table.add_row(
                claim,
                score.replace("_", " "),
                "; ".join(f"{n:,}" for n in horizons),
                "; ".join(plus_minus(*estimate) for estimate in found),
                "; ".join(f"{e.value / r:.2f}" for e, r in zip(found, rates, strict=True)),
                reason or plus_minus(*slope),
                f"{claimed:.3f}",
            )
    Console(markup=False, width=260).print(table)


if __name__ == "__main__":
    main()
