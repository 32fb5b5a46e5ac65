"""Budgets, which a log shows only in part: money that was not spent leaves no trace."""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints
from fisher_gym.fisher.fitting.log import Log
from fisher_gym.fisher.inferred_tastes import before_rounding
from fisher_gym.fisher.utility import Utility

_MOST_VARIANCE = 1.0  # of budgets over their mean; totals also vary for other reasons
_FARTHEST = 2.5  # standard deviations, since the largest budget sets the penalty


class Assumptions(NamedTuple):
    """What the user says of the buyers. `budget` is a quasi-linear buyer's, in a total."""

    utility: Utility
    whole_units: bool
    budget: float | None


def record_budgets(log: Log, assumed: Assumptions, rng: np.random.Generator) -> Floats:
    """Return the mean budget of each record's buyers.

    That is what they paid. A single buyer whom the stock cut short, and buyers who paid nothing,
    get the budget of another record, drawn from those that are at least as large.
    """
    w = log.paid / log.buyers
    if assumed.whole_units:
        unit, cheapest = w[w > 0].mean(), np.nanmin(log.prices, axis=1, keepdims=True)
        w = np.where(w > 0, unit * before_rounding(w / unit, cheapest / unit), 0)
    if assumed.budget is not None:
        w = np.where(log.buyers > 1, np.maximum(log.paid / log.buyers, assumed.budget), w)
    stopped = log.ran_out.any(axis=1) & (log.ran_out | (log.spent == 0)).all(axis=1)
    hidden = (w == 0) | stopped & (log.buyers == 1)
    seen = np.sort(w[w > 0] if hidden.all() else w[~hidden])
    first = np.searchsorted(seen, w[hidden]).clip(max=len(seen) - 1)
    w[hidden] = np.maximum(w[hidden], seen[rng.integers(first, len(seen))])
    return w


def kept_money(log: Log, w: Floats) -> Floats:
    """Return the money of each record's quasi-linear buyers who found nothing worth its price."""
    in_totals = np.maximum(w * log.buyers - log.paid, 0)
    return np.where(log.buyers > 1, in_totals, w * (log.paid == 0))


def lookers(log: Log) -> Floats:
    """Return for each record the share of its buyers who came with no mind to buy.

    Where everything was on offer, those are all who bought nothing. Where a good was missing, as
    many are expected, and the rest wanted only what they could not have.
    """
    empty, complete = log.paid == 0, (log.offered == log.known).all(axis=1)

    def rate(rows: Bools) -> float:
        return float(log.buyers[rows & empty].sum() / max(log.buyers[rows].sum(), 1))

    usual = min(rate(complete) / rate(~complete), 1) if rate(~complete) else 0
    return empty * np.where(complete, 1.0, usual)


def scattered(
    log: Log, w: Floats, buyers: Floats, counts: Floats, strata: Ints, rng: np.random.Generator
) -> Floats:
    """Return single buyers' budgets, for means `w` of so many `buyers`. Strata keep their money.

    A mean of `k` budgets has `1/k` of their variance, so the totals show how unequal budgets are.
    """
    totals = (log.buyers > 1) & (log.paid > 0)
    if totals.sum() < 2:
        return w
    k, paid = log.buyers[totals], log.paid[totals]
    relative = paid / k / (paid.sum() / k.sum())
    variance = min((k * (relative - 1) ** 2).sum() / (len(k) - 1), _MOST_VARIANCE)
    sigma = np.sqrt(np.log1p(variance * (1 - 1 / buyers)))
    own = w * np.exp(sigma * rng.standard_normal(len(w)).clip(-_FARTHEST, _FARTHEST) - sigma**2 / 2)
    before, after = (np.bincount(strata, counts * budgets)[strata] for budgets in (w, own))
    return np.asarray(own * before / after)
