"""Every baseline, default and tuned, on the presets and the suite: docs/results/baselines.md."""

import pandas as pd
import typer
from paper import cell, show

from fisher_gym import compare, suite
from fisher_gym.fisher.suite import SUITE

NAMES = ["static", "adaptive", "resolve", "guarded", "dual-gradient", "mirror", "pacing"]
NAMES += ["dynamic-saa", "primal", "primal:remaining=true"]
ON_SUITE = ["static", "adaptive", "resolve", "resolve:tuned", "dual-gradient"]
ON_SUITE += ["dual-gradient:tuned", "pacing", "pacing:tuned", "guarded"]


def preset_rows(result):
    """Return a row per policy, with its chosen values if it was tuned."""
    rows = []
    for record in result.records():
        label, ranges = record["policy"], record.get("tuning", {}).get("ranges", ())
        chosen = ", ".join(f"{key}={record['parameters'][key]}" for key in ranges)
        scores = {score: cell(result, label, score) for score in result.problem.reported}
        oversold = f"{record['oversold']:.1%}"
        rows.append({"policy": f"`{label}`", **scores, "oversold": oversold, "chosen": chosen})
    return rows


def suite_row(name, result):
    """Return a market's shortfalls, and guarded's lead over the best of the others."""
    rival = next(label for label in result.ranking if label != "guarded")
    lead = result.difference(rival, "guarded")
    row = {"market": f"`{name}`", "goods": len(result.problem.names), "buyers": result.problem.n}
    means = result.table["shortfall"].map(lambda x: f"{x:,.{int(x < 100)}f}")
    row |= {f"`{label}`": means[label] for label in ON_SUITE}
    return row | {"lead": f"{lead.low:,.1f} to {lead.high:,.1f}"}


def main(quick: bool = False):
    """Print the tables. --quick runs a small size."""
    size = {"episodes": 10, "n_buyers": 10} if quick else {"episodes": 1000}
    names = ["pacing"] if quick else NAMES
    field = [
        f"{name}{end}" for name in names for end in ("", ",tuned" if ":" in name else ":tuned")
    ]
    for market in ("default", "uniform", "two-goods"):
        result = compare(field + ["optimal"] * (market == "two-goods"), market=market, **size)
        show(market, preset_rows(result))
        if market == "default":
            ranks = result.across_penalties().pivot(
                index="policy", columns="penalty", values="rank"
            )
            ranks = ranks.loc[result.ranking].rename(index="`{}`".format, columns="{:g}".format)
            show("Rank on default, by penalty", pd.DataFrame(ranks).reset_index())

    markets = ["short-v1"] if quick else list(SUITE)
    standings = suite(ON_SUITE, markets, episodes=10 if quick else 200)
    show("The suite", [suite_row(*part) for part in standings.parts().items()])


if __name__ == "__main__":
    typer.run(main)
