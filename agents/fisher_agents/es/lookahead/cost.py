"""A good's cost curve: the return that later buyers lose when `x` of its stock `z` is sold now.

The marginal cost is `value·(1 + bend·x/(z − x + edge))` up to `z`, and `overuse` beyond. A *hump*
adds a cost for leaving a remnant that is too small to sell well.
"""

import math
from typing import Any, NamedTuple

from fisher_agents.es.lookahead import columns as at
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.simd import LaneArray, get, if_above, lanes

_BISECTIONS = 10


class Curve(NamedTuple):
    """The terms of one good's cost."""

    z: Any
    value: Any
    bend: Any
    edge: Any
    overuse: Any
    hump: Any
    width: Any


@lean_kernel
def curve_of(goods: LaneArray, j: int) -> Curve:
    """Return the curve that is stored for good `j`."""
    return Curve(
        get(goods, (j, at.STOCK)), get(goods, (j, at.VALUE)), get(goods, (j, at.BEND)),
        get(goods, (j, at.EDGE)), get(goods, (j, at.OVERUSE)), get(goods, (j, at.HUMP)),
        get(goods, (j, at.HUMP_WIDTH)),
    )  # fmt: skip


@lean_kernel
def cost(c: Curve, x: Any) -> Any:
    """Return the cost of selling `x`."""
    inside = min(x, c.z)
    left = c.z - inside
    bent = (c.z + c.edge) * math.log(1.0 + inside / (left + c.edge)) - inside
    remnant = _hump(left / c.width) - _hump(c.z / c.width)
    return c.value * (inside + c.bend * bent) + c.overuse * (x - inside) + c.hump * remnant


@lean_kernel
def _hump(size: Any) -> Any:
    return size * max(1.0 - size, 0.0)


@lean_kernel
def fair_price(c: Curve, sizes: LaneArray) -> Any:
    """Return the price that equals the mean marginal cost after a sale, over these sizes of sale.

    It is the best price for buyers who cannot go elsewhere.
    """
    cap = c.overuse
    smallest, largest = cap * c.z, lanes(0.0)
    for s in range(len(sizes)):
        size = get(sizes, (s, at.SIZE))
        smallest, largest = min(smallest, size), max(largest, size)
    low = min(max(c.value, 0.2 * min(smallest, largest) / c.z), cap)
    high = min(max(c.value + (1.0 + c.bend) * largest / c.z, low), cap)
    for _ in range(_BISECTIONS):
        price, excess = math.sqrt(low * high), lanes(0.0)
        worth, room = price * c.z, price * (c.z + c.edge)
        for s in range(len(sizes)):
            size = get(sizes, (s, at.SIZE))
            inside = c.value + c.value * c.bend * size / (room - size)
            after = if_above(size * 1.00001, worth, c.overuse, inside)
            excess += get(sizes, (s, at.MONEY)) * (after - price)
        zero = lanes(0.0)
        low, high = if_above(excess, zero, price, low), if_above(excess, zero, high, price)
    return high
