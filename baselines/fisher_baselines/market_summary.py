"""What `guarded` keeps of a market: a few levels of budget, and a bounded number of tastes."""

import math

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.arrivals.base import Arrivals, large_sample
from fisher_gym.fisher.columns import BUDGET

MOST_TYPES = 4096
_HALVINGS = 8
_LARGE = 4  # mean budgets
_FINE = 1.3
_NEGLIGIBLE = 1e-12  # of all spending


def budget_levels(w: Floats, money: Floats, fine: bool = False) -> tuple[Ints, Floats, Floats]:
    """Cut sorted budgets into runs, and return where each starts, its mean budget and its money.

    If they are `fine`, a run's mean is near each of its budgets, so it can stand for one buyer's.
    """
    _, starts = np.unique(w, return_index=True)
    if len(starts) > _HALVINGS:
        # Each run has half of the money that is left, since the largest budgets set the guard.
        # The margin keeps rounding from moving a cut that falls exactly between two budgets.
        marks = (1 - 0.5 ** np.arange(_HALVINGS) - 1e-9) * money.sum()
        halves = w[np.searchsorted(np.cumsum(money), marks)]
        # However rare a large budget is, it shares a run only with those within a factor of 2.
        large = _LARGE * (1 - 1e-9) * money.sum() / (money / w).sum()
        doublings = large * 2.0 ** np.arange(math.floor(math.log2(w[-1] / large)) + 1)
        cuts = np.r_[halves, doublings, _fine_cuts(w, money) if fine else []]
        starts = np.unique(np.searchsorted(w, cuts).clip(max=starts[-1]))
    totals = np.add.reduceat(money, starts)
    return starts, np.add.reduceat(money * w, starts) / totals, totals


def _fine_cuts(w: Floats, money: Floats) -> Floats:
    """Return budgets in a fixed ratio, from the largest down to half of the mean."""
    half_mean = money.sum() / (money / w).sum() / 2
    return w[-1] / _FINE ** np.arange(1, math.log(w[-1] / half_mean, _FINE))


def sampled_budgets(law: Arrivals) -> tuple[Floats, Floats]:
    """Return a sorted sample of continuous buyers' budgets, and the money that each stands for."""
    # A budget that holds much of the money comes about once in `max_budget/mean_budget` buyers.
    wanted = min(math.ceil(256 * law.max_budget / law.mean_budget), large_sample(law.m))
    size = max(wanted, MOST_TYPES)
    w = np.sort(law.buyers(np.zeros(1, np.uint64), 0, size, size)[..., BUDGET].ravel())
    missing = size * law.mean_budget - w.sum()
    if missing > 4 * w.std() * math.sqrt(size) + 1e-3 * w.sum():
        # The mean is known, so this money is held by budgets too rare for the sample.
        return np.append(w, law.max_budget), np.append(w, missing)
    return w, w


def summary(
    logits: Floats, money: Floats, groups: Ints, size: int = MOST_TYPES
) -> tuple[Floats, Floats, Ints]:
    """Return about `size` types that spend on each good what all of these do.

    Types are put in strata by their level of budget, the good that they are most unusual in
    buying, and whether they want any other. Every stratum, however small, keeps all of its money.
    It is cut into cells of like types, for each of which the middle one stands.

    Args:
        logits: Log spending shares, up to a shift, with a row per good and a column per type.
        money: What each type is expected to bring per buyer.
        groups: Where each run of types with one level of budget starts, and where the last ends.
        size: About how many types to keep.

    Returns:
        The same three, of the types that are kept.
    """
    level = np.repeat(np.arange(len(groups) - 1), np.diff(groups))
    # Rows repeated and rows counted differ in their last digits, which must not move a cut.
    rough = money.astype(np.float32).astype(float)
    spending = _spending(logits, money)
    stratum, order = _strata(logits, spending, level)
    cells, middles = _cells(stratum[order], rough[order], size)
    kept, kept_money = order[middles], np.add.reduceat(money[order], cells)
    kept_logits = logits.take(kept, axis=1)
    for _ in range(20):  # proportional fitting, since an error in spending grows with the horizon
        kept_logits += np.log(spending / _spending(kept_logits, kept_money))[:, None]
    kept_groups = np.searchsorted(level[kept], np.arange(len(groups)))
    return kept_logits - kept_logits.max(axis=0), kept_money, kept_groups


def _spending(logits: Floats, money: Floats) -> Floats:
    """Return each good's share of all spending, and a little more so that none is 0."""
    appeal = np.exp(logits - logits.max(axis=0))
    return appeal @ (money / appeal.sum(axis=0)) / money.sum() + _NEGLIGIBLE


def _strata(logits: Floats, spending: Floats, level: Ints) -> tuple[Ints, Ints]:
    """Return each type's stratum, and an order by stratum, second choice and its distance."""
    unusual = (logits - np.log(spending)[:, None]).astype(np.float32)
    everyone, first = np.arange(len(level)), unusual.argmax(axis=0)
    best = unusual[first, everyone]
    unusual[first, everyone] = -np.inf
    second, distance = unusual.argmax(axis=0), best - unusual.max(axis=0)
    stratum = np.ravel_multi_index(
        (level, first, np.isinf(distance)), (level[-1] + 1, len(logits), 2)
    )
    return stratum, np.lexsort((distance, second, stratum))


def _cells(stratum: Ints, money: Floats, size: int) -> tuple[Ints, Ints]:
    """Cut sorted strata at even steps of money, and return each cell's first and middle type."""
    _, starts, stratum = np.unique(stratum, return_index=True, return_inverse=True)
    totals = np.add.reduceat(money, starts)
    # By the square root, so that small strata get more than their share.
    pieces = np.ceil(size * np.sqrt(totals) / np.sqrt(totals).sum())
    extent = money / totals[stratum] * pieces[stratum]
    position = np.cumsum(extent) - extent / 2
    _, cuts = np.unique(position.astype(np.int64), return_index=True)
    cells = np.union1d(starts, cuts)
    centres = np.add.reduceat(position * extent, cells) / np.add.reduceat(extent, cells)
    lasts = np.append(cells[1:], len(money)) - 1
    return cells, np.searchsorted(position + extent / 2, centres).clip(cells, lasts)
