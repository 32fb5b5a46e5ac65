"""Stable-Baselines3's algorithms, with settings that suit these problems."""

import inspect
import math
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_agents.extra import train_extra
from fisher_gym.core.errors import unknown

with train_extra():
    import torch
    from stable_baselines3 import A2C, PPO, SAC, TD3
    from stable_baselines3.common.noise import NormalActionNoise, VectorizedActionNoise
    from stable_baselines3.common.vec_env import VecEnv

CLASSES: dict[str, Any] = {"ppo": PPO, "a2c": A2C, "sac": SAC, "td3": TD3}
ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}

# Every discount is 1: any less hides the penalties at the end of the horizon.
_ON_POLICY = {"gamma": 1.0, "gae_lambda": 0.7, "activation": "relu", "std": 0.08}
_OFF_POLICY = {
    "n_envs": 64, "gamma": 1.0, "learning_rate": 1e-3, "batch_size": 512, "tau": 0.05,
    "learning_starts": 0, "net_arch": [64, 64], "activation": "relu", "std": 0.15,
}  # fmt: skip
SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": _ON_POLICY | {
        "n_envs": 1024, "n_steps": 16, "batch_size": 2048, "n_epochs": 1, "learning_rate": 2e-3,
        "net_arch": [64, 64],
    },
    "a2c": _ON_POLICY | {
        "n_envs": 512, "n_steps": 8, "learning_rate": 2e-3, "net_arch": [64, 64],
        "use_rms_prop": False, "normalize_advantage": True,
    },
    "sac": _OFF_POLICY | {"ent_coef": "auto_0.003"},
    "td3": _OFF_POLICY | {"target_policy_noise": 0.03, "target_noise_clip": 0.1},
}  # fmt: skip
_OURS = ("n_envs", "net_arch", "activation", "std")
_RESERVED = ("policy", "env", "seed", "device", "policy_kwargs", "use_sde", "_init_setup_model")
_REPLAY_NUMBERS = 1 << 23  # a replay buffer goes into every checkpoint


def settings(algo: str, **changes: Any) -> dict[str, Any]:
    """Return an algorithm's settings: its SB3 keywords, and `n_envs`, `net_arch` and so on."""
    if algo not in CLASSES:
        raise ValueError(unknown("algorithm", algo, CLASSES))
    known = [
        *_OURS,
        *(k for k in inspect.signature(CLASSES[algo]).parameters if k not in _RESERVED),
    ]
    for name in changes:
        if name not in known:
            raise ValueError(unknown(f"option of {algo}", name, known))
    return SETTINGS[algo] | changes


def make_model(algo: str, env: VecEnv, seed: int | None = None, **changes: Any) -> Any:
    """Return the untrained SB3 model that `train` uses, for a loop of your own.

    Its first policy is action 0, explored with standard deviation `std`.

    Args:
        algo: `"ppo"`, `"a2c"`, `"sac"` or `"td3"`.
        env: A scaled vector env.
        seed: SB3's seed.
        **changes: SB3's keywords, and `net_arch`, `activation` or `std`.
    """
    chosen = settings(algo, **changes)
    _, layers, activation, std = (chosen.pop(name) for name in _OURS)
    if activation not in ACTIVATIONS:
        raise ValueError(unknown("activation", activation, ACTIVATIONS))
    network = {"net_arch": layers, "activation_fn": ACTIVATIONS[activation]}
    network["optimizer_kwargs"] = {"fused": True}
    if algo in ("ppo", "a2c"):
        network["log_std_init"] = math.log(std)
    elif isinstance(env.action_space, gym.spaces.Discrete):
        raise ValueError(
            f"{algo} needs continuous actions, and these are discrete. Use ppo or a2c."
        )
    else:
        sizes = 2 * gym.spaces.flatdim(env.observation_space) + gym.spaces.flatdim(env.action_space)
        chosen.setdefault("buffer_size", _REPLAY_NUMBERS // sizes)
    model = CLASSES[algo](
        "MlpPolicy", env, policy_kwargs=network, seed=seed, device="cpu", **chosen
    )
    if algo in ("sac", "td3"):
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
            model.target_entropy = len(spread.bias) * math.log(std)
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
    else:
        modules = (
            [*model.actor.latent_pi, model.actor.mu] if isinstance(model, SAC) else model.actor.mu
        )
    return [module for module in modules if isinstance(module, torch.nn.Linear)]
