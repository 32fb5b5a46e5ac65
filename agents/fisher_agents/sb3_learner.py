"""Stable-Baselines3's algorithms, unchanged, behind the training loop's interface."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from fisher_agents import sb3_state
from fisher_agents.agent import Agent, Arrays
from fisher_agents.learner import Learner
from fisher_agents.mlp import MlpAgent
from fisher_agents.models import actor_layers, make_model, settings
from fisher_agents.relative import RelativeRewards
from fisher_agents.sb3_options import check_for_train
from fisher_agents.vec_env import NativeVecEnv
from fisher_gym.core.arrays import Ints
from fisher_gym.core.problem import Problem
from fisher_gym.family.problem import FamilyProblem
from fisher_gym.fisher.setting import DEFAULT_BUYERS


class Sb3Learner(Learner):
    """An SB3 model on a native vector env, with a learning rate that falls linearly to 0.

    Attributes:
        algo: The key of the model's settings.
        pace: The default run's steps on a small problem.
        by_good: Whether its env gives a row of features for each good, to a `SharedPolicy`.
        model: The SB3 model.
    """

    algo: ClassVar[str]
    pace: ClassVar[int]
    by_good: ClassVar[bool] = False

    def __init__(
        self,
        problem: Problem,
        transforms: Mapping[str, bool],
        seeds: np.random.SeedSequence,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(problem, transforms, seeds, options)
        outputs = gym.spaces.flatdim(problem.action_space)
        self._settings = settings(self.algo, outputs, self.by_good, **options)
        check_for_train(options)
        self._env = env = self._make_env(self._settings["n_envs"])
        with _one_thread():
            self.model = make_model(self.algo, env, int(seeds.generate_state(1)[0]), **options)
        self.model.set_logger(Logger(None, []))
        env.seed(int(seeds.spawn(1)[0].generate_state(1, np.uint64)[0]))
        self._started = False
        self.default_steps = int(float(f"{self._affordable_steps():.2g}"))

    def _make_env(self, n_envs: int) -> Any:
        switches: dict[str, Any] = self.transforms
        return NativeVecEnv(self.problem, n_envs, info_keys=(), **switches)

    def _affordable_steps(self) -> float:
        # A step's cost grows with the widths of the first and last layers.
        width = sum(map(gym.spaces.flatdim, (self._env.observation_space, self._env.action_space)))
        return self.pace * min(1, 80 / (60 + width))

    def _restarts(self) -> Ints:
        """Return the step at which each env starts again, before training."""
        return np.arange(self._env.num_envs) * self.problem.most_steps // self._env.num_envs

    def advance(self, progress: float) -> int:
        model, rate = self.model, self._settings["learning_rate"] * (1 - progress)
        model.lr_schedule = lambda _: rate
        before = model.num_timesteps
        with _one_thread():
            if not self._started:
                sb3_state.start_from(model, self._staggered_start())
                self._started = True
            steps = model.n_envs * (model.n_steps if self.algo in ("ppo", "a2c") else 16)
            try:
                model.learn(steps, log_interval=None, reset_num_timesteps=False)
            except ValueError as error:
                if not str(error).startswith("Expected parameter"):  # torch's, of a distribution
                    raise
                raise ValueError("Training diverged. Lower learning_rate.") from error
        return model.num_timesteps - before

    def _staggered_start(self) -> Any:
        """Spread the envs' clocks over the horizon, so that a short rollout sees all of it."""
        env, restarts = self._env, self._restarts()
        seen = env.reset()
        for t in range(restarts.max() + 1):
            seen, *_ = env.step(self.model.predict(seen, deterministic=True)[0])
            if t in restarts:
                seen = env.restart(np.flatnonzero(restarts == t))
        return seen

    def agent(self) -> Agent:
        weights = {
            f"{i}.{name}": parameter.detach().numpy().copy()
            for i, layer in enumerate(actor_layers(self.model))
            for name, parameter in layer.named_parameters()
        }
        if self.model.policy.squash_output:
            weights |= {"low": self.model.action_space.low, "high": self.model.action_space.high}
        config = {name: self.transforms[name] for name in ("scale_action", "scale_observation")}
        return MlpAgent(
            self.problem, weights, {"activation": self._settings["activation"], **config}
        )

    def diagnostics(self) -> dict[str, float]:
        logged = self.model.logger.name_to_value
        return {tag: float(value) for tag, value in logged.items() if tag.startswith("train/")}

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return sb3_state.state(self.model)

    def restore(self, arrays: Arrays, values: dict[str, Any]) -> None:
        sb3_state.restore(self.model, arrays, values)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Threads slow networks this small, and would make a seed's result depend on the machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class PpoLearner(Sb3Learner):
    """Proximal policy optimisation."""

    algo, pace = "ppo", 25_000_000


class FamilyPpoLearner(Sb3Learner):
    """Proximal policy optimisation of one network for every good, on the family env."""

    algo, pace, by_good = "ppo", 4_000_000, True
    problem: FamilyProblem

    def _make_env(self, n_envs: int) -> Any:
        return RelativeRewards(super()._make_env(n_envs))

    def _affordable_steps(self) -> float:
        return self.pace * min(1, 32 / self.problem.family.most_goods)

    def _restarts(self) -> Ints:
        # The usual horizon will do. A family of mixed horizons spreads its own clocks.
        return np.arange(self._env.num_envs) * DEFAULT_BUYERS // self._env.num_envs

    def agent(self) -> Agent:
        return self.model.policy.agent(self.problem.member(0, "train"))


class A2cLearner(Sb3Learner):
    """Advantage actor-critic."""

    algo, pace = "a2c", 25_000_000


class SacLearner(Sb3Learner):
    """Soft actor-critic."""

    algo, pace = "sac", 8_000_000


class Td3Learner(Sb3Learner):
    """Twin delayed deep deterministic policy gradient."""

    algo, pace = "td3", 8_000_000
