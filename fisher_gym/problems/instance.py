"""The numbers of one market, from a preset, a plain dict, a JSON or TOML file, or a table."""

import functools
import inspect
import re
import reprlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from fisher_gym.core.arrays import Floats, floats
from fisher_gym.core.errors import check_keywords
from fisher_gym.core.limits import check_table_size
from fisher_gym.core.read_only import ReadOnly
from fisher_gym.core.sources import source_fields
from fisher_gym.core.streams import uniforms

Fields = dict[str, Any]
LARGEST = 1e60  # products and ratios of a few such numbers stay well inside float64


class Instance(ABC, ReadOnly):
    """A market whose constructor checks its fields, and keeps each under its own name.

    Attributes:
        presets: What returns each preset's fields, by name.
        row_names: The field that names the rows. Records leave it out.
        preset: The preset that this market is, unchanged, if any.
    """

    presets: ClassVar[Mapping[str, Callable[[], Fields]]]
    row_names: ClassVar[str | None] = None
    name: str
    preset: str | None = None

    @classmethod
    @abstractmethod
    def table_fields(cls, source: Any) -> Fields:
        """Return the fields in a table file or a DataFrame."""

    @classmethod
    def load(cls, source: Any, **changes: Any) -> Self:
        """Return the market of any source, with those of `changes` that are not `None`."""
        changes = {key: value for key, value in changes.items() if value is not None}
        for key, value in changes.items():
            check_listed(key, value)
        if isinstance(source, cls) and not changes:
            return source
        if isinstance(source, str) and source in cls.presets:
            market = cls(**{"name": source, **cls.presets[source](), **changes})
            market.preset = None if changes else source
            return market
        fields = cls._fields(source) | changes
        for key, parameter in inspect.signature(cls).parameters.items():
            if parameter.default is parameter.empty and key not in fields:
                raise ValueError(f"The market lacks {key!r}. Add that key.")
        return cls(**fields)

    @classmethod
    def _fields(cls, source: Any) -> Fields:
        if isinstance(source, cls):
            return source.to_dict()
        from fisher_gym.fisher.market_file import read_fields

        from_file = functools.partial(read_fields, check=cls._checked)
        return source_fields(source, cls.presets, cls._checked, cls.table_fields, from_file)

    @classmethod
    def _checked(cls, given: Any) -> Fields:
        if not isinstance(given, Mapping):
            raise ValueError(f"A market needs keys, not a {type(given).__name__}.")
        check_keywords(cls, given, "key")
        return {key: value for key, value in given.items() if value is not None}

    def to_dict(self) -> Fields:
        """Return the fields in JSON's types."""
        fields = {key: getattr(self, key) for key in inspect.signature(type(self)).parameters}
        return {k: np.asarray(v).tolist() for k, v in fields.items() if v is not None}

    def recorded(self) -> str | Fields:
        """Return what makes this market again, in JSON's types."""
        return self.preset or {k: v for k, v in self.to_dict().items() if k != self.row_names}


def checked(name: str, value: Any, shape: tuple[int | None, ...], most: float = LARGEST) -> Floats:
    """Return a copy of numbers from 0 to `most`. `None` in `shape` is any length but 0."""
    array = floats(name, value).copy()
    if array.ndim == 1 and len(shape) == 2 and shape[1] is None:
        array = array[:, None]
    fits = (got > 0 and size in (None, got) for got, size in zip(array.shape, shape, strict=True))
    if array.ndim != len(shape) or not all(fits):
        wanted = ", ".join("any" if size is None else str(size) for size in shape)
        raise ValueError(f"{name} has shape {array.shape}, but it must have shape ({wanted}).")
    check_table_size(len(array), array[0].size)
    if not (valid := (array >= 0) & (array <= most)).all():
        at = np.argwhere(~valid)[0].tolist()
        raise ValueError(f"{name}{at} is {array[*at]:g}. Use a number from 0 to {most:g}.")
    return array


def check_listed(name: str, value: Any) -> None:
    """Refuse numbers that `--set` left as text, for want of brackets."""
    if isinstance(value, str) and "," in value and re.fullmatch(r"[-+\d.eE, ]+", value):
        raise ValueError(
            f"{name} is the text {value!r}. Write a list in brackets, as in --set "
            f"'{name}=[{value}]', and decimals with a point."
        )


def labels(kind: str, given: Any, size: int) -> tuple[str, ...]:
    """Return `size` distinct names: the given ones, or `kind 0`, `kind 1` and so on."""
    if given is None:
        return tuple(f"{kind} {j}" for j in range(size))
    listed = isinstance(given, Iterable) and not isinstance(given, str)
    names = tuple(map(str, given)) if listed else ()
    if len(names) != size:
        raise ValueError(f"Give a list of {size} {kind} names, not {reprlib.repr(given)}.")
    if len(set(names)) < size:
        twice = Counter(names).most_common(1)[0][0]
        raise ValueError(f"The {kind} name {twice!r} is a duplicate. Give each its own name.")
    return names


def frozen(seed: int, rows: int, columns: int) -> Floats:
    """Return `columns` arrays of uniform numbers for a preset, the same in every NumPy version."""
    return uniforms(np.array([seed], np.uint64), 0, rows, columns)[..., 0]
