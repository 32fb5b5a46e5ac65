"""Small packing programs, one per episode, each solved again from its last basis.

The program is `max v·x` subject to `A·x ≤ b` and `0 ≤ x ≤ 1`, with `A, b ≥ 0` and entries of
order 1. Every variable is bounded, slacks too, so any basis is dual feasible once the others sit
at the bound that their reduced cost prefers. The dual simplex method can therefore start from the
last basis however the data changed. Its ratio test flips any number of bounds in one pivot.
"""

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel

_TOLERANCE = 1e-9
_TIE_BREAK = 1e-11  # distinct values keep degenerate programs from cycling


class Programs:
    """A batch of programs with `m` constraints each.

    Attributes:
        prices: The shadow prices at the last solution, a row per program.
    """

    def __init__(self, batch: int, m: int) -> None:
        self.prices = np.zeros((batch, m))
        self._basis = np.tile(-1 - np.arange(m), (batch, 1))  # slack i is −1−i: columns may grow

    def solve(
        self, v: Floats, a: Floats, b: Floats, size: int | None = None, where: Bools | None = None
    ) -> Floats:
        """Return each program's `x`, or zeros outside `where`, and set `prices`.

        `a` is programs × constraints × columns. Only the first `size` columns count.
        """
        x = np.zeros((len(v), v.shape[1] if size is None else size))
        where = np.ones(len(v), np.bool_) if where is None else where
        v, a, b = (np.ascontiguousarray(array, float) for array in (v, a, b))
        if not _solve_all(v, a, b, where, self._basis, x, self.prices):
            raise RuntimeError(
                "The simplex method did not finish. Bring the units closer together."
            )
        return x


@kernel
def _solve_all(
    v: Floats, a: Floats, b: Floats, where: Bools, bases: Ints, x: Floats, prices: Floats
) -> bool:
    m, size = b.shape[1], x.shape[1]
    inverse, rows, work = np.empty((m, m)), np.empty((3, m)), np.empty((5, size + m))
    head, order = np.empty(m, np.int64), np.empty(size + m, np.int64)
    for p in range(len(v)):
        if where[p]:
            _factor(a[p], size, bases[p], head, inverse, rows[0])
            if not _solve(v[p], a[p], b[p], head, inverse, rows, work, order, x[p], prices[p]):
                return False
            for i in range(m):
                bases[p, i] = head[i] if head[i] < size else size - 1 - head[i]
    return True


@lean_kernel
def _factor(a: Floats, size: int, basis: Ints, head: Ints, inverse: Floats, column: Floats) -> None:
    """Pivot the old basis's columns into the slack basis, leaving out any that became dependent."""
    m = len(head)
    for i in range(m):
        head[i] = size + i
        for j in range(m):
            inverse[i, j] = i == j
    for k in basis:
        if 0 <= k < size:
            _transform(a, size, k, inverse, column)
            row, largest = -1, 1e-6
            for i in range(m):
                stays = head[i] < size
                for other in basis:
                    stays |= other == -1 - i
                if not stays and abs(column[i]) > largest:
                    row, largest = i, abs(column[i])
            if row >= 0:
                _pivot(inverse, column, row)
                head[row] = k


