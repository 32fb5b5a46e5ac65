"""The name of every column in the Fisher market's packed arrays."""

from typing import Any

import numpy as np

from fisher_gym.core.columns import CLOCK, REWARD
from fisher_gym.core.columns import STOCK as STOCK
from fisher_gym.core.compiled import lean_kernel, uint

# A buyer: the budget, then a coefficient for each good.
BUDGET, UTILITIES = 0, slice(1, None)
FIRST_UTILITY = uint(UTILITIES.start)

# An observation: each good's remaining `STOCK`, then the number of buyers served.
SERVED = CLOCK

# A step's frame: four numbers, three blocks with a column per good, and the buyer if revealed.
WELFARE, PENALTY, COST, _BLOCKS = range(REWARD + 1, REWARD + 5)
PURCHASE, PRICES, OVERUSE, BUYER = np.arange(4, dtype=np.uint64)

# A market's constants: lines with an entry per good, and a last line of single numbers.
C, D, PER_D, LAMBDA, LOW, HIGH, R, CEILING, STATIC, NUMBERS = LINES = range(10)
N, M, MEAN_BUDGET, SPENDING, STEP, RHO, TIE_RULE, TIE_TOLERANCE, HARD, WHOLE = SINGLES = range(10)


def info_fields(m: int, reveal_buyer: bool) -> dict[str, int | None]:
    """Return the `info` keys in the frame's order."""
    fields = {"welfare": None, "penalty": None, "cost": None}
    buyer = {"budget": None, "utilities": m} if reveal_buyer else {}
    return {**fields, "purchase": m, "prices": m, "overuse": m, **buyer}


@lean_kernel
def start_of(block: Any, m: Any) -> Any:
    """Return the column at which a block starts, in the frame of `m` goods."""
    return uint(_BLOCKS) + block * m
