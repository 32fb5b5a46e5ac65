"""The simple baselines: their rules, their reference scores, and `predict`."""

import gymnasium as gym
import numpy as np
import pytest

from fisher_baselines import (
    AdaptivePricing,
    DualGradient,
    MirrorDescent,
    PacingPricing,
    ResolvePricing,
    StaticPricing,
)
from fisher_gym import compare

ID = "FisherMarket-v0"
CLASSES = [
    StaticPricing,
    AdaptivePricing,
    ResolvePricing,
    DualGradient,
    MirrorDescent,
    PacingPricing,
]

# (regret, violation, shortfall, the shortfall's standard error) from independent prototypes.
REFERENCE = {
    "default": {
        "static": (-2.25, 143.0, 427.3, 2.2),
        "adaptive": (9.31, 59.0, 196.5, 2.7),
        "resolve": (16.76, 35.7, 130.5, 1.7),
        "dual-gradient": (17.45, 152.5, 289.8, 0.3),
        "mirror": (15.02, 130.2, 242.6, 0.3),
        "pacing": (None, None, 69.5, 0.3),
    },
    "two-goods": {
        "static": (-0.5, 7.98, 22.07, 0.12),
        "adaptive": (1.37, 1.35, 5.19, 0.09),
        "resolve": (2.08, 0.9, 4.62, 0.07),
        "dual-gradient": (1.62, 2.17, 7.75, 0.02),
        "mirror": (1.72, 1.98, 7.33, 0.02),
        "pacing": (None, None, 3.29, 0.02),
    },
}


@pytest.mark.parametrize("market", REFERENCE)
def test_scores_match_the_reference(market):
    table = compare(list(REFERENCE[market]), market=market, episodes=4000).table
    for name, (regret, violation, shortfall, error) in REFERENCE[market].items():
        row = table.loc[name]
        ours = (row.shortfall_high - row.shortfall) / 1.96
        assert row.shortfall == pytest.approx(shortfall, abs=3 * np.hypot(ours, error))
        if regret is not None:
            assert row.regret == pytest.approx(regret, abs=2.5 * (row.regret_high - row.regret))
            assert row.violation == pytest.approx(violation, rel=0.08)


def test_each_rule_on_the_slides_example():
    env = gym.make(ID, market="two-goods", n_buyers=100)
    gamma, k = 0.5 / np.sqrt(200), 2
    expected = {
        StaticPricing: [0.5, 0.5],
        AdaptivePricing: [0.5 * 99 / 98, 0.5 * 99 / 100],
        ResolvePricing: [0.5 * 99 / 98, 0.5 * 99 / 100],
        DualGradient: [0.5 + gamma, 0.5 - gamma],
        MirrorDescent: 0.5 * np.exp(np.array([1, -1]) / np.sqrt(200)),
        PacingPricing: [0.5 * (99 + k) / 98, 0.5 * (99 + k) / 100],
    }
    for cls, prices in expected.items():
        policy = cls(env)
        policy.predict([100, 100, 0])
        assert policy.predict([98, 100, 1])[0] == pytest.approx(prices), cls
        assert policy.predict([98, 100, 1])[0] == pytest.approx(prices), "asked twice"


def test_adaptive_falls_back_for_good_and_the_others_cap():
    env = gym.make(ID, market="two-goods", n_buyers=100, penalty=0)
    adaptive = AdaptivePricing(env)
    for observation in ([100, 100, 0], [0, 90, 50], [20, 40, 60]):
        assert adaptive.predict(observation)[0] == pytest.approx([0.5, 0.5])
    for cls in (ResolvePricing, PacingPricing):
        assert cls(env).predict([-3, 90, 50])[0][0] == 2


def test_the_floor_can_be_switched_off():
    env = gym.make(ID, market="two-goods", n_buyers=100)
    for floor, price in ((True, 0.5 * np.sqrt(0.02)), (False, 0.005)):
        policy = DualGradient(env, step=100, floor=floor)
        policy.predict([100, 100, 0])
        assert policy.predict([98, 100, 1])[0][1] == pytest.approx(price)


@pytest.mark.parametrize("liking", [0, 1e-6])
def test_static_posts_the_reference_price_for_an_unwanted_good(liking):
    env = gym.make(ID, market="two-goods", forecast={"utilities": [[1, liking]]})
    assert StaticPricing(env).predict(env.reset()[0])[0] == pytest.approx([1, 0.5], rel=1e-5)


@pytest.mark.parametrize("cls", CLASSES)
def test_a_users_own_loop_gives_the_returns_of_compare(cls):
    env = gym.make(ID, n_buyers=40, split="test")
    policy, returns = cls(env), []
    for seed in (3, None, None):
        observation, total, ended = env.reset(seed=seed)[0], 0, False
        while not ended:
            observation, reward, ended, _, _ = env.step(policy.predict(observation)[0])
            total += reward
        returns.append(total)
    result = compare([policy], n_buyers=40, episodes=3, seed=3)
    assert result.episodes["return"].tolist() == pytest.approx(returns)


@pytest.mark.parametrize("cls", CLASSES)
def test_predict_follows_envs_that_are_out_of_step(cls):
    envs = gym.make_vec(ID, 3, n_buyers=9)
    together, apart = cls(envs), [cls(envs) for _ in range(3)]
    observations = envs.reset(seed=0)[0]
    for t in range(40):
        if t in (4, 16):
            mask = np.arange(3) == t % 3
            together.predict(observations)  # the rows left standing are then seen twice
            observations = envs.reset(options={"reset_mask": mask})[0]
        actions = together.predict(observations)[0]
        for action, policy, observation in zip(actions, apart, observations, strict=True):
            assert action == pytest.approx(policy.predict(observation)[0])
        observations = envs.step(actions)[0]


@pytest.mark.parametrize("cls", CLASSES)
def test_sb3s_evaluate_policy_accepts_it(cls):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    envs = make_vec_env(ID, 2, seed=0, env_kwargs={"n_buyers": 20, "split": "test"})
    returns, _ = evaluate_policy(cls(envs), envs, 4, return_episode_rewards=True)
    expected = compare([cls], n_buyers=20, episodes=2).episodes["return"]
    assert returns[::2] == pytest.approx(expected.tolist())


def test_predict_refuses_what_it_cannot_follow():
    policy = DualGradient(gym.make(ID, market="two-goods"))
    with pytest.raises(ValueError, match="from the first"):
        policy.predict([100, 100, 50])
    policy.predict([200, 200, 0])
    with pytest.raises(ValueError, match="every step"):
        policy.predict([190, 196, 7])
    for observation in ([1, 2], [0.1, 0.2, 0.3], [np.nan, 1, 1], [1, 1, 201]):
        with pytest.raises(ValueError, match="plain env"):
            policy.predict(observation)
