import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fisher_baselines import PacingPricing
from fisher_gym import Market
from fisher_gym.core.registry import make_problem

DEFAULT = Market.load("default")
VARIATIONS = {
    "linear": {},
    "continuous": {"market": "uniform"},
    "one good": {"market": {"utilities": [[1]]}},
    "an unwanted good": {"market": {"utilities": [[1, 0, 2], [3, 0, 1]], "supply": [1e-3, 1, 50]}},
    "one buyer": {"n_buyers": 1},
    "no penalty": {"penalty": 0},
    "hard": {"stock": "hard"},
    "whole": {"whole_units": True, "stock": "hard"},
    "replay": {"replay": True, "market": {"utilities": DEFAULT.utilities}, "n_buyers": 10},
    "cobb-douglas": {"market": DEFAULT.replace(utility="cobb-douglas")},
    "leontief": {"market": DEFAULT.replace(utility="leontief"), "stock": "hard"},
    "ces": {"market": DEFAULT.replace(utility="ces", rho=-2)},
}


@pytest.mark.parametrize("keywords", VARIATIONS.values(), ids=VARIATIONS)
def test_no_policy_affects_the_sum_of_the_bonuses(keywords):
    envs = gym.make_vec("FisherMarketScaled-v0", num_envs=6, **{"n_buyers": 40} | keywords)
    problem, rng = envs.unwrapped.problem, np.random.default_rng(0)
    features, _ = envs.reset(seed=[3] * 6)
    shaped, true = np.zeros(6), np.zeros(6)
    for _ in range(problem.n):
        actions = rng.uniform(-1, 1, envs.action_space.shape)
        actions[:3] = [[-1], [0], [1]]
        features, rewards, _, _, info = envs.step(actions)
        assert features in envs.observation_space
        shaped += rewards
        true += info["welfare"] - info["penalty"]
    assert np.ptp(true) > 1e-3
    assert np.ptp(shaped / problem.scaling().factor - true) < 1e-9 * np.abs(true).max()


def test_the_bonuses_sum_to_minus_the_welfare_at_the_expected_prices():
    env = gym.make("FisherMarketScaled-v0", n_buyers=1500, reveal_buyer=True)
    p, mean_budget = env.unwrapped.problem.expected_prices, DEFAULT.budgets @ DEFAULT.probabilities
    env.reset(seed=1)
    bonuses = expected = 0
    for _ in range(1500):
        _, reward, _, _, info = env.step(np.zeros(5, np.float32))
        w, u = info["budget"], info["utilities"]
        bonuses += reward * mean_budget - info["welfare"] + info["penalty"]
        expected += w - mean_budget - w * np.log(w * (u / p).max())
    assert bonuses == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", ["linear", "cobb-douglas", "leontief", "ces"])
def test_shaping_removes_nearly_all_the_noise_at_equilibrium_prices(name):
    keywords = VARIATIONS[name] | {"stock": "soft", "scale_action": False}
    envs = gym.make_vec("FisherMarketScaled-v0", num_envs=200, **keywords)
    problem = envs.unwrapped.problem
    envs.reset(seed=0)
    _, rewards, _, _, info = envs.step(np.tile(problem.expected_prices, (200, 1)))
    assert rewards.std() / problem.scaling().factor < 0.01 * info["welfare"].std()


stocks = st.lists(st.floats(-1e6, 1), min_size=5, max_size=5)
shares = st.lists(st.floats(-0.1, 1), min_size=5, max_size=5)
PROBLEM = make_problem()


@given(stocks | shares, st.integers(0, 200), st.floats(-3, 3))
def test_an_action_is_a_factor_on_pacing(share, t, action):
    observation = np.append(PROBLEM.constants.c * share, t)[None]
    scaling = PROBLEM.scaling()
    with np.errstate(over="ignore"):
        expected = PacingPricing(PROBLEM).price(observation, {}) * 5 ** np.clip(action, -1, 1)
    np.testing.assert_allclose(scaling.act(np.full((1, 5), action), observation), expected)
    assert scaling.observe(observation)[0] in scaling.observation_space


def test_features_by_hand():
    scaling = make_problem(market="two-goods", n_buyers=10).scaling()
    # Six buyers are left, so the unit is 1/2, and the scarcities are 8/2, 8/6 and 8/4 overall.
    logs = np.log([(4 / 2) ** 2, (4 / 6) ** 2, 2**4, 4 / np.e**2])
    first, second, level, time = 4 * logs / (4 + abs(logs))
    expected = [first, second, 4 * 0.5**0.5 - 1, 1, level, time, 0.2]
    np.testing.assert_allclose(scaling.observe(np.array([[2.0, 6.0, 4.0]]))[0], expected, 1e-6)


def test_units_do_not_matter():
    units = np.array([1e-4, 1, 30, 1e5, 7])
    other = Market(
        probabilities=DEFAULT.probabilities,
        supply=DEFAULT.supply * units,
        utilities=DEFAULT.utilities / units,
        budgets=DEFAULT.budgets * 1e3,
    )
    first, second = (gym.make("FisherMarketScaled-v0", market=m) for m in (DEFAULT, other))
    first.reset(seed=0), second.reset(seed=0)
    for action in np.random.default_rng(0).normal(0, 0.2, (200, 5)):
        ours, theirs = first.step(action), second.step(action)
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-5)
        assert ours[1] == pytest.approx(theirs[1], abs=1e-8)


def test_actions_and_features_do_not_depend_on_what_buyers_want():
    market = DEFAULT.to_dict() | {"utilities": DEFAULT.utilities[:, ::-1]}
    other = make_problem(market=market).scaling()
    ours, rng = PROBLEM.scaling(), np.random.default_rng(0)
    observation, actions = rng.uniform(0, 200, (9, 6)), rng.uniform(-1, 1, (9, 5))
    np.testing.assert_array_equal(ours.observe(observation), other.observe(observation))
    np.testing.assert_array_equal(ours.act(actions, observation), other.act(actions, observation))


def test_spaces_depend_on_the_number_of_goods_alone():
    ours, other = PROBLEM.scaling(), make_problem(market="uniform", n_buyers=7, penalty=9).scaling()
    assert ours.observation_space == other.observation_space
    assert ours.action_space == other.action_space == gym.spaces.Box(-1, 1, (5,), np.float32)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_action_is_refused_and_changes_nothing(bad):
    env, twin = gym.make("FisherMarketScaled-v0"), gym.make("FisherMarketScaled-v0")
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="Entry 2 of the action"):
        env.step(np.float32([0, 0, bad, 0, 0]))
    np.testing.assert_equal(env.step(np.zeros(5)), twin.step(np.zeros(5)))


def test_arrays_of_another_market_are_refused():
    scaling = PROBLEM.scaling()
    with pytest.raises(ValueError, match="5 goods"):
        scaling.observe(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"Actions of shape \(1, 5\)"):
        scaling.act(np.ones((1, 5)), np.ones((2, 6)))
