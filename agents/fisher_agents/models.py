"""Stable-Baselines3's algorithms, with settings that suit these problems."""

import inspect
import math
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_agents.extra import train_extra
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import count, number

with train_extra():
    import torch
    from stable_baselines3 import A2C, PPO, SAC, TD3
    from stable_baselines3.common.noise import NormalActionNoise, VectorizedActionNoise
    from stable_baselines3.common.vec_env import VecEnv

CLASSES: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "sac": SAC, "td3": TD3}
ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}

# A discount below 1 hides the penalties at the end of the horizon.
_SHARED = {"gamma": 1.0, "activation": "relu", "std": 0.16, "learning_rate": 2e-3}
# Shaped rewards credit an action at once, so a short GAE trace loses little and sheds noise.
_ON_POLICY = _SHARED | {"gae_lambda": 0.4, "max_grad_norm": 5.0, "ent_coef": 0.002}
# An undiscounted Q function is too slow to learn by one-step backups.
_OFF_POLICY = _SHARED | {"gamma": 0.98, "learning_rate": 1e-3, "std": 0.2, "tau": 0.2}
_OFF_POLICY |= {"n_envs": 128, "batch_size": 512, "learning_starts": 0}
SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": _ON_POLICY | {"n_envs": 1024, "n_steps": 16, "batch_size": 4096, "n_epochs": 1},
    "a2c": _ON_POLICY
    | {"n_envs": 512, "n_steps": 8, "use_rms_prop": False, "normalize_advantage": True},
    "sac": _OFF_POLICY | {"ent_coef": 0.005},
    "td3": _OFF_POLICY | {"policy_delay": 4, "target_policy_noise": 0.03, "target_noise_clip": 0.1},
}
# With many goods the critic is slow to learn, and its errors mislead a short trace.
_NARROW = 10
_WIDE_PPO = {"learning_rate": 1e-3, "std": 0.05, "gae_lambda": 0.8}
_WIDE_PPO |= {"n_envs": 256, "n_steps": 32, "batch_size": 2048}
_OURS = ("n_envs", "net_arch", "activation", "std")
_RESERVED = ("policy", "env", "seed", "device", "policy_kwargs", "use_sde", "_init_setup_model")
_REPLAY_NUMBERS = 1 << 22  # a replay buffer goes into every checkpoint


def settings(algo: str, outputs: int, /, **changes: Any) -> dict[str, Any]:
    """Return the SB3 keywords, `n_envs`, `net_arch` and so on, for an action of this size."""
    if algo not in CLASSES:
        raise ValueError(unknown("algorithm", algo, CLASSES))
    parameters = inspect.signature(CLASSES[algo]).parameters
    defaults = {name: p.default for name, p in parameters.items() if name not in _RESERVED}
    defaults |= {"net_arch": None, **SETTINGS[algo]}
    for name, value in changes.items():
        if name not in defaults:
            raise ValueError(unknown(f"option of {algo}", name, defaults))
        # SB3 would fail on most bad numbers only in the middle of training.
        if type(defaults[name]) is int:
            count(name, value, 1 << 30, least=min(defaults[name], 1))
        elif type(defaults[name]) is float and not (name == "ent_coef" and algo == "sac"):
            number(name, value, 1e-12 if name == "std" else 0, 1e12)
    if changes.get("activation", "relu") not in list(ACTIVATIONS):
        raise ValueError(unknown("activation", changes["activation"], ACTIVATIONS))
    wide, critic = outputs > _NARROW, "qf" if algo in ("sac", "td3") else "vf"
    usual = {"net_arch": {"pi": [64 if wide else 32] * 2, critic: [64, 64]}} | SETTINGS[algo]
    return usual | (_WIDE_PPO if wide and algo == "ppo" else {}) | changes


def make_model(algo: str, env: VecEnv, seed: int | None = None, **changes: Any) -> Any:
    """Return the untrained SB3 model that `train` uses, for a loop of your own.

    Its first policy is action 0, explored with standard deviation `std`.

    Args:
        algo: `"ppo"`, `"a2c"`, `"sac"` or `"td3"`.
        env: A scaled vector env.
        seed: SB3's seed.
        **changes: SB3's keywords, and `net_arch`, `activation` or `std`.
    """
    inputs, outputs = map(gym.spaces.flatdim, (env.observation_space, env.action_space))
    chosen = settings(algo, outputs, **changes)
    _, layers, activation, std = (chosen.pop(name) for name in _OURS)
    off_policy = algo in ("sac", "td3")
    network = {
        "net_arch": layers,
        "activation_fn": ACTIVATIONS[activation],
        "optimizer_kwargs": {"fused": True},
    }
    if not off_policy:
        network["log_std_init"] = math.log(std)
    elif isinstance(env.action_space, gym.spaces.Discrete):
        raise ValueError(f"{algo} needs continuous actions. For these, use ppo or a2c.")
    else:
        chosen.setdefault("buffer_size", _REPLAY_NUMBERS // (2 * inputs + outputs))
    chosen |= {"policy_kwargs": network, "seed": seed, "device": "cpu"}
    try:
        model = CLASSES[algo]("MlpPolicy", env, **chosen)
    except (AssertionError, TypeError) as error:
        raise ValueError(f"{algo} refuses the options {changes}: {error}") from error
    if off_policy:
        _start_at_zero(model, std)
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
            model.action_noise = _BatchNoise(model.n_envs, model.action_space.shape, std)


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
