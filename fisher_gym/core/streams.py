"""Counter-based random numbers: each is a pure function of (split, seed, episode, step, lane).

That is what keeps arrivals independent of the actions, the batch size and the interface.
The hash is SplitMix64's finaliser. A lane numbers the draws that one step needs.
"""

import hashlib
import math

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.core.limits import count

SPLITS = ("train", "validation", "test")
LANES = 1 << 20

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def split_number(split: str) -> int:
    """Return the number of a stream, given its name."""
    if split not in SPLITS:
        raise ValueError(f"Unknown split {split!r}. Choose from {', '.join(SPLITS)}.")
    return SPLITS.index(split)


def seed_word(seed: object) -> int:
    """Return a seed as 64 bits. A longer one is hashed, so that all its bits count."""
    number = count("seed", seed, math.inf, least=0)
    if number < 1 << 64:
        return number
    return int.from_bytes(hashlib.blake2b(hex(number).encode(), digest_size=8).digest())


@lean_kernel
def _mix(z: np.uint64) -> np.uint64:
    z += _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def episode_keys(split: int, seeds: Keys, episodes: Ints) -> Keys:
    """Return the key that fixes all the randomness of each episode."""
    keys = np.empty_like(seeds)
    for i in range(len(keys)):
        keys[i] = _mix(_mix(_mix(np.uint64(split)) ^ seeds[i]) ^ np.uint64(episodes[i]))
    return keys


@lean_kernel
def uniform(key: np.uint64, step: int, lane: int) -> float:
    """Return a number that is uniform on the open interval (0, 1)."""
    bits = _mix(key ^ _mix(np.uint64(step * LANES + lane)))
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52


@kernel
def uniforms(keys: Keys, start: int, steps: int, lanes: int) -> Floats:
    """Return `uniform` for every lane, step from `start` and key, with the axes in that order."""
    out = np.empty((lanes, steps, len(keys)))
    for lane in range(lanes):
        for s in range(steps):
            for i in range(len(keys)):
                out[lane, s, i] = uniform(keys[i], start + s, lane)
    return out


@kernel
def next_uniforms(keys: Keys, clocks: Floats, lanes: int) -> Floats:
    """Return `uniform` by lane and key, for each key at the step on its own clock."""
    out = np.empty((lanes, len(keys)))
    for lane in range(lanes):
        for i in range(len(keys)):
            out[lane, i] = uniform(keys[i], int(clocks[i]), lane)
    return out


def fixed_uniforms(key: int, rows: int, columns: int) -> Floats:
    """Return `columns` arrays of uniform numbers for a preset, the same in every NumPy version."""
    return uniforms(np.array([key], np.uint64), 0, rows, columns)[..., 0]
