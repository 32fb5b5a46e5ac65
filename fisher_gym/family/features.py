"""What an agent of the family env sees: a row of scale-free features for each good.

They come from the public constants, the stock and the past prices and purchases, and from nothing
else. Money is counted in what a buyer spends on average, which for most utilities is `E[w]`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.dynamics import plan_of
from fisher_gym.fisher.scaling import BOUND, SPAN, bounded, scarcity

Features = NDArray[np.float32]

PRESENT, STOCK, SHARE, USUAL_PRICE, LARGEST, TIME_LEFT = FEATURES = range(6)
_SPENT, _LOG_PRICE, _LARGEST = _MEMORY = range(3)


class Observer:
    """The running statistics of a batch of episodes, and their features.

    Args:
        constants: Packed public constants, for all the rows or for each.
        batch: The number of rows.
        goods: The number of goods to pad to.
    """

    def __init__(self, constants: Floats, batch: int, goods: int) -> None:
        self._constants, self._memory = constants, np.zeros((batch, goods, len(_MEMORY)))
        self.features: Features = np.zeros((batch, goods, len(FEATURES)), np.float32)

    def update(self, rows: Ints, state: Floats, prices: Floats, purchase: Floats) -> None:
        """Take in the last sale of these rows, or start afresh where no buyer has been served."""
        _update(self._constants, rows, state, prices, purchase, self._memory, self.features)


@lean_kernel
def _update(
    constants: Floats,
    rows: Ints,
    state: Floats,
    prices: Floats,
    purchase: Floats,
    memory: Floats,
    features: Any,
) -> None:
    for row in rows:
        own, t = constants[plan_of(constants, uint(row))], state[row, at.SERVED]
        n, m = own[at.NUMBERS, at.N], int(own[at.NUMBERS, at.M])
        per_buyer = 1 / own[at.NUMBERS, at.SPENDING]
        for j in range(m):
            kept, seen = memory[row, j], features[row, j]
            if t == 0:
                kept[_SPENT] = kept[_LOG_PRICE] = kept[_LARGEST] = 0.0
            else:
                spent = prices[row, j] * purchase[row, j] * per_buyer
                kept[_SPENT] += spent
                kept[_LOG_PRICE] += (math.log(prices[row, j] / own[at.R, j]) - kept[_LOG_PRICE]) / t
                kept[_LARGEST] = max(kept[_LARGEST], spent)
            stock = max(state[row, j], 0.0) / own[at.D, j]
            pacing = math.log(scarcity(stock, n - t + m, own[at.CEILING, j]))
            seen[PRESENT], seen[STOCK] = 1.0, bounded(pacing)
            seen[SHARE] = bounded(math.log(m * (kept[_SPENT] + 1) / (t + m)))
            seen[USUAL_PRICE] = bounded((kept[_LOG_PRICE] - pacing) / SPAN)
            seen[LARGEST] = min(m * kept[_LARGEST] / (stock + 1), BOUND)
            seen[TIME_LEFT] = 2 * (n - t) / n - 1
        for j in range(m, features.shape[1] if t == 0 else m):
            for column in range(features.shape[2]):
                features[row, j, column] = 0.0
