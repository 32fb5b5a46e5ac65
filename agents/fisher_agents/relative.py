"""Lets each problem of a family count about equally in PPO's loss, as it does in the score.

The score is a mean of log ratios, but rewards are absolute: shortfalls in `mixed-v1` run from 1 to
400 mean budgets, and a step near the end of an episode matters far more than one in the middle.
"""

from typing import Any

import numpy as np

from fisher_agents.train_extra import train_extra
from fisher_agents.vec_env import NativeVecEnv
from fisher_gym.core.arrays import Ints
from fisher_gym.fisher.plans import Plan

with train_extra():
    import torch
    from stable_baselines3.common.buffers import RolloutBuffer
    from stable_baselines3.common.vec_env import VecEnvWrapper

_CRITIC_LAMBDA = 0.9  # values must travel back over long episodes, so their trace is longer
_QUIET = 0.3  # of the median env's advantages, added to each env's scale


def usual_shortfall(plan: Plan) -> float:
    """Return a rough size for a shortfall. The exponents fit `universal` on `mixed-v1`."""
    s = plan.setting
    if np.ndim(s.mean_budget):  # `five-v1` plans many markets at once, which are all of one size
        return 5.0
    budgets, probabilities = plan.arrivals.budget_law()
    spread = probabilities @ budgets**2 / s.mean_budget**2
    return 5 * (s.m / 8) ** 0.8 * (s.n / 200) ** 0.3 * spread


class RelativeRewards(VecEnvWrapper):
    """A native family env, with each episode's rewards divided by its `usual_shortfall`."""

    venv: NativeVecEnv

    def reset(self) -> Any:
        seen = self.venv.reset()
        self._sizes = np.ones(self.num_envs, np.float32)
        self._size_up(np.arange(self.num_envs))
        return seen

    def restart(self, rows: Ints) -> Any:
        """Start the next episode in some sub-environments, and return all the observations."""
        seen = self.venv.restart(rows)
        self._size_up(rows)
        return seen

    def step_wait(self) -> Any:
        seen, rewards, dones, infos = self.venv.step_wait()
        rewards /= self._sizes
        self._size_up(np.flatnonzero(dones))
        return seen, rewards, dones, infos

    def _size_up(self, rows: Ints) -> None:
        simulator: Any = self.venv.simulator
        self._sizes[rows] = [usual_shortfall(simulator.plans.each[row]) for row in rows]


class RelativeBuffer(RolloutBuffer):
    """Scales each env's advantages by their own size in the rollout, and copies less."""

    def compute_returns_and_advantage(self, last_values: Any, dones: Any) -> None:
        actor_lambda, self.gae_lambda = self.gae_lambda, max(self.gae_lambda, _CRITIC_LAMBDA)
        super().compute_returns_and_advantage(last_values, dones)
        returns, self.gae_lambda = self.returns, actor_lambda
        super().compute_returns_and_advantage(last_values, dones)
        sizes = np.sqrt((self.advantages**2).mean(axis=0))
        self.advantages /= sizes + _QUIET * np.median(sizes) + 1e-12
        self.returns = returns

    @staticmethod
    def swap_and_flatten(array: Any) -> Any:
        """Flatten steps and envs without a copy. Minibatches are shuffled, so any order will do."""
        return array.reshape(-1, *array.shape[2:] or [1])

    def to_torch(self, array: Any, copy: bool = True) -> torch.Tensor:
        """A minibatch is a fresh array already."""
        return torch.as_tensor(array, device=self.device)
