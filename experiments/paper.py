"""Every claim of Jalota and Ye's slides, measured for docs/results/paper.md.

Summing Algorithm 2's updates gives `sold − c = (p_end − p₁)/γ`. Its violation is therefore of order
`√n` when `p₁` is below an equilibrium price, as on `default`. On the two symmetric presets `p₁ = r`
is the equilibrium, and the violation grows far more slowly than the bound.
"""

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure

from fisher_gym import compare, scale
from fisher_gym.core.formatting import plus_minus
from fisher_gym.core.registry import make_problem
from fisher_gym.core.rendering import styles
from fisher_gym.evaluation.policies import make_policy
from fisher_gym.evaluation.rollout import Episodes, play

ALGORITHM_2 = "dual-gradient:floor=false"
COLOURS = dict(
    zip(["static", "adaptive", ALGORITHM_2, "dynamic-saa"], styles.COLOURS, strict=False)
)


def show(title, rows):
    """Print a table in Markdown."""
    table = pd.DataFrame(rows).to_markdown(index=False, disable_numparse=True)
    print(f"\n## {title}\n\n{table}", flush=True)


def cell(result, policy, score):
    """Return a score with its interval, as text."""
    return result.scores[policy].cell(score)


def growth_row(growth, policy, score):
    """Return a score at each horizon, its slope over all of them, and over the last two."""
    row = {"market": f"`{growth.problem.market.name}`", "policy": f"`{policy}`", "score": score}
    row |= {f"{n:,}": cell(result, policy, score) for n, result in growth.comparisons.items()}
    for name, horizons in {"slope": None, "last slope": list(growth.comparisons)[-2:]}.items():
        fit = growth.slope(policy, score, horizons)
        row[name] = "none" if fit.reason else plus_minus(*fit[:3])
    return row


def lowest_price(market, n, episodes):
    """Return the lowest price that Algorithm 2 ever posts with no floor, as a share of `r`."""
    problem = make_problem(market=market, n_buyers=n)
    steps = play(problem, make_policy(ALGORITHM_2, problem), Episodes(0, "test", 0, episodes))
    columns, r = problem.columns["prices"], problem.constants.r
    return min((simulator.frame[:, columns] / r).min() for simulator, _ in steps)


def draw(panels, path):
    """Draw each panel's score against the number of buyers, with its 95% band."""
    with styles.style([]):
        figure = Figure(figsize=(9, 5.4))
        for axes, (growth, score, log) in zip(figure.subplots(2, 3).flat, panels, strict=True):
            for label in growth.longest.scores:
                rows, colour = growth.table[growth.table["policy"] == label], COLOURS[label]
                name = {"adaptive": "Algorithm 1", ALGORITHM_2: "Algorithm 2"}.get(label, label)
                band = rows[f"{score}_low"], rows[f"{score}_high"]
                axes.plot(rows["n_buyers"], rows[score], "o-", color=colour, label=name)
                axes.fill_between(rows["n_buyers"], *band, color=colour, alpha=0.2, linewidth=0)
            if log:  # the guide starts a little above the highest line
                n = np.array(list(growth.comparisons))
                start = 1.3 * growth.comparisons[n[0]].table[score].max()
                axes.plot(n, start * np.sqrt(n / n[0]), ":", color="#666666", label="∝ √n")
            axes.set(title=f"{score} on {growth.problem.market.name}", xlabel="buyers")
            axes.set(xscale="log", yscale="log" if log else "linear")
            axes.set_xticks(list(growth.comparisons), map("{:,}".format, growth.comparisons))
            axes.minorticks_off()
            styles.plain_ticks(axes.yaxis)
            axes.legend(fontsize="small")
        figure.savefig(path, dpi=100)


def main(quick: bool = False, figure: str = "docs/images/paper.png"):
    """Print the tables and write the figure. --quick runs a small size, and draws nothing."""
    horizons = [50, 100, 200] if quick else [250, 1000, 4000, 16000]
    episodes, fewer = (20, 10) if quick else (1000, 200)

    two, default = (
        scale(["static", "adaptive"], horizons, market=market, episodes=episodes)
        for market in ("two-goods", "default")
    )
    uniform = scale(["static"], horizons, market="uniform", episodes=episodes)
    best = scale(["static:tuned"], horizons, market="two-goods", episodes=episodes)
    rows = [growth_row(growth, "static", "violation") for growth in (two, default, uniform)]
    show("Static pricing", [*rows, growth_row(best, "static:tuned", "shortfall")])

    pairs = [(growth, score) for score in ("violation", "regret") for growth in (two, default)]
    show("Algorithm 1", [growth_row(growth, "adaptive", score) for growth, score in pairs])
    first = scale(["adaptive"], horizons[:3], market="default", episodes=episodes, ties="first")
    show("Algorithm 1, with ties to the first good", [growth_row(first, "adaptive", "violation")])

    longer = [*horizons, 4 * horizons[-1]]
    gradient = {
        market: scale([ALGORITHM_2], longer, market=market, episodes=fewer)
        for market in ("uniform", "default", "two-goods")
    }
    pairs = [(growth, score) for score in ("regret", "violation") for growth in gradient.values()]
    show("Algorithm 2", [growth_row(growth, ALGORITHM_2, score) for growth, score in pairs])
    lowest = [
        {"market": f"`{market}`"}
        | {f"{n:,}": f"{lowest_price(market, n, fewer):.2f}" for n in longer}
        for market in (*gradient, "whales-v1")
    ]
    show("Algorithm 2's lowest price, over r", lowest)

    rivals = ["static", "dynamic-saa", ALGORITHM_2]
    sizes = horizons if quick else [250, 1000, 5000]
    trade = scale(rivals, sizes, market="uniform", episodes=fewer)
    rows = [growth_row(trade, name, score) for score in ("regret", "violation") for name in rivals]
    show("Regret against violation", rows)

    field = ["dual-gradient", "mirror", "dual-gradient:tuned", "mirror:tuned"]
    field += ["static", "static:tuned", "adaptive", "guarded"]
    whales = compare(field, market="whales-v1", n_buyers=horizons[1], episodes=episodes)
    scores = whales.problem.reported
    rows = [{"policy": f"`{p}`"} | {s: cell(whales, p, s) for s in scores} for p in field]
    show("Rare huge budgets", rows)

    if not quick:
        top = [(two, "violation", True), (gradient["uniform"], "regret", True)]
        bottom = [(two, "regret", False), (gradient["uniform"], "violation", True)]
        draw([*top, (trade, "regret", False), *bottom, (trade, "violation", True)], figure)


if __name__ == "__main__":
    typer.run(main)
