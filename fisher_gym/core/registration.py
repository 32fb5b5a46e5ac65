"""Registers problems with Gymnasium by name alone, so that `import fisher_gym` loads no Numba."""

import gymnasium as gym

PROBLEMS: dict[str, str] = {}
FOR_TRAINING: dict[str, str] = {}
_SINGLE, _VECTOR = "fisher_gym.core.env:ProblemEnv", "fisher_gym.core.vector:ProblemVectorEnv"


def register_problem(env_id: str, entry_point: str) -> None:
    """Register `Name-v0` and `NameScaled-v0`, single and vector, for a `"module:Class"`."""
    PROBLEMS[env_id] = entry_point
    _register(env_id, env_id, _SINGLE, _VECTOR)
    scaled = "fisher_gym.core.wrappers:scaled_env", "fisher_gym.core.wrappers:scaled_vector_env"
    _register(env_id.replace("-v", "Scaled-v"), env_id, *scaled)


def register_training_env(env_id: str, entry_point: str, single: str) -> None:
    """Register a problem that is shaped already and is not scored, with its own single env."""
    FOR_TRAINING[env_id] = entry_point
    _register(env_id, env_id, single, _VECTOR)


def _register(name: str, env_id: str, single: str, vector: str) -> None:
    gym.register(
        name,
        entry_point=single,
        vector_entry_point=vector,
        kwargs={"problem": env_id},
        # The env checks its own input and order of calls, at a fraction of the wrappers' cost.
        order_enforce=False,
        disable_env_checker=True,
    )
