"""What a Stable-Baselines3 model shows of the wrappers and market that it was trained on."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.columns import CLOCK
from fisher_gym.core.layers import acting_wrappers, can_ask_each, layers
from fisher_gym.core.origin import Origin, transfer
from fisher_gym.core.problem import Problem
from fisher_gym.family.features import PRESENT

# These change what a model learns, but not how it then acts.
_TRAINING_ONLY = {"ClipReward", "NormalizeReward", "TimeLimit", "TransformReward"}
_CLOCKS_AT_ONCE = 1024
SAY_WRAPPERS = (
    "Say which wrappers it was trained under, as in fisher_gym.Wrapped(model, "
    "wrap=lambda env: YourWrapper(fisher_gym.Scaled(env)), "
    "vec_wrap=lambda envs: VecNormalize.load(statistics, envs)). For a model of the family env, "
    "write fisher_gym.AsFamily(env, goods) in place of Scaled(env)."
)
_LOST_STATISTICS = (
    "The model's last observations are not this env's, as when it was trained under "
    "VecNormalize. Load it with the env that it was trained on, as in "
    f"PPO.load(path, env=VecNormalize.load(statistics, envs)). Or: {SAY_WRAPPERS}"
)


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


def wrappers_that_matter(env: Any) -> Counter[str]:
    """Count the wrappers of an SB3 vector env that may change how a model acts, by name."""
    names = Counter(name for name in acting_wrappers(env) if name not in _TRAINING_ONLY)
    # A VecNormalize may leave the observations alone.
    idle = [layer for layer in layers(env) if not vars(layer).get("norm_obs", True)]
    return names - Counter(type(layer).__name__ for layer in idle)


def check_wrappers(model: Any, applied: Counter[str], rewards_only: Iterable[str] = ()) -> None:
    """Refuse a model whose own env has wrappers that are not among those `applied`."""
    if model.get_env() is None:
        return
    dropped = wrappers_that_matter(model.get_env()) - applied
    if names := [name for name in dropped if name not in rewards_only]:
        raise ValueError(
            f"The model's env is wrapped in {', '.join(names)}, which would not be applied. "
            f"{SAY_WRAPPERS} List a class that changes only rewards in its rewards_only."
        )


def check_statistics(model: Any, normaliser: Any) -> None:
    """Refuse a model whose statistics are not those of `normaliser`, a `VecNormalize` or `None`."""
    if normaliser is None:
        # An on-policy model keeps these only under VecNormalize. A live one is asked directly.
        trace = _on_policy(model) and model._last_original_obs is not None
        if trace and model.get_vec_normalize_env() is None:
            raise ValueError(_LOST_STATISTICS)
    elif normaliser.norm_obs and _steps_seen(normaliser) < model.num_timesteps:
        raise ValueError(
            f"The model took {model.num_timesteps:,} steps, but its VecNormalize has seen "
            f"{_steps_seen(normaliser):,.0f}, so these are not the statistics that it was trained "
            "with. Load those. If you froze them on purpose, set obs_rms.count to its steps."
        )


def check_last_observations(model: Any, problem: Problem, features: bool) -> None:
    """Refuse a model whose last observations, which SB3 saves with it, were transformed."""
    if model._last_obs is None:
        return
    clocks = model._last_obs[:, CLOCK]
    if not features:
        transformed = (clocks % 1).any()
    elif _on_policy(model) or model.get_env() is not None:
        transformed = False  # the other checks can tell, and hold at any horizon
    else:
        transformed = not np.isin(clocks, _scaled_clocks(problem)).all()
    if transformed:
        raise ValueError(_LOST_STATISTICS)


def check_last_rows(model: Any) -> None:
    """Likewise for a model of the family env, in which column 0 is always 0 or 1."""
    if model._last_obs is not None and not np.isin(model._last_obs[..., PRESENT], (0, 1)).all():
        raise ValueError(_LOST_STATISTICS)


def transfer_caveats(model: Any, problem: Problem) -> list[str]:
    """Return a note if the model's own env shows another market, or capacity per step."""
    inner = layers(model.get_env())[-1]
    if hasattr(inner, "problem"):
        origins = [Origin.of(inner.problem)]
    elif can_ask_each(inner) and inner.has_attr("problem"):
        origins = inner.get_attr("origin")
    else:
        return []
    away = transfer(origins, problem)
    return [f"was trained {away}, so its score measures transfer."] if away else []


def running_statistics(layer: Any) -> list[Any]:
    """Return the running moments with which a wrapper normalises observations, if it does."""
    statistics = vars(layer).get("obs_rms")
    if statistics is None or not getattr(layer, "norm_obs", True):
        return []
    return list(statistics.values()) if isinstance(statistics, dict) else [statistics]


def _steps_seen(normaliser: Any) -> float:
    return min(running.count for running in running_statistics(normaliser))


def _on_policy(model: Any) -> bool:
    return not hasattr(model, "replay_buffer")


def _scaled_clocks(problem: Problem) -> Any:
    """Return every value of the last feature, which depends on the count of steps alone."""
    simulator = problem.simulator(1, "train")
    simulator.reset(np.arange(1))
    values = []
    for steps in np.array_split(np.arange(problem.n), problem.n // _CLOCKS_AT_ONCE + 1):
        observations = simulator.observation.repeat(len(steps), axis=0)
        observations[:, CLOCK] = steps
        values.append(problem.scaling().observe(observations)[:, CLOCK].copy())
    return np.concatenate(values)
