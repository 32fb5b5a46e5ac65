"""Stable-Baselines3's algorithms, with settings that suit these problems."""

import copy
import inspect
import math
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_agents.train_extra import train_extra
from fisher_gym.core.errors import unknown
from fisher_gym.family.features import spaces

with train_extra():
    import torch
    from stable_baselines3 import A2C, PPO, SAC, TD3
    from stable_baselines3.common.noise import NormalActionNoise, VectorizedActionNoise
    from stable_baselines3.common.vec_env import VecEnv

    from fisher_agents import sb3_options
    from fisher_agents.relative import RelativeBuffer
    from fisher_agents.shared_policy import SharedPolicy

CLASSES: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "sac": SAC, "td3": TD3}
ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}

# A discount below 1 hides the penalties at the end of the horizon.
_SHARED = {"gamma": 1.0, "activation": "relu", "std": 0.16, "learning_rate": 2e-3}
# Shaped rewards credit an action at once, so a short GAE trace loses little and sheds noise.
_ON_POLICY = _SHARED | {"gae_lambda": 0.4, "max_grad_norm": 5.0, "ent_coef": 0.002}
# An undiscounted Q function is too slow to learn by one-step backups.
_OFF_POLICY = _SHARED | {"gamma": 0.99, "n_steps": 2, "learning_rate": 4e-3, "tau": 0.1}
_OFF_POLICY |= {"n_envs": 1024, "batch_size": 1024, "learning_starts": 0, "actor_share": 0.04}
SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": _ON_POLICY | {"n_envs": 1024, "n_steps": 16, "batch_size": 4096, "n_epochs": 1},
    "a2c": _ON_POLICY
    | {"n_envs": 512, "n_steps": 8, "use_rms_prop": False, "normalize_advantage": True},
    "sac": _OFF_POLICY | {"std": 0.12, "ent_coef": 0.002},
    "td3": _OFF_POLICY
    | {"std": 0.16, "policy_delay": 1, "target_policy_noise": 0.03, "target_noise_clip": 0.1},
}
# With many goods the critic is slow to learn, and its errors mislead a short trace.
_NARROW = 10
_WIDE_PPO = {"learning_rate": 1e-3, "std": 0.05, "gae_lambda": 0.8}
_WIDE_PPO |= {"n_envs": 256, "n_steps": 32, "batch_size": 2048}
# For `SharedPolicy`, whose steps cost more.
_BY_GOOD: dict[str, Any] = {"n_envs": 512, "n_steps": 16, "batch_size": 2048}
_BY_GOOD |= {"gae_lambda": 0.6, "net_arch": None, "std": 0.025, "ent_coef": 0.0}
_FAMILY = {"ent_coef": 0.001, "max_grad_norm": 1.0, "rollout_buffer_class": RelativeBuffer}
# The critic cannot see the market, and takes uneven stock for a sign of a hard one. Undiscounted,
# it teaches too strong a response. A penalty is charged at the sale, so a discount hides none.
_FAMILY |= {"gamma": 0.965, "gae_lambda": 0.7}
_OURS = ("n_envs", "net_arch", "activation", "std")
_ADAM_EPS = 1e-5  # SB3's own for PPO and A2C, which it drops when given other optimizer_kwargs
_REPLAY_NUMBERS = 1 << 21  # a replay buffer goes into every checkpoint


def settings(algo: str, outputs: int, by_good: bool = False, /, **changes: Any) -> dict[str, Any]:
    """Return the SB3 keywords, `n_envs`, `net_arch` and so on, for an action of this size.

    They are for `SharedPolicy` if observations come `by_good`.
    """
    if algo not in CLASSES:
        raise ValueError(unknown("algorithm", algo, CLASSES))
    known = [*inspect.signature(CLASSES[algo]).parameters, *_OURS, *SETTINGS[algo]]
    usable = [name for name in dict.fromkeys(known) if name in sb3_options.CHECKS or name in _OURS]
    for name, value in changes.items():
        if name in known and name in sb3_options.REFUSED:
            raise ValueError(f"{name} cannot be an option of {algo}: {sb3_options.REFUSED[name]}.")
        if name not in usable:
            raise ValueError(unknown(f"option of {algo}", name, usable))
        if name in sb3_options.CHECKS:
            sb3_options.CHECKS[name](name, value)
    sb3_options.check_net_arch(algo, changes.get("net_arch"))
    if changes.get("activation", "relu") not in list(ACTIVATIONS):
        raise ValueError(unknown("activation", changes["activation"], ACTIVATIONS))
    wide, critic = outputs > _NARROW, "qf" if algo in sb3_options.OFF_POLICY else "vf"
    usual = {"net_arch": {"pi": [64 if wide else 32] * 2, critic: [64, 64]}} | SETTINGS[algo]
    if by_good:
        usual |= _BY_GOOD
    elif wide and algo == "ppo":
        usual |= _WIDE_PPO
    if changes.get("replay_buffer_class") or changes.get("optimize_memory_usage"):
        usual["n_steps"] = 1  # SB3 sums several steps only in a buffer of its own
    chosen = usual | changes
    sb3_options.check_together(algo, changes, chosen)
    return chosen


