"""A baseline's episodes, through Minari's files and back."""

import gc

import gymnasium as gym
import minari
import numpy as np
import pytest

from fisher_baselines import DualGradient

N = 8
OWN = {"supply": [1, 2], "budgets": [1, 3], "utilities": [[1, 2], [3, 1]]}


@pytest.mark.parametrize(
    ("env_id", "market", "storage"),
    [
        ("FisherMarket-v0", "default", "hdf5"),
        ("FisherMarket-v0", OWN, "arrow"),
        ("FisherMarketScaled-v0", "uniform", "hdf5"),
    ],
)
@pytest.mark.filterwarnings("ignore:`.*` is set to None")  # Minari asks for an author and the like
@pytest.mark.filterwarnings("ignore:Implicitly cleaning up")  # its collector's scratch folders
def test_the_recovered_env_replays_the_data_set(tmp_path, monkeypatch, env_id, market, storage):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gym.make(f"fisher_gym:{env_id}", market=market, n_buyers=N, reveal_buyer=True)
    policy = DualGradient(env)
    env = minari.DataCollector(env, record_infos=True, data_format=storage)
    for _ in range(2):
        observation, _ = env.reset()  # Minari draws a 64-bit seed
        for _ in range(N):
            plain = env_id == "FisherMarket-v0"
            observation, *_ = env.step(
                policy.predict(observation)[0] if plain else env.action_space.sample()
            )
    env.create_dataset("fisher/trial-v0")
    env.close()
    del env
    gc.collect()

    data = minari.load_dataset("fisher/trial-v0")
    assert (data.total_episodes, data.total_steps) == (2, 2 * N)
    replay = data.recover_environment()
    for episode, metadata in zip(data, data.storage.get_episode_metadata([0, 1]), strict=True):
        first, _ = replay.reset(seed=int(metadata["seed"]))
        observations, rewards, ends, _, infos = zip(*map(replay.step, episode.actions), strict=True)
        assert np.array_equal(episode.observations, [first, *observations])
        assert np.array_equal(episode.rewards, rewards)
        assert np.array_equal(episode.terminations, ends)
        assert np.array_equal(episode.infos["purchase"][1:], [info["purchase"] for info in infos])
