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
LINES, SINGLES = range(12), range(12)
C, D, PER_D, LAMBDA, LOW, HIGH, R, CEILING, STATIC, OPENING, THINNEST, NUMBERS = LINES
N, M, MEAN_BUDGET, SPENDING, STEP, RHO, TIE_RULE, TIE_TOLERANCE, HARD, WHOLE = SINGLES[:10]
MARGIN, CONDITIONED = SINGLES[10:]


def info_fields(m: int, reveal_buyer: bool, period: int = 1) -> dict[str, int | None]:
    """Return the `info` keys in the frame's order, given the most buyers that a step serves."""
    fields = {"welfare": None, "penalty": None, "cost": None}
    buyers = {"budget": period if period > 1 else None, "utilities": period * m}
    return {**fields, "purchase": m, "prices": m, "overuse": m, **(buyers if reveal_buyer else {})}


def frame_width(m: int) -> int:
    """Return the number of columns in a frame that reveals no buyer."""
    return _BLOCKS + int(BUYER) * m


@lean_kernel
def start_of(block: Any, m: Any) -> Any:
    """Return the column at which a block starts, in the frame of `m` goods."""
    return uint(_BLOCKS) + block * m
