"""The everyday scores, against a recomputation from the env's own steps, buyer by buyer."""

import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fisher_gym
from fisher_gym import Market
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation import rollout
from fisher_gym.fisher.problem import FisherProblem
from fisher_gym.fisher.scores.envy import SAMPLE

DEFAULT = Market.load("default")
NICHE = Market(utilities=[[3, 0, 0], [1, 2, 0], [0, 1, 4], [0, 0, 1]], budgets=[1, 2, 5, 3])
CES, MONEY = NICHE.replace(utility="ces", rho=0.5), NICHE.replace(utility="quasi-linear")
LATE = {"capacity": [20, 0, 10], "deliveries": [[12, [0, 25, 5]], [33, [9, 9, 9]]]}


def wavy(observation):
    """Prices that change with time, and both sell out and leave stock."""
    goods = np.arange(len(observation) - 1)
    return (1.2 + np.sin(0.37 * observation[-1] + 2 * goods)) / (1 + goods % 2)


def visits(episode, policy, keywords):
    """Return the buyers of an episode, with their purchases and prices, each served alone."""
    period = keywords.get("price_period", 1)
    env = gym.make(
        "FisherMarket-v0", split="test", reveal_buyer=True, **keywords | {"price_period": 1}
    )
    observation, _ = env.reset(seed=0, options={"episode": episode})
    infos, over = [], False
    while not over:
        if len(infos) % period == 0:
            prices = policy(observation)
        observation, _, over, _, info = env.step(prices)
        infos.append(info)
    return [
        np.array([i[key] for i in infos]) for key in ("budget", "utilities", "purchase", "prices")
    ]


def worth(market, u, x):
    """Return the utility of each bundle of `x` to one buyer."""
    u, x = u[u > 0], x[:, u > 0]
    with np.errstate(divide="ignore", over="ignore"):
        if market.utility == "leontief":
            return (x / u).min(axis=1)
        if market.utility == "cobb-douglas":
            return (x ** (u / u.sum())).prod(axis=1)
        return (x ** (market.rho or 1) @ u) ** (1 / (market.rho or 1))


def ratios(market, w, u, x, p):
    """Return each buyer's `1 − own/other` for every bundle, with 0 in place of their own."""
    if market.utility == "quasi-linear":
        u, x = np.c_[u, np.ones(len(w))], np.c_[x, (w - (p * x).sum(axis=1)).clip(0)]
    values = np.array([worth(market, u[i], x * w[i] / w[:, None]) for i in range(len(w))])
    shares = np.divide(values.diagonal()[:, None], values, np.ones_like(values), where=values > 0)
    return (1 - shares).clip(0)


def shelves(keywords, u, x):
    """Sell lot by lot. Return each good's waste, and which buyers wanted something on offer."""
    opening = make_problem(**keywords).constants.opening
    due, life = [(0, opening), *keywords.get("deliveries", [])], keywords.get("shelf_life", np.inf)
    lots = [(t, np.array(lot, float), np.array(lot, float)) for t, lot in due if t < len(x)]
    counted = []
    for t, wanted in enumerate(x):
        shelf = [(full, left) for opens, full, left in lots if opens <= t < opens + life]
        counted.append(any(u[t] @ full > 0 for full, _ in shelf))
        for _, left in shelf:
            taken = np.minimum(wanted, left)
            left -= taken
            wanted = wanted - taken
    arrived, unsold = sum(full for _, full, _ in lots), sum(left for _, _, left in lots)
    return unsold[arrived > 0] / arrived[arrived > 0], np.array(counted)


def check(policy=wavy, episodes=2, **keywords):
    result = fisher_gym.compare([policy], episodes=episodes, **keywords)
    market = keywords["market"]
    for row in result.episodes.itertuples():
        w, u, x, p = visits(row.episode, policy, keywords)
        waste, counted = shelves(keywords, u, x)
        assert row.waste == pytest.approx(waste.mean(), abs=1e-9)
        assert row.unserved == pytest.approx((x.max(axis=1) < 1e-11).mean())
        assert row.envy == pytest.approx(ratios(market, w, u, x, p).max(axis=1).mean(), abs=1e-9)
        if market.utility == "quasi-linear":
            assert row.revenue == pytest.approx((p * x).sum())
            assert "efficiency" not in result.table
        else:
            assert row.efficiency == pytest.approx(np.exp(-row.shortfall / w[counted].sum()))
    return result


