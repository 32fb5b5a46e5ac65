"""Stable-Baselines3's helpers and sb3-contrib, with SB3's own evaluation as the reference."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import fisher_gym

PLAIN, SCALED = "fisher_gym:FisherMarket-v0", "fisher_gym:FisherMarketScaled-v0"
N, EPISODES = 10, 3
SMALL = {PPO: {"n_steps": 16, "batch_size": 16, "n_epochs": 1}, SAC: {"buffer_size": 100}}


def venv(env_id=SCALED, env_kwargs=None, **options):
    return make_vec_env(env_id, seed=0, env_kwargs={"n_buyers": N} | (env_kwargs or {}), **options)


def unshaped(env_id=SCALED):
    """Return an env whose returns are those of `compare`."""
    return venv(env_id, {"split": "test"} | ({"shape_reward": False} if env_id == SCALED else {}))


def returns(model, **keywords):
    result = fisher_gym.compare([model], n_buyers=N, episodes=EPISODES, **keywords)
    return pytest.approx(list(result.episodes["return"]), rel=1e-4)


def sb3_returns(model, env):
    return evaluate_policy(model, env, EPISODES, return_episode_rewards=True)[0]


@pytest.mark.filterwarnings("ignore:.*fork.*(deadlock|multithreaded)")
def test_subprocesses_normalisation_and_the_evaluation_callback(tmp_path):
    # Forked workers need not import torch again. The docs' recipe runs SB3's default method.
    workers = venv(n_envs=2, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"})
    held_out = VecNormalize(unshaped(), training=False, norm_reward=False)
    callback = EvalCallback(held_out, n_eval_episodes=EPISODES, eval_freq=16, log_path=tmp_path)
    model = PPO("MlpPolicy", VecNormalize(workers), seed=0, **SMALL[PPO])
    model.learn(64, callback=callback)
    assert np.load(tmp_path / "evaluations.npz")["ep_lengths"].tolist() == [[N] * EPISODES] * 2
    held_out.obs_rms = model.get_env().obs_rms
    held_out.seed(0)
    assert sb3_returns(model, held_out) == returns(model)

    bare = PPO("MlpPolicy", workers, seed=0, **SMALL[PPO])
    assert sb3_returns(bare, unshaped()) == returns(bare, jobs=2)
    workers.close()


@pytest.mark.parametrize(("algorithm", "env_id"), [(PPO, PLAIN), (PPO, SCALED), (SAC, PLAIN)])
def test_a_loaded_model_is_scored_with_its_statistics_or_refused(tmp_path, algorithm, env_id):
    path, statistics = tmp_path / "model.zip", tmp_path / "statistics.pkl"
    model = algorithm("MlpPolicy", VecNormalize(venv(env_id)), seed=0, **SMALL[algorithm])
    model.learn(32).save(path)
    model.get_env().save(statistics)
    with pytest.raises(ValueError, match=r"VecNormalize\.load"):
        returns(algorithm.load(path))
    env = VecNormalize.load(statistics, unshaped(env_id))
    env.training = False
    assert sb3_returns(model, env) == returns(algorithm.load(path, env=env))


@pytest.mark.parametrize("algorithm", [PPO, SAC])
@pytest.mark.parametrize("env_id", [PLAIN, SCALED])
def test_a_model_that_needs_no_statistics_loads_alone(tmp_path, algorithm, env_id):
    model = algorithm("MlpPolicy", venv(env_id), seed=0, **SMALL[algorithm])
    model.learn(32).save(tmp_path / "model.zip")
    assert returns(model).expected == returns(algorithm.load(tmp_path / "model.zip"))


def test_a_recurrent_model_keeps_its_memory_through_each_episode():
    env, network = gym.make(SCALED, n_buyers=N), {"lstm_hidden_size": 8, "ortho_init": False}
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0, policy_kwargs=network, **SMALL[PPO])
    expected = sb3_returns(model.learn(16), unshaped())
    assert expected == returns(model)
    forgetful = fisher_gym.ScaledPolicy(lambda seen: model.predict(seen, deterministic=True)[0])
    assert expected != returns(forgetful)
