"""The pools: for each good `j`, the buyers who spend their whole budget on it.

A pivot needs two things from a pool, and neither depends on prices: its total budget, and for
each good `k` the largest `u_ik / u_ij` among its members, the first of whom would leave for `k`.

Buyers are cut into blocks, which are the leaves of a binary tournament in heap order.
`ratio[t, j, k]` is that largest ratio among the buyers under node `t`, and `ratio[t, j, m]` is
their budget, so `ratio[0]` describes the whole pools. Budgets are only ever added up, never
subtracted, so they cannot drift. `first[block, j]` and `after[i]` chain a block's members.
"""

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher.equilibrium.forest import BLOCK, NONE, Forest


@lean_kernel
def fill(f: Forest, u: Floats, w: Floats) -> None:
    """Empty the forest, and pool every buyer who has money at the best buy by `f.cheapness`."""
    blocks, m = f.first.shape
    for v in range(2 * m):
        node = f.nodes[v]
        node.parent = node.child = node.buyer = NONE
    for block in range(blocks):
        for j in range(m):
            f.first[block, j] = NONE
            for k in range(m + 1):
                f.ratio[blocks - 1 + block, j, k] = 0.0
        for i in range(block * BLOCK * m, min((block + 1) * BLOCK * m, len(w))):
            if w[i] > 0:
                _enlist(f, u, w, i, best_buy(f.cheapness, u, i), block)
    for t in range(blocks - 2, -1, -1):
        for j in range(m):
            _play(f.ratio, t, j)


@lean_kernel
def best_buy(cheapness: Floats, u: Floats, i: int) -> int:
    """Return a good with the most utility for the money. Buyers take turns among tied goods."""
    m = len(cheapness)
    best, most, turn = 0, -1.0, i % m
    for j in range(m):
        bang = u[i, j] * cheapness[j] * (1 + 1e-14 * (j - turn if j >= turn else j - turn + m))
        if bang > most and u[i, j] > 0:
            best, most = j, bang
    return best


@lean_kernel
def join(f: Forest, u: Floats, w: Floats, i: int, j: int) -> None:
    """Put buyer `i` in the pool of good `j`."""
    block = i // (BLOCK * u.shape[1])
    _enlist(f, u, w, i, j, block)
    _replay(f.ratio, len(f.first) - 1 + block, j)


@lean_kernel
def pool_of(f: Forest, i: int) -> int:
    """Return the good whose pool holds buyer `i`, or NONE."""
    m = len(f.cheapness)
    for j in range(m):
        member = f.first[i // (BLOCK * m), j]
        while member != NONE:
            if member == i:
                return j
            member = f.after[member]
    return NONE


@lean_kernel
def keenest(f: Forest, u: Floats, j: int, k: int) -> int:
    """Return the member of pool `j` with the largest `u_ik / u_ij`."""
    inner = len(f.first) - 1
    t = 0
    while t < inner:
        t = 2 * t + 1 + (f.ratio[2 * t + 1, j, k] < f.ratio[2 * t + 2, j, k])
    i = f.first[t - inner, j]
    while f.after[i] != NONE and u[i, k] / u[i, j] < f.ratio[t, j, k]:
        i = f.after[i]
    return i


@lean_kernel
def leave(f: Forest, u: Floats, w: Floats, i: int, j: int) -> None:
    """Take buyer `i` out of the pool of good `j`."""
    m = u.shape[1]
    block = i // (BLOCK * m)
    leaf = len(f.first) - 1 + block
    if f.first[block, j] == i:
        f.first[block, j] = f.after[i]
    budget, member = 0.0, f.first[block, j]
    while member != NONE:
        if f.after[member] == i:
            f.after[member] = f.after[i]
        budget += w[member]
        member = f.after[member]
    f.ratio[leaf, j, m] = budget
    for k in range(m):
        record = f.ratio[leaf, j, k]
        if u[i, k] > 0 and u[i, k] / u[i, j] >= record:
            most, member = 0.0, f.first[block, j]
            while member != NONE and most < record:
                most = max(most, u[member, k] / u[member, j])
                member = f.after[member]
            f.ratio[leaf, j, k] = most
    _replay(f.ratio, leaf, j)


@lean_kernel
def _enlist(f: Forest, u: Floats, w: Floats, i: int, j: int, block: int) -> None:
    m = u.shape[1]
    f.after[i] = f.first[block, j]
    f.first[block, j] = i
    row, own = f.ratio[len(f.first) - 1 + block, j], u[i, j]
    for k in range(m):
        row[k] = max(row[k], u[i, k] / own)
    row[m] += w[i]


@lean_kernel
def _replay(ratio: Floats, t: int, j: int) -> None:
    while t > 0:
        t = (t - 1) >> 1
        _play(ratio, t, j)


@lean_kernel
def _play(ratio: Floats, t: int, j: int) -> None:
    m = ratio.shape[1]
    winner, left, right = ratio[t, j], ratio[2 * t + 1, j], ratio[2 * t + 2, j]
    for k in range(m):
        winner[k] = max(left[k], right[k])
    winner[m] = left[m] + right[m]
