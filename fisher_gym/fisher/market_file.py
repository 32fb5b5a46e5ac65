"""A market as a plain dict, and the JSON and TOML files that hold one."""

import difflib
import json
import os
import re
import reprlib
import tomllib
import unicodedata
from collections.abc import Callable, Mapping, Sized
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tomli_w
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictFloat,
    Tag,
    ValidationError,
)

from fisher_gym.core.files import staged
from fisher_gym.core.limits import MAX_CELLS, count
from fisher_gym.core.tables import read_text
from fisher_gym.fisher.labels import with_labels

VERSION = 1
_MAX_BYTES = 5 * MAX_CELLS


def _form(value: Any) -> str:
    if isinstance(value, list | tuple | range):
        first = value[0] if value else None
        return "rows" if isinstance(first, Sized) and not isinstance(first, str) else "row"
    return "array" if hasattr(value, "__array__") or isinstance(value, Mapping) else "number"


def _name(name: Any) -> Any:
    return unicodedata.normalize("NFC", str(name)) if isinstance(name, str | Integral) else name


_Row = Annotated[list[StrictFloat], Field(fail_fast=True)]
_Numbers = Annotated[
    Annotated[Any, Tag("array")]  # Market checks these whole, not element by element
    | Annotated[StrictFloat, Tag("number")]
    | Annotated[_Row, Tag("row")]
    | Annotated[list[_Row], Field(fail_fast=True), Tag("rows")],
    Discriminator(_form),
]
_Name = Annotated[str, BeforeValidator(_name)]


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    utility: str | None = None
    rho: StrictFloat | None = None
    goods: list[_Name] | None = None
    supply: _Numbers | None = None
    buyers: list[_Name] | None = None
    budgets: _Numbers | None = None
    probabilities: _Numbers | None = None
    counts: _Numbers | None = None
    utilities: _Numbers


def checked_fields(mapping: Mapping[str, Any]) -> dict[str, Any]:
    """Return `Market`'s keyword arguments from a plain dict whose keys, types and version fit."""
    if not isinstance(mapping, Mapping):
        raise ValueError(
            f"A market needs keys such as 'utilities', not a {type(mapping).__name__}."
        )
    given = dict(mapping)
    version = given.pop("version", 1)
    if isinstance(version, float) and version.is_integer():
        version = int(version)
    if count("version", version, np.inf) > VERSION:
        raise ValueError(
            f"This market has format version {version}, and this fisher-gym reads up to version "
            f"{VERSION}. Upgrade fisher-gym."
        )
    try:
        fields = {key: value for key, value in _Fields.model_validate(given) if value is not None}
    except ValidationError as error:
        # An unknown key, often a misspelt one, explains a missing key.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise ValueError(_explain(problem)) from None
    _check_row_lengths(fields)
    return with_labels(fields)


def table_fields(source: Any) -> dict[str, Any]:
    """Return `Market`'s keyword arguments from a table. Only a table needs pandas imported."""
    from fisher_gym.fisher import market_table

    return market_table.table_fields(source)


def read_fields(
    path: str | os.PathLike[str], check: Callable[[Any], dict[str, Any]] = checked_fields
) -> dict[str, Any]:
    """Return `Market`'s keyword arguments from a JSON or TOML file, or else from a table."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".json", ".toml"):
        return table_fields(path)
    count(f"{path}: the size in bytes", path.stat().st_size, _MAX_BYTES, least=0)
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise ValueError(f"{path} is empty. A market needs at least 'utilities'.")
    try:
        if suffix == ".toml":
            return check(tomllib.loads(text))
        return check(json.loads(text, object_pairs_hook=_without_duplicates))
    except (json.JSONDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f"{path} is not valid {suffix[1:].upper()}: {error}{_excerpt(text, str(error))}. "
            "Mend it there, or check whether the file is truncated."
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def write_fields(
    fields: Mapping[str, Any], path: str | os.PathLike[str], overwrite: bool = False
) -> None:
    """Write a market's fields as JSON or TOML, by the suffix. Every float reads back exactly."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".json", ".toml"):
        raise ValueError(f"A market is saved as .json or .toml. Rename {path} to end in one.")
    if not overwrite and Path(path).is_file() and Path(path).stat().st_size:
        try:
            read_fields(path)
        except ValueError:
            raise FileExistsError(
                f"{path} exists, and holds no market. Choose another name, or pass "
                "overwrite=True to replace it."
            ) from None
    plain = {"version": VERSION} | {
        key: np.asarray(value).tolist() if hasattr(value, "__array__") else value
        for key, value in checked_fields(fields).items()
    }
    if suffix == ".toml":
        text = tomli_w.dumps(plain)
    else:
        entries = ",\n".join(f'  "{key}": {_json(value)}' for key, value in plain.items())
        text = f"{{\n{entries}\n}}\n"
    with staged(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _json(value: Any) -> str:
    """Return JSON with a line for each row of a matrix, rather than for each number."""
    if _form(value) == "rows":
        return "[\n    " + ",\n    ".join(map(_json, value)) + "\n  ]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _excerpt(text: str, message: str) -> str:
    """Quote the text round the place in a parser's message, which shows invisible characters."""
    if not (place := re.search(r"line (\d+),? column (\d+)", message)):
        return ""
    line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
    return f", near {line[max(column - 20, 0) : column + 20]!r}"


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"The key {key!r} is a duplicate. Keep one.")
        found[key] = value
    return found


def _check_row_lengths(fields: dict[str, Any]) -> None:
    for key, rows in fields.items():
        for i, row in enumerate(rows if _form(rows) == "rows" else ()):
            if len(row) != len(rows[0]):
                raise ValueError(
                    f"{key}[{i}] has {len(row)} numbers, but {key}[0] has {len(rows[0])}. Make the "
                    "rows equally long."
                )


def _explain(problem: Mapping[str, Any]) -> str:
    key, *inner = problem["loc"]
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        known = [*_Fields.model_fields, "version"]
        close = difflib.get_close_matches(str(key).lower(), known, n=1)
        fix = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(known)}."
        return f"A market has no key {key!r}. {fix}"
    if problem["type"] == "missing":
        return f"The market lacks {key!r}: a row per buyer, with a number for each good."
    place = key + "".join(f"[{step}]" for step in inner if isinstance(step, int))
    rule = problem["msg"].replace("Input should be a valid", "It must be a")
    if inner == ["number"]:
        rule += " or a list of numbers"
    return f"{place} is {reprlib.repr(problem['input'])}. {rule}."
