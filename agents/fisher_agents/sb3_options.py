"""Checks Stable-Baselines3's options, so that each is either honoured or refused.

SB3 itself ignores many bad values, or fails on them only in the middle of training. A keyword that
is in none of these tables is refused, so that a new one of SB3's cannot pass unread.
"""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.noise import ActionNoise

from fisher_gym.core.limits import count, flag, number

OFF_POLICY = ("sac", "td3")
_MOST = 1 << 30
_whole = partial(count, most=_MOST)
_amount = partial(number, least=0, most=1e12)
_positive = partial(number, least=1e-12, most=1e12)
_share = partial(number, least=0, most=1)


def _schedule(name: str, value: Any) -> None:
    if not callable(value):
        _amount(name, value)


def _optional(check: Callable[[str, Any], Any], name: str, value: Any) -> None:
    if value is not None:
        check(name, value)


def _instance(kind: Any, wanted: str, name: str, value: Any) -> None:
    if not (value is None or isinstance(value, kind)):
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def _buffer_class(name: str, value: Any) -> None:
    if not (value is None or (isinstance(value, type) and issubclass(value, BaseBuffer))):
        raise ValueError(f"{name} must be a buffer class, given to make_model, not {value!r}.")


def _entropy_weight(name: str, value: Any) -> None:
    if not re.fullmatch(r"auto(_[-+.\de]+)?", str(value)):
        _amount(name, value)


def _target_entropy(name: str, value: Any) -> None:
    if value != "auto":
        number(name, value, -1e12, 1e12)


def _train_freq(name: str, value: Any) -> None:
    frequency, unit = train_freq(value)
    _whole(name, frequency)
    if unit not in ("step", "episode"):
        raise ValueError(f'The unit of {name} must be "step" or "episode", not {unit!r}.')


def train_freq(value: Any) -> tuple[Any, Any]:
    """Return a frequency and its unit as the tuple that SB3 needs. JSON has only lists."""
    paired = isinstance(value, list | tuple) and len(value) == 2
    return (value[0], value[1]) if paired else (value, "step")


CHECKS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("n_envs", "n_steps", "n_epochs", "batch_size", "buffer_size"), _whole),
    **dict.fromkeys(("policy_delay", "target_update_interval", "stats_window_size"), _whole),
    **dict.fromkeys(("learning_starts", "verbose"), partial(_whole, least=0)),
    **dict.fromkeys(("gamma", "gae_lambda", "tau"), _share),
    **dict.fromkeys(("vf_coef", "target_policy_noise", "target_noise_clip"), _amount),
    **dict.fromkeys(("std", "actor_share", "max_grad_norm", "rms_prop_eps"), _positive),
    **dict.fromkeys(("learning_rate", "clip_range"), _schedule),
    **dict.fromkeys(("normalize_advantage", "use_rms_prop", "optimize_memory_usage"), flag),
    **dict.fromkeys(("rollout_buffer_class", "replay_buffer_class"), _buffer_class),
    "rollout_buffer_kwargs": partial(_instance, dict, "a dict"),
    "replay_buffer_kwargs": partial(_instance, dict, "a dict"),
    "action_noise": partial(_instance, ActionNoise, "an ActionNoise, given to make_model"),
    "tensorboard_log": partial(_instance, str, "a folder's path, as text"),
    "clip_range_vf": partial(_optional, _schedule),
    "target_kl": partial(_optional, _positive),
    "gradient_steps": partial(_whole, least=-1),
    "ent_coef": _entropy_weight,
    "target_entropy": _target_entropy,
    "train_freq": _train_freq,
}
REFUSED = {
    "policy": "the env decides the policy's class",
    "env": "the env is an argument of its own",
    "seed": "the seed is an argument of its own",
    "device": "networks this small are fastest on the CPU",
    "policy_kwargs": "use net_arch, activation and std",
    "_init_setup_model": "the model is always set up",
    **dict.fromkeys(
        ("use_sde", "sde_sample_freq", "use_sde_at_warmup"), "gSDE exploration is not supported"
    ),
}
# `train` keeps its own log and checkpoint, so it can take these only when they are switched off.
NOT_IN_TRAIN = {
    "tensorboard_log": "the log is in the run's folder, under training/tensorboard",
    "verbose": "progress goes to the progress bar and the run's TensorBoard log",
    "stats_window_size": "scores come from validation episodes, and not from SB3's window",
    "optimize_memory_usage": "a checkpoint holds the plain replay buffer",
}


def check_for_train(options: Mapping[str, Any]) -> None:
    """Refuse the options that only a loop of the user's own can honour."""
    for name, reason in NOT_IN_TRAIN.items():
        if options.get(name):
            raise ValueError(f"train cannot take {name}: {reason}. make_model can take it.")


def check_net_arch(algo: str, layers: Any) -> None:
    """Refuse layers that SB3 would misread. It takes a dict's unknown key for a linear network."""
    parts = ("pi", "qf" if algo in OFF_POLICY else "vf")
    if isinstance(layers, dict) and layers and set(layers) <= set(parts):
        networks = list(layers.values())
    else:
        networks = [] if layers is None else [layers]
    if not all(isinstance(network, list) for network in networks):
        raise ValueError(
            f"net_arch of {algo} must be a list of layer sizes, or a dict of such lists with the "
            f"keys {parts[0]} and {parts[1]}, not {layers!r}."
        )
    for network in networks:
        for size in network:
            count("A layer's size in net_arch", size, 1 << 16)


def check_together(algo: str, changes: Mapping[str, Any], chosen: Mapping[str, Any]) -> None:
    """Refuse a change that the other settings would leave without its documented effect."""
    learned_entropy = isinstance(chosen.get("ent_coef"), str)
    if learned_entropy and algo != "sac":
        raise ValueError(f"Only sac can learn ent_coef. For {algo}, give a number.")
    if "target_entropy" in changes and not learned_entropy:
        raise ValueError("target_entropy has an effect only with ent_coef=auto. Give both.")
    if "rms_prop_eps" in changes and not chosen["use_rms_prop"]:
        raise ValueError("rms_prop_eps has an effect only with use_rms_prop=true. Give both.")
    if algo == "td3" and {"std", "action_noise"} <= set(changes):
        raise ValueError("std sets the action_noise of td3. Give one or the other.")
    if chosen.get("replay_buffer_class") and chosen.get("n_steps", 1) > 1:
        raise ValueError("With a replay_buffer_class, put n_steps in replay_buffer_kwargs.")
    frequency, unit = train_freq(chosen.get("train_freq", 1))
    if unit == "episode" and chosen["n_envs"] > 1:
        raise ValueError("A train_freq in episodes needs n_envs=1.")
    updates, interval = chosen.get("gradient_steps", 1), chosen.get("target_update_interval", 1)
    if updates == -1 and unit == "step":
        updates = frequency * chosen["n_envs"]
    if updates % interval:
        raise ValueError(
            f"SB3 counts target_update_interval afresh after each rollout, so {interval} needs "
            "gradient_steps to be a multiple of it. Raise gradient_steps, or lower tau instead."
        )
