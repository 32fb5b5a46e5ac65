"""Default `es`, trained on each of a family's test problems, against its starts and `guarded`."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy.stats import gmean

from fisher_agents import LookaheadAgent, train
from fisher_agents.es.lookahead.form import LookaheadForm
from fisher_gym import Family, compare

RIVAL = "guarded:tuned"


class Untrained(LookaheadForm):
    """The form as it was before `lookahead` was evolved from it."""

    def __init__(self, env):
        priors = self.priors(None, {}, np.random.default_rng(0))
        super().__init__(env, {name: prior.start for name, prior in priors.items()}, {})


def measure(market, keywords, folder, steps, **scoring):
    """Return one problem's row: each policy's ratio to the rival, with a family's `ε`."""
    agent = train(market, "es", steps, out=folder, resume=True, baselines=[], **keywords)
    policies = {"es": agent, "lookahead": LookaheadAgent, "untrained": Untrained}
    policies |= {"guarded": "guarded", RIVAL: RIVAL}
    table = compare(policies, market=market, **scoring, **keywords).table
    shortfall = table["shortfall"] + 0.1 * agent.setting.mean_budget
    ratios = {label: shortfall[label] / shortfall[RIVAL] for label in policies if label != RIVAL}
    return {"goods": agent.setting.m, "buyers": agent.setting.n, **ratios, **agent.record.effort}


def main(
    out: Path = Path("runs/es-markets"),
    problems: int = 12,
    split: str = "test",
    episodes: int = 256,
    quick: bool = False,
):
    """Runs that are already in OUT are resumed, or only scored."""
    steps = None
    if quick:
        out, problems, steps, episodes = out / "quick", 1, 1, 8
    family, rows = Family.load("mixed-v1"), []
    for i in range(problems):
        folder = out / split / str(i)
        rows.append(
            measure(*family.problem(i, split), folder, steps, episodes=episodes, split=split)
        )
        typer.echo(f"{i}: {rows[-1]}", err=True)
    results = pd.DataFrame(rows)
    print(results.round(3).to_string())
    print(f"Geometric means of the ratios to {RIVAL}:")
    print(results[["es", "lookahead", "untrained", "guarded"]].apply(gmean).round(3).to_string())


if __name__ == "__main__":
    typer.run(main)
