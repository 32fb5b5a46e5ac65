"""PPO's rollout collection on the native VecEnv, against SB3's own vector of plain NumPy envs."""

import torch
from harness import race, show
from peers import PlainEnv
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecMonitor

from fisher_agents import NativeVecEnv

STEPS = 100


def collecting(env):
    """Return work that fills stock PPO's rollout buffer once."""
    model = PPO("MlpPolicy", env, n_steps=STEPS, seed=0, device="cpu")
    model.set_logger(Logger(None, []))
    _, callback = model._setup_learn(0)

    def work():
        model.collect_rollouts(model.env, callback, model.rollout_buffer, STEPS)
        return STEPS * env.num_envs

    return work


def rows():
    """Both sides keep episode statistics, as `make_vec_env` does."""
    torch.set_num_threads(1)
    for envs, name, keys, target in (
        (64, "FisherMarket-v0", None, 3),
        (64, "FisherMarketScaled-v0", (), None),
        (1024, "FisherMarketScaled-v0", (), None),
    ):
        ours = collecting(VecMonitor(NativeVecEnv(name, envs, info_keys=keys)))
        infos = "full" if keys is None else "empty"
        what = f"PPO's rollouts, {envs:,} of `{name}`, {infos} infos / `make_vec_env`"
        yield race(what, ours, collecting(make_vec_env(PlainEnv, envs)), target, rounds=3)


if __name__ == "__main__":
    show(rows())
