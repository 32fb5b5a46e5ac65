"""Tells apart the forms in which users give a market: a dict, a DataFrame or a path."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from fisher_gym.core.errors import unknown

Fields = dict[str, Any]
Reader = Callable[[Any], Fields]


def source_fields(
    source: Any, presets: Iterable[str], from_dict: Reader, from_table: Reader, from_file: Reader
) -> Fields:
    """Return the fields of a market that is no preset. A file lends the market its name."""
    if isinstance(source, Mapping):
        return from_dict(source)
    if hasattr(source, "columns"):
        return from_table(source)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            "A market is a preset's name, a path, a DataFrame or a dict, not "
            f"{type(source).__name__}. Put an array in a dict, under a key such as 'utilities'."
        )
    path = Path(source)
    if not path.suffix and not path.exists():
        raise ValueError(f"{unknown('market', str(source), presets)} Or give a file's path.")
    if not path.exists():
        raise FileNotFoundError(f"There is no market file at {path.absolute()}. Check the path.")
    read = from_file if path.suffix.lower() in (".json", ".toml") else from_table
    return {"name": path.stem, **read(path)}
