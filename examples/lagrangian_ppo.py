"""Constrained RL: the least regret at a violation level of your choice, with no penalty in the env.

PPO is paid the reward minus `μ·info["cost"]`. Between rounds, the multiplier `μ` rises while the
violation on validation buyers is above the level, and falls while it is below.

    python examples/lagrangian_ppo.py --level 5
"""

import copy

import numpy as np
import torch
import typer
from rich import print
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper

from fisher_agents import NativeVecEnv, make_model
from fisher_gym import compare


class Lagrangian(VecEnvWrapper):
    """Charges for cost. In the scaled env's units, a multiplier acts as a `penalty` does."""

    multiplier = 1.0

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        costs = np.array([info["cost"] for info in infos], np.float32)
        return observations, rewards - self.multiplier * costs, dones, infos


def main(
    level: float = typer.Option(5.0, min=1e-6, help="The most violation to allow."),
    market: str = "default",
    buyers: int = 200,
    rounds: int = 50,
    episodes: int = typer.Option(1000, help="For each validation."),
    seed: int = 0,
):
    torch.set_num_threads(1)
    keywords = {"market": market, "n_buyers": buyers, "penalty": 0}
    env = Lagrangian(NativeVecEnv("FisherMarketScaled-v0", 256, info_keys=["cost"], **keywords))
    # The envs run in lockstep, so a rollout must hold whole episodes.
    model = make_model("ppo", env, seed, n_steps=buyers, batch_size=16 * buyers, gae_lambda=0.8)
    model.set_logger(Logger(None, []))
    actor = model.policy  # Lagrangian changes only rewards, so the network is scored without it
    first_rate, best, least_regret = model.learning_rate, None, np.inf
    for k in range(rounds):
        model.lr_schedule = lambda _, k=k: first_rate * (1 - k / rounds)
        model.learn(2 * 256 * buyers, reset_num_timesteps=False)
        seen = compare([actor], split="validation", episodes=episodes, progress=False, **keywords)
        score = seen.table.iloc[0]
        print(f"μ {env.multiplier:.3f}  violation {score.violation:.2f}  regret {score.regret:.2f}")
        # The interval's upper end leaves room for the luck of the validation buyers.
        if score.violation_high <= level and score.regret < least_regret:
            best, least_regret = copy.deepcopy(model.policy.state_dict()), score.regret
        env.multiplier *= np.clip(score.violation_high / level, 0.5, 2) ** 0.3
    if best is None:
        raise SystemExit(f"No round met a violation of {level:g}. Give more rounds.")
    model.policy.load_state_dict(best)
    print(compare({"lagrangian": actor, "pacing": "pacing"}, episodes=5 * episodes, **keywords))


if __name__ == "__main__":
    typer.run(main)
