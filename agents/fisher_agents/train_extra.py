"""The error for a missing `train` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGES = ("cma", "filelock", "stable_baselines3", "tensorboard", "torch")


@contextmanager
def train_extra() -> Iterator[None]:
    """Say how to install the training packages, if the block fails to import one."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package not in _PACKAGES:
            raise
        raise ModuleNotFoundError(
            f'Training needs {package}. Install it with: pip install "fisher-gym[train]"',
            name="fisher-gym[train]",
        ) from None
