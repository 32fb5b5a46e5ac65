"""Gymnasium's own vector envs and wrappers, around ours."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import vector

import fisher_gym
from fisher_baselines import PacingPricing

PLAIN, SCALED = "fisher_gym:FisherMarket-v0", "fisher_gym:FisherMarketScaled-v0"
N = 6

WRAPPERS = {
    "ClipAction": vector.ClipAction,
    "ClipReward": lambda envs: vector.ClipReward(envs, -1, 1),
    "DictInfoToList": vector.DictInfoToList,
    "DtypeObservation": lambda envs: vector.DtypeObservation(envs, np.float32),
    "FlattenObservation": vector.FlattenObservation,
    "NormalizeObservation": vector.NormalizeObservation,
    "NormalizeReward": vector.NormalizeReward,
    "RecordEpisodeStatistics": vector.RecordEpisodeStatistics,
    "RescaleAction": lambda envs: vector.RescaleAction(envs, 0, 1),
    "RescaleObservation": lambda envs: vector.RescaleObservation(envs, 0, 1),
    "ReshapeObservation": lambda envs: vector.ReshapeObservation(
        envs, (1, *envs.single_observation_space.shape)
    ),
    "TransformAction": lambda envs: vector.TransformAction(envs, lambda a: a / 2),
    "TransformObservation": lambda envs: vector.TransformObservation(envs, np.negative),
    "TransformReward": lambda envs: vector.TransformReward(envs, np.sign),
    "VectorizeTransformAction": lambda envs: vector.VectorizeTransformAction(
        envs, wrappers.ClipAction
    ),
    "VectorizeTransformObservation": lambda envs: vector.VectorizeTransformObservation(
        envs, wrappers.RescaleObservation, min_obs=-1, max_obs=1
    ),
    "VectorizeTransformReward": lambda envs: vector.VectorizeTransformReward(
        envs, wrappers.TransformReward, func=lambda reward: reward + 1
    ),
}


def make(env_id, mode=None, **keywords):
    return gym.make_vec(env_id, 2, vectorization_mode=mode, n_buyers=N, **keywords)


def history(envs):
    """Return all that three episodes give, read at the end so that a reused array shows."""
    envs.action_space.seed(0)
    results = [envs.reset(seed=7)]
    results += [envs.step(envs.action_space.sample()) for _ in range(3 * (N + 1))]
    envs.close()
    for *_, info in results:
        if "episode" in info:
            del info["episode"]["t"]  # wall-clock time
    return results


@pytest.mark.parametrize("env_id", [PLAIN, SCALED])
@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.filterwarnings("ignore:.*precision lowered")  # which DtypeObservation is asked to do
def test_a_wrapper_treats_the_native_vector_env_as_it_does_gymnasiums(env_id, name):
    native, sync = (history(WRAPPERS[name](make(env_id, mode))) for mode in (None, "sync"))
    assert data_equivalence(native, sync, exact=True)


@pytest.mark.parametrize("env_id", [PLAIN, SCALED])
def test_numpy_to_torch(env_id):
    import torch

    envs, bare = vector.NumpyToTorch(make(env_id)), make(env_id)
    envs.reset(seed=0), bare.reset(seed=0)
    for _ in range(2 * N):
        actions = torch.ones(envs.action_space.shape)
        *results, info = envs.step(actions)
        *expected, wanted = bare.step(actions.numpy())
        assert data_equivalence([result.numpy() for result in results], expected, exact=True)
        assert np.array_equal(info["purchase"], wanted["purchase"])


@pytest.mark.parametrize(
    ("env_id", "context"), [(PLAIN, "fork"), (SCALED, "fork"), (SCALED, "spawn")]
)
@pytest.mark.filterwarnings("ignore:.*fork.*(deadlock|multithreaded)")
def test_worker_processes_meet_the_same_buyers(env_id, context):
    expected = history(make(env_id))
    workers = make(env_id, "async", vector_kwargs={"context": context})
    assert data_equivalence(history(workers), expected, exact=True)


def test_recorded_returns_are_those_that_compare_reports():
    env = wrappers.RecordEpisodeStatistics(gym.make(PLAIN, n_buyers=N, split="test"))
    policy = PacingPricing(env)
    for episode in range(3):
        observation, _ = env.reset(seed=0, options={"episode": episode})
        for _ in range(N):
            observation, *_ = env.step(policy.predict(observation)[0])
    result = fisher_gym.compare([policy], env=env, episodes=3)
    assert list(env.return_queue) == pytest.approx(list(result.episodes["return"]), rel=1e-12)
    assert list(env.length_queue) == [N] * 3


@pytest.mark.parametrize(
    ("env", "record"),
    [
        (lambda **keywords: gym.make(PLAIN, n_buyers=N, **keywords), wrappers.RecordVideo),
        (lambda **keywords: make(SCALED, **keywords), vector.RecordVideo),
    ],
    ids=["single", "vector"],
)
def test_a_video_has_a_frame_per_step(tmp_path, env, record):
    from moviepy import VideoFileClip

    recorder = record(env(render_mode="rgb_array"), str(tmp_path / "videos"))
    recorder.reset(seed=0)
    for _ in range(N):
        recorder.step(np.ones(recorder.action_space.shape))
    recorder.close()
    (path,) = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(path) as clip:
        assert round(clip.duration * clip.fps) == N + 1
        first, last = clip.get_frame(0), clip.get_frame(N / clip.fps)
    assert np.abs(first.astype(int) - last).max() > 100
