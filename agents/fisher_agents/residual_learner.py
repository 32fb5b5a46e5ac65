"""`--algo ppo`: around `guarded` where that applies, and with a plain network elsewhere."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_agents.learner import Learner
from fisher_agents.residual import FEATURES, AroundGuarded, ResidualAgent
from fisher_agents.sb3_learner import PpoLearner
from fisher_agents.train_extra import train_extra
from fisher_agents.vec_env import NativeVecEnv
from fisher_gym.core.arrays import Ints
from fisher_gym.core.errors import unknown
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.search import shortened
from fisher_gym.fisher.scaling import BOUND

with train_extra():
    from stable_baselines3.common.vec_env import VecEnvWrapper

NETWORKS = ("shared", "mlp")
SETTINGS = {"n_envs": 256, "n_steps": 16, "batch_size": 1024, "gae_lambda": 0.6, "std": 0.07}
_LAYERS = {"pi": [16, 16], "vf": [16, 32]}
_CLOCKS = 8  # `guarded` solves once for each distinct clock
_LATE = 20  # sales per good. Before an episode's last ones, there is next to nothing to correct
_MICROSECONDS = 30e6  # that a default run trains for, roughly
_VALIDATION_SHARE = 0.04  # of a default run's steps, in each validation


def ppo_learner(
    problem: Problem,
    transforms: Mapping[str, bool],
    seeds: np.random.SeedSequence,
    options: Mapping[str, Any],
) -> Learner:
    """Return the learner of the option `network`, which is `"shared"` wherever it can be."""
    options = dict(options)
    scaled = transforms["scale_action"] and transforms["scale_observation"]
    fits = scaled and problem.env_id == ResidualAgent.applies_to
    network = options.pop("network", "shared" if fits else "mlp")
    if network not in NETWORKS:
        raise ValueError(unknown("network", network, NETWORKS))
    if network == "shared" and not fits:
        raise ValueError("network=shared needs a Fisher market, with scaled actions and features.")
    cls = ResidualLearner if network == "shared" else PpoLearner
    return cls(problem, transforms, seeds, options)


class ResidualLearner(PpoLearner):
    """PPO of a `SharedPolicy` that corrects `guarded`, on episodes as long as a late stretch."""

    by_good, validations = True, 10

    def __init__(
        self,
        problem: Problem,
        transforms: Mapping[str, bool],
        seeds: np.random.SeedSequence,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(problem, transforms, seeds, SETTINGS | {"net_arch": _LAYERS} | {**options})
        self.validation_steps = int(_VALIDATION_SHARE * self.default_steps)

    def _make_env(self, n_envs: int) -> Any:
        problem, guarded = self.problem, AroundGuarded(self.problem).guarded
        late = math.ceil(_LATE * guarded.setting.m * guarded.lump)
        if late < problem.n and not guarded.setting.conditions:  # conditions matter throughout
            problem = shortened(problem, late)
        shaped = self.transforms["shape_reward"]
        return ResidualVecEnv(NativeVecEnv(problem, n_envs, info_keys=(), shape_reward=shaped))

    def _affordable_steps(self) -> float:
        guarded = self._env.around.guarded
        return _MICROSECONDS / (4 + 1.6 * guarded.setting.m + 0.004 * guarded.floats_per_decision)

    def _restarts(self) -> Ints:
        clocks = np.arange(self._env.num_envs) % _CLOCKS
        return clocks * self._env.venv.problem.most_steps // _CLOCKS

    def agent(self) -> ResidualAgent:
        return ResidualAgent(self.problem, *self.model.policy.actor_in_numpy())


class ResidualVecEnv(VecEnvWrapper):
    """A plain native env, with the features and the actions of `AroundGuarded`."""

    venv: NativeVecEnv

    def __init__(self, venv: NativeVecEnv) -> None:
        self.around, (m,) = AroundGuarded(venv.problem), venv.problem.action_shape
        features = gym.spaces.Box(-BOUND, BOUND, (m, len(FEATURES)), np.float32)
        super().__init__(venv, features, gym.spaces.Box(-1, 1, (m,), np.float32))

    def reset(self) -> Any:
        self.around.guarded.start(self.num_envs)
        return self.around.observe(self.venv.reset())

    def restart(self, rows: Ints) -> Any:
        """Start the next episode in some sub-environments, and return all the observations."""
        self.around.restart(rows)
        return self.around.observe(self.venv.restart(rows))

    def step_async(self, actions: Any) -> None:
        self.venv.step_async(self.around.prices(actions))

    def step_wait(self) -> Any:
        # A `terminal_observation` stays plain: PPO reads one only after a truncation.
        observations, rewards, dones, infos = self.venv.step_wait()
        self.around.restart(np.flatnonzero(dones))
        return self.around.observe(observations), rewards, dones, infos
