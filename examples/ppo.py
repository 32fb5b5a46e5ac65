"""PPO in one file, in CleanRL's manner: a learner of your own, scored by `compare`.

python examples/ppo.py --market default --buyers 200 --steps 5000000
"""

import functools
import math

import gymnasium as gym
import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.distributions import Normal

import fisher_gym

ENVS, ROLLOUT, MINIBATCH = 256, 67, 1024
LEARNING_RATE, GAE_LAMBDA, CLIP, FIRST_STD = 2e-3, 0.7, 0.2, 0.08


def network(inputs: int, outputs: int) -> nn.Sequential:
    """Return a perceptron whose output starts at 0. As an action, that is pacing's prices."""
    head = nn.Linear(64, outputs)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), head)


class Agent(nn.Module):
    """A Gaussian policy and its critic."""

    def __init__(self, features: int, goods: int) -> None:
        super().__init__()
        self.actor, self.critic = network(features, goods), network(features, 1)
        self.log_std = nn.Parameter(torch.full((goods,), math.log(FIRST_STD)))

    def forward(self, observation: Tensor) -> tuple[Normal, Tensor]:
        """Return the law of the action, and the value."""
        law = Normal(self.actor(observation), self.log_std.exp(), validate_args=False)
        return law, self.critic(observation).squeeze(-1)


def advantages(rewards: Tensor, values: Tensor, ended: Tensor) -> Tensor:
    """Return GAE, given one more value than rewards. A discount would hide the last penalties."""
    result, ahead = torch.empty_like(rewards), torch.zeros_like(rewards[0])
    for t in reversed(range(len(rewards))):
        future = ~ended[t] * (values[t + 1] + GAE_LAMBDA * ahead)
        result[t] = ahead = rewards[t] + future - values[t]
    return result


@torch.no_grad()
def collect(agent: Agent, envs: gym.vector.VectorEnv, observation: Tensor, over: Tensor) -> tuple:
    """Return a rollout's transitions, its last observation, and which episodes are then over."""
    steps = []
    for _ in range(ROLLOUT):
        law, value = agent(observation)
        action = law.sample()
        after, reward, ended, _, _ = envs.step(action.numpy())  # episodes are never truncated
        reward, ended = torch.tensor(reward, dtype=torch.float32), torch.tensor(ended)
        # The step after an episode's last only resets the env, so it is no transition.
        steps.append(
            (observation, action, law.log_prob(action).sum(1), value, reward, ended, ~over)
        )
        observation, over = torch.tensor(after), ended
    seen, actions, log_probs, values, rewards, ends, real = map(
        torch.stack, zip(*steps, strict=True)
    )
    gains = advantages(rewards, torch.cat([values, agent(observation)[1][None]]), ends)
    batch = [column[real] for column in (seen, actions, log_probs, gains, gains + values)]
    return batch, observation, over


def update(agent: Agent, optimizer: torch.optim.Optimizer, batch: list[Tensor]) -> None:
    """Make one pass over a rollout with the clipped objective. Fresh steps are cheap here."""
    size = len(batch[0])
    for rows in torch.randperm(size).tensor_split(size // MINIBATCH):
        seen, action, old_log_prob, gain, target = (column[rows] for column in batch)
        law, value = agent(seen)
        ratio = (law.log_prob(action).sum(1) - old_log_prob).exp()
        gain = (gain - gain.mean()) / (gain.std() + 1e-8)
        surrogate = torch.min(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain)
        optimizer.zero_grad()
        ((value - target).square() / 2 - surrogate).mean().backward()
        nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
        optimizer.step()


def train(steps: int, seed: int, **keywords: object) -> Agent:
    """Return an agent trained on the scaled env with these keywords."""
    torch.manual_seed(seed)
    envs = gym.make_vec("FisherMarketScaled-v0", num_envs=ENVS, **keywords)
    agent = Agent(envs.observation_space.shape[1], envs.action_space.shape[1])
    optimizer = torch.optim.Adam(agent.parameters(), LEARNING_RATE, fused=True)
    # Env i gets seed + i, so training seeds that are closer than ENVS would share buyers.
    observation, over = torch.tensor(envs.reset(seed=seed * ENVS)[0]), torch.zeros(ENVS).bool()
    rounds = math.ceil(steps / (ENVS * ROLLOUT))
    for done in range(rounds):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / rounds)
        batch, observation, over = collect(agent, envs, observation, over)
        update(agent, optimizer, batch)
    return agent


class Pricing(fisher_gym.Policy):
    """An agent's mean action, through the scaled env's transforms, for a batch of episodes."""

    def __init__(self, env: gym.Env, agent: Agent) -> None:
        super().__init__(env)
        self.scaling, self.actor = env.unwrapped.problem.scaling(), agent.actor

    @torch.no_grad()
    def price(self, observation: np.ndarray, info: dict) -> np.ndarray:
        action = self.actor(torch.tensor(self.scaling.observe(observation)))
        return self.scaling.act(action.double().numpy(), observation)


def main(market: str = "default", buyers: int = 200, steps: int = 5_000_000, seed: int = 0) -> None:
    """Train PPO, then score it beside the baselines on buyers that it has not met."""
    torch.set_num_threads(1)  # the networks are too small to gain from more
    agent = train(steps, seed, market=market, n_buyers=buyers)
    ppo = functools.partial(Pricing, agent=agent)
    policies = {"ppo": ppo, "pacing": "pacing", "pacing:tuned": "pacing:tuned"}
    print(fisher_gym.compare(policies, market=market, n_buyers=buyers))


if __name__ == "__main__":
    typer.run(main)
