"""Walker's alias method, which draws from a finite distribution in constant time."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel

SHARE, OTHER = range(2)  # of a column: its own type's share, and the type that has the rest


@kernel
def alias_table(q: Floats) -> Floats:
    """Cut `q` into equal columns, each shared by two types, and return a row for each."""
    size = len(q)
    table = np.empty((size, 2))
    order = np.empty(size, np.int64)  # short columns from the front, tall ones from the back
    short, tall = 0, size
    for k in range(size):
        table[k, SHARE], table[k, OTHER] = q[k] * size, k
        if table[k, SHARE] < 1:
            order[short] = k
            short += 1
        else:
            tall -= 1
            order[tall] = k
    for i in range(size):
        if i >= tall or tall == size:
            break
        k, donor = order[i], order[tall]
        table[k, OTHER] = donor
        table[donor, SHARE] -= 1 - table[k, SHARE]
        if table[donor, SHARE] < 1:
            tall += 1
    return table
