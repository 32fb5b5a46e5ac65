"""The Bellman recursion for one good, or for two between which linear buyers choose.

With `y = log(1/p)`, a buyer who spends `s` on good `j` earns the seller `s·(a_j + y_j)` and takes
`s·exp(y_j)` of its stock:

    V_τ(c) = V_{τ−1}(c) + max_y Σ_k q_k·[s_k·(a_kj + y_j) + V_{τ−1}(c − purchase) − V_{τ−1}(c)].

Type `k` takes good 0 if `y_0 − y_1 > θ_k`, so prices cut the types, sorted by `θ`, in two. For one
cut the sum is a function of `y_0` plus one of `y_1`; where the two maximisers would move the cut,
the best prices lie on its edge. `V` is tabulated on `log(1 + c/scale)`, in which it is nearly
linear, and read by cubic interpolation. Below zero it is exactly linear, with slope `λ`.
"""

import math
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel, lean_kernel

_GOLDEN = (math.sqrt(5) - 1) / 2


class Block(NamedTuple):
    """One or two goods, and the types who buy them. One good is a pair whose second is idle, or
    is money that buyers keep, which has a fixed price and no stock.

    Attributes:
        q: Each type's probability.
        s: What it spends here.
        a: Its log utility at unit prices, if it takes the one good or the other.
        least_gap: By cut, the least `y_0 − y_1` at which just the types before it take good 0.
        most_gap: The most.
        scale: The stock below which the grid is even rather than geometric, by good.
        lam: `λ`.
        least: The least `y`.
        most: The most.
        spacing: Of the grid.
    """

    q: Floats
    s: Floats
    a: Floats
    least_gap: Floats
    most_gap: Floats
    scale: Floats
    lam: Floats
    least: Floats
    most: Floats
    spacing: float


@lean_kernel
def _stencil(b: Block, j: int, c: float, size: int) -> tuple[int, float, float, float, float]:
    """Return the first of the four nodes around a stock, and Lagrange's weights on them."""
    z = math.log(1 + c / b.scale[j]) / b.spacing
    first = min(max(int(z) - 1, 0), size - 4)
    t = z - first
    left, right = t * (t - 1), (t - 2) * (t - 3)
    return first, (1 - t) * right / 6, t * right / 2, left * (3 - t) / 2, left * (t - 2) / 6


@lean_kernel
def _read(b: Block, j: int, line: Floats, c: float) -> float:
    """Return `V` at stock `c` of good `j`, from its values along that good's axis."""
    if c <= 0:
        return line[0] + b.lam[j] * c
    i, w0, w1, w2, w3 = _stencil(b, j, c, len(line))
    return w0 * line[i] + w1 * line[i + 1] + w2 * line[i + 2] + w3 * line[i + 3]


Lines = tuple[Floats, Floats]
Pair = tuple[float, float]


@lean_kernel
def _total(
    b: Block, lines: Lines, c: Pair, types: tuple[int, int, int], y: float, gap: float
) -> float:
    """Sum over types `start` to `stop`, of whom those before `cut` take good 0, at `y, y − gap`."""
    total = 0.0
    for j in range(2):
        if types[j] < types[j + 1]:
            y_j = y - j * gap
            units = math.exp(y_j)
            for k in range(types[j], types[j + 1]):
                after = _read(b, j, lines[j], c[j] - b.s[k] * units)
                total += b.q[k] * (b.s[k] * (b.a[k, j] + y_j) + after)
    return total


@lean_kernel
def _climb(
    b: Block, lines: Lines, c: Pair, types: tuple[int, int, int], gap: float, ends: Pair, tol: float
) -> Pair:
    """Return the most of `_total` and its `y`, by golden section. It errs towards higher prices."""
    low, high = ends
    start, _, stop = types
    if start == stop:
        return 0.0, low
    y = low + _GOLDEN * (high - low)
    best = _total(b, lines, c, types, y, gap)
    while high - low > tol:
        z = y - (1 - _GOLDEN) * (y - low) if y - low > high - y else y + (1 - _GOLDEN) * (high - y)
        value = _total(b, lines, c, types, z, gap)
        if value > best:
            best, y, z = value, z, y
        low, high = (z, high) if z < y else (low, z)
    return best, low


@kernel
def _best(b: Block, lines: Lines, c: Pair, tol: float) -> tuple[float, float, float]:
    """Return the most that the sum over the types can be, with its `y_0` and `y_1`."""
    best, best_y_0, best_y_1, size = -np.inf, 0.0, 0.0, len(b.q)
    for cut in range(size + 1):
        if not b.least_gap[cut] < b.most_gap[cut]:
            continue
        value, y_0 = _climb(b, lines, c, (0, cut, cut), 0.0, (b.least[0], b.most[0]), tol)
        more, y_1 = _climb(b, lines, c, (cut, cut, size), 0.0, (b.least[1], b.most[1]), tol)
        value += more
        gap = min(max(y_0 - y_1, b.least_gap[cut]), b.most_gap[cut])
        if value > best and gap != y_0 - y_1:
            ends = max(b.least[0], b.least[1] + gap), min(b.most[0], b.most[1] + gap)
            if ends[0] > ends[1]:
                continue
            value, y_0 = _climb(b, lines, c, (0, cut, size), gap, ends, tol)
            y_1 = y_0 - gap
        if value > best:
            best, best_y_0, best_y_1 = value, y_0, y_1
    return best, best_y_0, best_y_1


@kernel
def tabulate(b: Block, n: int, rows: int, columns: int, tol: float) -> Floats:
    """Return `V` by buyers left, from 0 to `n`, and by the node of each good."""
    values, absent = np.zeros((n + 1, rows, columns)), 1 - b.q.sum()
    for left in range(n):
        across = values[left].T.copy()
        for i in range(rows):
            for k in range(columns):
                c = b.scale[0] * math.expm1(i * b.spacing), b.scale[1] * math.expm1(k * b.spacing)
                served, _, _ = _best(b, (across[k], values[left, i]), c, tol)
                values[left + 1, i, k] = served + absent * values[left, i, k]
    return values


@kernel
def _lines(b: Block, table: Floats, c: Pair) -> Lines:
    """Return `V` along each good's axis, through a state that lies between nodes."""
    rows, columns = table.shape
    if columns == 1:
        line = table.reshape(rows)
        return line, np.full(1, _read(b, 0, line, c[0]))
    i, w0, w1, w2, w3 = _stencil(b, 1, c[1], columns)
    first = w0 * table[:, i] + w1 * table[:, i + 1] + w2 * table[:, i + 2] + w3 * table[:, i + 3]
    i, w0, w1, w2, w3 = _stencil(b, 0, c[0], rows)
    return first, w0 * table[i] + w1 * table[i + 1] + w2 * table[i + 2] + w3 * table[i + 3]


@kernel
def decide(b: Block, values: Floats, left: Ints, stock: Floats) -> tuple[Floats, Floats]:
    """Return `V` and both goods' prices at each state, whose stock is not negative."""
    value, prices = np.empty(len(left)), np.empty((len(left), 2))
    for e in range(len(left)):
        c = stock[e, 0], stock[e, 1] if stock.shape[1] == 2 else 0.0
        lines = _lines(b, values[left[e] - 1], c)
        served, y_0, y_1 = _best(b, lines, c, 1e-7)
        value[e] = served + (1 - b.q.sum()) * _read(b, 0, lines[0], c[0])
        prices[e, 0], prices[e, 1] = math.exp(-y_0), math.exp(-y_1)
    return value, prices
