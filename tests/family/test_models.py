import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from fisher_agents import NativeVecEnv, SharedPolicy
from fisher_gym import AsFamily, Scaled, Wrapped, compare

ID, BUYERS = "FisherMarketFamily-v0", 6
FIVE = {"family": "five-v1", "n_buyers": BUYERS}


def trained(envs, policy="MlpPolicy"):
    model = PPO(policy, envs, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(8)
    with torch.no_grad():  # so that what it sees matters
        for parameter in model.policy.parameters():
            parameter += 0.03 * torch.randn_like(parameter)
    return model


def scored(policy, market="default"):
    result = compare({"it": policy}, market=market, n_buyers=BUYERS, episodes=2, seed=3)
    return result.episodes["return"].tolist()


def played(model, vec_wrap=lambda envs: envs):
    """Return what the model earns in the family env itself, when its one market is `default`."""
    totals = []
    for episode in range(2):
        envs = NativeVecEnv(ID, 1, family=["default"], n_buyers=BUYERS, split="test")
        envs.seed(3)
        envs.set_options({"episode": episode})
        envs = vec_wrap(envs)
        seen, total = envs.reset(), 0
        for _ in range(BUYERS):
            seen, _, _, (info,) = envs.step(model.predict(seen, deterministic=True)[0])
            total += info["welfare"] - info["penalty"]
        totals.append(total)
    return pytest.approx(totals, rel=1e-5)


def test_a_model_of_fixed_shape_plays_markets_up_to_its_size():
    model = trained(gym.make(ID, max_episode_steps=100, **FIVE))
    assert scored(model) == played(model)
    assert scored(model, "two-goods") == pytest.approx(
        scored(Wrapped(model, lambda env: AsFamily(env, 5)), "two-goods"), rel=1e-5
    )
    with pytest.raises(ValueError, match="at most 5 goods, and the market has 20"):
        scored(model, "niche-v1")


def test_a_shared_model_plays_any_market_as_its_agent_does():
    model = trained(NativeVecEnv(ID, 1, **FIVE), SharedPolicy)
    assert scored(model) == played(model)
    agent = model.policy.agent(gym.make("FisherMarket-v0", market="niche-v1", n_buyers=BUYERS))
    assert scored(model, "niche-v1") == pytest.approx(scored(agent, "niche-v1"), rel=1e-5)


def test_statistics_are_applied_and_their_loss_is_refused(tmp_path):
    normalised = VecNormalize(NativeVecEnv(ID, 1, **FIVE))
    model = trained(normalised)
    model.save(tmp_path / "model")
    normalised.training = False
    normalised.save(tmp_path / "statistics")

    def restored(envs):
        return VecNormalize.load(tmp_path / "statistics", envs)

    alone = PPO.load(tmp_path / "model")
    assert scored(model) == played(model, restored)
    assert scored(Wrapped(alone, AsFamily, restored)) == played(model, restored)
    for lost in (alone, Wrapped(alone, AsFamily)):
        with pytest.raises(ValueError, match="VecNormalize"):
            scored(lost)


def test_wrappers_must_be_named():
    def stacked(envs):
        return VecFrameStack(envs, 2)

    model = trained(stacked(NativeVecEnv(ID, 1, **FIVE)))
    with pytest.raises(ValueError, match="AsFamily"):
        scored(model)
    assert scored(Wrapped(model, AsFamily, stacked)) == played(model, stacked)

    halved = wrappers.TransformAction(gym.make(ID, **FIVE), lambda action: action / 2, None)
    with pytest.raises(ValueError, match="wrapped in TransformAction"):
        scored(trained(DummyVecEnv([lambda: halved])))
    with pytest.raises(ValueError, match="takes a plain"):
        AsFamily(Scaled(gym.make("FisherMarket-v0")))


def test_transformed_observations_show_in_a_saved_model(tmp_path):
    env = wrappers.TransformObservation(gym.make(ID, **FIVE), np.tanh, None)
    trained(env).save(tmp_path / "model")
    with pytest.raises(ValueError, match="last observations are not this env's"):
        scored(PPO.load(tmp_path / "model"))
