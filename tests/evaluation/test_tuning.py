"""Tuning finds known optima, sees validation buyers only, and says what it did."""

import functools
import json
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest

from fisher_baselines import PacingPricing
from fisher_gym import Market, Policy, compare, tune
from fisher_gym.evaluation import rollout, search

ONE = Market(utilities=[[1.0]])  # its best constant price is exactly 1
TWO = Market(utilities=[[1.0, 1.0]], supply=[1, 4], utility="cobb-douglas")  # and here 1/2, 1/8


class Constant(Policy):
    parameters: ClassVar = {"first": (0.05, 20), "second": (0.05, 20)}

    def __init__(self, env, first=3.0, second=3.0):
        super().__init__(env)
        self.p = [first, second][: self.setting.m]

    def price(self, observation, info):
        return np.tile(self.p, (len(observation), 1))


@pytest.fixture
def plays(monkeypatch):
    """Record the problem and the episodes of every evaluation in a search."""
    seen = []

    def spy(problem, policy, episodes):
        seen.append((problem, episodes))
        return rollout.mean_return(problem, policy, episodes)

    monkeypatch.setattr(search, "mean_return", spy)
    return seen


def test_it_finds_a_known_optimum():
    found = tune(Constant, market=TWO, n_buyers=5, episodes=1)
    assert found.parameters == pytest.approx({"first": 1 / 2, "second": 1 / 8}, rel=0.03)
    assert found.policy.p == list(found.parameters.values())


def test_defaults_that_cannot_be_beaten_are_kept():
    class Right(Constant):
        def __init__(self, env, first=1.0, second=1.0):
            super().__init__(env, first, second)

    found = tune(Right, market=ONE, n_buyers=5, episodes=1)
    assert found.parameters == {"first": 1.0, "second": 1.0}
    assert found.effort["return"] == found.effort["default_return"] == 0


@pytest.mark.parametrize(
    ("name", "market", "reference"),
    [
        ("dual-gradient", "default", 97.2),
        ("dual-gradient", "uniform", 80.1),
        ("dual-gradient", "two-goods", 5.86),
        ("pacing", "default", 53.4),
        ("pacing", "uniform", 52.2),
        ("pacing", "two-goods", 2.63),
    ],
)
def test_it_reaches_the_reference(name, market, reference):
    table = compare([tune(name, market=market, episodes=400)], market=market).table
    assert table.loc[f"{name}:tuned", "shortfall"] < 1.02 * reference


def test_a_name_asks_for_the_same_search_and_records_it(plays):
    name, size = "dual-gradient:tuned,floor=false", {"market": "two-goods", "n_buyers": 10}
    (record,) = json.loads(json.dumps(compare([name], episodes=5, seed=7, **size).records()))
    assert {(episodes.split, episodes.seed) for _, episodes in plays} == {("validation", 0)}
    assert record["tuning"]["decisions"] == sum(p.n * len(episodes) for p, episodes in plays)
    found = tune("dual-gradient:floor=false", **size)
    assert (record["parameters"], record["tuning"]) == (found.parameters, found.effort)
    assert found.parameters["floor"] is False

    spelt = "dual-gradient:" + ",".join(f"{k}={v}" for k, v in found.parameters.items())
    again = compare([spelt], episodes=found.effort["episodes"], split="validation", **size)
    assert again.table["return"].item() == pytest.approx(found.effort["return"])


def test_a_long_horizon_is_searched_short_and_judged_in_full(plays, monkeypatch):
    monkeypatch.setattr(search, "_WORK", 24 * 100 * 2000)
    found = tune("static", market="uniform", n_buyers=5000, capacity=20_000)
    *short, (tuned, _), (default, _) = plays
    assert max(problem.n for problem, _ in short) == found.effort["horizon"] < 200
    assert short[0][0].constants.d == pytest.approx(4)
    assert tuned.n == default.n == found.policy.setting.n == 5000
    # The markup that suits a short episode would waste a quarter of the stock in a long one.
    assert found.parameters == {"markup": 1.0}


