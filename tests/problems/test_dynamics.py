"""Each problem's rules, recomputed in plain Python, and its random draws."""

import itertools
import math
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import chisquare

import fisher_gym
from fisher_baselines.random_choice import choose
from fisher_gym.core.registry import make_problem
from fisher_gym.problems.arrivals import RowArrivals

IDS = ["OnlineLP-v0", "CouponBudget-v0", "ElectricityMarket-v0", "BanditKnapsack-v0"]


def played(env, act, seed=0):
    """Yield the observation before each step, the action, and the step's results."""
    before, done = env.reset(seed=seed)[0], False
    while not done:
        action = act()
        after, reward, done, _, info = env.step(action)
        yield before, action, after, reward, done, info
        before = after


def test_an_order_is_filled_if_it_overbids_and_fits():
    env, rng, seen = gym.make("OnlineLP-v0", reveal=True), np.random.default_rng(0), set()
    for before, action, after, reward, _, info in played(env, lambda: rng.uniform(-1, 6, 5)):
        prices, bundle = np.maximum(action, 0), info["bundle"]
        over, fits = info["bid"] > prices @ bundle, all(bundle <= before[:-1])
        seen.add((over, fits))
        assert (info["filled"], reward) == ((1, info["bid"]) if over and fits else (0, 0))
        assert list(after) == [*(before[:-1] - bundle * (over and fits)), before[-1] + 1]
        assert list(info["prices"]) == list(prices)
    assert len(seen) == 4


def test_rounding_neither_fills_a_tie_nor_refuses_an_exact_fit():
    market = {"bids": [0.1 + 0.2], "bundles": [[0.1]], "supply": 1}
    env = gym.make("OnlineLP-v0", market=market, capacity=0.3, horizon=5)
    env.reset(seed=0)
    assert [env.step([price])[4]["filled"] for price in (3, 0, 0, 0, 0)] == [0, 1, 1, 1, 0]


def test_a_customer_gets_the_best_coupon_that_the_budget_covers():
    env, rng, seen = gym.make("CouponBudget-v0", reveal=True), np.random.default_rng(0), set()
    for before, (alpha,), after, reward, _, info in played(env, lambda: rng.uniform(0, 4, 1)):
        offers = zip([0, *info["values"]], [0, *info["costs"]], itertools.count())
        affordable = [offer for offer in offers if offer[1] <= before[0]]
        value, cost, coupon = max(affordable, key=lambda offer: offer[0] - alpha * offer[1])
        assert (reward, after[0], info["coupon"]) == (value, before[0] - cost, coupon)
        seen.add(coupon)
    assert seen == {0, 1, 2, 3, 4}
    assert after[0] == 0


def test_suppliers_maximise_their_profit():
    market = {"linear": [1, 3], "quadratic": [0.5, 1], "capacity": [2, 9], "sensitivity": [1, 0]}
    market |= {"demand": [1, 3], "context": [0, 0.5]}
    env, rng = gym.make("ElectricityMarket-v0", market=market), np.random.default_rng(0)
    x = np.linspace(0, [2, 9], 20_001).T
    cleared = {1: (2, 1.5), 3: (5, 1.5 * 4 + 4)}  # by hand: the price and least cost of a demand
    for before, action, after, reward, _, info in played(env, lambda: rng.uniform(0, 12, 1)):
        (demand, context), price = before[:2], min(action[0], 10)
        costs = np.array([(1 + context) * (x[0] + x[0] ** 2 / 2), 3 * x[1] + x[1] ** 2])
        chosen = [0, 1], (price * x - costs).argmax(axis=1)
        output, cost = x[chosen].sum(), costs[chosen].sum()
        unmet, (best_price, least) = max(demand - output, 0), cleared[demand]
        expected = [price, output, unmet, cost, cost - least, price * output - best_price * demand]
        assert list(info.values()) == pytest.approx(expected, abs=0.005)
        assert reward == pytest.approx(-cost - 10 * unmet, abs=0.005)
        assert after[2:] == pytest.approx(
            [demand, context, price, output, before[6] + 1], abs=0.001
        )


@pytest.mark.parametrize("objective", ["linear", "geometric"])
def test_a_bandit_tallies_its_draws_until_a_resource_runs_out(objective):
    env = gym.make("BanditKnapsack-v0", market="parties", objective=objective, shuffle=False)
    rng, tallies, total, market = (
        np.random.default_rng(0),
        np.zeros((7, 6)),
        0,
        env.unwrapped.market,
    )
    means = np.vstack([np.hstack([market.rewards, market.consumption]), np.zeros(5)])
    for before, arm, after, reward, done, info in played(env, lambda: rng.integers(7)):
        assert [*info["mean_payoff"], *info["mean_consumption"]] == list(means[arm])
        tallies[arm] += [1, *info["payoff"], *info["consumption"]]
        stock, received = 250 - tallies[:, 4:].sum(axis=0), tallies[:, 1:4].sum(axis=0)
        assert list(after) == [*stock, *received, *tallies[:6].ravel(), before[-1] + 1]
        assert done == (stock.min() == 0)
        total += reward
    worth = received if objective == "linear" else np.log(1 + received)
    assert total == pytest.approx(worth @ [2, 1, 1])
    assert (abs(tallies[:, 1:] / tallies[:, :1] - means) <= 2 / np.sqrt(tallies[:, :1])).all()


