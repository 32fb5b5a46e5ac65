"""A run's whole state, in one safetensors file that is replaced in one step."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from fisher_agents import version1
from fisher_agents.agent import Arrays
from fisher_agents.record import FORMAT, Record
from fisher_agents.storage import packed, write_bytes


@dataclass
class Run:
    """How far a run has come.

    Attributes:
        record: The best agent's record.
        keywords: The env's keywords with the market's table, so that resuming needs no market.
        budget: The `steps` and `minutes` that the run may use; either may be `None`.
        spent: The `steps`, `seconds` and `cpu_seconds` that it has used.
        curve: `spent` and the validation score, at each validation.
        best: The best agent's `architecture` and `config`, beside its `weights`.
        values: The learner's JSON, beside its `arrays`.
    """

    record: Record
    keywords: dict[str, Any] = field(default_factory=dict)
    budget: dict[str, Any] = field(default_factory=dict)
    spent: dict[str, Any] = field(
        default_factory=lambda: {"steps": 0, "seconds": 0.0, "cpu_seconds": 0.0}
    )
    curve: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Any] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    weights: Arrays = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        steps, minutes = self.budget["steps"] or np.inf, self.budget["minutes"] or np.inf
        return min(max(self.spent["steps"] / steps, self.spent["seconds"] / 60 / minutes), 1.0)

    def write(self, path: Path) -> None:
        """Replace the checkpoint."""
        fields: dict[str, Any] = vars(self) | {"format": FORMAT, "record": self.record.model_dump()}
        tensors = {f"{part}/{k}": v for part in _PARTS for k, v in fields.pop(part).items()}
        tensors["json"] = np.frombuffer(json.dumps(fields).encode(), np.uint8)
        write_bytes(path, packed(tensors | {"checksum": _checksum(tensors)}))

    @classmethod
    def read(cls, path: Path) -> "Run":
        """Return the run in a checkpoint."""
        try:
            tensors = safetensors.numpy.load(path.read_bytes())
            if not np.array_equal(tensors.pop("checksum"), _checksum(tensors)):
                raise ValueError("it does not match its checksum")
            fields = json.loads(tensors.pop("json").tobytes())
            if (written := fields.pop("format")) not in (1, FORMAT):
                raise ValueError("another version of fisher-gym wrote it")
            run = cls(Record(**fields.pop("record")), **fields)
        except (safetensors.SafetensorError, ValueError, KeyError) as error:
            raise ValueError(
                f"The checkpoint {path} is damaged or unreadable: {error}. The saved agent does "
                "not depend on it. Copy it again, or train afresh in another folder."
            ) from None
        if written == 1:
            run.keywords = version1.env_keywords(run.record)
            run.record = version1.upgraded(run.record)
            run.record.options = version1.options_in_effect(run.record)
        for name, array in tensors.items():
            part, _, key = name.partition("/")
            getattr(run, part)[key] = array
        return run


_PARTS = ("weights", "arrays")


def _checksum(tensors: Arrays) -> Any:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
