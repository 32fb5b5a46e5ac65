"""A log's buyer types, and how well they predict records that the fit has not seen."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.arrivals import Types
from fisher_gym.fisher.fitting.budgets import Assumptions, kept_money, lookers, record_budgets
from fisher_gym.fisher.fitting.bundles import bundle_spending, bundle_types
from fisher_gym.fisher.fitting.choices import choosing_types, chosen_spending
from fisher_gym.fisher.fitting.log import Log

_NO_MONEY = 1e-6  # in mean budgets: what a visitor who only looks is given, since 0 is no budget
_LOOKING_TYPES = 64
_FOLDS, _ENOUGH_HELD_OUT, _MOST_HELD_OUT = 5, 500, 2000


class HeldOut(NamedTuple):
    """The squared error in goods' shares of spending, as a mean over records weighted by money.

    Attributes:
        records: How many were held out: 0 if the log is too short, and then the rest are NaN.
        error: The error of a market that was fitted to the other records.
        baseline_error: That of each good's mean share in those records, whatever the prices.
        margin: The half-width of a 95% interval for the difference between the two.
    """

    records: int = 0
    error: float = math.nan
    baseline_error: float = math.nan
    margin: float = math.nan


def fitted_types(log: Log, assumed: Assumptions, rng: np.random.Generator) -> Types:
    """Return buyer types that behave as in the log, in an order that says nothing of it."""
    fit = choosing_types if assumed.utility.linear else bundle_types
    w, u, counts = fit(log, record_budgets(log, assumed, rng), assumed, rng)
    looking = 0 if assumed.utility.keeps_money else log.buyers @ lookers(log)
    if looking:
        # They count as buyers, so that a sale can be planned by its number of visitors.
        budget = _NO_MONEY * (counts @ w) / counts.sum()
        if assumed.whole_units:  # then they are taken to be short of the price of one unit
            budget = np.nanmin(log.prices[lookers(log) > 0], axis=1).mean() / 2
        alike = rng.choice(len(w), _LOOKING_TYPES, p=counts / counts.sum())
        w, u = np.append(w, np.full(len(alike), budget)), np.vstack([u, u[alike]])
        counts = np.append(counts, np.full(len(alike), looking / len(alike)))
    return Types(w, u, counts / counts.sum()).merged()


def held_out(log: Log, assumed: Assumptions, rng: np.random.Generator) -> HeldOut:
    """Predict how a random fifth of the records spent their money, from a fit to the rest.

    In a short log the other fifths take their turns too, until enough records have been tested.
    """
    utility, w = assumed.utility, record_budgets(log, assumed, rng)
    if np.count_nonzero(log.paid) < _FOLDS:
        return HeldOut()
    spent = utility.with_money(log.spent, kept_money(log, w))
    money = spent.sum(axis=1)
    # Records with a purchase are dealt out first, so that no fold takes them all.
    shuffled = rng.permutation(np.flatnonzero(money))
    dealt = shuffled[np.argsort(log.paid[shuffled] == 0, kind="stable")]
    turns = min(math.ceil(_ENOUGH_HELD_OUT * _FOLDS / len(dealt)), _FOLDS)
    folds = [rng.permutation(dealt[k::_FOLDS])[:_MOST_HELD_OUT] for k in range(turns)]
    ours, theirs = np.hstack([_errors(log, spent, fold, assumed, rng) for fold in folds])

    tested = money[np.concatenate(folds)]
    size, weights, gain = len(tested), tested / tested.sum(), theirs - ours
    variance = weights**2 @ (gain - weights @ gain) ** 2 * size / (size - 1)
    margin = stdtrit(size - 1, 0.975) * math.sqrt(variance)
    return HeldOut(size, float(weights @ ours), float(weights @ theirs), float(margin))


def _errors(
    log: Log, spent: Floats, test: Ints, assumed: Assumptions, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the squared error in each `test` record: the fit's, and that of the mean shares."""
    seen = np.ones(len(spent), bool)
    seen[test] = False
    predict = chosen_spending if assumed.utility.linear else bundle_spending
    ours = predict(fitted_types(log.only(seen), assumed, rng), log.prices[test], assumed)
    offered = assumed.utility.with_money(log.offered, True)
    money = np.broadcast_to(spent.sum(axis=1, keepdims=True), spent.shape)
    at_stake = money.sum(axis=0, where=offered & seen[:, None])
    theirs = offered[test] * (seen @ spent) / np.where(at_stake > 0, at_stake, 1)
    return _squared_error(ours, spent[test]), _squared_error(theirs, spent[test])


def _squared_error(predicted: Floats, spent: Floats) -> Floats:
    return ((_shares(predicted) - _shares(spent)) ** 2).sum(axis=1)


def _shares(spent: Floats) -> Floats:
    total = spent.sum(axis=1, keepdims=True)
    return np.asarray(spent / np.where(total > 0, total, 1))
