"""Small packing programs, one per episode, each solved again from its last basis.

The program is `max v·x` subject to `A·x ≤ b` and `0 ≤ x ≤ 1`, with `A, b ≥ 0` and entries of
order 1. Every variable is bounded, slacks too, so any basis is dual feasible once the others sit
at the bound that their reduced cost prefers. The dual simplex method can therefore start from the
last basis however the data changed. Its ratio test flips any number of bounds in one pivot.
"""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.core.threads import RowThreads

_TOLERANCE = 1e-9
_TIE_BREAK = 1e-11  # distinct values keep degenerate programs from cycling
_LOWER, _BASIC, _UPPER = 1.0, 0.0, -1.0  # a variable's side: the direction in which it may move


class Programs:
    """A batch of programs with `m` constraints each.

    Attributes:
        prices: The shadow prices at the last solution, a row per program.
    """

    def __init__(self, batch: int, m: int) -> None:
        self.prices = np.zeros((batch, m))
        self._basis = np.tile(-1 - np.arange(m), (batch, 1))  # slack i is −1−i: columns may grow
        self._threads = RowThreads()

    def solve(
        self, v: Floats, a: Floats, b: Floats, size: int | None = None, where: Bools | None = None
    ) -> Floats:
        """Return each program's `x`, or zeros outside `where`, and set `prices`.

        `a` is programs × constraints × columns. Only the first `size` columns count.
        """
        x = np.zeros((len(v), v.shape[1] if size is None else size))
        where = np.ones(len(v), np.bool_) if where is None else where
        v, a, b = (np.ascontiguousarray(array, float) for array in (v, a, b))
        arrays = v, a, b, where, self._basis, x, self.prices
        if not all(
            self._threads.run(lambda rows: _solve_all(*arrays, rows.start, rows.stop), len(v))
        ):
            raise RuntimeError(
                "The simplex method did not finish. Bring the units closer together."
            )
        return x


class _Work(NamedTuple):
    """The state of one solve. The variables are the columns and then the slacks."""

    head: Ints  # the basic variable of each row
    inverse: Floats  # of the basis
    column: Floats  # the entering column, in terms of the basis
    left: Floats  # `b` less what the variables at their upper bounds use
    level: Floats  # of each basic variable
    reduced: Floats  # each variable's reduced cost
    side: Floats
    upper: Floats  # its upper bound
    alpha: Floats  # its entry in the leaving row
    ratio: Floats  # its ratio in the ratio test
    order: Ints  # the variables that may enter


@kernel
def _solve_all(
    v: Floats,
    a: Floats,
    b: Floats,
    where: Bools,
    bases: Ints,
    x: Floats,
    prices: Floats,
    start: int,
    stop: int,
) -> bool:
    m, size = b.shape[1], x.shape[1]
    head, inverse, order = np.empty(m, np.int64), np.empty((m, m)), np.empty(size + m, np.int64)
    column, left, level = np.empty(m), np.empty(m), np.empty(m)
    reduced, side, upper = np.empty(size + m), np.empty(size + m), np.empty(size + m)
    alpha, ratio = np.empty(size + m), np.empty(size + m)
    w = _Work(head, inverse, column, left, level, reduced, side, upper, alpha, ratio, order)
    for p in range(start, stop):
        if where[p]:
            _factor(a[p], size, bases[p], w)
            _make_dual_feasible(v[p], a[p], b[p], size, w)
            if not _solve(a[p], x[p], prices[p], w):
                return False
            for i in range(m):
                bases[p, i] = head[i] if head[i] < size else size - 1 - head[i]
    return True


@lean_kernel
def _factor(a: Floats, size: int, basis: Ints, w: _Work) -> None:
    """Pivot the old basis's columns into the slack basis, leaving out any that became dependent."""
    m = len(w.head)
    for i in range(m):
        w.head[i] = size + i
        for j in range(m):
            w.inverse[i, j] = i == j
    for k in basis:
        if 0 <= k < size:
            _transform(a, size, k, w.inverse, w.column)
            row, largest = -1, 1e-6
            for i in range(m):
                stays = w.head[i] < size
                for other in basis:
                    stays |= other == -1 - i
                if not stays and abs(w.column[i]) > largest:
                    row, largest = i, abs(w.column[i])
            if row >= 0:
                _pivot(w.inverse, w.column, row)
                w.head[row] = k


