import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.vec_env import VecNormalize

import fisher_agents
from fisher_agents import NativeVecEnv, SharedPolicy
from fisher_agents.record import Record
from fisher_agents.relative import RelativeBuffer, RelativeRewards
from fisher_gym import compare
from fisher_gym.family.features import FEATURES

FAMILY = "FisherMarketFamily-v0"


def shaken(**keywords):
    """Return a policy for 6 goods in which no weight is 0."""
    torch.manual_seed(0)
    seen, acts = gym.spaces.Box(-4, 4, (6, len(FEATURES))), gym.spaces.Box(-1, 1, (6,))
    policy = SharedPolicy(seen, acts, lambda _: 1e-3, **keywords)
    with torch.no_grad():
        for parameter in policy.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    return policy


def observations(present, seed=0):
    present = np.array(present, np.float32)
    seen = np.random.default_rng(seed).normal(size=(*present.shape, len(FEATURES)))
    seen[..., 0] = 1
    return (seen * present[..., None]).astype(np.float32)


POLICY = shaken()
MASKS = st.lists(st.lists(st.booleans(), min_size=6, max_size=6).filter(any), min_size=1)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(MASKS)
def test_padding_the_batch_and_the_order_of_goods_change_nothing(present):
    seen = torch.tensor(observations(present))
    actions = 0.1 * torch.randn(seen.shape[:2])
    together = POLICY.evaluate_actions(seen, actions)
    means = POLICY(seen, deterministic=True)[0]
    for row, mask in enumerate(present):
        goods = torch.tensor(mask).nonzero().flatten().flip(0)
        alone = POLICY.evaluate_actions(seen[None, row, goods], actions[None, row, goods])
        for batch, single in zip(together, alone, strict=True):
            torch.testing.assert_close(batch[row], single[0], rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(means[row, goods], POLICY(seen[None, row, goods], True)[0][0])
        assert not means[row, ~torch.tensor(mask)].any()


def test_probabilities_and_entropy_are_those_of_the_actions_drawn():
    seen = torch.tensor(observations([[1, 1, 0, 1, 0, 0]])).expand(20_000, -1, -1)
    with torch.no_grad():
        actions, _, log_prob = POLICY(seen)
        entropy = POLICY.evaluate_actions(seen, actions)[2]
    drawn = actions[:, [0, 1, 3]].numpy()
    law = norm(drawn.mean(axis=0), drawn.std(axis=0))
    assert np.abs(log_prob.numpy() - law.logpdf(drawn).sum(axis=1)).mean() < 0.03
    assert entropy[0].item() == pytest.approx(law.entropy().sum(), abs=0.03)


def test_gradients_through_the_pooling_match_finite_differences():
    policy = shaken(activation_fn=torch.nn.Tanh, from_suggested=False)
    seen = torch.tensor(observations([[1, 1, 1, 0, 0, 0], [1] * 6]))

    def output():
        return policy(seen, deterministic=True)[0].sum() + policy.predict_values(seen).sum()

    output().backward()
    for parameter in policy.parameters():
        if parameter.grad is not None:
            step = 0.01 * parameter.grad / parameter.grad.norm()
            with torch.no_grad():
                parameter += step
                above = output()
                parameter -= 2 * step
                slope = (above - output()) / 0.02
                parameter += step
            assert slope.item() == pytest.approx(parameter.grad.norm().item(), rel=0.01)


@pytest.mark.parametrize("from_suggested", [True, False])
@pytest.mark.parametrize("layers", [[8], [16, 8, 4]])
@pytest.mark.parametrize("activation", [torch.nn.ReLU, torch.nn.Tanh])
def test_the_agent_acts_as_the_policy_whatever_its_batch(layers, activation, from_suggested):
    policy = shaken(net_arch=layers, activation_fn=activation, from_suggested=from_suggested)
    agent = policy.agent(gym.make("FisherMarket-v0"))
    seen = observations(np.arange(50) < np.arange(1, 41)[:, None])
    actions = agent.act(seen)
    np.testing.assert_allclose(actions, policy.predict(seen, deterministic=True)[0], atol=1e-5)
    assert actions.any()
    assert (np.concatenate([agent.act(one[None]) for one in seen]) == actions).all()


def test_a_trained_model_survives_both_kinds_of_saving(tmp_path):
    envs = NativeVecEnv(FAMILY, 8, family="five-v1", n_buyers=10)
    model = PPO(SharedPolicy, envs, n_steps=16, batch_size=128, n_epochs=1, seed=0).learn(256)
    model.save(tmp_path / "model.zip")
    seen = envs.reset()
    again = PPO.load(tmp_path / "model.zip").predict(seen, deterministic=True)[0]
    assert again.any()
    assert (again == model.predict(seen, deterministic=True)[0]).all()

    agent = model.policy.agent(gym.make("FisherMarket-v0"))
    agent.record = Record(env="FisherMarket-v0", keywords={}, algorithm="ppo")
    fisher_agents.save(agent, tmp_path / "agent")
    loaded = fisher_agents.load(tmp_path / "agent", gym.make("FisherMarket-v0", market="two-goods"))
    assert (loaded.act(seen) == agent.act(seen)).all()
    compare({"agent": loaded}, market="uniform", n_buyers=10, episodes=2)


def test_it_refuses_what_it_cannot_honour():
    with pytest.raises(ValueError, match="family="):
        PPO(SharedPolicy, NativeVecEnv("FisherMarketScaled-v0", 2))
    envs = NativeVecEnv(FAMILY, 2, family="five-v1")
    with pytest.raises(ValueError, match="use_sde"):
        PPO(SharedPolicy, envs, use_sde=True)
    with pytest.raises(ValueError, match="norm_obs=False"):
        PPO(SharedPolicy, VecNormalize(envs)).learn(1)
    agent = POLICY.agent(gym.make("FisherMarket-v0"))
    weights = agent.weights | {"pooled.0.weight": np.zeros((3, 3))}
    with pytest.raises(ValueError, match=r"pooled\.0\.weight has shape"):
        type(agent)(gym.make("FisherMarket-v0"), weights, agent.config)


def test_untrained_it_posts_the_suggested_action_or_0():
    envs = NativeVecEnv(FAMILY, 2, family="five-v1")
    envs.reset()
    seen = envs.step(np.zeros((2, 5)))[0]
    for from_suggested, expected in ((True, seen[..., FEATURES.index("suggested")]), (False, 0)):
        model = PPO(SharedPolicy, envs, policy_kwargs={"from_suggested": from_suggested})
        np.testing.assert_array_equal(model.predict(seen, deterministic=True)[0], expected)


def test_each_episodes_rewards_are_divided_by_its_own_problems_size():
    rich = {"utilities": np.eye(2), "budgets": [1, 9]}  # E[w²]/E[w]² is 41/25
    family = [(rich, {"n_buyers": 2}), ({"utilities": np.eye(8)}, {"n_buyers": 3})]
    sizes = {2: 5 * 0.25**0.8 * 0.01**0.3 * 41 / 25, 8: 5 * 0.015**0.3}
    plain, relative = NativeVecEnv(FAMILY, 6, family=family), NativeVecEnv(FAMILY, 6, family=family)
    relative = RelativeRewards(relative)
    for envs in (plain, relative):
        envs.seed(0)
        seen = envs.reset()
    for _ in range(8):
        size = [sizes[goods] for goods in seen[..., 0].sum(axis=1)]
        seen, rewards, *_ = plain.step(np.zeros((6, 8)))
        np.testing.assert_allclose(relative.step(np.zeros((6, 8)))[1], rewards / size, rtol=1e-5)


def test_the_buffer_keeps_each_step_whole_and_evens_out_the_envs():
    def filled(cls, gae_lambda):
        buffer = cls(5, POLICY.observation_space, POLICY.action_space, "cpu", gae_lambda, 1, 3)
        for t in range(5):
            name = 10.0 * t + np.arange(3)
            seen = np.broadcast_to(name[:, None, None], (3, 6, len(FEATURES)))
            rewards = np.sin(name) * [1, 10, 100]
            buffer.add(seen, seen[..., 0], rewards, np.zeros(3), torch.ones(3), torch.tensor(name))
        buffer.compute_returns_and_advantage(torch.ones(3), np.zeros(3))
        batch = next(buffer.get())
        assert (batch.observations[:, 0, 0] == batch.old_log_prob).all()
        assert (batch.actions[:, 0] == batch.old_log_prob).all()
        order = batch.old_log_prob.argsort()
        return batch.advantages[order].view(5, 3), batch.returns[order]

    advantages, returns = filled(RelativeBuffer, 0.5)
    torch.testing.assert_close(returns, filled(RolloutBuffer, 0.9)[1])
    plain = filled(RolloutBuffer, 0.5)[0]
    size = plain.square().mean(0).sqrt()
    torch.testing.assert_close(advantages, plain / (size + 0.3 * size.median()))
