"""Rebuilds `field`, tunes its analytic rival on `field-v1`, and scores both by condition."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import fisher_gym
from fisher_agents import LookaheadAgent, save, train
from fisher_agents.es.form import qualified
from fisher_agents.es.lookahead.form import FieldForm
from fisher_agents.storage import SHIPPED
from fisher_baselines import GuardedPricing
from fisher_gym.core.formatting import ratio_text
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.box_search import maximise
from fisher_gym.evaluation.family_play import EPSILON
from fisher_gym.evaluation.rollout import Episodes, mean_return

FAMILY = fisher_gym.Family.load("field-v1")
STEPS = 400_000_000
RIVAL = "guarded, tuned on the family"
OTHERS = ("lookahead", "resolve", "inferred", "universal", "universal-ppo", "pacing")


def is_held(keywords):
    return "price_period" in keywords


def is_unsure(keywords):
    return np.ndim(keywords["n_buyers"]) > 0


GROUPS = {
    "all": lambda own: True,
    "no condition": lambda own: not (is_held(own) or is_unsure(own) or "deliveries" in own),
    "held prices": is_held,
    "deliveries": lambda own: "deliveries" in own,
    "a shelf life": lambda own: "shelf_life" in own,
    "a known number of buyers": lambda own: not is_unsure(own),
    "an unknown number": is_unsure,
}


def save_start(folder):
    """Save `lookahead` as an agent of the field form, with no training for held prices."""
    problem = make_problem()
    plain, priors = LookaheadAgent(problem), FieldForm.priors(problem, {}, np.random.default_rng(0))
    untrained = {name: prior.start for name, prior in priors.items()}
    by_regime = dict.fromkeys(FieldForm.regimes, untrained)
    by_regime |= {regime: plain.widened(plain.weights_for(regime)) for regime in plain.regimes}
    weights = {qualified(r, name): x for r, own in by_regime.items() for name, x in own.items()}
    start = FieldForm(problem, weights, {})
    start.record = plain.record
    save(start, folder, overwrite=True)


def trained(out, seeds, quick):
    """Return each seed's agent, going on from any run in `out`."""
    save_start(out / "field-start")
    size = {"steps": 1, "validation_episodes": 64} if quick else {"steps": STEPS}
    options = {"form": "field", "start": os.path.relpath(out / "field-start")}
    how = {"family": FAMILY, "algo": "es", "options": options, "baselines": [], **size}
    return [train(seed=i, out=out / "field" / str(i), resume=True, **how) for i in range(seeds)]


def tuned(held, problems, trials):
    """Return `guarded`'s best parameters for the training problems with or without held prices."""
    drawn = (FAMILY.problem(number, "train") for number in range(4 * problems))
    chosen = [make_problem(market=market, **own) for market, own in drawn if is_held(own) == held]
    played = {Episodes(i, "train", 0, 16): problem for i, problem in enumerate(chosen[:problems])}

    @cache
    def allowance(episodes):
        problem = played[episodes]
        return problem.optimum(episodes.keys).mean() + EPSILON * problem.constants.mean_budget

    def judge(values):
        terms = [
            allowance(episodes) - mean_return(problem, GuardedPricing(problem, **values), episodes)
            for episodes, problem in played.items()
        ]
        return -np.log(terms).mean()

    tried, _ = maximise(judge, lambda values: 1, GuardedPricing.parameters, trials)
    return max(tried, key=lambda trial: trial[0])[1]


def rival(path, quick):
    """Return the names of `guarded` without and with held prices, from `path` if it is there."""
    if not path.exists():
        effort = (2, 3) if quick else (64, 24)
        path.write_text(json.dumps([tuned(held, *effort) for held in (False, True)]))
    found = json.loads(path.read_text())
    return ["guarded:" + ",".join(f"{name}={x}" for name, x in own.items()) for own in found]


def by_condition(standings, keywords):
    """Return the agent's ratio to its rival on each group of problems."""
    rows = []
    for group, holds in GROUPS.items():
        if numbers := [number for number, own in enumerate(keywords) if holds(own)]:
            ratio = ratio_text(*standings.ratio("field", RIVAL, numbers))
            rows.append({"problems with": group, "number": len(numbers), "ratio": ratio})
    return pd.DataFrame(rows)


def main(
    out: Path = Path("runs"),
    seeds: int = 3,
    split: str = "test",
    jobs: int = 1,
    ship: bool = False,
    quick: bool = False,
):
    """Runs and tuning already in OUT are kept. With --ship, seed 0 replaces the package's agent."""
    if ship and quick:
        raise typer.BadParameter("A quick run is too short to ship.")
    out, problems = (out / "quick", 3) if quick else (out, 200)
    agents = trained(out, seeds, quick)
    if ship:
        save(agents[0], SHIPPED / "field", overwrite=True)
    one_buyer, held = rival(out / "field-rival.json", quick)
    keywords = [FAMILY.problem(number, split)[1] for number in range(problems)]
    rivals = {number: held if is_held(own) else one_buyer for number, own in enumerate(keywords)}
    policies = {"field": agents, "field's start": out / "field-start", RIVAL: rivals}
    policies |= {name: name for name in OTHERS}
    standings = fisher_gym.suite(
        policies, family=FAMILY, n_markets=problems, split=split, jobs=jobs
    )
    print(standings)
    print(f"The rival is {one_buyer}, and {held} for held prices.")
    print(by_condition(standings, keywords).to_string(index=False))
    over_rival = standings.ratios["field"] / standings.ratios[RIVAL]
    print(
        f"field is ahead on {(over_rival < 1).sum()}, with a median of {over_rival.median():.3f}."
    )
    for ours, theirs in (("field", "field's start"), ("universal", "inferred")):
        print(f"{ours} over {theirs}: {ratio_text(*standings.ratio(ours, theirs))}")


if __name__ == "__main__":
    typer.run(main)