@pytest.mark.parametrize("arm", [-1, 7, 0.5])
def test_an_arm_that_does_not_exist_is_refused(arm):
    env = gym.make("BanditKnapsack-v0")
    env.reset(seed=0)
    with pytest.raises(ValueError, match=f"is {arm}. Give an arm from 0 to 5, or 6 to idle"):
        env.step(arm)


def test_a_scaled_action_pulls_the_arm_of_that_rank():
    market = {"rewards": [0, 1, 1], "consumption": [1, 1, 0], "supply": 1}
    env = gym.make("BanditKnapsackScaled-v0", market=market)
    env.reset(seed=0)
    for arm in [0, 1, 2] * 9:
        env.unwrapped.step(arm)
    infos = [env.step(rank)[4] for rank in range(4)]
    pulled = [(*info["payoff"], *info["consumption"]) for info in infos]
    assert pulled == [(1, 0), (1, 1), (0, 1), (0, 0)]


def test_shuffled_arms_take_every_order_equally_often():
    envs = gym.make_vec("BanditKnapsack-v0", 3000, market="separated")
    envs.reset(seed=0)
    orders = Counter(map(tuple, envs.simulator.arms))
    assert set(orders) == set(itertools.permutations(range(3)))
    assert chisquare(list(orders.values())).pvalue > 0.001


def test_random_order_brings_each_row_once_and_every_order_equally_often():
    keys = fisher_gym.core.streams.episode_keys(0, np.zeros(6000, np.uint64), np.arange(6000))
    arrivals = RowArrivals(np.ones(4), "random-order", False, None)
    orders = Counter(tuple(arrivals.rows(key)) for key in keys)
    assert set(orders) == set(itertools.permutations(range(4)))
    assert chisquare(list(orders.values())).pvalue > 0.001
    arrivals = RowArrivals(np.ones(30), "random-order", False, 2)
    pairs = Counter(tuple(arrivals.rows(key)) for key in keys)
    assert chisquare([pairs[pair] for pair in itertools.permutations(range(30), 2)]).pvalue > 0.001
    counts = np.arange(50.0)
    assert list(
        np.bincount(RowArrivals(counts, "random-order", False, None).rows(keys[0]))
    ) == list(counts)


@pytest.mark.parametrize("weights", [[1.0, 1, 1, 1], [0.1, 0.2, 0.65, 0.05]])
def test_independent_rows_follow_their_weights(weights):
    _, counts = RowArrivals(np.array(weights), "iid", False, 50_000).tally(np.uint64(7))
    assert chisquare(counts, 50_000 * np.array(weights) / sum(weights)).pvalue > 0.001


def test_a_policys_draws_follow_its_weights():
    observations = np.indices((200, 100)).reshape(2, -1).T.astype(float)
    counts = np.bincount(choose(np.tile([1.0, 0, 3, 6], (20_000, 1)), observations))
    assert counts[1] == 0
    assert chisquare(counts[[0, 2, 3]], [2000, 6000, 12_000]).pvalue > 0.001


def test_a_replay_serves_the_rows_in_order():
    market = {"bids": [3, 1, 2], "bundles": [1, 1, 1], "counts": [1, 2, 1], "capacity": 9}
    env = gym.make("OnlineLP-v0", market=market, replay=True)
    assert [step[3] for step in played(env, lambda: [0])] == [3, 1, 1, 2]


@pytest.mark.parametrize("env_id", IDS)
def test_a_large_batch_which_is_compiled_apart_equals_a_small_one(env_id):
    large, small = (gym.make_vec(env_id, size, horizon=20) for size in (70, 3))
    large.reset(seed=0), small.reset(seed=67), large.action_space.seed(0)
    for _ in range(45):
        actions = large.action_space.sample()
        if "Bandit" not in env_id:
            actions = actions / actions.max() * (0.6 if "Elec" in env_id else 5)
        for ours, theirs in zip(large.step(actions)[:3], small.step(actions[67:])[:3], strict=True):
            np.testing.assert_array_equal(ours[67:], theirs)


@pytest.mark.parametrize("env_id", IDS)
def test_shaping_adds_a_term_that_no_policy_affects(env_id):
    terms, returns = [], []
    for seed in range(3):
        shaped, plain = (
            gym.make(env_id.replace("-", "Scaled-"), horizon=60, shape_reward=on)
            for on in (True, False)
        )
        totals = []
        for env in (shaped, plain):
            env.action_space.seed(seed)
            totals.append(math.fsum(step[3] for step in played(env, env.action_space.sample)))
        terms.append(totals[0] / make_problem(shaped).scaling().factor - totals[1])
        returns.append(totals[1])
    assert terms == pytest.approx([terms[0]] * 3)
    assert len(set(returns)) > 1
