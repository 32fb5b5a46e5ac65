"""Any policy's memory as arrays and plain values, with no pickle and no list of its attributes.

A policy makes all of its memory in `start`. So the memory of a running copy is whatever it holds
that the policy did not hold when it was made. Only values are stored, never classes or code: they
are poured into another running copy, which has the same structure.
"""

import copy
import functools
import hashlib
import inspect
import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fisher_agents
import fisher_baselines
import fisher_gym
from fisher_gym.core.policy import Policy

_PLAIN = (type(None), bool, int, float, str)
_DIGEST = hashlib.sha256().digest_size


class _UnfitError(Exception):
    """A memory holds more than values, or does not have the structure of a running copy."""


class Memories:
    """Turns the running copies of one policy into bytes, and back.

    Args:
        policy: The policy as it was made. It is never started itself.
        warm_up: Takes a started copy through some steps, so that it has all of its attributes.
    """

    def __init__(self, policy: Policy, warm_up: Callable[[Policy], None]) -> None:
        self._policy, self._warm_up = policy, warm_up
        # The parts are kept beside their places, so that no other object can take their ids.
        self._constants: dict[int, tuple[str, Any]] = {}
        self._note_constants(policy, "")

    def started(self) -> Policy:
        """Return a copy of the policy with a blank memory."""
        running = copy.copy(self._policy)
        running.start(1)
        return running

    def dump(self, running: Policy) -> bytes | None:
        """Return a running copy's memory, or `None` if `load` could not bring it back exactly."""
        try:
            values = dict(self._values(running, ""))
            again = dict(self._values(self._running_with(values), ""))
        except _UnfitError:
            return None
        if not all(_same(value, again[place]) for place, value in values.items()):
            return None
        plain = {place: value for place, value in values.items() if type(value) in _PLAIN}
        arrays = {place: value for place, value in values.items() if place not in plain}
        scalars = [place for place, value in arrays.items() if isinstance(value, np.generic)]
        index = json.dumps({"plain": plain, "arrays": list(arrays), "scalars": scalars})
        np.savez_compressed(data := io.BytesIO(), *arrays.values(), index=np.array(index.encode()))
        return self._digest(data.getvalue()) + data.getvalue()

    def load(self, stored: bytes) -> Policy | None:
        """Return a running copy, or `None` if the bytes are damaged or other code wrote them."""
        digest, data = stored[:_DIGEST], stored[_DIGEST:]
        if digest != self._digest(data):
            return None
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            index = json.loads(arrays["index"].item())
            values = {place: arrays[f"arr_{i}"] for i, place in enumerate(index["arrays"])}
        values |= index["plain"] | {place: values[place][()] for place in index["scalars"]}
        try:
            return self._running_with(values)
        except _UnfitError:
            return None

    def _digest(self, data: bytes) -> bytes:
        return hashlib.sha256(_source_digest(type(self._policy)) + data).digest()

    def _note_constants(self, part: Any, place: str) -> None:
        if type(part) not in _PLAIN and id(part) not in self._constants:
            self._constants[id(part)] = place, part
            for key, child in (_children(part) or {}).items():
                self._note_constants(child, f"{place}/{key}")

    def _values(self, part: Any, place: str, within: tuple[int, ...] = ()) -> Iterator[Any]:
        """Yield each value by its place. A constant or a container is marked, to be compared."""
        if type(part) in _PLAIN or isinstance(part, np.generic):
            yield place, part
        elif id(part) in self._constants:
            yield f"{place} is {self._constants[id(part)][0]}", None
        elif isinstance(part, np.ndarray) and not part.dtype.hasobject:
            yield place, part
        elif (children := _children(part)) is None or id(part) in within:
            raise _UnfitError
        else:
            yield f"{place} is a {type(part).__name__}", None
            for key, child in children.items():
                yield from self._values(child, f"{place}/{key}", (*within, id(part)))

    def _running_with(self, values: dict[str, Any]) -> Policy:
        running = self.started()
        self._warm_up(running)
        if dict(self._values(running, "")).keys() != values.keys():
            raise _UnfitError
        return self._filled(running, "", values)

    def _filled(self, part: Any, place: str, values: dict[str, Any]) -> Any:
        if place in values:
            return self._poured(part, values[place])
        if id(part) in self._constants:
            return part
        children = _children(part) or {}
        filled = {key: self._filled(v, f"{place}/{key}", values) for key, v in children.items()}
        if isinstance(part, tuple):
            return getattr(type(part), "_make", tuple)(filled.values())
        container = part if isinstance(part, list | dict) else vars(part)
        for key, value in filled.items():
            container[key] = value
        return part

    def _poured(self, old: Any, new: Any) -> Any:
        """Return the new value, in the old array if it fits: views and alignment then survive."""
        if _same(old, new):
            return old
        fits = isinstance(old, np.ndarray) and _layout(old) == _layout(new)
        if not (fits and old.flags.writeable and id(old.base) not in self._constants):
            return copy.copy(new)
        old[...] = new
        return old


def _children(part: Any) -> dict[Any, Any] | None:
    """Return what a container or an object holds, or `None` if it may hide more than that."""
    if type(part) is list or isinstance(part, tuple):
        return dict(enumerate(part))
    if type(part) is dict:
        return part
    # Only a class that is written in Python, bases and all, keeps its whole state in `vars`.
    is_open = type(part).__new__ is object.__new__ and hasattr(part, "__dict__")
    return vars(part) if is_open and not getattr(part, "__slots__", ()) else None


def _layout(value: Any) -> tuple[Any, ...]:
    return type(value), np.shape(value), np.asarray(value).dtype


def _same(one: Any, other: Any) -> bool:
    if type(one) in _PLAIN:
        return repr(one) == repr(other) and type(one) is type(other)
    return _layout(one) == _layout(other) and one.tobytes() == other.tobytes()


@functools.cache
def _source_digest(cls: type) -> bytes:
    """Return a digest of the code and the shipped weights that give a memory its meaning."""
    packages = [
        Path(inspect.getfile(p)).parent for p in (fisher_gym, fisher_baselines, fisher_agents)
    ]
    files = [file for folder in packages for file in sorted(folder.rglob("*.py"))]
    files += [*sorted(packages[-1].rglob("agent.json")), Path(inspect.getfile(cls))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
