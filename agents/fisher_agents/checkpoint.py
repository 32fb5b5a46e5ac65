"""All that a run needs in order to go on, in one safetensors file that is replaced in one step."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.numpy

from fisher_agents import format1
from fisher_agents.agent import Arrays
from fisher_agents.files import packed, write_bytes
from fisher_agents.record import FORMAT, Record

CHECKPOINT = "training/checkpoint.safetensors"


class Effort(NamedTuple):
    """What a run has used."""

    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class Budget(NamedTuple):
    """What a run may use. It ends at whichever limit comes first."""

    steps: int | None = None
    minutes: float | None = None

    def share(self, spent: Effort) -> float:
        """Return the share of the budget that is spent."""
        steps, minutes = self.steps or math.inf, self.minutes or math.inf
        return min(max(spent.steps / steps, spent.seconds / 60 / minutes), 1.0)


class Point(NamedTuple):
    """One validation of a run."""

    effort: Effort
    score: float


@dataclass(frozen=True)
class Checkpoint:
    """A run at one moment.

    Attributes:
        record: The best agent's record, with the whole run's effort.
        architecture: The best agent's, as are `config` and `weights`.
        keywords: The env's keywords with the market's table, so that resuming needs no market.
        arrays: The learner's state, with its JSON in `values`.
        replaces: The weights' file of the agent that was in the folder just before this one.
    """

    record: Record
    architecture: str
    config: dict[str, Any]
    weights: Arrays
    keywords: dict[str, Any]
    budget: Budget
    curve: list[Point]
    arrays: Arrays
    values: dict[str, Any]
    replaces: str | None

    def write(self, path: Path) -> None:
        """Replace the file."""
        score = self.record.validation["score"]
        fields = {
            "format": FORMAT,
            "record": self.record.model_dump(),
            "best": {"architecture": self.architecture, "config": self.config},
            "keywords": self.keywords,
            "budget": self.budget._asdict(),
            "curve": [point.effort._asdict() | {score: point.score} for point in self.curve],
            "values": self.values,
            "replaces": self.replaces,
        }
        tensors = {f"weights/{name}": array for name, array in self.weights.items()}
        tensors |= {f"arrays/{name}": array for name, array in self.arrays.items()}
        tensors["json"] = np.frombuffer(json.dumps(fields).encode(), np.uint8)
        write_bytes(path, packed(tensors | {"checksum": _checksum(tensors)}))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the checkpoint in a file of any format."""
        try:
            tensors = safetensors.numpy.load(path.read_bytes())
            if not np.array_equal(tensors.pop("checksum"), _checksum(tensors)):
                raise ValueError("it does not match its checksum")
            fields = json.loads(tensors["json"].tobytes())
            if fields["format"] not in (1, FORMAT):
                raise ValueError("another version of fisher-gym wrote it")
            record = Record(**fields["record"])
        except (safetensors.SafetensorError, ValueError, KeyError) as error:
            raise ValueError(
                f"The checkpoint {path} is damaged or unreadable: {error}. The saved agent does "
                "not depend on it. Copy it again, or train afresh in another folder."
            ) from None
        if fields["format"] == 1:
            fields["keywords"] = format1.env_keywords(record)
            record = format1.upgraded(record)
            record.options = format1.options_in_effect(record, under("arrays/", tensors))
        score = record.validation["score"]
        return cls(
            record=record,
            **fields["best"],
            weights=under("weights/", tensors),
            keywords=fields["keywords"],
            budget=Budget(**fields["budget"]),
            curve=[Point(score=row.pop(score), effort=Effort(**row)) for row in fields["curve"]],
            arrays=under("arrays/", tensors),
            values=fields["values"],
            replaces=fields.get("replaces"),
        )


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose names start with a prefix, by the rest of their names."""
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}


def _checksum(tensors: Arrays) -> Any:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
