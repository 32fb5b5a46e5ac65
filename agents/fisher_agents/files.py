"""Writes the files of agents and runs, each in one step."""

import os
import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy

from fisher_agents.agent import Arrays
from fisher_gym.core.files import staged


def packed(arrays: Arrays) -> bytes:
    """Return arrays as a safetensors file, which takes their memory to be in C order."""
    return safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})


def write_bytes(path: Path, data: bytes, like: Path | None = None) -> None:
    """Replace a file in one step, once it is on the disk. A new one gets `like`'s permissions."""
    with staged(path) as scratch, scratch.open("wb") as file:
        if like is not None and like.exists():
            shutil.copymode(like, scratch)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
