"""Which row of a table arrives at each step: a pure function of the episode's key and the step."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.alias import OTHER, SHARE, alias_table
from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.compiled import kernel, lean_kernel, uint
from fisher_gym.core.read_only import ReadOnly, read_only
from fisher_gym.core.streams import uniform

Indices = NDArray[np.int32]
Law = tuple[int, int, bool, Floats, Ints]  # a named tuple would add a microsecond to each call

IID, RANDOM_ORDER, RECORDED, _EVEN = range(4)  # the last is i.i.d. with equal weights
_ROW_LANE, _MIX_LANE, _COIN_LANE = range(3)
_ROUNDS = 8
_signed: Any = np.int64


class Draws(ReadOnly):
    """The rows of a table, as they arrive.

    Args:
        weights: Each row's weight. With several mixes, the odds move linearly through them over
            an episode.
        order: `IID`; or `RANDOM_ORDER` or `RECORDED`, in which weights are whole counts.
        own_coin: Toss the alias method's coin with a number of its own, and not with what is left
            of the number that chose the column. An env's recorded trajectories fix this choice.
    """

    def __init__(self, weights: Floats, order: int = IID, own_coin: bool = False) -> None:
        self._weights, self.order, self._own_coin = np.atleast_2d(weights), order, own_coin

    @cached_property
    def law(self) -> Law:
        """What `draw_next` takes. A market that is only solved never needs it."""
        order, mixes, size = self.order, self._weights, self._weights.shape[1]
        aliases, arrivals = np.empty((0, 0, 2)), np.empty(0, np.int64)
        if order != IID:
            arrivals = np.arange(size).repeat(mixes.ravel().astype(np.int64))
        elif len(mixes) > 1 or np.ptp(mixes):
            aliases = np.stack([alias_table(mix / mix.sum()) for mix in mixes])
        else:
            order = _EVEN
        return order, size, self._own_coin, read_only(aliases), read_only(arrivals)

    @cached_property
    def _ends(self) -> Floats:
        return read_only(np.cumsum(self._weights))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "law"}

    def block(self, keys: Keys, start: int, steps: int, n: int) -> Indices:
        """Return the rows by step and episode, from step `start` of episodes of `n` steps."""
        if self.order != RECORDED:
            return _block(self.law, keys, start, steps, n)
        return self._recorded(np.arange(start, start + steps))[:, None].repeat(len(keys), axis=1)

    def next(self, keys: Keys, clocks: Floats, n: int) -> Indices:
        """Return the row that arrives in each episode, at the step on its own clock."""
        if self.order == RECORDED:
            return self._recorded(clocks)
        rows = np.empty(len(keys), np.int32)
        draw_next(self.law, keys, np.ascontiguousarray(clocks), n, rows)
        return rows

    def _recorded(self, steps: Any) -> Indices:
        t = steps.clip(max=self._ends[-1] - 1)
        rows = np.searchsorted(self._ends, t, side="right")  # counts can be too large to spell out
        return rows.astype(np.int32)


@kernel
def _block(law: Law, keys: Keys, start: int, steps: int, n: int) -> Indices:
    rows = np.empty((steps, len(keys)), np.int32)
    for s in range(steps):
        _draw(law, keys, start + s, n, rows[s])
    return rows


@lean_kernel
def draw_next(law: Law, keys: Keys, clocks: Floats, n: int, rows: Indices) -> None:
    """Set the row that arrives in each episode, at the step on its own clock."""
    start = uint(0)
    for end in range(uint(1), uint(len(rows) + 1)):  # mostly, all the episodes are one run
        if end == len(rows) or clocks[end] != clocks[start]:
            _draw(law, keys[start:end], int(clocks[start]), n, rows[start:end])
            start = end


@lean_kernel
def _draw(law: Law, keys: Keys, t: int, n: int, rows: Indices) -> None:
    """Set the row that arrives in each episode at step `t`."""
    order, size, own_coin, aliases, arrivals = law
    if order == _EVEN:
        for i in range(len(keys)):
            rows[i] = uniform(keys[i], t, _ROW_LANE) * size
    elif order == IID:
        stages = len(aliases) - 1
        position = stages * (min(t / (n - 1), 1.0) if n > 1 else 0.5)
        for i in range(len(keys)):
            level = uniform(keys[i], t, _ROW_LANE) * size
            # A blend of two mixes is a coin toss between them.
            mix = min(int(position + uniform(keys[i], t, _MIX_LANE)), stages) if stages else 0
            at, k = np.uint32(mix), np.uint32(level)
            coin = uniform(keys[i], t, _COIN_LANE) if own_coin else level - k
            other = np.uint32(aliases[at, k, OTHER])
            rows[i] = k if coin < aliases[at, k, SHARE] else other
    else:
        place = min(t, len(arrivals) - 1)  # a finished episode gets a row too, and ignores it
        for i in range(len(keys)):
            came = place if order == RECORDED else _shuffled(len(arrivals), keys[i], place)
            rows[i] = arrivals[came]


@lean_kernel
def _shuffled(size: int, key: np.uint64, t: int) -> int:
    """Return entry `t` of a permutation that is never stored.

    A keyed Feistel network permutes a square of numbers. Repeating it until it lands below `size`
    permutes those.
    """
    side, half = uint(max(int(math.sqrt(size - 1)) + 1, 4)), uint(32)
    high, low, entry = uint(t) // side, uint(t) % side, size
    while entry >= size:
        for lane in range(_ROUNDS):
            bits = (key ^ low ^ uint(lane << 40)) * uint(0xD6E8FEB86659FD93)
            bits = (bits ^ (bits >> half)) * uint(0xD6E8FEB86659FD93)
            mixed = high + ((bits >> half) * side >> half)
            high = low
            low = min(mixed, mixed - side)  # unsigned, so this is the remainder
        entry = _signed(high * side + low)
    return entry