@pytest.mark.parametrize(
    ("market", "keywords"),
    [
        (DEFAULT, {}),
        (Market.load("uniform"), {"price_period": 7}),
        (Market.load("uniform"), {"n_buyers": (300, 600), "episodes": 1}),
        (NICHE, {"stock": "hard"}),
        (NICHE, {"stock": "hard", "n_buyers": 600, "episodes": 1}),
        (NICHE, {"whole_units": True, "price_period": 4}),
        (NICHE, {**LATE, "n_buyers": (20, 40), "episodes": 5}),
        (NICHE, {**LATE, "shelf_life": 15, "price_period": 5}),
        (NICHE, {**LATE, "shelf_life": 15, "stock": "hard"}),
        (MONEY, {"price_period": 6, "n_buyers": (20, 40)}),
        (MONEY, {**LATE, "shelf_life": 15, "stock": "hard"}),
        (CES, {"price_period": 3, "n_buyers": (20, 40)}),
        (NICHE.replace(utility="ces", rho=-2), {"stock": "hard"}),
        (NICHE.replace(utility="ces", rho=-20), {}),
        (NICHE.replace(utility="cobb-douglas"), {"stock": "hard"}),
        (NICHE.replace(utility="leontief"), {"stock": "hard"}),
    ],
)
def test_each_score_is_its_definition(market, keywords):
    check(market=market, **{"n_buyers": 40} | keywords)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(
    st.integers(0, 1000), st.integers(1, 30), st.integers(1, 5), st.sampled_from(["soft", "hard"])
)
def test_scores_hold_on_drawn_markets(seed, n, period, stock):
    rng = np.random.default_rng(seed)
    u = rng.integers(0, 4, (6, 3)) + np.tile(np.eye(3), (2, 1))
    market = Market(utilities=u, budgets=rng.lognormal(size=6))
    check(market=market, n_buyers=n, price_period=period, stock=stock, episodes=1)


def queue(order, n):
    """Return a market whose rows come in a troublesome order, and prices that go with it."""
    t, rng = np.arange(n), np.random.default_rng(1)
    u, w = rng.uniform(1, 2, (n, 3)), np.ones(n)
    if order == "sorted":
        u, level = np.sort(u, axis=0), np.linspace(2, 0.5, n)
    elif order == "periodic":
        u, level = u[t % 8], np.where(t % 4 == 3, 0.5, 1.0)
    else:
        w, level = 1 + rng.pareto(1.2, n), 1 / (1 + rng.pareto(4, n))
    return Market(
        utilities=u, budgets=w
    ), lambda seen: level[int(seen[-1]) % n] * np.r_[1, 1.1, 0.9]


@pytest.mark.parametrize("order", ["sorted", "periodic", "long-tailed"])
def test_envy_is_exact_for_one_good_at_any_size_and_for_bundles_up_to_256_others(order):
    market, policy = queue(order, 600)
    check(policy, market=market, replay=True)
    market, policy = queue(order, 257)
    check(policy, market=market.replace(utility="ces", rho=0.5), replay=True)


@pytest.mark.parametrize("n", [258, 900])
@pytest.mark.parametrize("order", ["sorted", "periodic", "long-tailed"])
def test_past_256_others_envy_is_against_a_fair_sample(order, n):
    market, policy = queue(order, n)
    keywords = {"market": market.replace(utility="ces", rho=0.5), "replay": True}
    every = ratios(keywords["market"], *visits(0, policy, keywords))
    rng = np.random.default_rng(0)
    fair = [every[:, rng.choice(n, SAMPLE, replace=False)].max(axis=1).mean() for _ in range(100)]
    # Random ties change no bundle here, but make a replay's episodes differ in their seeds.
    result = fisher_gym.compare([policy], episodes=25, ties="random", **keywords)
    envy = result.episodes["envy"]
    assert envy.max() <= every.max(axis=1).mean() + 1e-12
    assert envy.mean() == pytest.approx(np.mean(fair), abs=np.std(fair) + 1e-4)


