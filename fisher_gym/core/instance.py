"""A market of any problem: how it is loaded, saved and recorded."""

import copy
import inspect
import logging
import os
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from fisher_gym.core import tables
from fisher_gym.core.errors import check_keywords, unknown
from fisher_gym.core.fingerprint import table_fingerprint
from fisher_gym.core.formatting import printable
from fisher_gym.core.instance_file import SUFFIXES, Fields, current_fields, read_file, write_file
from fisher_gym.core.read_only import ReadOnly

_log = logging.getLogger(__name__)


class Instance(ReadOnly):
    """A market whose constructor checks its fields, and keeps each under its own name.

    Attributes:
        presets: What returns each preset's fields, by name.
        table_reader: The `"module:function"` that returns the fields in a table file or a
            DataFrame. It is imported on first use, because only a table needs pandas.
        row_names: The field that names the rows. Records leave it out.
        preset: The preset that this market is, unchanged, if any.
    """

    presets: ClassVar[Mapping[str, Callable[[], Fields]]]
    table_reader: ClassVar[str]
    row_names: ClassVar[str | None] = None
    name: str
    preset: str | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self).pop("preset", None)  # a changed market must not be recorded by that name
        super().__setattr__(name, value)

    @classmethod
    def load(cls, source: Any, changes: Fields | None = None, **how: Any) -> Self:
        """Return the market of a preset's name, a file, a DataFrame or a plain dict.

        Args:
            source: One of those, or a market. A file lends the market its name.
            changes: Fields that replace the source's, unless they are `None`.
            **how: How to read a table: `buyer`, `good`, `value`, `budget`, `date`, `dayfirst`,
                `goods`, `ignore`, `missing`, `drop_empty`, `encoding`, `separator`, `sheet` and
                `names`.
        """
        changes = _given(changes or {})
        source, how = cls._with_options(source, how)
        preset = isinstance(source, str) and source in cls.presets
        in_memory = preset or isinstance(source, cls | Mapping) or hasattr(source, "columns")
        path = None if in_memory else cls._existing_file(source)
        is_table = cls.is_table(source)
        if path and not is_table:
            source = read_file(path)
        if cls._is_nested(source):
            is_table, source = True, tables.Nested(source, str(path or "The dict"))
        if is_table:
            named = {"name": path.stem} if path else {}
            return cls._of(named | pkgutil.resolve_name(cls.table_reader)(source, **how) | changes)
        if how:
            raise ValueError(f"The market is no table, so {', '.join(how)} cannot apply to it.")
        if path:
            return cls._of_file(path, source, changes)
        if isinstance(source, cls):
            return cls._of(source.to_dict() | changes) if changes else source
        if preset:
            market = cls._of({"name": source} | cls.presets[source]() | changes)
            market.preset = None if changes else source
            return market
        return cls._of(current_fields(source) | changes)

    @classmethod
    def _with_options(cls, source: Any, how: Fields) -> tuple[Any, Fields]:
        """Apply the options to a source that takes them but is no table. Return any left over."""
        return source, how

    @classmethod
    def _of_file(cls, path: Path, stored: Any, changes: Fields) -> Self:
        try:
            market = cls._of({"name": path.stem} | _given(current_fields(stored)) | changes)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        _log.info(printable(f"Read {path}: {market._contents(stored)}."))
        return market

    def _contents(self, stored: Fields) -> str:
        """Say what this market took from a file."""
        shapes = {key: np.shape(value) for key, value in self._fields().items() if key in stored}
        return ", ".join(f"{k} ({' by '.join(map(str, s))})" if s else k for k, s in shapes.items())

    @classmethod
    def _is_nested(cls, stored: Any) -> bool:
        """Tell whether this is a dict of dicts, whose keys are users' names and not our fields."""
        fields = inspect.signature(cls).parameters.keys() - {"name"}  # pandas may write that one
        if not isinstance(stored, Mapping) or fields & stored.keys():
            return False
        if not all(isinstance(row, Mapping) for row in stored.values()):
            return False
        # Deeper cells are rather those of a misspelt field.
        cells = (cell for row in stored.values() for cell in row.values())
        return any(not isinstance(cell, Mapping | list) for cell in cells)

    @classmethod
    def is_table(cls, source: Any) -> bool:
        """Tell whether `source` is a DataFrame, or the path of a table."""
        if not isinstance(source, str | os.PathLike):
            return hasattr(source, "columns")
        path = Path(source)
        return source not in cls.presets and path.exists() and path.suffix.lower() not in SUFFIXES

    @classmethod
    def _existing_file(cls, source: Any) -> Path:
        if not isinstance(source, str | os.PathLike):
            raise ValueError(
                "A market is a preset's name, a path, a DataFrame or a dict, not "
                f"{type(source).__name__}. Put an array in a dict, under a key such as 'utilities'."
            )
        if (path := Path(source)).exists():
            return path
        if not path.suffix:
            raise ValueError(f"{unknown('market', str(source), cls.presets)} Or give a path.")
        raise FileNotFoundError(f"There is no market file at {path.absolute()}. Check the path.")

    @classmethod
    def _of(cls, fields: Fields) -> Self:
        return cls(**cls._checked_keys(fields))

    @classmethod
    def _checked_keys(cls, fields: Fields) -> Fields:
        check_keywords(cls, fields, "key")  # first, since a misspelt key explains a missing one
        for key, parameter in inspect.signature(cls).parameters.items():
            if parameter.default is parameter.empty and fields.get(key) is None:
                raise ValueError(f"The market lacks {key!r}. Add that key.")
        return _given(fields)

    def _fields(self) -> Fields:
        """Return the constructor's arguments that make this market again."""
        return {key: getattr(self, key) for key in inspect.signature(type(self)).parameters}

    def to_dict(self) -> Fields:
        """Return the market as a plain dict of JSON's types."""
        return {k: np.asarray(v, object).tolist() for k, v in _given(self._fields()).items()}

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the market to a JSON or TOML file, which `load` reads back exactly.

        It replaces a market's file, and any other file only with `overwrite`.
        """
        path = Path(path)
        if path.suffix.lower() not in SUFFIXES:
            raise ValueError(f"A market is saved as .json or .toml. Rename {path} to end in one.")
        if not overwrite and path.is_file() and path.stat().st_size:
            try:
                self._checked_keys(current_fields(read_file(path)))
            except ValueError:
                raise FileExistsError(
                    f"{path} exists, and holds no market. Choose another name, or pass "
                    "overwrite=True to replace it."
                ) from None
        write_file(self.to_dict(), path)

    def fingerprint(self) -> str:
        """Return a short text that differs between markets, by their numbers and not by name."""
        return table_fingerprint(self.to_dict())

    def anonymous(self) -> Self:
        """Return the same market without the names of its rows."""
        if not (self.row_names and getattr(self, self.row_names)):
            return self
        other = copy.copy(self)
        vars(other)[self.row_names] = None
        return other

    def recorded(self) -> str | Fields:
        """Return what results and agents keep of the market, in JSON's types."""
        return self.preset or {k: v for k, v in self.to_dict().items() if k != self.row_names}


def _given(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}