@lean_kernel
def _make_dual_feasible(v: Floats, a: Floats, b: Floats, size: int, w: _Work) -> None:
    """Put each variable outside the basis at the bound that its reduced cost prefers."""
    m, y = len(b), w.column  # which is free until a pivot
    for k in range(size):
        golden = 0.6180339887498949 * (k + 1)
        w.reduced[k] = v[k] - _TIE_BREAK * (1 + abs(v[k])) * (golden - np.floor(golden))
        w.upper[k] = 1.0
    for i in range(m):
        w.reduced[size + i], w.upper[size + i] = 0.0, 2 * b[i] + 1
    for j in range(m):
        y[j] = 0.0
        for i in range(m):
            y[j] += w.reduced[w.head[i]] * w.inverse[i, j]
    for i in range(m):
        price, w.reduced[size + i] = y[i], -y[i]
        for k in range(size):
            w.reduced[k] -= price * a[i, k]
    for k in range(size + m):
        w.side[k] = _UPPER if w.reduced[k] > 0 else _LOWER
    for k in w.head:
        w.side[k] = _BASIC
    for i in range(m):
        w.left[i] = b[i] - w.upper[size + i] * (w.side[size + i] == _UPPER)
        for k in range(size):
            w.left[i] -= a[i, k] * (w.side[k] == _UPPER)


@lean_kernel
def _solve(a: Floats, x: Floats, y: Floats, w: _Work) -> bool:
    """Pivot until the basis is feasible, and then set the solution `x` and the prices `y`."""
    m, size = len(y), len(x)
    for _ in range(200 * (m + 5)):
        row, excess = _leaving_row(w)
        if row < 0:
            for k in range(size):
                x[k] = w.side[k] == _UPPER
            for i in range(m):
                y[i] = max(-w.reduced[size + i], 0.0)
                if w.head[i] < size:
                    x[w.head[i]] = min(max(w.level[i], 0.0), 1.0)
            return True
        if not _exchange(a, size, row, excess, w):
            break
    return False


@lean_kernel
def _leaving_row(w: _Work) -> tuple[int, float]:
    """Return the row furthest outside its bounds by steepest edge, or −1, and by how much."""
    row, worst, excess = -1, 0.0, 0.0
    for i in range(len(w.head)):
        level, norm, upper = 0.0, 0.0, w.upper[w.head[i]]
        for j in range(len(w.head)):
            level += w.inverse[i, j] * w.left[j]
            norm += w.inverse[i, j] ** 2
        w.level[i], over = level, max(-level, level - upper)
        if over > _TOLERANCE * (1 + upper) and over**2 > worst * norm:
            row, worst, excess = i, over**2 / norm, over
    return row, excess


@lean_kernel
def _exchange(a: Floats, size: int, row: int, excess: float, w: _Work) -> bool:
    """Flip bounds and pivot so that `row` leaves the basis. Return whether a variable can enter."""
    m, side, alpha, upper = len(w.head), w.side, w.alpha, w.upper
    sign, found = 1.0 if w.level[row] > 0 else -1.0, 0
    for k in range(size):
        alpha[k] = 0.0
    for i in range(m):
        weight = alpha[size + i] = w.inverse[row, i]
        for k in range(size):
            alpha[k] += weight * a[i, k]
    for k in range(size + m):
        w.order[found], w.ratio[k] = k, abs(w.reduced[k] / alpha[k])
        found += sign * side[k] * alpha[k] > _TOLERANCE
    if found == 0:
        return False
    last = _breakpoint(found, excess, w)
    entering, leaving = w.order[last], w.head[row]
    for k in w.order[:last]:
        _use(a, size, k, side[k] * upper[k], w.left)
        side[k] = -side[k]
    _use(a, size, entering, -upper[entering] * (side[entering] == _UPPER), w.left)
    _use(a, size, leaving, upper[leaving] * (sign > 0), w.left)
    side[entering], side[leaving], w.head[row] = _BASIC, -sign, entering
    step = w.reduced[entering] / alpha[entering]
    for k in range(size + m):
        w.reduced[k] -= step * alpha[k]
    _transform(a, size, entering, w.inverse, w.column)
    _pivot(w.inverse, w.column, row)
    return True


@lean_kernel
def _breakpoint(found: int, excess: float, w: _Work) -> int:
    """Quickselect by ratio the first column whose flip, after those before it, ends `excess`."""
    order, ratio, alpha, upper = w.order, w.ratio, w.alpha, w.upper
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
