"""The random numbers behind a family's problems, which no release of NumPy can change."""

import hashlib
import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.streams import episode_keys, split_number, uniforms

Shape = tuple[int, ...]


class Stream:
    """Successive draws for one problem. For an array of problems, each draw has a row for each."""

    def __init__(self, family: str, split: str, numbers: int | Ints) -> None:
        name = int.from_bytes(hashlib.blake2b(family.encode(), digest_size=8).digest())
        self._shape, listed = np.shape(numbers), np.array(numbers, np.int64, ndmin=1)
        names = np.full(len(listed), name, np.uint64)
        self._keys, self._drawn = episode_keys(split_number(split), names, listed), 0

    def uniform(self, low: Any = 0.0, high: Any = 1.0, shape: Shape = ()) -> Any:
        """Return numbers that are uniform between `low` and `high`."""
        size = math.prod(shape)
        (levels,) = uniforms(self._keys, self._drawn, size, 1)
        self._drawn += size
        return low + (high - low) * levels.T.reshape(self._shape + shape)

    def log_uniform(self, low: float, high: float, shape: Shape = ()) -> Any:
        """Return numbers whose logs are uniform."""
        return np.exp(self.uniform(math.log(low), math.log(high), shape))

    def size(self, least: int, most: int) -> int:
        """Return a whole number between the two, log-uniformly."""
        return round(float(self.log_uniform(least - 0.49, most + 0.49)))

    def normal(self, shape: Shape = ()) -> Any:
        """Return standard normal numbers."""
        return ndtri(self.uniform(shape=shape))

    def lognormal(self, sigma: Any, shape: Shape) -> Any:
        """Return numbers whose logs are normal around 0."""
        return np.exp(sigma * self.normal(shape))

    def exponential(self, shape: Shape) -> Any:
        """Return exponential numbers with mean 1."""
        return -np.log(self.uniform(shape=shape))

    def below(self, stop: Any, shape: Shape = ()) -> Any:
        """Return whole numbers from 0 up to, and without, `stop`."""
        return self.uniform(0, stop, shape).astype(np.int64)

    def order(self, size: int) -> Ints:
        """Return the numbers below `size` in random order."""
        return self.uniform(shape=(size,)).argsort(kind="stable")

    def happens(self, chance: Any, shape: Shape = ()) -> Any:
        """Return whether events of this chance happen."""
        return self.uniform(shape=shape) < chance

    def sometimes(self, chance: float, most: float, shape: Shape = ()) -> Any:
        """Return a number below `most` with this chance, and otherwise 0."""
        return np.where(self.happens(chance, shape), self.uniform(0, most, shape), 0.0)

    def one_of(self, choices: Any) -> Any:
        """Return one of the choices, with equal odds."""
        return choices[self.below(len(choices))]


def rounded(numbers: Floats) -> Floats:
    """Return numbers to seven digits, which hides how maths libraries differ in the last one."""
    return numbers.astype(np.float32).astype(float)