def test_linear_buyers_of_many_mixed_bundles_are_compared_with_at_least_a_sample():
    rng = np.random.default_rng(2)
    market = Market(
        utilities=rng.uniform([9, 0.1], [12, 0.5], (50, 2)), budgets=rng.uniform(2, 9, 50)
    )
    keywords = {"market": market, "n_buyers": 600, "whole_units": True}

    def policy(observation):
        return np.r_[1.5 + np.sin(observation[-1]) / 2, 0.1]

    w, u, x, p = visits(0, policy, keywords)
    assert (x > 0).all(axis=1).sum() > SAMPLE
    every = ratios(market, w, u, x, p)
    fair = [every[:, rng.choice(600, SAMPLE, replace=False)].max(axis=1).mean() for _ in range(100)]
    envy = fisher_gym.compare([policy], episodes=1, **keywords).table["envy"].item()
    assert min(fair) <= envy <= every.max(axis=1).mean() + 1e-12


def test_efficiency_is_the_share_of_hindsight_utility():
    result = fisher_gym.compare([lambda _: [4.0, 8.0]], market="two-goods", n_buyers=9, episodes=1)
    _, u, x, _ = visits(0, lambda _: [4.0, 8.0], {"market": "two-goods", "n_buyers": 9})
    ideal = u @ (9 / u.sum(axis=0))  # each good is split among those who want it
    share = np.exp(np.log((u * x).sum(axis=1) / ideal).mean())
    assert result.table["efficiency"].item() == pytest.approx(share)


def test_fixed_prices_cause_no_envy_and_intervals_stay_shares():
    table = fisher_gym.compare(["static", "pacing"], n_buyers=30, episodes=3, stock="hard").table
    for name in ("efficiency", "waste", "unserved", "envy"):
        low, value, high = table[[f"{name}_low", name, f"{name}_high"]].to_numpy().T
        assert ((low >= 0) & (low <= value) & (value <= high) & (high <= 1)).all()
    soft = fisher_gym.compare(["static"], market=CES, n_buyers=30, episodes=3).table
    assert soft[["envy", "envy_high", "unserved_high"]].to_numpy().tolist() == [[0, 0, 0]]


def test_scores_do_not_depend_on_the_batch(monkeypatch):
    keywords = {"market": CES, "n_buyers": (260, 300), "episodes": 3}
    together = fisher_gym.compare(["pacing"], **keywords).episodes
    monkeypatch.setattr(rollout, "_RECORDED_NUMBERS", 1)
    apart = fisher_gym.compare(["pacing"], **keywords).episodes
    np.testing.assert_allclose(apart["envy"], together["envy"], rtol=1e-12)


@pytest.mark.parametrize("market", [DEFAULT, CES])
def test_memory_is_bounded_for_long_episodes(market):
    problem = make_problem(market=market, n_buyers=1_000_000)
    recorder = problem.everyday_recorder()
    batch = rollout.Episodes(0, "test", 0, 1000).batches(problem, None, [recorder])[0]
    simulator = problem.simulator(len(batch), "test")
    tracemalloc.start()
    recorder.start(simulator)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < (1e6 if market is DEFAULT else 140e6)


def test_tuning_and_families_record_no_buyers(monkeypatch):
    monkeypatch.delattr(FisherProblem, "everyday_recorder")
    monkeypatch.delattr(FisherProblem.__base__, "everyday_recorder")
    assert fisher_gym.tune("pacing", n_buyers=10, episodes=4).parameters
    assert len(fisher_gym.suite(["pacing"], family=[NICHE], n_buyers=10, episodes=2).table) == 1


def test_scale_and_suite_hold_the_scores_and_fit_a_terminal():
    run = {"policies": ["pacing", "dual-gradient"], "episodes": 4}
    growth = fisher_gym.scale(horizons=[10, 20], **run)
    standings = fisher_gym.suite(markets={"default": 10, "two-goods": 10}, **run)
    for result in (growth, standings):
        assert {"efficiency_ci", "waste_ci", "unserved_ci", "envy_ci"} <= set(result.records()[0])
        lines = repr(result).splitlines()
        assert len(next(line for line in lines if "efficiency" in line)) <= 80
    shown = standings.summaries()[-1].set_index("mean over 2 markets").at["pacing", "waste"]
    mean = standings.table.groupby("policy")["waste"].mean()["pacing"]
    assert float(shown.split()[0]) == pytest.approx(100 * mean, abs=0.05)
