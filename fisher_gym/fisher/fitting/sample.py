"""A weighted sample of bounded size, which spends on each good what all the buyers do."""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints

LEAST_DRAWS, MOST_DRAWS = 2048, 16_384
_MOST_CELLS = 1 << 20  # draws times goods
_BY_COUNT = 0.2  # of the draws go by the number of buyers, and the rest by their money


def sample(
    strata: Ints, budgets: Floats, counts: Floats, m: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Return entries drawn by systematic sampling, and the number of buyers that each stands for.

    In a small log each entry is drawn, perhaps several times, and keeps its count. In a large one
    each stratum keeps its money, however little, and the largest budget is drawn.
    """
    most = max(min(MOST_DRAWS, _MOST_CELLS // m), LEAST_DRAWS)
    money = budgets * counts
    stratum_money = np.bincount(strata, money)
    # By the square root, so that small strata get more than their share.
    claims = money / np.sqrt(stratum_money[strata])
    claims = (1 - _BY_COUNT) * claims / claims.sum() + _BY_COUNT * counts / counts.sum()
    if len(counts) <= most:
        expected = np.maximum(np.round(LEAST_DRAWS * claims), 1)
    else:
        expected = most * claims
        expected /= np.minimum(np.bincount(strata, expected)[strata] / 2, 1)  # 2 draws at least
        expected[budgets.argmax()] = max(expected[budgets.argmax()], 1)

    # A random order within each size of budget keeps a periodic log from beating with the step.
    order = np.lexsort((rng.random(len(counts)), np.floor(np.log2(budgets)), strata))
    reached = np.floor(np.cumsum(expected[order]) + rng.random()).astype(int)
    copies = np.diff(reached, prepend=0)
    entries, copies = np.repeat(order, copies), np.repeat(copies, copies)
    kept = counts[entries] / np.where(expected[entries] >= 1, copies, expected[entries])
    kept_money = np.bincount(strata[entries], kept * budgets[entries])
    return entries, kept * stratum_money[strata[entries]] / kept_money[strata[entries]]
