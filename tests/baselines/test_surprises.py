"""Buyers whom the forecast lacks, and stock that rises in the middle of an episode."""

import gymnasium as gym
import numpy as np
import pytest

from fisher_agents import UniversalAgent
from fisher_baselines import (
    AdaptivePricing,
    DualGradient,
    GuardedPricing,
    OptimalPricing,
    PacingPricing,
    ResolvePricing,
    coupon,
    online_lp,
)
from fisher_gym import Market, compare

ID = "FisherMarket-v0"


@pytest.mark.parametrize("cls", [AdaptivePricing, ResolvePricing, GuardedPricing, OptimalPricing])
def test_an_unwanted_good_is_priced_for_this_buyer_and_one_more(cls):
    market = Market(utilities=[[1, 0], [1, 0]], budgets=[1, 3])
    policy = cls(gym.make(ID, market=market, n_buyers=20))
    found = policy.predict([[15, 20, 5], [15, 6, 5], [15, 0.1, 5], [15, -9, 5]])[0][:, 1]
    assert found == pytest.approx([3 * 1.75 / 20, 3 * 1.75 / 6, 4, 4])  # λ is 4


@pytest.mark.parametrize("liking", [0, 1e-9, 0.005])
def test_a_good_that_the_forecast_lacks_costs_little_more_than_knowing_of_it(liking):
    rng = np.random.default_rng(3)
    u = rng.uniform(1, 9, (200, 3))
    u[10:, 2] = 0
    forecast = np.c_[u[:, :2], liking * u[:, 0]]
    scores = [
        compare(
            ["resolve", "guarded"], market={"utilities": u}, forecast={"utilities": f}, episodes=20
        ).table["shortfall"]
        for f in (forecast, u)
    ]
    # Each of the ten buyers of the good loses at most log(λ/p), which is under 4.
    assert (scores[0] - scores[1]).max() < 40


def test_a_good_that_leontief_buyers_leave_over_is_free_until_it_is_sold_out():
    market = Market(utilities=[[1, 0.1]], utility="leontief")
    states = [[100, 190, 100], [-1, -1, 100]]
    for cls in (AdaptivePricing, ResolvePricing):
        assert cls(gym.make(ID, market=market)).predict(states)[0][:, 1] == pytest.approx(
            [0.005, 2]
        )


@pytest.mark.parametrize("steps", [0, 1])
@pytest.mark.parametrize(
    ("cls", "env_id"),
    [
        (UniversalAgent, ID),
        (DualGradient, ID),
        (online_lp.DualGradient, "OnlineLP-v0"),
        (coupon.DualGradient, "CouponBudget-v0"),
    ],
)
def test_a_restock_is_not_read_as_a_purchase(cls, env_id, steps):
    env = gym.make(env_id)
    policy, undisturbed = cls(env), cls(env)
    start = env.reset(seed=0)[0]
    first, second = (np.append(start[:-1] - t, t) for t in (1, 2))
    for observation in (start, first):
        policy.predict(observation)
        undisturbed.predict(observation)
    with pytest.raises(ValueError, match="The stock rose"):
        policy.predict(np.append(first[:-1] + 0.5, 1 + steps))
    assert np.array_equal(policy.predict(second)[0], undisturbed.predict(second)[0])


@pytest.mark.parametrize("steps", [0, 1])
@pytest.mark.parametrize("cls", [PacingPricing, ResolvePricing, GuardedPricing])
def test_a_rule_of_the_stock_prices_what_there_is_after_a_restock(cls, steps):
    env = gym.make(ID, market="two-goods")
    policy, after = cls(env), [400, 100, 100 + steps]
    policy.predict([100, 100, 100])
    assert policy.predict(after)[0] == pytest.approx(cls(env).predict(after)[0], rel=1e-3)


def test_feedback_counts_a_step_once_when_its_budget_is_topped_up():
    env = gym.make("CouponBudget-v0")
    asked_twice, asked_once = coupon.FeedbackControl(env), coupon.FeedbackControl(env)
    asked_twice.predict([50, 100])
    assert asked_twice.predict([90, 100])[0] == asked_once.predict([90, 100])[0]


def test_optimal_refuses_more_stock_than_it_was_solved_for():
    policy = OptimalPricing(gym.make(ID, market="two-goods", n_buyers=10))
    with pytest.raises(ValueError, match="stocks up to the capacity"):
        policy.predict([30, 5, 5])
