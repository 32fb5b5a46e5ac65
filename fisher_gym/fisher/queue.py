"""The next buyers of each episode, drawn in blocks so that a step only looks them up."""

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.fisher.arrivals import Arrivals, Finite

_CACHED_NUMBERS = 1 << 18  # a block of the whole batch stays in the processor's cache


class BuyerQueue:
    """Buyer `t` of row `i` is `table[index[t % len(index), i]]`, once `fill` has drawn it."""

    def __init__(self, arrivals: Arrivals, n: int, batch: int) -> None:
        self._arrivals, self._n = arrivals, n
        # Copying a block out of a large table overlaps the cache misses that steps would queue for.
        small = isinstance(arrivals, Finite) and arrivals.table.size <= _CACHED_NUMBERS
        self._shared = arrivals if isinstance(arrivals, Finite) and small else None
        width = 1 if self._shared else arrivals.m + 1
        block = min(n, 1024, max(_CACHED_NUMBERS // (batch * width), 4))
        block = arrivals.block or 1 << (block - 1).bit_length()
        if self._shared:
            self.table = self._shared.table.copy()  # writable, or the step would compile twice
            self.index = np.zeros((block, batch), np.int32)
        else:
            self.table = np.ones((block * batch, width))
            self.index = np.arange(block * batch, dtype=np.int32).reshape(block, batch)
        self._drawn = np.zeros(batch)

    def clear(self, rows: Ints) -> None:
        """Forget the buyers of rows that start a new episode."""
        self._drawn[rows] = 0

    def fill(self, keys: Keys, clock: Floats, done: Bools) -> int:
        """Draw for the rows that have run out, and return how many steps all can now take."""
        arrivals, block = self._arrivals, len(self.index)
        empty = (self._drawn == clock) & ~done
        while empty.any():
            start = int(clock[empty.argmax()])
            group = empty & (clock == start)
            rows = slice(None) if group.all() else group
            steps = min(block, self._n - start)
            if self._shared:
                self.index[:steps, rows] = self._shared.indices(keys[rows], start, steps, self._n)
            else:
                blocks = self.table.reshape(block, len(keys), -1)
                blocks[:steps, rows] = arrivals.buyers(keys[rows], start, steps, self._n)
            self._drawn[rows] = start + block
            empty &= ~group
        return int((self._drawn - clock).min(initial=block, where=~done))
