"""Output that is written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block succeeds, with its permissions."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".staged-") as folder:
        scratch = Path(folder, target.name)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
