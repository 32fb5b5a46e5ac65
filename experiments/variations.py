"""Which policy holds up under which variation of `default`, and what whole units cost."""

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure

from fisher_gym import Market, compare
from fisher_gym.core.formatting import plus_minus
from fisher_gym.evaluation.intervals import mean_interval

POLICIES = ("static", "adaptive", "resolve", "resolve:tuned", "guarded")
POLICIES += ("dual-gradient", "dual-gradient:tuned", "pacing", "pacing:tuned", "universal")
BASE = Market.load("default")


def mixed(*rows):
    """Return `default` with other odds of its types."""
    return BASE.to_dict() | {"probabilities": [row / row.sum() for row in rows]}


def variations():
    """Return each variation's keywords. The drift averages to the usual mix."""
    q = BASE.probabilities
    tilt = np.where(np.arange(10) < 3, 0.7, -0.3)  # the first three types have 30% of the odds
    early, late = q * (1 + tilt), q * (1 - tilt)
    return {
        "linear": {},
        "Cobb–Douglas": {"market": BASE.replace(utility="cobb-douglas")},
        "Leontief": {"market": BASE.replace(utility="leontief")},
        "CES, ρ = 0.5": {"market": BASE.replace(utility="ces", rho=0.5)},
        "hard stock": {"stock": "hard"},
        "whole units": {"whole_units": True},
        "drift": {"market": mixed(early, late)},
        "wrong forecast": {"forecast": mixed(early)},
    }


def shortfalls(policies, episodes):
    """Return the shortfall of each policy under each variation, the best in bold."""
    columns = {}
    for name, keywords in variations().items():
        table = compare(policies, episodes=episodes, **keywords).table
        ends = table[["shortfall", "shortfall_low", "shortfall_high"]].to_numpy()
        best, *rest = (plus_minus(*row) for row in ends)
        columns[name] = pd.Series([f"**{best}**", *rest], table.index)
    return pd.DataFrame(columns).loc[list(policies)].rename(index="`{}`".format)


def whole_unit_losses(episodes):
    """Return the return lost to whole units, per unit of budget, by what a mean budget buys."""
    losses = {}
    for units in (2, 5, 10, 20, 40, 100, 400):
        market = BASE.replace(supply=BASE.supply * units / BASE.supply.sum())
        divisible, whole = (
            compare(["pacing:tuned"], market=market, whole_units=switch, episodes=episodes)
            .episodes["return"]
            .to_numpy()[None]
            for switch in (False, True)
        )
        budgets = 200 * BASE.probabilities @ BASE.budgets
        losses[units] = np.array(mean_interval(divisible, whole)) / budgets
    return pd.DataFrame(losses, ["loss", "low", "high"]).T


def main(quick: bool = False, figure: str = "docs/images/whole-units.png"):
    """Print the two tables of docs/reference/variations.md, and draw its figure."""
    episodes = 20 if quick else 2000
    policies = ["resolve", "pacing"] if quick else POLICIES
    print(shortfalls(policies, episodes).to_markdown(), end="\n\n")
    losses = whole_unit_losses(episodes)
    print(losses.to_markdown(floatfmt=".4f"))
    if not quick:
        drawing = Figure((5, 3.2), layout="constrained")
        axes = drawing.subplots()
        axes.errorbar(losses.index, losses.loss, losses.high - losses.loss, marker="o")
        axes.set(xscale="log", xlabel="units that a mean budget buys")
        axes.set_yscale("symlog", linthresh=1e-3)
        axes.set_ylabel("return lost per unit of budget")
        axes.grid(alpha=0.3)
        drawing.savefig(figure, dpi=120)


if __name__ == "__main__":
    typer.run(main)
