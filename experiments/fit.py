"""How much `guarded` loses on a market fitted to a log: the figures of docs/how-to/fit.md."""

import numpy as np
import typer
from paper import show

from fisher_gym import Family, Market
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.family_play import EPSILON
from fisher_gym.evaluation.policies import make_policy
from fisher_gym.evaluation.rollout import Episodes, mean_return, play
from fisher_gym.fisher.columns import STOCK


def logged(problem, purchases):
    """Return the prices, purchases and stock of `pacing`, over enough training episodes."""
    episodes = Episodes(0, "train", 0, -(-purchases // problem.n))
    steps = []
    for simulator, _ in play(problem, make_policy("pacing", problem), episodes):
        info = problem.info(simulator.frame)
        before = simulator.observation[:, STOCK] + info["purchase"]
        steps.append(np.stack([info["prices"], info["purchase"], before]))
    return np.stack(steps, axis=2).reshape(3, -1, len(problem.names))[:, :purchases]


def ratios(market, keywords, purchases, episodes):
    """Return each policy's shortfall over that of `guarded` on the true market, both plus ε."""
    problem = make_problem(market=market, **keywords)
    prices, bought, stock = logged(problem, purchases)
    stock = stock if keywords.get("stock") == "hard" else None
    fitted = Market.fit(prices, bought, stock=stock, utility=market.utility, rho=market.rho)
    misled = make_problem(market=market, forecast=fitted, **keywords)
    best = problem.optimum(episodes.keys).mean() + EPSILON * problem.constants.mean_budget

    def term(name, told=problem):
        return best - mean_return(told, make_policy(name, told), episodes)

    terms = {
        "`guarded` on the fitted market": term("guarded", misled),
        "`inferred`, with no log": term("inferred"),
        "`pacing`": term("pacing"),
    }
    reference = term("guarded")
    return {label: value / reference for label, value in terms.items()}


def main(quick: bool = False, split: str = "test"):
    """Print the ratios over problems of mixed-v1. --quick runs a small size."""
    problems, purchases, episodes = (3, 200, 4) if quick else (100, 2000, 32)
    family, played = Family.load("mixed-v1"), Episodes(0, split, 0, episodes)
    drawn = [family.problem(i, split=split) for i in range(problems)]
    found = [ratios(market, keywords, purchases, played) for market, keywords in drawn]
    linear = np.array([market.utility == "linear" for market, _ in drawn])
    rows = []
    for label in found[0]:
        ratio = np.array([one[label] for one in found])
        resampled = np.median(np.random.default_rng(0).choice(ratio, (10_000, problems)), axis=1)
        figures = {
            "median": np.median(ratio),
            "95% from": np.quantile(resampled, 0.025),
            "to": np.quantile(resampled, 0.975),
            "median if linear": np.median(ratio[linear]),
            "9th decile": np.quantile(ratio, 0.9),
            "worst": ratio.max(),
        }
        rows.append({"ratio to `guarded`": label} | {k: f"{v:.3f}" for k, v in figures.items()})
    show(f"From {purchases:,} purchases, on {problems} {split} problems", rows)


if __name__ == "__main__":
    typer.run(main)