@lean_kernel
def _solve(
    v: Floats,
    a: Floats,
    b: Floats,
    head: Ints,
    inverse: Floats,
    rows: Floats,
    work: Floats,
    order: Ints,
    x: Floats,
    y: Floats,
) -> bool:
    m, size = len(b), len(x)
    column, left, level = rows[0], rows[1], rows[2]
    # `side` is 1 at the lower bound, −1 at the upper bound and 0 in the basis.
    reduced, side, alpha, ratio, upper = work[0], work[1], work[2], work[3], work[4]
    for k in range(size):
        golden = 0.6180339887498949 * (k + 1)
        reduced[k] = v[k] - _TIE_BREAK * (1 + abs(v[k])) * (golden - np.floor(golden))
        upper[k] = 1.0
    for i in range(m):
        reduced[size + i], upper[size + i] = 0.0, 2 * b[i] + 1
    for j in range(m):
        y[j] = 0.0
        for i in range(m):
            y[j] += reduced[head[i]] * inverse[i, j]
    for i in range(m):
        price, reduced[size + i] = y[i], -y[i]
        for k in range(size):
            reduced[k] -= price * a[i, k]
    for k in range(size + m):
        side[k] = -1.0 if reduced[k] > 0 else 1.0
    for k in head:
        side[k] = 0.0
    for i in range(m):
        left[i] = b[i] - upper[size + i] * (side[size + i] < 0)
        for k in range(size):
            left[i] -= a[i, k] * (side[k] < 0)

    for _ in range(200 * (m + 5)):
        row, worst, excess = -1, 0.0, 0.0
        for i in range(m):
            level[i], norm = 0.0, 0.0
            for j in range(m):
                level[i] += inverse[i, j] * left[j]
                norm += inverse[i, j] ** 2
            over = max(-level[i], level[i] - upper[head[i]])
            if over > _TOLERANCE * (1 + upper[head[i]]) and over**2 > worst * norm:
                row, worst, excess = i, over**2 / norm, over
        if row < 0:
            for k in range(size):
                x[k] = side[k] < 0
            for i in range(m):
                y[i] = max(-reduced[size + i], 0.0)
                if head[i] < size:
                    x[head[i]] = min(max(level[i], 0.0), 1.0)
            return True

        sign, found = 1.0 if level[row] > 0 else -1.0, 0
        for k in range(size):
            alpha[k] = 0.0
        for i in range(m):
            weight = alpha[size + i] = inverse[row, i]
            for k in range(size):
                alpha[k] += weight * a[i, k]
        for k in range(size + m):
            order[found], ratio[k] = k, abs(reduced[k] / alpha[k])
            found += sign * side[k] * alpha[k] > _TOLERANCE
        if found == 0:
            break
        last = _breakpoint(order, found, ratio, alpha, upper, excess)
        entering, leaving = order[last], head[row]
        for place in range(last):
            k = order[place]
            _use(a, size, k, side[k] * upper[k], left)
            side[k] = -side[k]
        _use(a, size, entering, -upper[entering] * (side[entering] < 0), left)
        _use(a, size, leaving, upper[leaving] * (sign > 0), left)
        side[entering], side[leaving], head[row] = 0.0, -sign, entering
        step = reduced[entering] / alpha[entering]
        for k in range(size + m):
            reduced[k] -= step * alpha[k]
        _transform(a, size, entering, inverse, column)
        _pivot(inverse, column, row)
    return False


@lean_kernel
def _breakpoint(
    order: Ints, found: int, ratio: Floats, alpha: Floats, upper: Floats, excess: float
) -> int:
    """Quickselect by ratio the first column whose flip, after those before it, ends `excess`."""
    low, high = 0, found
    while low < high:
        middle = (low + high) // 2
        chosen, order[middle] = order[middle], order[high - 1]
        split, below = low, 0.0
        for place in range(low, high - 1):
            k = order[place]
            smaller = ratio[k] < ratio[chosen]
            order[place], order[split] = order[split], k
            split += smaller
            below += abs(alpha[k]) * upper[k] * smaller
        order[high - 1], order[split] = order[split], chosen
        through = below + abs(alpha[chosen]) * upper[chosen]
        if below >= excess:
            high = split
        elif through < excess:
            low = split + 1
            excess -= through
        else:
            return split
    return min(low, found - 1)


@lean_kernel
def _use(a: Floats, size: int, k: int, amount: float, left: Floats) -> None:
    for i in range(len(left)):
        left[i] -= amount * (a[i, k] if k < size else k - size == i)


@lean_kernel
def _transform(a: Floats, size: int, k: int, inverse: Floats, column: Floats) -> None:
    for i in range(len(column)):
        column[i] = 0.0
        for j in range(len(column)):
            column[i] += inverse[i, j] * (a[j, k] if k < size else k - size == j)


@lean_kernel
def _pivot(inverse: Floats, column: Floats, row: int) -> None:
    for j in range(len(column)):
        scaled = inverse[row, j] / column[row]
        for i in range(len(column)):
            inverse[i, j] -= column[i] * scaled
        inverse[row, j] = scaled
