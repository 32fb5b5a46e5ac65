import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import make_problem
from fisher_gym.core.rendering.viewer import History

PRICES = np.array([0.1, 0.2, 0.3, 0.4, 0.5])


def started(mode, steps=0, seed=0, **keywords):
    env = gym.make("FisherMarket-v0", render_mode=mode, **keywords)
    env.reset(seed=seed)
    for _ in range(steps):
        env.step(PRICES)
    return env


@pytest.mark.parametrize("env_id", PROBLEMS)
def test_every_problem_renders_from_reset_on(env_id):
    pixels, words = (gym.make(env_id, render_mode=mode) for mode in ("rgb_array", "ansi"))
    pixels.reset(seed=0), words.reset(seed=0)
    first = pixels.render()
    assert (first.shape, first.dtype) == ((480, 640, 3), np.uint8)
    assert ": 0 of " in words.render()
    pixels.action_space.seed(0)
    for _ in range(3):
        action = pixels.action_space.sample()
        pixels.step(action), words.step(action)
    later = pixels.render()
    assert (later != first).any()
    assert not np.shares_memory(later, pixels.render())
    assert ": 3 of " in words.render()


def test_text_shows_the_latest_values():
    env = started("ansi", 9)
    observation, *_, info = env.step(PRICES)
    blocks = [block.splitlines() for block in env.render().split("\n\n")[1:]]
    shown = {title: [float(line.split()[1]) for line in lines] for title, *lines in blocks}
    assert shown["price"] == PRICES.tolist()
    assert shown["purchase"] == pytest.approx(info["purchase"], rel=1e-3)
    left = observation[:-1] / (200 * np.array([10, 6, 8, 4, 12]))
    assert shown["share of stock left"] == pytest.approx(left, rel=1e-3)


def test_a_frame_depends_on_the_episode_alone():
    used = started("rgb_array", seed=5)
    for _ in range(12):
        used.step(PRICES * 30), used.render()
    used.reset(seed=0)
    for _ in range(4):
        used.step(PRICES), used.render()
    expected = started("rgb_array", 4).render()
    for env in (used, copy.deepcopy(used), pickle.loads(pickle.dumps(used))):
        np.testing.assert_array_equal(env.render(), expected)


def test_vector_rows_render_as_single_envs_through_resets():
    keywords = {"num_envs": 3, "n_buyers": 4, "render_mode": "ansi"}
    native = gym.make_vec("FisherMarket-v0", **keywords)
    sync = gym.make_vec("FisherMarket-v0", vectorization_mode="sync", **keywords)
    native.reset(seed=1), sync.reset(seed=1)
    for step in range(12):
        for envs in (native, sync):
            envs.step(np.tile(PRICES * (step + 1), (3, 1)))
            if step == 1:
                envs.reset(options={"reset_mask": np.array([False, True, False])})
        assert native.render() == sync.render()


def test_a_long_episode_keeps_evenly_spaced_steps_and_the_latest():
    problem = make_problem(n_buyers=1_000_000)
    history = History(problem, 1)
    for clock in range(4322):
        history.record(np.array([[0.0] * 5 + [clock]]), np.full((1, problem.frame_width), clock))
    steps, series = history.paths(0)
    assert steps.tolist() == series["price"][:, 0].tolist() == [2000, 4000, 4321]
    assert len(pickle.dumps(history)) < 200_000


def test_many_goods_and_hostile_names():
    names = ["<b>&$x_1$", r"$\nosuch$", "\x1b[2J", "米", *map(str, range(496))]
    for m in (4, 500):
        market = {"goods": names[:m], "utilities": np.eye(m)[:4].tolist()}
        frames = []
        for mode in ("rgb_array", "ansi"):
            env = gym.make("FisherMarket-v0", market=market, render_mode=mode)
            env.reset(seed=0)
            env.step(np.ones(m))
            frames.append(env.render())
        assert frames[0].shape == (480, 640, 3)
        assert "\x1b" not in frames[1]
        assert r"\x1b[2J" in frames[1]
        assert len(frames[1].splitlines()) < 45


def test_a_window_follows_each_step_and_closes(monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.setattr(plt, "show", lambda block: None)  # the test's back end has no windows
    before = set(plt.get_fignums())
    env = started("human", 2)
    (number,) = set(plt.get_fignums()) - before
    lines = plt.figure(number).axes[0].collections[0].get_segments()
    assert [line.tolist() for line in lines] == [[[1, p], [2, p]] for p in PRICES]
    assert env.render() is None
    env.close(), env.close()
    assert set(plt.get_fignums()) == before


def test_render_before_reset_says_so():
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        gym.make("FisherMarket-v0", render_mode="ansi").render()


def test_matplotlib_waits_for_the_first_picture_and_pyplot_stays_out():
    script = """
import sys, gymnasium as gym
env = gym.make("fisher_gym:FisherMarket-v0", render_mode="rgb_array")
env.reset(); env.step(env.action_space.sample())
assert "matplotlib" not in sys.modules
env.render()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_record_video(tmp_path):
    from imageio_ffmpeg import count_frames_and_secs

    env = gym.make("FisherMarket-v0", n_buyers=6, render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(env, str(tmp_path / "videos"))
    env.reset(seed=0)
    for _ in range(6):
        env.step(PRICES)
    env.close()
    (video,) = (tmp_path / "videos").iterdir()
    assert count_frames_and_secs(video)[0] == 7