@pytest.mark.parametrize("replay", [True, False])
def test_with_a_forecast_tuning_sees_nothing_else(replay):
    may = {"utilities": [[1, 0], [2, 1], [0, 1]]}
    size = {"n_buyers": 10, "episodes": 8}
    expected = tune("static", market=may | {"supply": [1, 2]}, **size)
    for rows, budget in (([[1, 0]] * 10, 1), ([[1, 3], [0, 1]] * 5, 7)):
        june = Market(utilities=rows, budgets=budget, supply=[1, 2])
        env = gym.make("FisherMarket-v0", market=june, n_buyers=10, replay=replay, forecast=may)
        found = tune("static", env, episodes=8)
        assert (found.parameters, found.effort) == (expected.parameters, expected.effort)


@pytest.mark.parametrize("env", ["FisherMarket-v0", "OnlineLP-v0"])
def test_tuning_on_replayed_rows_is_called_hindsight(env):
    market = {"utilities": [[1, 0], [0, 1]]} if env == "FisherMarket-v0" else "default"
    result = compare(["dual-gradient:tuned,effort=0.01"], env=env, market=market, replay=True)
    assert any("tuned on the replayed rows" in note for note in result.caveats())


def test_another_problems_policy():
    effort = tune("dual-gradient", "OnlineLP-v0", horizon=30, episodes=32).effort
    assert effort["return"] > effort["default_return"]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("optimal", "nothing to tune: it declares no parameters"),
        ("pacing:k=3", "nothing to tune: its parameters are all fixed"),
        (functools.partial(PacingPricing, k=3), "all fixed"),
        (lambda observation: observation[:-1], "name or the class"),
        ("pacing:tunde", "key=value"),
        ("pasing", "Did you mean 'pacing'"),
        (type("Zero", (Constant,), {"parameters": {"first": (0, 1)}}), "0 < low < high"),
        (type("Typo", (Constant,), {"parameters": {"frist": (1, 2)}}), "must take that keyword"),
    ],
)
def test_what_cannot_be_tuned_says_so(policy, message):
    with pytest.raises(ValueError, match=message):
        tune(policy, market="two-goods")


@pytest.mark.parametrize("name", ["dynamic-saa", "primal", "dual-gradient", "resolve"])
@pytest.mark.parametrize("n", [1000, 5000])
def test_the_papers_horizons_are_searched_in_full(name, n, monkeypatch):
    monkeypatch.setattr(search, "mean_return", lambda *_: 0.0)
    effort = tune(name, n_buyers=n).effort
    assert effort["horizon"] == n
    assert effort["episodes"] >= 32


def test_effort_buys_episodes_and_horizon(monkeypatch):
    monkeypatch.setattr(search, "mean_return", lambda *_: 0.0)
    usual, more = (tune(f"mirror:tuned{end}", n_buyers=50_000) for end in ("", ",effort=10"))
    assert usual.effort["horizon"] < more.effort["horizon"] == 50_000
    assert more.effort == tune("mirror", n_buyers=50_000, effort=10).effort
    (record,) = compare(["pacing:tuned,effort=10"], n_buyers=5, episodes=2).records()
    assert record["tuning"]["episodes"] == 10 * tune("pacing", n_buyers=5).effort["episodes"]
    with pytest.raises(ValueError, match="effort must be a number"):
        compare(["pacing:tuned,effort=lots"])


class Narrow(Constant):
    parameters: ClassVar = {"first": (0.05, 0.2)}  # the best price on ONE lies above

    def __init__(self, env, first=0.1, most=np.inf):
        if first > most:
            raise ValueError("Too high.")
        super().__init__(env, first)


def test_a_range_widens_past_its_edge():
    found = tune(Narrow, market=ONE, n_buyers=5, episodes=1)
    assert found.parameters["first"] == pytest.approx(1, rel=0.05)
    assert found.effort["at_edge"] == []


def test_an_edge_that_cannot_move_is_noted():
    class Dear(Narrow):
        floats_per_decision = property(lambda self: int(100 * self.p[0]))

    for policy in (functools.partial(Narrow, most=0.2), Dear):
        found = tune(policy, market=ONE, n_buyers=5, episodes=1)
        notes = compare([found], market=ONE, n_buyers=5, episodes=2).notes()
        assert "chose first=0.2, at the edge" in notes[-1]
