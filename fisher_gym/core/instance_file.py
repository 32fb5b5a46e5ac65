"""The JSON and TOML files that hold a market's fields."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from fisher_gym.core import tables
from fisher_gym.core.files import staged
from fisher_gym.core.limits import MAX_CELLS, count

Fields = dict[str, Any]

VERSION = 1
SUFFIXES = (".json", ".toml")
_MAX_BYTES = 5 * MAX_CELLS


def read_file(path: Path) -> Any:
    """Return what a JSON or TOML file holds."""
    count(f"{path}: the size in bytes", path.stat().st_size, _MAX_BYTES, least=0)
    text = tables.read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise ValueError(f"{path} is empty. Save it again.")
    try:
        if path.suffix.lower() == ".toml":
            return tomllib.loads(text)
        return json.loads(text, object_pairs_hook=_without_duplicates)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not valid {path.suffix[1:].upper()}: {error}{_excerpt(text, str(error))}. "
            "Mend it there, or check whether the file is truncated."
        ) from None


def current_fields(stored: Any) -> Fields:
    """Return the fields of a dict or a file, if this release reads its format's version."""
    if not isinstance(stored, Mapping):
        raise ValueError(f"A market needs keys, not a {type(stored).__name__}.")
    fields = dict(stored)
    version = fields.pop("version", 1)
    if isinstance(version, float) and version.is_integer():
        version = int(version)
    if count("version", version, np.inf) > VERSION:
        raise ValueError(
            f"This market has format version {version}, and this fisher-gym reads up to version "
            f"{VERSION}. Upgrade fisher-gym."
        )
    return fields


def write_file(fields: Fields, path: Path) -> None:
    """Write fields of JSON's types, as JSON or TOML by the suffix. Floats read back exactly."""
    fields = {"version": VERSION} | fields
    if path.suffix.lower() == ".toml":
        text = tomli_w.dumps(fields)
    else:
        entries = ",\n".join(f'  "{key}": {_json(value)}' for key, value in fields.items())
        text = f"{{\n{entries}\n}}\n"
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _json(value: Any) -> str:
    """Return JSON with a line for each row of a matrix, rather than for each number."""
    if isinstance(value, list) and isinstance(value[0], list):
        return "[\n    " + ",\n    ".join(map(_json, value)) + "\n  ]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _excerpt(text: str, message: str) -> str:
    """Quote the text round the place in a parser's message, which shows invisible characters."""
    if not (place := re.search(r"line (\d+),? column (\d+)", message)):
        return ""
    line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
    return f", near {line[max(column - 20, 0) : column + 20]!r}"


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Fields:
    found: Fields = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is a duplicate")
        found[key] = value
    return found
