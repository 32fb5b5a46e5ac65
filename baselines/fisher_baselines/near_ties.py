"""What re-solving keeps of a large table of linear buyers.

A pivot moves one type, so following `CE(d_t)` takes time in proportion to their number. But a
small change in prices moves only the types who are near a tie. Those are kept one by one, and so
are the most loyal, who price a good that has nearly run out. The others are kept in cells, each of
which spends on one good at the prices of `CE(d)`. So those prices stay exactly as they are.
"""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.arrivals import Types
from fisher_gym.fisher.equilibrium import solve_equilibrium
from fisher_gym.fisher.setting import FisherSetting

_WHOLE = 1 - 1e-9  # of a budget


def near_ties(s: FisherSetting, types: Types, size: int) -> tuple[Floats, Floats]:
    """Return the utilities and weights of about `size` types that stand for all of these."""
    utility, money = s.utility_function, types.weights
    found = solve_equilibrium(types.utilities, money, s.d, utility=s.utility)
    spent = found.allocation * found.prices
    spent = utility.with_money(spent, money - spent.sum(axis=1))
    good, undivided = spent.argmax(axis=1), spent.max(axis=1) >= _WHOLE * money

    prices = np.where(found.prices > 0, found.prices, np.inf)
    value = utility.with_money(types.utilities / prices, 1.0)
    everyone = np.arange(len(money))
    best = value[everyone, good]
    value[everyone, good] = 0
    # Types who are tied differ by rounding alone, which must not order them.
    nearness = (value.max(axis=1) / best).astype(np.float32)

    order = np.lexsort((nearness, good))
    order = order[undivided[order]]
    cells, middles = _cells(good[order], money[order], size)
    kept = np.r_[order[middles], everyone[~undivided]]
    return types.utilities[kept], np.r_[np.add.reduceat(money[order], cells), money[~undivided]]


def _cells(good: Ints, money: Floats, size: int) -> tuple[Ints, Ints]:
    """Cut each good's types, finely at both ends. Return each cell's first and middle type."""
    _, starts, run = np.unique(good, return_index=True, return_inverse=True)
    totals = np.add.reduceat(money, starts)
    shares = money / totals[run]
    middle = np.cumsum(shares) - shares / 2  # run `r` lies between `r` and `r + 1`
    # By the square root, so that goods with few buyers get more than their share.
    pieces = size * np.sqrt(totals) / np.sqrt(totals).sum()
    piece = np.floor(pieces[run] * np.arccos(np.clip(1 - 2 * (middle - run), -1, 1)) / np.pi)
    cells = np.union1d(starts, np.flatnonzero(np.diff(piece)) + 1)
    lasts = np.append(cells[1:], len(money)) - 1
    centres = np.add.reduceat(middle * shares, cells) / np.add.reduceat(shares, cells)
    # The margin keeps rounding from moving a centre that falls exactly between two types.
    return cells, np.searchsorted(middle + shares / 2, centres - 1e-9).clip(cells, lasts)
