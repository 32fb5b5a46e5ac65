"""A table of weighted rows as a law, which has no order and no repeats."""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints


def distinct_rows(table: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """Return an index of each distinct row, in dictionary order, and the sum of its weights.

    The table's numbers must not be negative.
    """
    # Such floats sort as their big-endian bytes do, and one sort of bytes beats one per column.
    # Adding 0 turns −0 into 0.
    packed = np.ascontiguousarray(table + 0.0, ">f8").view(f"V{8 * table.shape[1]}")[:, 0]
    order = np.argsort(packed)
    starts = np.flatnonzero(np.r_[True, packed[order[1:]] != packed[order[:-1]]])
    return order[starts], np.add.reduceat(weights[order], starts)
