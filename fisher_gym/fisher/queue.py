"""The next buyers of each episode, drawn in blocks so that a step only looks them up."""

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.fisher.arrivals import Finite
from fisher_gym.fisher.plans import Plans

_CACHED_NUMBERS = 1 << 18  # a block of the whole batch stays in the processor's cache


class BuyerQueue:
    """Buyer `t` of row `i` is `table[index[t % len(index), i]]`, once `fill` has drawn it."""

    def __init__(self, plans: Plans, batch: int) -> None:
        self._plans = plans.each
        first, *others = laws = [plan.arrivals for plan in plans.each]
        # Copying a block out of a large table overlaps the cache misses that steps would queue for.
        small = isinstance(first, Finite) and first.table.size <= _CACHED_NUMBERS
        self._shared = first if isinstance(first, Finite) and small and not others else None
        width = 1 if self._shared else plans.m + 1
        longest = max(plan.setting.n for plan in plans.each)
        block = min(longest, 1024, max(_CACHED_NUMBERS // (batch * width), 4))
        block = max(law.block or 0 for law in laws) or 1 << (block - 1).bit_length()
        if self._shared:
            self.table = self._shared.table.copy()  # writable, or the step would compile twice
            self.index = np.zeros((block, batch), np.int32)
        else:
            self.table = np.zeros((block * batch, width))
            self.index = np.arange(block * batch, dtype=np.int32).reshape(block, batch)
        self._drawn = np.zeros(batch)

    def clear(self, rows: Ints) -> None:
        """Forget the buyers of rows that start a new episode."""
        self._drawn[rows] = 0

    def fill(self, keys: Keys, clock: Floats, done: Bools) -> int:
        """Draw for the rows that have run out, and return how many steps all can now take."""
        empty = (self._drawn == clock) & ~done
        if len(self._plans) > 1:
            for row in np.flatnonzero(empty).tolist():
                self._draw(row, slice(row, row + 1), keys, int(clock[row]))
        else:
            while empty.any():
                start = int(clock[empty.argmax()])
                group = empty & (clock == start)
                self._draw(0, slice(None) if group.all() else group, keys, start)
                empty &= ~group
        return int((self._drawn - clock).min(initial=len(self.index), where=~done))

    def _draw(self, plan: int, rows: slice | Bools, keys: Keys, start: int) -> None:
        (s, arrivals, _), block = self._plans[plan], len(self.index)
        steps = min(block, s.n - start)
        if self._shared:
            self.index[:steps, rows] = self._shared.indices(keys[rows], start, steps, s.n)
        else:
            blocks = self.table.reshape(block, len(keys), -1)
            blocks[:steps, rows, : 1 + s.m] = arrivals.buyers(keys[rows], start, steps, s.n)
        self._drawn[rows] = start + block
