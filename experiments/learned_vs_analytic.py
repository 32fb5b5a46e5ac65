"""The tables and the picture of docs/results/learned-pricing.md, on test buyers.

Rows of training seeds come from the runs that `pretrained.py` and `ppo.py` left in RUNS.
Without them, the tables hold the shipped agents and the baselines.
"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure

from fisher_agents import load, train
from fisher_agents.shipped import PRESETS
from fisher_gym import Market, compare
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.policies import contestants
from fisher_gym.evaluation.rollout import Episodes, play

RIVALS = ["pretrained", "universal", "guarded", "guarded:tuned", "pacing:tuned"]
OTHERS = ["lookahead", "dual-gradient:tuned", "adaptive"]
Part = StrEnum("Part", ["presets", "elsewhere", "picture"])


def size(episodes, quick):
    return max(episodes // 50, 4) if quick else episodes


def field(names, quick):
    """Return policies by label. A quick run skips tuning, which is most of the cost."""
    return {name: name for name in (n.removesuffix(":tuned") if quick else n for n in names)}


def seeds(runs, patterns):
    """Return the folders of each method that has been trained."""
    found = {label: sorted(runs.glob(f"{path}/[0-9]*")) for label, path in patterns.items()}
    return {label: folders for label, folders in found.items() if folders}


def by_seed(result, label):
    return result.scores[label].values["shortfall"].mean(axis=1)


def untrained(market):
    """Return the policy that the stock form's search starts from."""
    still = {"form": "stock", "sigma": 1e-6, "learning_rate": 1e-6}
    return train(market, "es", steps=1, options=still, validation_episodes=16, baselines=[])


def presets(runs, markets, quick):
    for market in markets:
        paths = {"es": f"es/{market}", "es + backward induction": f"endgame/{market}"}
        trained = seeds(runs, paths | ({"ppo": "ppo"} if market == "default" else {}))
        names = RIVALS + OTHERS + ["optimal"] * (market == "two-goods")
        rows = field(names, quick) | trained | {"es, untrained": untrained(market)}
        result = compare(rows, market=market, episodes=size(1000, quick))
        print(result, flush=True)
        print({entry.label: entry.details for entry in result.contestants if entry.details})
        for label, folders in trained.items():
            effort = pd.DataFrame([load(folder).record.effort for folder in folders]).mean()
            print(label, by_seed(result, label).round(3), effort.round().to_dict())


def elsewhere(quick):
    default = Market.load("default").to_dict()
    tilted = np.array(default["probabilities"]) * np.repeat([2, 1], [3, 7])
    cases = {f"{n:,} buyers": {"n_buyers": n} for n in (20, 2000, 20_000)}
    for case, change in {
        "three types come twice as often": {"probabilities": tilted / tilted.sum()},
        "tastes are reversed": {"utilities": np.array(default["utilities"])[:, ::-1]},
        "budgets are reversed": {"budgets": default["budgets"][::-1]},
    }.items():
        cases[case] = {"market": default | change, "forecast": "default"}
    for case, keywords in cases.items():
        episodes = size(min(500, 640_000 // keywords.get("n_buyers", 200)), quick)
        print(
            case, compare(field(RIVALS, quick), episodes=episodes, **keywords), sep="\n", flush=True
        )


def picture(path, quick):
    problem = make_problem(market="default")
    s, q, left = problem.constants, problem.expected_prices, np.arange(problem.n, 0, -1)
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    reserve, dearest, paid = figure.subplots(1, 3)
    policies = field(["pacing:tuned", "guarded:tuned", "pretrained"], quick)
    for i, entry in enumerate(contestants(policies, problem)):
        steps = play(problem.revealing(), entry.runs[0], Episodes(0, "test", 0, size(500, quick)))
        stock, frames = zip(
            *((sim.observation[:, :-1].copy(), sim.frame) for sim, _ in steps), strict=True
        )
        info = problem.revealing().info(np.concatenate(frames[-10:]))
        z, style = (
            np.maximum(stock, 0) * q / s.mean_budget,
            {"color": f"C{i}", "label": entry.label},
        )
        reserve.plot(left, z.sum(axis=2).mean(axis=1) - (left - 1), **style)
        dearest.plot(left, (z.min(axis=2) < 0.1).mean(axis=1), **style)
        budgets, markup = np.unique(info["budget"]), info["budget"] / (info["purchase"] @ q)
        paid.plot(budgets, [markup[info["budget"] == w].mean() for w in budgets], "o-", **style)
    reserve.set(title="Stock beyond the later buyers' needs", ylabel="mean budgets")
    dearest.set(title="Episodes with a good nearly gone", ylabel="share")
    for axes in (reserve, dearest):
        axes.set(xscale="log", xlim=(problem.n, 1), xlabel="buyers left")
        axes.set_xticks([200, 50, 10, 3, 1], labels=[200, 50, 10, 3, 1])
    paid.set(title="What the last ten buyers pay", xlabel="budget", xticks=budgets)
    paid.set(ylabel="price over the equilibrium's")
    dearest.legend(frameon=False)
    figure.savefig(path, dpi=90)


def main(
    part: Annotated[list[Part] | None, typer.Option()] = None,
    market: Annotated[list[str] | None, typer.Option()] = None,
    runs: Path = Path("runs"),
    image: Path = Path("learned-pricing.png"),
    quick: bool = False,
):
    """Print every part, or those that are named."""
    jobs = {
        Part.presets: lambda: presets(runs, market or PRESETS, quick),
        Part.elsewhere: lambda: elsewhere(quick),
        Part.picture: lambda: picture(image, quick),
    }
    for name in part or Part:
        jobs[name]()


if __name__ == "__main__":
    typer.run(main)
