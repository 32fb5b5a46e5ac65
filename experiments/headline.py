"""The README's figure: each policy's shortfall on `default`."""

import typer
from matplotlib.figure import Figure

from fisher_gym import compare

PRETRAINED = "pretrained (evolved, then backward\ninduction on the true types)"
POLICIES = {
    PRETRAINED: "pretrained",
    "universal": "universal",
    "guarded, tuned": "guarded:tuned",
    "pacing, tuned": "pacing:tuned",
    "Algorithm 2, tuned": "dual-gradient:tuned",
    "Algorithm 1": "adaptive",
    "Algorithm 2": "dual-gradient",
    "static prices": "static",
}
LEARNED = (PRETRAINED, "universal")


def main(quick: bool = False, figure: str = "docs/images/headline.png"):
    """Print the comparison and draw it."""
    result = compare(POLICIES, episodes=20 if quick else 1000)
    print(result)
    if quick:
        return
    table = result.table[::-1].reset_index(drop=True)
    drawing = Figure((7, 3.2), layout="constrained")
    axes = drawing.subplots()
    for kind, rows in table.groupby(table.policy.isin(LEARNED)):
        error, label = rows.shortfall_high - rows.shortfall, "learned" if kind else "analytic"
        bars = axes.barh(rows.index, rows.shortfall, xerr=error, label=label)
        axes.bar_label(bars, fmt="%.0f", padding=3)
    axes.set_yticks(table.index, table.policy)
    axes.set_xlabel("shortfall on the default market, 200 buyers (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    drawing.savefig(figure, dpi=110)


if __name__ == "__main__":
    typer.run(main)
