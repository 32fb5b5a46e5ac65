"""Reads and writes the insides of a Stable-Baselines3 model, since its own `save` is a pickle.

No other file touches a model's private fields. A test fails if one of them moves.
"""

from typing import Any

import numpy as np
import torch

from fisher_agents.agent import Arrays
from fisher_agents.checkpoint import under

_REPLAY = ("observations", "next_observations", "actions", "rewards", "dones")


def start_from(model: Any, observations: Any) -> None:
    """Let the next rollout go on from the episodes in progress, where SB3 would reset its envs."""
    model._last_obs = observations
    model._last_episode_starts = np.zeros(model.n_envs, bool)


def state(model: Any) -> tuple[Arrays, dict[str, Any]]:
    """Return the networks, the optimisers, the counters and any replay buffer."""
    tensors = _parameters(model)
    for name, optimizer in _optimizers(model).items():
        for i, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"{name}/{i}/{key}": value for key, value in moments.items()}
    arrays = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    values = {"steps": model.num_timesteps, "updates": model._n_updates}
    if replay := getattr(model, "replay_buffer", None):
        arrays |= {f"replay/{name}": getattr(replay, name)[: replay.size()] for name in _REPLAY}
        values |= {"position": replay.pos, "full": replay.full}
    return arrays, values


def restore(model: Any, arrays: Arrays, values: dict[str, Any]) -> None:
    """Put back what `state` returned."""
    for name, parameter in _parameters(model).items():
        parameter.data.copy_(torch.tensor(arrays[name]))
    for name, optimizer in _optimizers(model).items():
        moments: dict[int, Any] = {}
        for key, array in under(f"{name}/", arrays).items():
            i, moment = key.split("/")
            moments.setdefault(int(i), {})[moment] = torch.tensor(array)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    model.num_timesteps, model._n_updates = values["steps"], values["updates"]
    if replay := getattr(model, "replay_buffer", None):
        replay.pos, replay.full = values["position"], values["full"]
        for name in _REPLAY:
            getattr(replay, name)[: replay.size()] = arrays[f"replay/{name}"]


def _parameters(model: Any) -> dict[str, Any]:
    entropy = getattr(model, "log_ent_coef", None)
    return model.policy.state_dict() | ({} if entropy is None else {"entropy": entropy})


def _optimizers(model: Any) -> dict[str, Any]:
    owners = {name: getattr(model, name, None) for name in ("policy", "actor", "critic")}
    found = {name: getattr(owner, "optimizer", None) for name, owner in owners.items()}
    found["entropy"] = getattr(model, "ent_coef_optimizer", None)
    return {name: optimizer for name, optimizer in found.items() if optimizer is not None}
