"""The other problems' `-v0` envs are pinned. If this fails, the change needs a new env version."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import fisher_gym  # noqa: F401

RECORDED = json.loads((Path(__file__).parent / "trajectories-v0.json").read_text())


def trajectory(env_id, keywords):
    """Return each step's reward and the sum of its observation, over two short episodes."""
    env, steps = gym.make(env_id, horizon=6, **keywords), []
    for seed in (2023, None):
        env.reset(seed=seed)
        for t in range(6):
            shape = env.action_space.shape
            observation, reward, *_ = env.step(np.full(shape, (t + 1) / 8) if shape else t)
            steps.append([reward, float(observation.sum())])
    return steps


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["env"])
def test_v0_gives_its_recorded_trajectory(case):
    steps = trajectory(case["env"], case["keywords"])
    np.testing.assert_allclose(steps, case["steps"], rtol=1e-9, atol=1e-9)
