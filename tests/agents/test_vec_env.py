import functools

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

import fisher_gym
from fisher_agents import NativeVecEnv
from fisher_baselines import DualGradient
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import problem_class

PLAIN, SCALED = "FisherMarket-v0", "FisherMarketScaled-v0"
CASES = [
    (PLAIN, {"n_buyers": 7, "reveal_buyer": True, "split": "test"}),
    (SCALED, {"n_buyers": 7, "market": "uniform", "stock": "hard"}),
    (SCALED, {"n_buyers": 7, "scale_action": False}),
    (SCALED, {"n_buyers": 7, "scale_observation": False, "shape_reward": False}),
    *((name.replace("-v", "Scaled-v"), None) for name in PROBLEMS),
]


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_it_equals_a_dummy_vec_env_over_several_episodes(name, keywords):
    keywords = keywords or {problem_class(name.replace("Scaled", "")).horizon_keyword: 20}
    ours = NativeVecEnv(name, 3, **keywords)
    theirs = DummyVecEnv([functools.partial(gym.make, name, **keywords)] * 3)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    ours.action_space.seed(0)
    for seed, options in ((5, None), (None, [{}, {"episode": 9}, {}]), (2**70, None)):
        for env in (ours, theirs):
            env.set_options(options)
            if seed:
                env.seed(seed)
        np.testing.assert_equal(ours.reset(), theirs.reset())
        for _ in range(45):
            actions = np.array([ours.action_space.sample() for _ in range(3)])
            first, second = ours.step(actions), theirs.step(actions)
            np.testing.assert_equal(first, second)
            assert [x.dtype for x in first[:3]] == [x.dtype for x in second[:3]]
            np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)


def test_results_are_fresh_arrays():
    env = NativeVecEnv(PLAIN, 2, n_buyers=2)
    kept = [env.reset(), *(env.step(np.ones((2, 5))) for _ in range(2))]
    copies = repr(kept)
    for _ in range(3):
        env.step(np.full((2, 5), 0.3))
    assert repr(kept) == copies


def test_light_infos_are_separate_dicts():
    env = NativeVecEnv(SCALED, 2, info_keys=["cost"])
    env.reset()
    first, second = env.step(np.zeros((2, 5)))[3]
    assert first == second == {"TimeLimit.truncated": False, "cost": 0.0}
    assert first is not second


def test_evaluate_policy_agrees_with_compare():
    env = VecMonitor(NativeVecEnv(PLAIN, 1, split="test", n_buyers=30))
    env.seed(4)
    returns, _ = evaluate_policy(DualGradient(env), env, 3, return_episode_rewards=True)
    result = fisher_gym.compare(["dual-gradient"], episodes=3, seed=4, n_buyers=30)
    np.testing.assert_allclose(returns, result.episodes["return"], rtol=1e-5)


def test_ppo_trains_through_sb3s_wrappers_and_callbacks():
    def make(split):
        return VecNormalize(VecMonitor(NativeVecEnv(SCALED, 4, split=split, n_buyers=8)))

    callback = EvalCallback(make("validation"), eval_freq=16, n_eval_episodes=4, verbose=0)
    model = PPO("MlpPolicy", make("train"), n_steps=16, n_epochs=1, seed=0).learn(128, callback)
    assert [episode["l"] for episode in model.ep_info_buffer] == [8] * 16
    assert np.isfinite(callback.best_mean_reward)


def test_it_renders_each_episode():
    env = NativeVecEnv(SCALED, 2, n_buyers=2, render_mode="rgb_array")
    env.reset()
    for _ in range(3):
        env.step(np.zeros((2, 5)))
    height, width, _ = env.get_images()[0].shape
    assert env.render().size == 2 * height * width * 3


def test_errors_name_their_cause():
    env = NativeVecEnv(SCALED, 2)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros((2, 5)))
    env.reset()
    with pytest.raises(ValueError, match=r"must have shape \(2, 5\)"):
        env.step(np.zeros(5))
    with pytest.raises(ValueError, match="in episode 1 of the batch is nan"):
        env.step(np.array([[0] * 5, [np.nan] * 5]))
    with pytest.raises(ValueError, match="share their attributes"):
        env.set_attr("note", 1, indices=0)
    with pytest.raises(ValueError, match="Did you mean 'cost'"):
        NativeVecEnv(SCALED, 2, info_keys=["costs"])
    with pytest.raises(ValueError, match="Unknown env 'FisherScaled-v0'"):
        NativeVecEnv("FisherScaled-v0")
    assert not env.has_attr("action_masks")
