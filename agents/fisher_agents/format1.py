"""Reads format 1, whose records held the market's whole table and had no checksum."""

import contextlib
from typing import Any, TypeVar

from fisher_agents.agent import Arrays
from fisher_agents.public_problem import public_constants
from fisher_agents.record import Record, fingerprint, without_tables
from fisher_gym.core.fingerprint import table_fingerprint
from fisher_gym.core.registry import make_problem

_Record = TypeVar("_Record", bound=Record)
_UNUSED = ("action_noise", "sde_sample_freq", "use_sde_at_warmup")
_UNUSED_IF_ON = ("stats_window_size", "tensorboard_log", "verbose")
# The defaults of format 1 that have changed since.
_OFF_POLICY = {"gamma": 0.98, "n_steps": 1, "learning_rate": 1e-3, "std": 0.2, "tau": 0.2}
_OFF_POLICY |= {"n_envs": 128, "batch_size": 512, "actor_share": 1.0}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "ppo": {"network": "mlp"},
    "sac": _OFF_POLICY | {"ent_coef": 0.005},
    "td3": _OFF_POLICY | {"policy_delay": 4, "target_policy_noise": 0.03, "target_noise_clip": 0.1},
}


def upgraded(old: _Record) -> _Record:
    """Return a record of format 1 as it would be written today."""
    market, constants = old.keywords.get("market", "default"), {}
    if isinstance(market, dict):
        mark = table_fingerprint(market)
    elif str(market).startswith("<"):  # a market that is code left only its fingerprint
        mark = market
    else:
        problem = make_problem(old.env, market=market)
        mark = fingerprint(problem, problem.market)
    with contextlib.suppress(ValueError):  # then `load` needs an env, as it did in format 1
        constants = public_constants(make_problem(old.env, **env_keywords(old)))
    keywords = without_tables(old.keywords)
    return old.model_copy(
        update={"keywords": keywords, "fingerprint": mark, "constants": constants}
    )


def env_keywords(old: Record) -> dict[str, Any]:
    """Return the env's keywords less `replay`, which training never used and the env may refuse."""
    return old.keywords | {"replay": False} if "replay" in old.keywords else old.keywords


def contradicts(config: dict[str, Any], old: Record) -> bool:
    """Return whether a network's config is not the one that its training gave it."""
    usual = "tanh" if old.algorithm == "es" else "relu"
    trained = old.transforms | {"activation": old.options.get("activation", usual)}
    return any(config.get(key, value) != value for key, value in trained.items())


def options_in_effect(old: Record, arrays: Arrays) -> dict[str, Any]:
    """Return the options as they acted on a run, given its learner's arrays.

    Some that were misread are now refused, and some defaults have changed.
    """
    options = {name: value for name, value in old.options.items() if name not in _UNUSED}
    options = {k: value for k, value in options.items() if not (k in _UNUSED_IF_ON and value)}
    for name in {"normalize_advantage", "use_rms_prop"} & set(options):
        options[name] = bool(options[name])
    if not options.get("use_rms_prop"):
        options.pop("rms_prop_eps", None)
    if not str(options.get("ent_coef")).startswith("auto"):
        options.pop("target_entropy", None)
    if options.get("gradient_steps", 1) % options.get("target_update_interval", 1):
        del options["target_update_interval"]
    if old.env == "BanditKnapsack-v0":
        options.pop("std", None)
    layers = options.get("net_arch")
    if isinstance(layers, list) and layers and isinstance(layers[0], dict):
        layers = layers[0]
    if isinstance(layers, dict):
        read = ("pi", "qf" if old.algorithm in ("sac", "td3") else "vf")
        options["net_arch"] = {part: layers[part] for part in read if part in layers} or []
    if "replay/observations" in arrays:
        _, _, inputs = arrays["replay/observations"].shape
        _, _, outputs = arrays["replay/actions"].shape
        options.setdefault("buffer_size", (1 << 22) // (2 * inputs + outputs))
    return _DEFAULTS.get(old.algorithm, {}) | options
