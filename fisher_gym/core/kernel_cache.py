"""The disk cache of compiled kernels, keyed on all the source that goes into each.

A kernel's machine code holds its callees and the constants that they read, but Numba checks only
the kernel's own file. So here the key covers every file that this one imports, at any depth,
and likewise the classes among its arguments, whose methods it may call.
"""

import functools
import hashlib
import inspect
import logging
import re
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.types import NamedTuple, NamedUniTuple

_NAMED_TUPLES = (NamedTuple, NamedUniTuple)
# Only an import at the top level can give a kernel a global.
_IMPORT = re.compile(r"^from (fisher_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel_cache(function: Callable[..., Any]) -> Any:
    """Return a kernel's cache, which keeps nothing if no folder can be written."""
    _key(Path(inspect.getfile(function)))  # read now: the files may change under a running process
    try:
        return _DiskCache(function)
    except RuntimeError:  # how Numba says that it found no folder
        return _NoCache()


class _DiskCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        self._open(signature)
        found = super().load_overload(signature, context)
        if found is None:
            _say_once("fisher-gym is compiling. Later runs load the result from disk.")
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        stem, key = self._open(signature)
        try:
            super().save_overload(signature, compiled)
            for file in Path(self.cache_path).glob(f"{stem}.*nb[ic]"):
                if key not in file.name:
                    file.unlink(missing_ok=True)
        except OSError as error:
            _say_once(f"fisher-gym cannot keep what it compiled: {error.strerror}.")

    def _open(self, signature: Any) -> tuple[str, str]:
        """Choose the files. The key is in their names, since reading an index imports its types."""
        classes = [t.instance_class for t in signature if isinstance(t, _NAMED_TUPLES)]
        stem = "-".join([self._impl.filename_base, *(cls.__name__ for cls in classes)])
        key = _key(*(Path(inspect.getfile(part)) for part in (self._py_func, *classes)))
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{stem}.{key}", 0)
        return stem, key


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _say_once("fisher-gym is compiling. To keep the result, set NUMBA_CACHE_DIR to a folder.")


@functools.cache
def _say_once(message: str) -> None:
    logging.getLogger("fisher_gym").warning(message)


@functools.cache
def _key(*files: Path) -> str:
    """Return a digest of these files and of all the project's files that they import."""
    digests, waiting = {}, list(files)
    while waiting:
        if (path := waiting.pop()) not in digests:
            digests[path], imported = _read(path)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()[:16]


@functools.cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """Return a file's digest, and the files that it imports."""
    source = file.read_bytes()
    statements = _IMPORT.findall(source.decode())
    imported = [path for statement in statements for path in _files(*statement)]
    return hashlib.sha256(source).digest(), imported


def _files(module: str, names: str) -> Iterator[Path]:
    """Yield the files behind `from module import names`, where a name may be a module too."""
    package, *inner = module.split(".")
    place = _folder(package).joinpath(*inner)
    if not place.is_dir():
        yield place.with_suffix(".py")
        return
    yield place / "__init__.py"
    for name in re.findall(r"\w+", names):
        candidates = (place / f"{name}.py", place / name / "__init__.py")
        yield from filter(Path.is_file, candidates)


@functools.cache
def _folder(package: str) -> Path:
    spec: Any = find_spec(package)
    return Path(spec.origin).parent
