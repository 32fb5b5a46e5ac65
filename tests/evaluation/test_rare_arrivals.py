"""Under rare large arrivals, an interval either covers the mean or is not given."""

import json

import numpy as np
import pytest
from scipy import stats

from fisher_gym import Market, compare, scale, suite
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.intervals import mean_interval
from fisher_gym.evaluation.scoring import episodes_needed
from fisher_gym.fisher.presets import PRESETS
from fisher_gym.fisher.suite import SUITE


def odds(chance):
    return [(1 - chance) / 2, (1 - chance) / 2, chance]


def whales(budget, chance):
    utilities = [[1, 0.5], [0.5, 1], [1, 0.2]]
    return Market(utilities=utilities, budgets=[1, 1, budget], probabilities=odds(chance))


def continuous(budgets):
    utilities = [stats.uniform(1, 1)] * 2
    return Market.from_distributions(utilities=utilities, budgets=budgets, max_budget=1e4)


def niche(chance, budget=1, **fields):
    odds = [1 - chance, chance]
    return Market(utilities=np.eye(2), budgets=[1, budget], probabilities=odds, **fields)


RARE = {
    "huge budget": whales(5000, 0.02),
    "middling budget": whales(60, 0.004),
    "mild budget": whales(8, 0.004),
    "taste": niche(0.001),
    "taste with more money": niche(0.003, budget=4),
}


@pytest.mark.parametrize("market", RARE.values(), ids=RARE)
def test_the_fewest_episodes_that_give_an_interval_cover_the_mean(market):
    result = compare(["static", "pacing"], market=market, n_buyers=20, episodes=30_000)
    needed, rng = episodes_needed(result.problem), np.random.default_rng(0)
    static, pacing = (scores.values["shortfall"] for scores in result.scores.values())
    for values in (static, pacing, static - pacing):
        runs = (mean_interval(rng.choice(values, needed, axis=1)) for _ in range(300))
        truth = values.mean()
        assert np.mean([low <= truth <= high for _, low, high in runs]) >= 0.9


def test_intervals_start_at_the_number_of_episodes_that_the_note_gives():
    run = {"market": whales(5000, 0.02), "n_buyers": 20}
    # One buyer in 50 is huge, and an interval needs 20 of them on the step that matters.
    few, enough = (compare(["pacing"], episodes=episodes, **run) for episodes in (999, 1000))
    assert "An interval needs 1,000 episodes" in few.caveats()[0]
    assert few.table["shortfall_low"].isna().all()
    assert enough.table["shortfall_low"].notna().all()
    assert not enough.caveats()


def test_no_output_has_an_interval_when_the_episodes_are_too_few(tmp_path, monkeypatch):
    monkeypatch.setattr("fisher_gym.evaluation.sweeps._WORK", 0)  # no frontier
    market, policies = whales(20_000, 1e-5), ["static", "pacing:tuned,effort=0.01"]
    result = compare(policies, market=market, n_buyers=10, episodes=50)
    assert result.differences["low"].isna().all()
    assert result.across_penalties()["shortfall_high"].isna().all()
    result.save(tmp_path)
    for name in ("report.html", "table.tex"):
        text = (tmp_path / name).read_text("utf-8")
        assert "needs 2,000,000 episodes" in text
        assert "±" not in text
        assert r"\pm" not in text
    row = json.loads((tmp_path / "run.json").read_text())["results"][0]
    assert row["shortfall_ci"] == row["violation_ci"] == row["return_ci"] == [None, None]
    assert row["episodes_needed"] == 2_000_000
    assert None not in row["oversold_ci"]

    slope = scale(["pacing"], [10, 20], market=market, episodes=50).slope("pacing")
    assert np.isfinite(slope.value)
    assert np.isnan(slope.low)
    standings = suite(["pacing"], ["pair-v1", "whales-v1"], n_buyers=10, episodes=50)
    assert np.isnan(standings.score("pacing").low)
    assert np.isfinite(standings.score("pacing", ["pair-v1"]).low)


def hidden_whale(rng, size):
    return np.where(rng.random(size) < 1e-7, 1e6, 1), rng.uniform(1, 2, (size, 2))


@pytest.mark.parametrize(
    "keywords",
    [
        {"market": niche(5e-6)},
        {"market": niche(5e-6, supply=[1, 1e-5])},
        {"market": niche(5e-6, utility="cobb-douglas")},
        {"market": niche(5e-6, utility="leontief")},
        {"market": niche(5e-6, utility="ces", rho=0.5)},
        {"market": {"utilities": [[1, 0.5], [0.5, 1]], "supply": [1, 1e-6]}},
        {"market": continuous(stats.pareto(1.5))},
        {"market": continuous(stats.lognorm(2))},
        {"market": Market.from_sampler(hidden_whale, mean_budget=1.1, max_budget=1e6)},
        {
            "env": "OnlineLP-v0",
            "market": {"bids": [1, 2, 1e4], "bundles": [[1]] * 3, "supply": 0.5}
            | {"probabilities": odds(1e-3)},
        },
        {
            "env": "CouponBudget-v0",
            "market": {"values": [[1], [2], [1e4]], "costs": [1], "supply": 0.5}
            | {"probabilities": odds(1e-3)},
        },
        {"env": "ElectricityMarket-v0", "market": {"quadratic": 1, "demand": [1] * 9999 + [99]}},
        {"env": "ElectricityMarket-v0", "market": {"quadratic": [[1]] * 199 + [[99]], "demand": 1}},
    ],
)
def test_other_long_tails_need_more_than_the_default_episodes(keywords):
    keywords = dict(keywords)
    assert episodes_needed(make_problem(keywords.pop("env", "FisherMarket-v0"), **keywords)) > 1000


def test_presets_and_ordinary_tables_keep_their_intervals():
    assert not any(episodes_needed(make_problem(env)) for env in PROBLEMS)
    for name in PRESETS:
        for n in (200, SUITE.get(name, 10)):
            needed = episodes_needed(make_problem(market=name, n_buyers=n))
            assert needed <= (200 if name == "whales-v1" else 0)
    rng = np.random.default_rng(0)
    for budgets in (rng.uniform(1, 100, 2000), rng.exponential(1, 2000), rng.lognormal(0, 1, 2000)):
        market = Market(utilities=np.ones((2000, 1)), budgets=budgets)
        assert episodes_needed(make_problem(market=market)) <= 1000


def test_a_good_that_nobody_wants_or_that_all_buy_a_little_of_is_not_rare():
    unwanted = Market(utilities=[[1, 0, 0], [0, 1, 0]], budgets=[1, 2])
    pinch = Market(utilities=[[1, 1e-6], [1, 2e-6]], budgets=[1, 2], utility="cobb-douglas")
    for market in (unwanted, pinch):
        assert episodes_needed(make_problem(market=market)) == 0


def test_lots_need_more_episodes_only_where_large_budgets_are_rare():
    def needed(market, **keywords):
        return episodes_needed(make_problem("FisherMarket-v0", market=market, **keywords))

    rare = {"utilities": [[1], [1]], "budgets": [1, 10], "probabilities": [0.998, 0.002]}
    assert needed(rare, deliveries=3) > 3 * needed(rare) > 0
    assert needed("default", deliveries=3) == 0
