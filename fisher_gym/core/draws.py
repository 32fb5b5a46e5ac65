"""Which row of a table arrives at each step: a pure function of the episode's key and the step."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.alias import OTHER, SHARE, alias_table
from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.compiled import kernel, lean_kernel, uint
from fisher_gym.core.read_only import ReadOnly, read_only
from fisher_gym.core.streams import uniform

Indices = NDArray[np.int32]

IID, RANDOM_ORDER, RECORDED, _EVEN = range(4)  # the last is i.i.d. with equal weights
_ROW_LANE, _MIX_LANE, _COIN_LANE = range(3)
_ROUNDS = 8
_signed: Any = np.int64


class Law(NamedTuple):
    """What the kernels need of `Draws`.

    Attributes:
        size: The number of rows if they are drawn independently, or else of arrivals.
        aliases: An alias table for each mix, if rows are drawn with unequal weights.
        ends: How many arrivals there are up to each row, if rows have counts and an order.
    """

    order: int
    size: int
    aliases: Floats
    ends: Ints
    own_coin: bool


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
        """The tables to draw from, which a market that is only solved never needs."""
        mixes = self._weights
        no_aliases, no_ends = read_only(np.empty((0, 0, 2))), read_only(np.empty(0, np.int64))
        law = Law(self.order, mixes.shape[1], no_aliases, no_ends, self._own_coin)
        if self.order != IID:
            ends = read_only(np.cumsum(mixes.astype(np.int64)))
            return law if (mixes == 1).all() else law._replace(size=int(ends[-1]), ends=ends)
        if len(mixes) == 1 and not np.ptp(mixes):
            return law._replace(order=_EVEN)
        aliases = np.stack([alias_table(mix / mix.sum()) for mix in mixes])
        return law._replace(aliases=read_only(aliases))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "law"}

    def block(self, keys: Keys, start: int, steps: int, n: int) -> Indices:
        """Return the rows by step and episode, from step `start` of episodes of `n` steps."""
        if self.order == RECORDED:  # the same for every episode
            return _block(self.law, keys[:1], start, steps, n).repeat(len(keys), axis=1)
        return _block(self.law, keys, start, steps, n)


@kernel
def _block(law: Law, keys: Keys, start: int, steps: int, n: int) -> Indices:
    rows, levels = np.empty((steps, len(keys)), np.int32), np.empty(len(keys))
    for s in range(steps):
        t = start + s
        for i in range(len(keys)):  # hashes vectorise in a loop of their own
            levels[i] = uniform(keys[i], t, _ROW_LANE) * law.size
        for i in range(len(keys)):
            rows[s, i] = _row(law, keys[i], t, n, levels[i])
    return rows


@lean_kernel
def draw_next(law: Law, keys: Keys, clocks: Floats, n: int, rows: Ints) -> None:
    """Set the row that arrives in each episode, at the step on its own clock."""
    first = clocks[0]
    for i in range(uint(len(rows))):  # one step for all vectorises, and is mostly right
        rows[i] = int(uniform(keys[i], int(first), _ROW_LANE) * law.size)
    for i in range(uint(len(rows))):
        if law.order != _EVEN or clocks[i] != first:
            t = int(clocks[i])
            rows[i] = _row(law, keys[i], t, n, uniform(keys[i], t, _ROW_LANE) * law.size)


@lean_kernel
def _row(law: Law, key: np.uint64, t: int, n: int, level: float) -> int:
    """Return the row at step `t`, given a `level` that is uniform on `(0, size)`."""
    column = np.uint32(level)
    if law.order == _EVEN:
        return _signed(column)
    if law.order == IID:
        mix, stages = 0, len(law.aliases) - 1
        if stages:  # a blend of two mixes is a coin toss between them
            position = stages * (min(t / (n - 1), 1.0) if n > 1 else 0.5)
            mix = min(int(position + uniform(key, t, _MIX_LANE)), stages)
        coin = uniform(key, t, _COIN_LANE) if law.own_coin else level - column
        other = np.uint32(law.aliases[uint(mix), column, OTHER])
        return _signed(column if coin < law.aliases[uint(mix), column, SHARE] else other)
    place = min(t, law.size - 1)  # a finished episode gets a row too, and ignores it
    if law.order == RANDOM_ORDER:
        place = _shuffled(law.size, key, place)
    return _holder(law.ends, place) if len(law.ends) else place


@lean_kernel
def _holder(ends: Ints, place: int) -> int:
    """Return the first row that ends after `place`, by a bisection with no branch to misjudge."""
    row, span = 0, len(ends)
    while span > 1:
        half = span // 2
        row += half if ends[uint(row + half - 1)] <= place else 0
        span -= half
    return row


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
