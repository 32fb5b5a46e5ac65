import numpy as np
import pytest

import fisher_gym
from fisher_gym.evaluation import sweeps
from fisher_gym.evaluation.policy_names import parse_name

WHALE = {"utilities": [[1, 2], [2, 1]], "budgets": [1, 900], "probabilities": [0.99, 0.01]}


def traced(name, **keywords):
    result = fisher_gym.compare([name], **{"n_buyers": 30, "episodes": 50} | keywords)
    return sweeps.frontier(result.scorer, parse_name(name, result.problem))


@pytest.mark.parametrize("market", ["default", WHALE])
@pytest.mark.parametrize("played", [0, 2])
def test_rescoring_equals_a_rerun_for_a_policy_that_ignores_the_rate(market, played):
    run = {"market": market, "n_buyers": 30, "episodes": 2000}
    policies = ["static", "static:markup=1.2"]
    rescored = fisher_gym.compare(policies, penalty=played, **run).across_penalties([0.3, 7])
    columns = ["rank", "shortfall", "shortfall_low", "behind", "behind_high"]
    for penalty, rows in rescored.groupby("penalty"):
        rerun = fisher_gym.compare(policies, penalty=penalty, **run).table
        assert list(rows["policy"]) == list(rerun["policy"])
        assert rows[columns].to_numpy() == pytest.approx(rerun[columns].to_numpy())


def test_a_frontier_is_chosen_without_the_test_buyers_and_scored_on_them():
    points, other = traced("pacing"), traced("pacing", seed=9)
    assert [p["parameters"] for p in points] == [p["parameters"] for p in other]
    assert len(points) > 3
    assert points[0]["regret"] < points[-1]["regret"]
    assert points[0]["violation"] > points[-1]["violation"]
    name = f"pacing:k={points[-1]['parameters']['k']}"
    row = fisher_gym.compare([name], n_buyers=30, episodes=50).table.iloc[0]
    assert (points[-1]["regret"], points[-1]["violation"]) == (row["regret"], row["violation"])


def test_a_frontier_is_as_good_as_a_fine_grid_on_validation_buyers():
    grid = [f"pacing:k={k}" for k in np.geomspace(0.1, 3000, 150)]
    run = {"n_buyers": 30, "episodes": 128, "split": "validation"}
    best = fisher_gym.compare(grid, **run).table["shortfall"].min()
    (point,) = (p for p in traced("pacing", **run) if 2 in p["penalties"])
    assert point["shortfall"] < 1.01 * best


def test_the_work_is_bounded(monkeypatch):
    calls, rollout = [], sweeps.rollout
    monkeypatch.setattr(sweeps, "rollout", lambda *a: calls.append(a[2]) or rollout(*a))
    points = traced("dual-gradient", n_buyers=5, episodes=5000)
    assert {point["episodes"] for point in points} == {1000}
    assert sum(batch.split == "validation" for batch in calls) <= sweeps.CANDIDATES
    calls.clear()
    assert traced("pacing", n_buyers=10_000, episodes=1) == calls == []
