"""Scores a Stable-Baselines3 model through the wrappers that it was trained under."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.env import ProblemEnv
from fisher_gym.core.layers import layers, switches
from fisher_gym.core.policy import Policy
from fisher_gym.core.private import private_copy
from fisher_gym.core.problem import Info, Problem
from fisher_gym.evaluation.model_traces import (
    check_last_observations,
    check_last_rows,
    check_statistics,
    check_wrappers,
    running_statistics,
    same_observations,
    transfer_caveats,
    wrappers_that_matter,
)
from fisher_gym.family.policy import AsFamily

_ENV_FLOATS = 1 << 17  # roughly what a single env keeps


@dataclass(frozen=True)
class Wrapped:
    """Tells `compare` which wrappers a Stable-Baselines3 model was trained under.

    Each episode gets wrappers of its own, so they may have a memory. Running statistics are
    frozen. The score is the plain env's true return, whatever the wrappers do to rewards.
    `compare` refuses a model that shows a wrapper which is not given here.

    Args:
        model: The model.
        wrap: Takes a plain env, and returns it under the model's Gymnasium wrappers, `Scaled`
            among them if it was trained on the scaled env, or `AsFamily` if on the family env.
        vec_wrap: Takes an SB3 vector of those envs, and returns it under the model's vector
            wrappers, as in `lambda envs: VecNormalize.load("statistics.pkl", envs)`.
        rewards_only: The classes of the model's wrappers that change only rewards, and so need
            not be applied.
    """

    model: Any
    wrap: Callable[[Any], Any] | None = None
    vec_wrap: Callable[[Any], Any] | None = None
    rewards_only: Sequence[type] = ()

    def __post_init__(self) -> None:
        listed = self.rewards_only
        if not (isinstance(listed, Sequence) and all(isinstance(cls, type) for cls in listed)):
            raise ValueError(f"rewards_only takes a list of wrapper classes, not {listed!r}.")

    @property
    def __name__(self) -> str:
        return type(self.model).__name__


class WrappedPolicy(Policy):
    """Plays each episode under the model's wrappers, and posts the prices that reached the env.

    A wrapper calls its env's `step` itself, so it cannot be driven one price at a time.
    """

    def __init__(self, problem: Problem, given: Wrapped) -> None:
        super().__init__(problem)
        if not (hasattr(given.model, "predict") and hasattr(given.model, "observation_space")):
            raise ValueError(f"Wrapped takes a Stable-Baselines3 model, not {given.model!r}.")
        # The network alone: a model holds its env, whose processes cannot be sent to a worker.
        self._network = getattr(given.model, "policy", given.model)
        self._problem, self._wrap, self._vec_wrap = problem, given.wrap, given.vec_wrap
        envs = self._wrapped([_Episode(private_copy(problem), "validation", 0, 0)])
        seen, acts = given.model.observation_space, given.model.action_space
        if not same_observations(seen, envs.observation_space) or acts != envs.action_space:
            raise ValueError(
                f"The model sees {seen} and acts in {acts}, but under these wrappers this market "
                f"has {envs.observation_space} and {envs.action_space}. Give Wrapped all the "
                "model's wrappers, with fisher_gym.Scaled if it was trained on the scaled env, or "
                "fisher_gym.AsFamily(env, goods) if on the family env."
            )
        self._caveats: list[str] = []
        if hasattr(given.model, "get_vec_normalize_env"):
            _check_nothing_dropped(given, envs, problem)
            self._caveats = [] if _as_family(envs) else transfer_caveats(given.model, problem)

    def caveats(self) -> list[str]:
        return self._caveats

    @property
    def floats_per_episode(self) -> int:
        return _ENV_FLOATS + self._problem.n * gym.spaces.flatdim(self._problem.action_space)

    def meet(self, split: str, seed: int, numbers: list[int]) -> None:
        """Name the episodes of the batch that is about to start."""
        problem = private_copy(self._problem)
        self._episodes = [_Episode(problem, split, seed, number) for number in numbers]
        self._step = 0

    def price(self, observation: Floats, info: Info) -> Floats:
        if self._step == 0:
            self._play()
        step, self._step = self._step, self._step + 1
        # An episode that has ended ignores its action.
        return np.array([e.actions[min(step, len(e.actions) - 1)] for e in self._episodes], float)

    def _wrapped(self, episodes: list["_Episode"]) -> Any:
        from stable_baselines3.common.vec_env import DummyVecEnv

        singles = DummyVecEnv([partial(self._wrap or _bare, episode) for episode in episodes])
        envs = (self._vec_wrap or _bare)(singles)
        if layers(envs)[-1] is not singles or singles.envs[0].unwrapped is not episodes[0]:
            raise ValueError("wrap and vec_wrap must wrap the env that they are given.")
        for env in [envs, *singles.envs]:
            for layer in layers(env):
                _freeze_statistics(layer)
        return envs

    def _play(self) -> None:
        envs = self._wrapped(self._episodes)
        seen, memory, ended = envs.reset(), None, np.ones(envs.num_envs, bool)
        while not all(episode.finished for episode in self._episodes):
            actions, memory = self._network.predict(seen, memory, ended, deterministic=True)
            seen, _, ended, _ = envs.step(actions)
            if not all(self._episodes[row].finished for row in np.flatnonzero(ended)):
                raise ValueError("Its wrappers cut an episode short. Leave out any time limit.")
        envs.close()


class _Episode(ProblemEnv):
    """An env of one fixed episode, which keeps the actions of the first time that it is played."""

    def __init__(self, problem: Problem, split: str, seed: int, number: int) -> None:
        super().__init__(problem, split=split)
        self._seed, self._number = seed, number
        self.actions: list[Any] = []
        self.finished = False

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        if not self.finished:
            self.actions = []
        first = super().reset(seed=self._seed, options={"episode": self._number})
        self.np_random = np.random.default_rng([self._seed, self._number])  # for random wrappers
        return first

    def step(self, action: Any) -> Any:
        observation, reward, ended, cut, info = super().step(action)
        if not self.finished:
            self.actions.append(np.array(action, float))
            self.finished = ended
        return observation, reward, ended, cut, info


def _check_nothing_dropped(given: Wrapped, envs: Any, problem: Problem) -> None:
    """Refuse a model that shows a wrapper, or statistics, that `envs` lacks."""
    from stable_baselines3.common.vec_env import unwrap_vec_normalize

    model, rewards_only = given.model, [cls.__name__ for cls in given.rewards_only]
    applied = wrappers_that_matter(envs)
    check_wrappers(model, applied, rewards_only)
    if "VecNormalize" not in rewards_only:
        check_statistics(model, unwrap_vec_normalize(envs))
    *vector_wrappers, singles = layers(envs)
    *single_wrappers, _ = layers(singles.envs[0])
    acting = [w for w in vector_wrappers + single_wrappers if type(w).__name__ in applied]
    if not all(isinstance(wrapper, gym.ActionWrapper | AsFamily) for wrapper in acting):
        return  # it saw other observations than our own
    if _as_family(envs):
        check_last_rows(model)
    else:
        check_last_observations(model, problem, switches(envs).get("scale_observation", False))


def _as_family(envs: Any) -> bool:
    return any(isinstance(layer, AsFamily) for layer in layers(layers(envs)[-1].envs[0]))


def _bare(env: Any) -> Any:
    return env


def _freeze_statistics(layer: Any) -> None:
    """Stop `VecNormalize` or `NormalizeObservation` from learning, and refuse one that is new."""
    statistics = running_statistics(layer)
    if not statistics:
        return
    if any(running.count < 1 for running in statistics):
        raise ValueError(
            f"This {type(layer).__name__} is new, so it lacks the statistics that the model was "
            "trained with. Use VecNormalize.load(path, envs), or set its obs_rms to the model's."
        )
    layer.training = layer.update_running_mean = False  # SB3's switch, and Gymnasium's