def make_model(algo: str, env: VecEnv, seed: int | None = None, **changes: Any) -> Any:
    """Return the untrained SB3 model that `train` uses, for a loop of your own.

    Its first policy is action 0, explored with standard deviation `std`. On the family env, PPO
    and A2C get a `SharedPolicy`, which starts at the suggested action.

    Args:
        algo: `"ppo"`, `"a2c"`, `"sac"` or `"td3"`.
        env: A scaled vector env, or one of the family env.
        seed: SB3's seed.
        **changes: SB3's keywords, and `net_arch`, `activation`, `std` or `actor_share`. One
            that cannot be honoured is a `ValueError`.
    """
    inputs, outputs = map(gym.spaces.flatdim, (env.observation_space, env.action_space))
    discrete = isinstance(env.action_space, gym.spaces.Discrete)
    if changes.setdefault("n_envs", env.num_envs) != env.num_envs:
        raise ValueError(f"n_envs is the env's own, {env.num_envs}. Leave it out.")
    if discrete and "std" in changes:
        raise ValueError("std is the noise on continuous actions, and these are discrete.")
    off_policy = algo in sb3_options.OFF_POLICY
    by_good = len(env.observation_space.shape or ()) == 2 and not off_policy
    chosen = settings(algo, outputs, by_good, **changes)
    if by_good and env.observation_space == spaces(outputs)[0]:
        chosen |= {name: value for name, value in _FAMILY.items() if name not in changes}
    _, layers, activation, std = (chosen.pop(name) for name in _OURS)
    actor_share = chosen.pop("actor_share", None)
    network = {
        "net_arch": layers,
        "activation_fn": ACTIVATIONS[activation],
        "optimizer_kwargs": {"fused": True} if off_policy else {"fused": True, "eps": _ADAM_EPS},
    }
    if not off_policy:
        network["log_std_init"] = math.log(std)
    elif discrete:
        raise ValueError(f"{algo} needs continuous actions. For these, use ppo or a2c.")
    else:
        chosen.setdefault(
            "buffer_size", max(_REPLAY_NUMBERS // (2 * inputs + outputs), 8 * env.num_envs)
        )
        chosen["train_freq"] = sb3_options.train_freq(chosen.get("train_freq", 1))
        # SB3 writes into this dict, which is the caller's.
        chosen["replay_buffer_kwargs"] = copy.copy(chosen.get("replay_buffer_kwargs"))
        if algo == "td3" and "action_noise" not in chosen:
            chosen["action_noise"] = _BatchNoise(env.num_envs, (outputs,), std)
    chosen |= {"policy_kwargs": network, "seed": seed, "device": "cpu"}
    try:
        model = CLASSES[algo](SharedPolicy if by_good else "MlpPolicy", env, **chosen)
    except (AssertionError, NotImplementedError, TypeError) as error:
        raise ValueError(f"{algo} refuses the options {changes}: {error}") from error
    if off_policy:
        _start_at_zero(model, std)
        _slow_the_actor(model, actor_share)
    return model


def _start_at_zero(model: Any, std: float) -> None:
    """Give an off-policy actor the start that SB3 gives an on-policy one."""
    with torch.no_grad():
        for parameter in actor_layers(model)[-1].parameters():
            parameter.zero_()
        if isinstance(model, SAC):
            spread: Any = model.actor.log_std
            spread.weight.zero_()
            spread.bias.fill_(math.log(std))
        else:
            model.actor_target.load_state_dict(model.actor.state_dict())


def _slow_the_actor(model: Any, share: float) -> None:
    """Keep the actor's rate a share of the critic's. As fast, it follows the critic's errors."""

    def slow(optimizer: Any, *_: Any) -> None:
        for group, critics in zip(optimizer.param_groups, critic.param_groups, strict=True):
            group["lr"] = share * critics["lr"]

    critic = model.critic.optimizer
    model.actor.optimizer.register_step_pre_hook(slow)


class _BatchNoise(VectorizedActionNoise):
    """Gaussian noise in one draw, where SB3 loops over the envs."""

    def __init__(self, n_envs: int, shape: tuple[int, ...], std: float) -> None:
        super().__init__(NormalActionNoise(np.zeros(shape), np.full(shape, std)), n_envs)
        self._shape, self._std = (n_envs, *shape), std

    def __call__(self) -> Any:
        return self._std * torch.randn(self._shape).numpy()


def actor_layers(model: Any) -> list[torch.nn.Linear]:
    """Return the linear layers that lead from an observation to a model's deterministic action."""
    if isinstance(model, PPO | A2C):
        modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    elif isinstance(model, SAC):
        modules = [*model.actor.latent_pi, model.actor.mu]
    else:
        modules = list(model.actor.mu)
    return [module for module in modules if isinstance(module, torch.nn.Linear)]
