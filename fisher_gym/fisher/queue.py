"""The next buyers of each episode, drawn in blocks so that a step only looks them up."""

from typing import TypeGuard

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.fisher.arrivals import Arrivals, Finite
from fisher_gym.fisher.plans import Plan, Plans

LONGEST_RUN = 256  # of buyers that come together; also the block where plans differ
_CACHED_NUMBERS = 1 << 18  # a block of the whole batch stays in the processor's cache


def shares_table(arrivals: Arrivals) -> TypeGuard[Finite]:
    """Return whether a queue of these buyers alone points into their own table of types.

    Copying a block out of a large table overlaps the cache misses that steps queue for.
    """
    return isinstance(arrivals, Finite) and arrivals.table.size <= _CACHED_NUMBERS


class BuyerQueue:
    """Buyer `t` of row `i` is `table[index[t % len(index), i]]`, once `fill` has drawn it."""

    def __init__(self, plans: Plans, batch: int) -> None:
        self._plans, self._shared, self._singly = plans, None, False
        block, width = LONGEST_RUN, 1 + plans.m
        if len(plans.each) == 1 and plans.each[0] is not None:
            s, arrivals, _ = plans.each[0]
            if shares_table(arrivals):
                self._shared, width = arrivals, 1
            block = min(s.n, 1024, max(_CACHED_NUMBERS // (batch * width), 4))
            block = arrivals.block or 1 << (block - 1).bit_length()
            # Many episodes of unequal length are never in step, so their blocks cannot be shared.
            uneven = s.fewest < s.n
            self._singly = uneven and 2 * batch >= min(s.n, block) and not arrivals.block
            block = 1 if self._singly else block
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
        if self._singly:
            self._draw_next(keys, clock)
            return 1
        plans, empty = self._plans, (self._drawn == clock) & ~done
        while empty.any():
            first = int(empty.argmax())
            group = empty & (clock == clock[first])
            plan = plans.each[first if len(plans.each) > 1 else 0]
            if len(plans.each) > 1:
                group &= plans.groups == plans.groups[first]
                plan = plan._replace(arrivals=plan.arrivals.of_rows(plans.places[group]))
            rows = slice(None) if group.all() else np.flatnonzero(group)
            self._draw(plan, rows, keys, int(clock[first]))
            empty &= ~group
        return int((self._drawn - clock).min(initial=len(self.index), where=~done))

    def _draw_next(self, keys: Keys, clock: Floats) -> None:
        s, arrivals, _ = self._plans.each[0]
        if self._shared:
            self.index[0] = self._shared.next_indices(keys, clock, s.n)
        else:
            self.table[:] = arrivals.next_buyers(keys, clock, s.n)

    def _draw(self, plan: Plan, rows: slice | Ints, keys: Keys, start: int) -> None:
        s, block = plan.setting, len(self.index)
        steps = min(block, s.n - start)
        if self._shared:
            self.index[:steps, rows] = self._shared.indices(keys[rows], start, steps, s.n)
        else:
            blocks = self.table.reshape(block, len(keys), -1)
            blocks[:steps, rows, : 1 + s.m] = plan.arrivals.buyers(keys[rows], start, steps, s.n)
            blocks[:steps, rows, 1 + s.m :] = 0
        self._drawn[rows] = start + block
