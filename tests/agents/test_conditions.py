"""Training, saving and scoring under selling conditions."""

import gymnasium as gym
import numpy as np
import pytest

import fisher_agents
import fisher_gym

SALE = {"n_buyers": (12, 20), "price_period": 3, "deliveries": 2, "shelf_life": 10}


def notes(policy, **keywords):
    return " ".join(fisher_gym.compare([policy], episodes=3, progress=False, **keywords).caveats())


@pytest.mark.parametrize("network", ["shared", "mlp"])
def test_an_agent_is_trained_resumed_and_scored(network, tmp_path):
    run = {"algo": "ppo", "out": tmp_path / "run", "progress": False, **SALE}
    run["options"] = {"network": network, "n_envs": 8, "n_steps": 8, "batch_size": 64}
    fisher_agents.train(steps=64, **run)
    agent = fisher_agents.train(steps=128, resume=True, **run)
    observation, _ = gym.make("FisherMarket-v0", **SALE).reset(seed=0)
    alone = fisher_agents.load(run["out"])
    np.testing.assert_array_equal(alone.predict(observation)[0], agent.predict(observation)[0])
    assert "trained" not in notes(agent, **SALE)
    assert "under other selling conditions" in notes(agent, **SALE | {"price_period": 5})


def test_a_users_model_is_scored_and_its_transfer_is_noted():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", gym.make("FisherMarketScaled-v0", **SALE), n_steps=64, device="cpu")
    assert "trained" not in notes(model.learn(64), **SALE)
    assert "under other selling conditions" in notes(model, **SALE | {"shelf_life": 12})


def test_an_off_policy_algorithm_is_told_which_policy_to_use():
    from stable_baselines3 import SAC

    env = gym.make("FisherMarketFamily-v0", family="five-v1")
    with pytest.raises(ValueError, match="serves PPO and A2C"):
        SAC(fisher_agents.SharedPolicy, env, buffer_size=8, device="cpu")


def test_the_default_comparison_includes_the_agent_that_was_trained_for_conditions():
    def played(**keywords):
        return set(fisher_gym.compare(episodes=2, progress=False, **keywords).table.index)

    assert played(**SALE) - played(n_buyers=20) == {"field"}
    keeping = fisher_gym.Market.load("default").replace(utility="quasi-linear")
    assert "field" not in played(market=keeping, **SALE)
