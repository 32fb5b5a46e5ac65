"""`empirical` and `inferred`: their estimates against known laws, and how well they play."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from fisher_baselines import EmpiricalPricing, GuardedPricing, InferredPricing, PacingPricing
from fisher_baselines.estimates.budgets import Budgets
from fisher_baselines.estimates.seen_types import admit, no_types, spend
from fisher_gym import Market
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.rollout import Episodes, rollout
from fisher_gym.fisher.inferred_tastes import InferredTastes, revealed_utilities

BOTH = pytest.mark.parametrize("policy", [EmpiricalPricing, InferredPricing])
SEEDS = st.integers(0, 1 << 32)
EPISODES = Episodes(0, "validation", 0, 8)


def returns(problem, policy, episodes=EPISODES):
    return rollout(problem, policy(problem), episodes).totals["reward"]


def shortfall(problem, policy):
    return (problem.optimum(EPISODES.keys) - returns(problem, policy)).mean()


def levels_after(budgets):
    estimate = Budgets(1)
    for w in budgets:
        estimate.add(np.array([w]))
    return (part[0] for part in estimate.levels())


def test_budgets_that_all_equal_the_mean_leave_nothing_unseen():
    budgets, odds = levels_after([1.0] * 30)
    assert odds[budgets == 1].sum() > 0.999


def test_money_that_fails_to_come_is_put_down_to_large_budgets():
    budgets, odds = levels_after([0.6] * 30)
    assert 0.25 < odds[budgets > 4].sum() <= 0.4


def test_a_large_budget_that_came_early_keeps_its_true_share_of_money():
    # With a mean of 1, budgets of 0.5 and 50.5 must come 99 to 1, so the large hold 50.5%.
    budgets, odds = levels_after([0.5] * 9 + [50.5] + [0.5] * 9)
    assert odds[budgets > 4].sum() == pytest.approx(0.505, abs=0.03)


@settings(max_examples=20)
@given(st.lists(st.one_of(st.just(0.0), st.floats(1e-6, 1e6)), max_size=12))
def test_any_budgets_give_a_law(seen):
    budgets, odds = levels_after(seen)
    assert (np.diff(budgets) >= 0).all()
    assert (budgets[odds > 0] > 0).all()
    assert (odds >= 0).all()
    assert odds.sum() == pytest.approx(1)


@pytest.mark.parametrize("beta", [0, 2.5, 14])
def test_the_choices_of_logit_buyers_give_their_shares_and_elasticity(beta):
    rng, mu, n = np.random.default_rng(0), np.array([1.0, 0.0, -0.5, 0.3]), 600
    tastes = InferredTastes(8, np.full(4, 0.25), n)
    for _ in range(n):
        y = rng.normal(0, 1 / (1 + beta), (8, 4))
        choice = (mu - beta * y + rng.gumbel(size=y.shape)).argmax(axis=1)
        tastes.add(y, np.eye(4)[choice], np.ones(8))
    forecast = tastes.forecast(np.zeros((8, 4)))
    assert forecast.shares.mean(axis=0) == pytest.approx(softmax(mu), abs=0.03)
    assert forecast.elasticity.mean() == pytest.approx(beta, rel=0.2, abs=0.1)


@pytest.mark.parametrize("rho", [-np.inf, -2, 0, 0.5])
def test_a_bundle_gives_its_buyers_utilities_away(rho):
    u, p = np.array([[3.0, 0.0, 1.0, 2.0]]), np.array([[0.5, 1.0, 2.0, 7.0]])
    found = revealed_utilities(rho, p, 5 * (u if rho == -np.inf else (u / p) ** (1 / (1 - rho))))
    assert found / found.sum() == pytest.approx(u / u.sum())


@pytest.mark.parametrize("order", ["sorted", "periodic", "long-tailed"])
@pytest.mark.parametrize("n", [60, 1500])
def test_the_table_of_types_keeps_each_goods_spending_whether_full_or_not(order, n):
    rng, places, one, y = np.random.default_rng(1), 64, np.ones((1, 1)), np.zeros((1, 3))
    favourite = np.arange(n) % 3 if order == "periodic" else np.sort(rng.choice(3, n))
    w = 1 + rng.pareto(1.3, n) if order == "long-tailed" else np.ones(n)
    appeal = 4 * np.eye(3)[favourite] + rng.normal(size=(n, 3))
    shares, seen = softmax(appeal, axis=1), no_types(1, places, 3)
    for t in range(n):
        admit(seen, t + 1, w[[t]], appeal[[t]], shares[[t]])
        past = spend(seen, places, one, one, y, one, 0 * one)
    assert past.counted[0] == pytest.approx(w @ shares / w.sum(), abs=1e-9 if n < places else 0.05)


@BOTH
@pytest.mark.parametrize(
    "keywords",
    [{"market": "skewed-v1"}, {"market": "uniform", "n_buyers": 400}, {"stock": "hard"}],
)
def test_it_lies_between_pacing_and_a_policy_that_is_told_the_market(policy, keywords):
    problem = make_problem(**keywords)
    own = shortfall(problem, policy)
    assert own < shortfall(problem, PacingPricing)
    assert own < 2.2 * shortfall(problem, GuardedPricing)


@BOTH
def test_it_guards_against_a_large_budget_that_it_has_not_seen(policy):
    def price_after_small_buyers(**buyers):
        problem = make_problem(market=Market(utilities=np.ones((2, 2)), **buyers), n_buyers=30)
        pricing, s = policy(problem), problem.constants
        pricing.start(1)
        info = {}
        for t in range(20):
            prices = pricing.price(np.array([[*(s.c * (1 - t / 30)), t]]), info)
            purchase = np.eye(2)[[t % 2]] / prices
            info = {"prices": prices, "purchase": purchase, "budget": [1], "utilities": [[1, 1]]}
        return (prices / s.r).mean()

    rare = price_after_small_buyers(budgets=[1, 100], probabilities=[0.99, 0.01])
    assert rare > 1.3 * price_after_small_buyers(budgets=[1, 1])


def test_inferred_is_empirical_where_purchases_reveal_the_buyers():
    problem = make_problem(
        market=Market.load("default").replace(utility="cobb-douglas"), n_buyers=40
    )
    assert returns(problem, InferredPricing) == pytest.approx(returns(problem, EmpiricalPricing))


@BOTH
@settings(max_examples=4)
@given(seed=SEEDS)
def test_no_unit_of_goods_or_money_changes_what_is_sold(policy, seed):
    rng = np.random.default_rng(seed)
    u, w, unit = rng.lognormal(size=(6, 3)), rng.lognormal(size=6), rng.lognormal(0, 3, 3)
    plain = make_problem(market=Market(utilities=u, budgets=w), n_buyers=20)
    other = make_problem(
        market=Market(utilities=u / unit, budgets=50 * w, supply=unit), n_buyers=20
    )
    assert returns(other, policy) == pytest.approx(50 * returns(plain, policy), rel=1e-5, abs=1e-3)


@BOTH
@settings(max_examples=12)
@given(
    seed=SEEDS,
    m=st.integers(1, 4),
    n=st.integers(1, 15),
    rules=st.sampled_from([{}, {"stock": "hard"}, {"whole_units": True}]),
    utility=st.sampled_from(["linear", "leontief", "quasi-linear"]),
)
def test_its_prices_are_finite_in_odd_markets(policy, seed, m, n, rules, utility):
    rng = np.random.default_rng(seed)
    u = rng.lognormal(0, 4, (3, m)) * (rng.random((3, m)) < 0.5) + np.eye(m)[rng.choice(m, 3)]
    market = Market(
        utilities=u,
        budgets=rng.lognormal(0, 3, 3),
        supply=rng.lognormal(0, 2, m),
        utility="linear" if "whole_units" in rules else utility,
    )
    assert np.isfinite(returns(make_problem(market=market, n_buyers=n, **rules), policy)).all()


def test_inferred_plays_through_predict_as_it_does_in_a_batch():
    env = gym.make("fisher_gym:FisherMarket-v0", n_buyers=40, split="validation")
    policy, (observation, _) = InferredPricing(env), env.reset(seed=0)
    total = 0.0
    for _ in range(40):
        observation, reward, *_ = env.step(policy.predict(observation)[0])
        total += reward
    assert total == pytest.approx(returns(make_problem(n_buyers=40), InferredPricing)[0])
