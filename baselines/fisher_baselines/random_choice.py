"""Randomised decisions that depend on the observation alone, and so on no batch or interface."""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.compiled import kernel
from fisher_gym.core.streams import uniform


def choose(weights: Floats, observation: Floats) -> Ints:
    """Return a column for each row, with chances in proportion to `weights`."""
    words = np.ascontiguousarray(observation, float).view(np.uint64)
    return _choose(np.ascontiguousarray(weights), words)


@kernel
def _choose(weights: Floats, words: Keys) -> Ints:
    chosen = np.zeros(len(weights), np.int64)
    for row in range(len(weights)):
        key, total = np.uint64(0), 0.0
        for word in words[row]:
            key = (key ^ word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
        for weight in weights[row]:
            total += weight
        point, below = uniform(key, 0, 0) * total, 0.0
        for k in range(weights.shape[1] - 1):
            below += weights[row, k]
            chosen[row] += below <= point
    return chosen
