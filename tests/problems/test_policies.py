"""Each baseline against its rule, recomputed by hand or with SciPy."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog

import fisher_gym
from fisher_baselines import bandit, coupon, electricity, online_lp
from fisher_baselines.electricity.varying_costs import _inverse_gaps
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.policy_names import named_policies

IDS = ["OnlineLP-v0", "CouponBudget-v0", "ElectricityMarket-v0", "BanditKnapsack-v0"]


def trace(env, policy, seed=0):
    """Play one episode, and return its observations, actions and infos as arrays."""
    observation, done, told, steps = env.reset(seed=seed)[0], False, {}, []
    policy.start(1)
    while not done:
        action, before = policy.price(observation[None], told)[0].copy(), observation
        observation, _, done, _, info = env.step(action)
        told = {key: np.array([value]) for key, value in info.items()}
        steps.append({"observation": before, "action": action, **info})
    return {key: np.array([step[key] for step in steps]) for key in steps[0]}


def duals(seen, t, capacity):
    found = linprog(-seen["bid"][:t], seen["bundle"][:t].T, capacity, bounds=(0, 1))
    return -found.ineqlin.marginals


@pytest.mark.parametrize(
    ("cls", "margins"),
    [
        (online_lp.OneTimeLearning, {20: 0.1}),
        (online_lp.DynamicLearning, {t: 0.1 * (200 / t) ** 0.5 for t in (20, 40, 80, 160)}),
    ],
)
def test_learning_prices_the_orders_so_far_on_its_schedule(cls, margins):
    env = gym.make("OnlineLP-v0", reveal=True)
    seen, d = trace(env, cls(env)), make_problem(env).constants.d
    assert not seen["filled"][:20].any()
    for t, h in margins.items():
        assert seen["action"][t] == pytest.approx(
            duals(seen, t, (1 - h) * t * d), rel=2e-6, abs=1e-7
        )
    held = np.isclose(seen["action"][1:], seen["action"][:-1], rtol=2e-6).all(axis=1)
    assert list(np.flatnonzero(~held) + 1) == list(margins)


@pytest.mark.parametrize("policy", ["one-time", "dynamic", "resolve"])
@pytest.mark.parametrize(("supply", "best"), [(0.25, 100), (0.6, 150)])
def test_a_shadow_price_serves_the_marginal_type(policy, supply, best):
    market = {"bids": [400, 100], "bundles": [1, 1], "probabilities": [0.3, 0.7], "supply": supply}
    result = fisher_gym.compare(policy, env="OnlineLP-v0", market=market, horizon=1000, episodes=8)
    # Watching and margins leave dynamic 74% of the stock to sell, and one-time 81%.
    assert result.episodes["return"].mean() > 0.7 * 1000 * best


def test_each_resource_serves_its_own_share_of_ties():
    market = {"bids": [3, 5], "bundles": np.eye(2), "supply": [0.1, 0.4]}
    env = gym.make("OnlineLP-v0", market=market, horizon=4000, reveal=True)
    sold = trace(env, online_lp.OneTimeLearning(env))["purchase"][400:2400].mean(axis=0)
    assert sold == pytest.approx([0.09, 0.36], rel=0.2)


@pytest.mark.parametrize("policy", ["fixed", "resolve"])
@pytest.mark.parametrize(("budget", "best"), [(50, 150), (250, 525)])
def test_a_shadow_price_serves_the_marginal_customer(policy, budget, best):
    run = {"market": {"values": [[3, 4], [1, 4.5]], "costs": [1, 3]}, "capacity": budget}
    result = fisher_gym.compare(policy, env="CouponBudget-v0", episodes=20, **run)
    assert result.episodes["return"].mean() > 0.9 * best


@pytest.mark.parametrize("env_id", ["FisherMarket-v0", *IDS])
@pytest.mark.parametrize("knows", ["past orders", "purchase", None])
def test_an_unknown_knows_is_refused(env_id, knows):
    mine = type("Mine", (fisher_gym.Policy,), {"knows": knows, "price": None})
    with pytest.raises(ValueError, match=r"Mine\.knows: .*past buyers"):
        mine(gym.make(env_id))


def test_resolving_prices_the_orders_so_far_with_the_remaining_stock():
    env = gym.make("OnlineLP-v0", reveal=True)
    seen = trace(env, online_lp.Resolve(env, wait=0))
    for t in range(1, 200, 9):
        capacity = t * seen["observation"][t, :-1] / (200 - t)
        assert seen["action"][t] == pytest.approx(duals(seen, t, capacity), rel=2e-6, abs=1e-6)


@pytest.mark.parametrize("plenty", [1e3, 1e30])
def test_a_resource_in_plenty_is_free_and_leaves_the_other_prices_alone(plenty):
    env = gym.make("OnlineLP-v0", reveal=True, capacity=[20, 30, plenty, 30, 60])
    seen = trace(env, online_lp.OneTimeLearning(env))
    expected = duals(seen, 20, 0.09 * np.array([20, 30, 1e3, 30, 60]))
    assert seen["action"][20] == pytest.approx(expected, rel=2e-6, abs=1e-7)


def test_resolving_for_coupons_finds_the_dual_of_the_multiple_choice_knapsack():
    env = gym.make("CouponBudget-v0", reveal=True, capacity=203.3)
    seen = trace(env, coupon.Resolve(env, wait=0))
    for t in (7, 60, 151):
        rows = np.vstack([seen["costs"][:t].ravel(), np.kron(np.eye(t), np.ones(4))])
        budget = t * seen["observation"][t, 0] / (200 - t)
        found = linprog(-seen["values"][:t].ravel(), rows, [budget, *np.ones(t)])
        assert seen["action"][t, 0] == pytest.approx(
            -found.ineqlin.marginals[0], rel=2e-6, abs=1e-7
        )


def test_dual_gradient_follows_its_rule_down_to_zero():
    env = gym.make("OnlineLP-v0")
    seen, s = trace(env, online_lp.DualGradient(env)), make_problem(env).constants
    moved = seen["action"] - s.r / (s.d * 1000**0.5) * (s.d - seen["purchase"])
    np.testing.assert_allclose(seen["action"], [s.r, *moved[:-1].clip(0)])
    assert seen["action"].min() == 0


def test_the_fixed_alpha_is_the_value_of_the_marginal_customer():
    market = {"values": np.linspace(0, 8, 1001), "costs": 2, "supply": 0.5}
    policy = coupon.FixedPrice(gym.make("CouponBudget-v0", market=market))
    assert policy.predict([100.0, 0])[0] == pytest.approx([6 / 2], rel=0.02)


def test_feedback_raises_alpha_when_spending_runs_ahead():
    env = gym.make("CouponBudget-v0", horizon=99, capacity=99)
    policy, r = coupon.FeedbackControl(env), make_problem(env).constants.r
    assert policy.predict([99.0, 0])[0] == pytest.approx(r)
    assert policy.predict([89.0, 1])[0] == pytest.approx(r * 1.1 ** (3 + 10 / 99))


def test_the_price_search_squares_its_step():
    market = {"quadratic": 0.5, "demand": 0.6, "price_cap": 1}  # production equals the price
    env = gym.make("ElectricityMarket-v0", market=market, horizon=100)
    prices = trace(env, electricity.FixedDemand(env))["price"]
    expected = [1 / 2, 1, 3 / 4, 9 / 16, 10 / 16, *(np.arange(145, 155) / 256)]
    assert list(prices) == expected + [154 / 256] * 85
    halves = trace(env, electricity.Bisection(env))["price"]
    assert list(halves[:4]) == [1 / 2, 3 / 4, 5 / 8, 9 / 16]
    assert halves[-1] == pytest.approx(0.6, abs=1e-15)


def test_each_band_of_demand_finds_the_price_of_its_middle():
    market = {"quadratic": 0.5, "demand": [0.2, 0.3, 0.5, 0.6], "price_cap": 1}
    env = gym.make("ElectricityMarket-v0", market=market, horizon=400)
    seen = trace(env, electricity.VaryingDemand(env, precision=0.1, bands=0.1))
    middles = np.where(seen["observation"][-50:, 0] < 0.4, 0.3, 0.5)
    assert seen["price"][-50:] == pytest.approx(middles + 1 / 512, abs=1 / 512)


def test_inverse_gap_chances_sum_to_one():
    gaps = np.random.default_rng(0).random((60, 300)) * np.logspace(-3, 9, 60)[:, None]
    gaps -= gaps.min(axis=1, keepdims=True)
    assert _inverse_gaps(gaps).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_varying_costs_identifies_the_scenario_and_offers_the_best_price_on_its_grid():
    market = {"quadratic": [[0.2], [0.35], [0.5]], "sensitivity": 1, "price_cap": 1}
    market |= {"demand": [0.3, 0.5], "context": [1, 0]}
    env = gym.make("ElectricityMarket-v0", market=market, horizon=125)
    for seed in range(4):
        seen = trace(env, electricity.VaryingCosts(env, grid=20.2, greed=1e6, eta=1e4), seed)
        assert seen["production"][5:] == pytest.approx(seen["observation"][5:, 0], rel=1e-9)


def test_the_optimistic_program_mixes_arms_as_the_true_one_when_the_means_are_known():
    problem = make_problem("BanditKnapsack-v0", horizon=10**6)
    arms, s = problem.market, problem.constants
    by_arm = 1e15 * np.column_stack([np.ones(6), arms.rewards, arms.consumption])
    observations = np.array([[*s.c, 0, *by_arm.ravel(), t] for t in range(4000)])
    policy = bandit.OptimisticLP(problem)
    policy.start(4000)
    shares = np.bincount(policy.price(observations, {}).astype(int), minlength=7) / 4000
    assert shares == pytest.approx([0, 25 / 58, 20 / 58, 0, 0, 0, 13 / 58], abs=0.025)


def test_two_phase_proves_the_optimal_basis_and_then_uses_up_the_stock():
    env = gym.make("BanditKnapsack-v0", market="separated", shuffle=False, horizon=3000)
    policy = bandit.TwoPhase(env, width=0.3)
    seen = trace(env, policy)
    assert policy.optimal.tolist() == [[True, True, False]]
    assert not policy.slack.any()
    last = np.flatnonzero(seen["action"] == 2)[-1]
    assert list(seen["action"][: last + 1]) == [0, 1, 2] * (last // 3 + 1)
    assert last < 1500
    assert seen["observation"][-1, -1] > 2970
    assert seen["observation"][-1, 0] < 20


def test_two_phase_proves_a_constraint_slack():
    market = {"rewards": [0.9, 0.1], "consumption": [0.1, 0.1], "supply": 0.8}
    env = gym.make("BanditKnapsack-v0", market=market)
    policy = bandit.TwoPhase(env)
    assert not trace(env, policy)["action"][500:].any()
    assert (policy.optimal.tolist(), policy.slack.tolist()) == ([[True, False]], [[True, False]])


def test_the_geometric_rule_shares_in_proportion_to_the_weights():
    market = {"rewards": np.eye(2), "consumption": [0, 0], "weights": [3, 1], "supply": 1}
    env = gym.make("BanditKnapsack-v0", market=market, objective="geometric")
    received = trace(env, bandit.OptimisticGeometric(env, width=0.1))["payoff"].sum(axis=0)
    assert received == pytest.approx([750, 250], abs=10)


def test_pseudo_regret_has_the_mean_of_regret_and_less_noise():
    run = {"env": "BanditKnapsack-v0", "horizon": 100, "episodes": 2000}
    episodes = fisher_gym.compare("optimistic-lp", **run).episodes
    luck = episodes["regret"] - episodes["pseudo_regret"]
    assert abs(luck.mean()) < 3 * luck.sem()
    assert episodes["pseudo_regret"].std() < 0.9 * episodes["regret"].std()


@pytest.mark.parametrize("env_id", IDS)
def test_every_baseline_runs_and_predict_agrees_with_compare(env_id):
    result = fisher_gym.compare(env=env_id, horizon=40, episodes=30)
    assert set(result.ranking) == set(named_policies(env_id))
    assert result.table[result.problem.rank_by].min() > 0
    env = gym.make(env_id, horizon=40, split="test")
    for name, (policy,) in ((entry.label, entry.runs) for entry in result.contestants):
        if policy.knows != "past buyers":
            observation, done, total = env.reset(seed=0, options={"episode": 3})[0], False, 0
            while not done:
                observation, reward, done, _, _ = env.step(policy.predict(observation)[0])
                total += reward
            assert total == pytest.approx(result.scores[name].values["return"][0, 3])


def test_tuning_a_replay_never_sees_its_order():
    market = {"bids": np.arange(1.0, 41), "bundles": np.ones(40), "supply": 0.25}
    run = {"env": "OnlineLP-v0", "market": market, "episodes": 8, "horizon": 40}
    replayed, drawn = (fisher_gym.tune("dual-gradient", replay=on, **run) for on in (True, False))
    assert replayed.parameters == drawn.parameters


@pytest.mark.parametrize("env_id", ["BanditKnapsack-v0", "BanditKnapsackScaled-v0"])
def test_an_sb3_model_plays_in_compare_as_in_its_own_env(env_id):
    from stable_baselines3 import PPO

    env = gym.make(
        env_id, horizon=100, split="test", **({"shape_reward": False} if "Scaled" in env_id else {})
    )
    model, returns = PPO("MlpPolicy", env, seed=0, device="cpu"), [0, 0, 0]
    for i in range(3):
        observation, done = env.reset(seed=0, options={"episode": i})[0], False
        while not done:
            observation, reward, done, _, _ = env.step(
                model.predict(observation, deterministic=True)[0]
            )
            returns[i] += reward
    result = fisher_gym.compare([model], env="BanditKnapsack-v0", horizon=100, episodes=3)
    assert list(result.episodes["return"]) == returns
    assert sum(returns) > 0
