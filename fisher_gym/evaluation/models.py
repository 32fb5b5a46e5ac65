"""A Stable-Baselines3 model as a policy, unless it shows signs of wrappers that are not ours."""

from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.layers import acting_wrappers
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info, Problem

# These change what a model learns, but not how it then acts.
_TRAINING_ONLY = {"ClipReward", "NormalizeReward", "TimeLimit", "TransformReward"}
_CLOCKS_AT_ONCE = 1024
_SAY_WRAPPERS = (
    "Say which wrappers it was trained under, as in fisher_gym.Wrapped(model, "
    "wrap=lambda env: YourWrapper(fisher_gym.Scaled(env)), "
    "vec_wrap=lambda envs: VecNormalize.load(statistics, envs))."
)


class ModelPolicy(Policy):
    """A model of the plain or scaled env, acting deterministically through its `VecNormalize`."""

    def __init__(self, problem: Problem, model: Any) -> None:
        super().__init__(problem)
        self._scaling = scaling = problem.scaling()
        seen, acts = model.observation_space, model.action_space
        self._features = not same_observations(seen, problem.observation_space)
        self._scaled = acts != problem.action_space
        if problem.action_space == scaling.action_space:  # only the observations can tell
            self._scaled = self._features
        if (self._features and seen != scaling.observation_space) or (
            self._scaled and acts != scaling.action_space
        ):
            raise ValueError(
                f"The model sees {seen} and acts in {acts}, which fits neither the plain nor the "
                f"scaled env of this market. Is it another market's? If not: {_SAY_WRAPPERS}"
            )
        self._model, self._normaliser = model, None
        if hasattr(model, "get_vec_normalize_env"):
            _check_wrappers(model)
            _check_statistics(model, problem, self._features)
            # The network alone: a model holds its env, whose processes cannot be sent to a worker.
            self._model, self._normaliser = model.policy, model.get_vec_normalize_env()

    def start(self, episodes: int) -> None:
        self._memory = None

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self._scaling.observe(observation) if self._features else observation
        if self._normaliser is not None:
            seen = self._normaliser.normalize_obs(seen)
        first = np.full(len(seen), self._memory is None)
        actions, self._memory = self._model.predict(seen, self._memory, first, deterministic=True)
        actions = actions.astype(float)
        return self._scaling.act(actions, observation) if self._scaled else actions


def same_observations(seen: Any, ours: Any) -> bool:
    """Return whether two spaces are equal, or are one plain env's at two horizons."""
    if seen == ours:
        return True
    boxes = isinstance(seen, gym.spaces.Box) and isinstance(ours, gym.spaces.Box)
    if not (boxes and seen.shape == ours.shape and seen.dtype == ours.dtype == np.float64):
        return False
    horizon, our_horizon = seen.high.flat[-1], ours.high.flat[-1]
    return bool(
        1 < horizon < np.inf
        and np.allclose(seen.low / horizon, ours.low / our_horizon)
        and np.allclose(seen.high / horizon, ours.high / our_horizon)
    )


def _check_wrappers(model: Any) -> None:
    """Refuse a model whose own env has wrappers that `ModelPolicy` does not apply."""
    env = model.get_env()
    if env is None:
        return
    others = [name for name in acting_wrappers(env) if name not in _TRAINING_ONLY]
    if others not in ([], ["VecNormalize"]):
        raise ValueError(f"The model's env is wrapped in {', '.join(others)}. {_SAY_WRAPPERS}")


def _check_statistics(model: Any, problem: Problem, features: bool) -> None:
    """Refuse a model that has lost the statistics of its `VecNormalize`."""
    normaliser = model.get_vec_normalize_env()
    if normaliser is None:
        if _saw_other_observations(model, problem, features):
            raise ValueError(
                "The model's last observations are not this env's, as when it was trained under "
                "VecNormalize. Load it with the env that it was trained on, as in "
                f"PPO.load(path, env=VecNormalize.load(statistics, envs)). Or: {_SAY_WRAPPERS}"
            )
    elif normaliser.norm_obs and normaliser.obs_rms.count < model.num_timesteps:
        raise ValueError(
            f"The model took {model.num_timesteps:,} steps, but its VecNormalize has seen "
            f"{normaliser.obs_rms.count:,.0f}, so these are not the statistics that it was trained "
            f"with. {_SAY_WRAPPERS}"
        )


def _saw_other_observations(model: Any, problem: Problem, features: bool) -> bool:
    """Return whether the last observations, which SB3 saves with a model, were transformed."""
    on_policy = not hasattr(model, "replay_buffer")
    if on_policy and model._last_original_obs is not None:  # kept only under VecNormalize
        return True
    if model._last_obs is None:
        return False
    clocks = model._last_obs[:, -1]
    if not features:
        return bool((clocks % 1).any())
    if on_policy or model.get_env() is not None:
        return False
    return not np.isin(clocks, _scaled_clocks(problem)).all()


def _scaled_clocks(problem: Problem) -> Any:
    """Return every value of the last feature, which depends on the count of steps alone."""
    simulator = problem.simulator(1, "train")
    simulator.reset(np.arange(1))
    values = []
    for steps in np.array_split(np.arange(problem.n), problem.n // _CLOCKS_AT_ONCE + 1):
        observations = simulator.observation.repeat(len(steps), axis=0)
        observations[:, -1] = steps
        values.append(problem.scaling().observe(observations)[:, -1].copy())
    return np.concatenate(values)
