"""The policies that take selling conditions into account, under each condition on `default`."""

import pandas as pd
import typer

from fisher_gym import compare
from fisher_gym.core.formatting import plus_minus

POLICIES = ("guarded", "empirical", "inferred", "resolve", "pacing", "pacing:tuned")
CONDITIONS = {
    "none": {},
    "period 5": {"price_period": 5},
    "period 10": {"price_period": 10},
    "period 20": {"price_period": 20},
    "100 to 300 buyers": {"n_buyers": (100, 300)},
    "3 lots": {"deliveries": 3},
    "3 lots, life 100": {"deliveries": 3, "shelf_life": 100},
    "4 lots, life 100": {"deliveries": 4, "shelf_life": 100},
    "3 lots, life 100, period 10": {"deliveries": 3, "shelf_life": 100, "price_period": 10},
}


def shortfalls(policies, episodes, keywords):
    """Return each policy's shortfall, with its interval."""
    table = compare(policies, episodes=episodes, **keywords).table
    ends = table.loc[list(policies), ["shortfall", "shortfall_low", "shortfall_high"]]
    return {f"`{name}`": plus_minus(*row) for name, row in ends.iterrows()}


def main(quick: bool = False):
    """Print the shortfall of each policy under each condition."""
    policies, episodes = (("guarded", "pacing"), 20) if quick else (POLICIES, 1000)
    rows = {name: shortfalls(policies, episodes, given) for name, given in CONDITIONS.items()}
    print(pd.DataFrame(rows).T.to_markdown())


if __name__ == "__main__":
    typer.run(main)
