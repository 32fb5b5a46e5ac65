from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from fisher_agents import load, train
from fisher_gym import register_problem
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.problems.electricity.problem import Electricity

SHORT = {"options": {"n_envs": 4, "n_steps": 8, "batch_size": 32}, "baselines": []}


class Named(Electricity):
    env_id = "Mine-v0"


class Bare(Named):
    """It names no setting, and its market is no `Instance`."""

    setting_class = None

    def __init__(self, market="default", horizon=10, arrivals="iid", replay=False):
        super().__init__(market, horizon=horizon, arrivals=arrivals, replay=replay)
        names = [name for name in dir(self.market) if name[0] != "_" and name != "fingerprint"]
        self.market = SimpleNamespace(**{name: getattr(self.market, name) for name in names})


@pytest.fixture(params=[Named, Bare])
def mine(request, monkeypatch):
    monkeypatch.setattr("fisher_agents.curve.write_picture", lambda *_: None)
    monkeypatch.setattr("fisher_gym.problems.Mine", request.param, raising=False)
    register_problem("Mine-v0", "fisher_gym.problems:Mine")
    yield "Mine-v0"
    del PROBLEMS["Mine-v0"], gym.registry["Mine-v0"], gym.registry["MineScaled-v0"]


def test_another_packages_problem_is_trained_resumed_and_loaded(tmp_path, mine):
    train(env=mine, horizon=10, steps=32, out=tmp_path, validation_episodes=4, **SHORT)
    agent = train(steps=64, out=tmp_path, resume=True, **SHORT)
    assert agent.record.effort["steps"] == 64
    env = gym.make(mine, horizon=10)
    seen, _ = env.reset(seed=0)
    for loaded in (load(tmp_path), load(tmp_path, env)):
        np.testing.assert_equal(loaded.predict(seen), agent.predict(seen))
