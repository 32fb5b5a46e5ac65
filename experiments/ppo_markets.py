"""Default PPO, trained on each of a family's test problems, against its start and tuned pacing."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from fisher_agents import train
from fisher_gym import Family, compare


def measure(market, keywords, folder, steps, episodes):
    """Return one market's row. The untrained agent is `guarded`."""
    agent = train(market, steps=steps, out=folder, resume=True, baselines=[], **keywords)
    policies = {"ppo": agent, "guarded": "guarded", "pacing:tuned": "pacing:tuned"}
    result = compare(policies, market=market, episodes=episodes, **keywords)
    ppo, guarded = (result.scores[name].values["shortfall"][0] for name in ("ppo", "guarded"))
    return {
        "goods": agent.setting.m,
        "buyers": agent.setting.n,
        **result.table["shortfall"],
        "ppo/guarded": ppo.mean() / guarded.mean(),
        "±": 1.96 * (ppo - guarded).std(ddof=1) / np.sqrt(episodes) / guarded.mean(),
        "steps": agent.record.effort["steps"],
        "cpu_seconds": agent.record.effort["cpu_seconds"],
    }


def main(
    out: Path = Path("runs/ppo-markets"),
    problems: int = 12,
    split: str = "test",
    table: Path | None = None,
    quick: bool = False,
):
    """Runs that are already in OUT are resumed, or only scored. --table adds a market of yours."""
    out, problems, steps, episodes = (
        (out / "quick", 1, 1, 8) if quick else (out, problems, None, 200)
    )
    family = Family.load("mixed-v1")
    markets = {f"{split} {i}": family.problem(i, split) for i in range(problems)}
    own = {table.stem: (table, {})} if table else {}
    rows = {}
    for name, (market, keywords) in (markets | own).items():
        rows[name] = measure(market, keywords, out / name, steps, episodes)
        typer.echo(f"{name}: {rows[name]}", err=True)
    results = pd.DataFrame.from_dict(rows, orient="index")
    ratios = results.loc[list(markets), "ppo/guarded"]
    print(results.round(3).to_string())
    print(f"median ratio {ratios.median():.3f}, geometric mean {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    typer.run(main)
