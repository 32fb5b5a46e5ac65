"""Rebuilds the README's table and figure: analytic and learned pricing across `mixed-v1`."""

from pathlib import Path

import pandas as pd
import typer
import universal
import universal_ppo
from es_markets import Untrained
from matplotlib.figure import Figure

import fisher_gym
from fisher_gym.core.formatting import ratio_text

SEEDS = 3
ANALYTIC = ("pacing", "pacing:tuned", "inferred", "empirical", "guarded", "guarded:tuned")
PAPER = ("adaptive", "dual-gradient")
LEARNED = ("universal", "universal-ppo", "lookahead")
# What the learners start from, which shows how much of a score is learned.
STARTS = {
    "lookahead, untrained": Untrained,
    "universal-ppo, untrained": fisher_gym.FamilyPolicy(universal_ppo.suggested),
}
# By what they know, the best analytic policy and the best learned one that knows no more.
CONTESTS = {
    "past purchases": ("inferred", "universal"),
    "past buyers": ("empirical", "universal"),
    "the distribution": ("guarded:tuned", "lookahead"),
}


def trained(out, quick):
    """Train each learned method, going on from any runs in `out`, and return its seeds' folders."""
    how = {"seeds": SEEDS, "quick": quick}
    return {
        "universal": universal.main("universal", out, **how),
        "lookahead": universal.main("lookahead", out, **how),
        "universal-ppo": universal_ppo.main(out / "universal-ppo", **how),
    }


def contests(standings):
    """Return a row for each level of knowledge."""
    return pd.DataFrame(
        {
            "knows": level,
            "analytic": f"{analytic} {ratio_text(*standings.score(analytic))}",
            "learned": f"{learned} {ratio_text(*standings.score(learned))}",
            "learned / analytic": ratio_text(*standings.ratio(learned, analytic)),
        }
        for level, (analytic, learned) in CONTESTS.items()
    )


def draw(standings, path):
    labels = sorted(ANALYTIC + LEARNED, key=lambda label: -standings.score(label).value)
    drawing = Figure((7, 3.2), layout="constrained")
    axes = drawing.subplots()
    for kind, names in {"analytic": ANALYTIC, "learned": LEARNED}.items():
        scores = pd.DataFrame(standings.score(name) for name in names)
        errors = [scores.value - scores.low, scores.high - scores.value]
        rows = [labels.index(name) for name in names]
        bars = axes.barh(rows, scores.value, xerr=errors, label=kind)
        axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_xlabel("shortfall over guarded's, on 200 unseen markets (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    drawing.savefig(path, dpi=110)


def main(
    out: Path = Path("runs"),
    figure: Path = Path("docs/images/headline.png"),
    jobs: int = 1,
    quick: bool = False,
):
    """Train three seeds of each agent in OUT, and score everything on 200 test problems."""
    policies = {name: name for name in ANALYTIC + PAPER} | STARTS | trained(out, quick)
    problems = 3 if quick else 200
    standings = fisher_gym.suite(policies, family="mixed-v1", n_markets=problems, jobs=jobs)
    print(standings)
    print(contests(standings).to_string(index=False))
    draw(standings, out / "headline.png" if quick else figure)


if __name__ == "__main__":
    typer.run(main)
