"""What lies around and inside a user's env: Gymnasium's and SB3's wrappers and vector envs."""

import math
import re
from typing import Any

import gymnasium as gym

# Wrappers go by name, which is all that a worker process can safely send of them.
_WATCHING = {
    "Autoreset",
    "DataCollector",
    "DictInfoToList",
    "HumanRendering",
    "Monitor",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "VecCheckNan",
    "VecMonitor",
    "VecVideoRecorder",
}
_SCALING = {"Scaled", "ScaledEnv", "ScaledVector"}
_PLAIN = {"ProblemEnv", "PrivateEnv", "FamilyEnv"}
_TIME_LIMITS = {"TimeLimit", "PatchedTimeLimit"}  # importing RL Zoo swaps in the second
_LIBRARIES = {"fisher_agents", "fisher_gym", "gymnasium", "stable_baselines3"}
_PLAYING = {"reset", "step", "step_async", "step_by", "step_wait"}
DIFFERING = "The sub-environments differ in their market or keywords. Give one env at a time."


def layers(env: Any) -> list[Any]:
    """Return an env and each env that it wraps, outermost first, up to any sub-environments."""
    if isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        return [env, *layers(env.env)]
    return [env, *layers(env.venv)] if hasattr(env, "venv") else [env]


def attributes(env: Any, name: str) -> list[Any]:
    """Return an attribute of the outermost layer that has it, or else of each sub-environment."""
    for layer in layers(env):
        if name in getattr(layer, "__dict__", ()):
            return [getattr(layer, name)]
    return list(layer.get_attr(name)) if hasattr(layer, "get_attr") else []


def acting_wrappers(env: Any) -> list[str]:
    """Return the names of the wrappers that may change an episode, other than our own scaling.

    A subclass of our env that plays in its own way counts as a wrapper.
    """
    names = _names(env)
    limits = [name for name in names if name in _TIME_LIMITS]
    if len(limits) == 1:
        horizon = getattr(attributes(env, "problem")[0], "n", math.inf)  # a family has none
        if min(attributes(env, "_max_episode_steps")) >= horizon:
            names.remove(*limits)
    return [name for name in names if name not in _WATCHING | _SCALING | _PLAIN]


def switches(env: Any) -> dict[str, bool]:
    """Return which transforms a scaled env applies. For a plain env or an id, return nothing."""
    if _SCALING.isdisjoint(_names(env)):
        return getattr(layers(env)[-1], "switches", {})  # SB3's native env scales by itself
    first, *others = attributes(env, "switches")
    if any(other != first for other in others):
        raise ValueError(DIFFERING)
    return first


def can_ask_each(env: Any) -> bool:
    """Return whether this innermost layer is a vector of sub-environments that still answer."""
    workers_gone = hasattr(env, "processes") and env.closed
    return hasattr(env, "get_attr") and not hasattr(env, "problem") and not workers_gone


def _names(env: Any) -> list[str]:
    """Return the class names of an env's wrappers, then of all its sub-environments' layers."""
    *outer, inner = layers(env)
    names = [type(layer).__name__ for layer in outer]
    if hasattr(inner, "problem"):
        names += _overriding(inner)
    elif can_ask_each(inner):
        ask_each = getattr(inner, "call", None) or inner.env_method
        # Each reads like <Monitor<ProblemEnv<FisherMarket-v0>>> or <Monitor<ProblemEnv instance>>.
        for text in dict.fromkeys(ask_each("__str__")):
            names += re.findall(r"<(\w+)(?=<| instance)", text)
    return names


def _overriding(env: Any) -> list[str]:
    """Return the names of the user's classes, or patched methods, that replace how an env plays."""
    own = [cls for cls in type(env).__mro__ if cls.__module__.partition(".")[0] not in _LIBRARIES]
    subclasses = [cls.__name__ for cls in own if _PLAYING & vars(cls).keys()]
    return subclasses + [f"a patched {method}" for method in sorted(_PLAYING & vars(env).keys())]
