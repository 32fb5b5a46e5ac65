"""Walker's alias method, which draws from a finite distribution in constant time."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel


@kernel
def alias_table(q: Floats) -> Floats:
    """Cut `q` into equal columns, each shared by two types: (own share, the other type)."""
    size = len(q)
    table = np.empty((size, 2))
    order = np.empty(size, np.int64)  # short columns from the front, tall ones from the back
    short, tall = 0, size
    for k in range(size):
        table[k, 0], table[k, 1] = q[k] * size, k
        if table[k, 0] < 1:
            order[short] = k
            short += 1
        else:
            tall -= 1
            order[tall] = k
    for i in range(size):
        if i >= tall or tall == size:
            break
        k, donor = order[i], order[tall]
        table[k, 1] = donor
        table[donor, 0] -= 1 - table[k, 0]
        if table[donor, 0] < 1:
            tall += 1
    return table
