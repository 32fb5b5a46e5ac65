"""Saved agents: a folder with `agent.json` and the safetensors file that it names.

The weights' file is named after its checksum. So replacing `agent.json` switches from one whole
agent to the next in a single step, and a changed byte is noticed. Neither file holds the
market's table.
"""

import contextlib
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import Field, ValidationError

from fisher_agents import format1
from fisher_agents.agent import TRANSFER, Agent, Arrays, architecture_class
from fisher_agents.checkpoint import CHECKPOINT, Checkpoint
from fisher_agents.files import packed, write_bytes
from fisher_agents.public_problem import PublicProblem
from fisher_agents.record import FORMAT, Record
from fisher_gym.core.problem import Problem
from fisher_gym.core.registry import make_problem, problem_under

MANIFEST = "agent.json"
SHIPPED = Path(__file__).parent / "shipped"  # each folder in it is a saved agent
_WEIGHTS = r"weights-[0-9a-f]{16}\.safetensors"
_REMEDY = "Copy the folder again, or go on training it with --resume."


class _Manifest(Record):
    format: int
    architecture: str
    config: dict[str, Any]
    weights: str = Field(pattern=f"^{_WEIGHTS}$")


def save(agent: Agent, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write an agent that has a `record` into a folder, whole or not at all."""
    folder = Path(folder)
    if (folder / MANIFEST).exists():
        if named_weights(folder) is None:
            raise FileExistsError(f"{folder / MANIFEST} is not a saved agent. Move it first.")
        if not overwrite:
            raise FileExistsError(
                f"{folder} holds an agent. Choose another, or pass overwrite=True."
            )
    write_agent(agent, folder)


def write_agent(agent: Agent, folder: Path) -> None:
    """Write an agent in place of the folder's."""
    if agent.record is None:
        raise ValueError("The agent has no record of its training. Set agent.record first.")
    data, old = packed(agent.weights), named_weights(folder)
    fields = {"format": FORMAT, "architecture": agent.architecture, "config": agent.config}
    fields |= {"weights": _file_name(data), **agent.record.model_dump()}
    fields["checksum"] = _checksum(fields)
    lines = (f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in fields.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    write_bytes(folder / _file_name(data), data, like=None if old is None else folder / old)
    write_bytes(folder / MANIFEST, text.encode())
    if old not in (None, fields["weights"]):
        (folder / str(old)).unlink(missing_ok=True)


def named_weights(folder: Path) -> str | None:
    """Return the weights' file that `agent.json` names, or `None` if it is no agent's."""
    try:
        name = json.loads((folder / MANIFEST).read_bytes())["weights"]
        return name if re.fullmatch(_WEIGHTS, name) else None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def load(folder: str | os.PathLike[str], env: Any = None, transfer: bool = False) -> Agent:
    """Return a saved agent as a policy. Loading runs no code from the folder, and needs no torch.

    Args:
        folder: What `train` or `save` wrote. It needs only `agent.json` and the weights.
        env: The env to act in; by default, the one that it was trained on. Its market or its
            forecast must be the agent's. The horizon, penalty and other keywords may differ.
            An agent that was trained on a family takes any market, and `default` by default.
        transfer: Allow another market, if its spaces have the same shapes, and let `compare`
            score the agent on another market or capacity per step.
    """
    folder = Path(folder)
    folder = folder.parent if folder.name == MANIFEST and folder.is_file() else folder
    manifest = read_manifest(folder)
    cls = architecture_class(manifest.architecture)
    weights = read_weights(folder / manifest.weights)
    problem = _training_problem(manifest, cls, folder) if env is None else problem_under(env)
    if problem.env_id != manifest.acts_in:
        raise ValueError(f"{folder} holds an agent for {manifest.acts_in}, not {problem.env_id}.")
    any_market = cls.any_market or manifest.across_markets
    if not (env is None or transfer or any_market or manifest.trained_on(problem)):
        raise ValueError(
            f"The agent in {folder} was trained on another market "
            f"({manifest.keywords.get('market')!r}), so it does not fit this one "
            f"({problem.market.name!r}): their buyers, supply or utility differ. Use it with its "
            f"own market, or train one for this. {TRANSFER}"
        )
    try:
        agent = cls(problem, weights, manifest.config)
    except (ValueError, KeyError, TypeError) as error:
        cause = f"It lacks {error}." if isinstance(error, KeyError) else str(error)
        raise ValueError(
            f"The agent in {folder} does not fit this market, or is damaged. {cause}"
        ) from None
    agent.record, agent.transfer = Record(**manifest.model_dump()), transfer
    return agent


def _training_problem(record: Record, cls: type[Agent], folder: Path) -> Problem:
    if record.across_markets:
        return make_problem(record.acts_in)
    if cls.needs_market:
        with contextlib.suppress(ValueError):  # the agent then asks for an env, if it must act
            return recorded_problem(record.env, _whole_keywords(record, folder))
    if record.constants:
        return PublicProblem(record.env, record.constants)
    return recorded_problem(record.env, record.keywords)


def _whole_keywords(record: Record, folder: Path) -> dict[str, Any]:
    """Return the env's keywords with their tables, if the agent is still in its run's folder."""
    if (folder / CHECKPOINT).is_file():
        with contextlib.suppress(ValueError):  # a preset's name needs no checkpoint
            past = Checkpoint.read(folder / CHECKPOINT)
            if past.record.keywords == record.keywords:
                return past.keywords
    return record.keywords


def recorded_problem(env_id: str, keywords: dict[str, Any]) -> Problem:
    """Return the problem of an env's recorded keywords."""
    try:
        return make_problem(env_id, **keywords)
    except (ValueError, TypeError, OSError) as error:
        raise ValueError(
            f"The agent's env cannot be made again from its record. {error} "
            "If its market or family is code, such as a sampler, pass it again."
        ) from None


def _file_name(data: bytes) -> str:
    return f"weights-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"


def _checksum(fields: dict[str, Any]) -> str:
    """Return a checksum of the values, whatever an editor does to their order and spelling."""
    values = json.loads(json.dumps(fields), parse_int=float)
    values.pop("checksum", None)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def read_manifest(folder: Path) -> _Manifest:
    """Return a folder's `agent.json`, checked and in today's format."""
    path = folder / MANIFEST
    if not path.is_file():
        raise ValueError(
            f"{folder} is not a saved agent: give the folder, with its {MANIFEST}, that train "
            "wrote. SB3's .zip files run code when loaded, so load those yourself and pass the "
            "model. The shipped agents are PretrainedAgent(env) and UniversalAgent(env)."
        )
    try:
        fields = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}. {_REMEDY}") from None
    if (
        isinstance(fields, dict)
        and type(fields.get("format")) is int
        and fields["format"] not in (1, FORMAT)
    ):
        raise ValueError(
            f"{path} has format {fields['format']!r}, and this fisher-gym reads up to {FORMAT}. "
            "Upgrade fisher-gym."
        )
    try:
        manifest = _Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        raise ValueError(f"{path} is damaged at {place}: {first['msg']}. {_REMEDY}") from None
    if manifest.format == 1:
        if format1.contradicts(manifest.config, manifest):
            raise ValueError(f"{path} is damaged: its config contradicts its training. {_REMEDY}")
        return format1.upgraded(manifest)
    if fields.get("checksum") != _checksum(fields):
        raise ValueError(f"{path} was edited or damaged: it does not match its checksum. {_REMEDY}")
    return manifest


def read_weights(path: Path) -> Arrays:
    """Return the arrays in a weights' file, if it is whole."""
    if not path.is_file():
        raise ValueError(f"The agent's weights, {path}, are missing. {_REMEDY}")
    data = path.read_bytes()
    if _file_name(data) != path.name:
        raise ValueError(f"{path} is damaged: it does not match its checksum. {_REMEDY}")
    try:
        weights = safetensors.numpy.load(data)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}. {_REMEDY}") from None
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError(f"{path} holds NaN or infinity. Train the agent again.")
    return weights
