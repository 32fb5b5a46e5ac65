"""`FisherMarket-v0` is pinned. If this fails, the change needs a new env version."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import fisher_gym  # noqa: F401

RECORDED = json.loads((Path(__file__).parent / "trajectories-v0.json").read_text())


def trajectory(keywords):
    """Return each step's observation and reward over two short episodes."""
    env, steps = gym.make("FisherMarket-v0", n_buyers=6, **keywords), []
    r = env.action_space.low * 100
    for seed in (2023, None):
        env.reset(seed=seed)
        for t in range(6):
            observation, reward, *_ = env.step(r * (1 + (np.arange(len(r)) * t % 3) / 4))
            steps.append([*observation.tolist(), reward])
    return steps


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: str(case["keywords"])[:40])
def test_v0_gives_its_recorded_trajectory(case):
    np.testing.assert_allclose(trajectory(case["keywords"]), case["steps"], rtol=1e-9, atol=1e-9)
