"""A log's buyer types, and how well they predict records that the fit has not seen."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.arrivals import Types
from fisher_gym.fisher.fitting.budgets import Assumptions, kept_money, lookers, record_budgets
from fisher_gym.fisher.fitting.bundles import bundle_spending, bundle_types
from fisher_gym.fisher.fitting.choices import choosing_types, chosen_spending
from fisher_gym.fisher.fitting.log import Log

_NO_MONEY = 1e-6  # in mean budgets: what a visitor who only looks is given, since 0 is no budget
_LOOKING_TYPES = 64
_LEAST_HELD_OUT, _MOST_HELD_OUT, _ONE_IN = 4, 2000, 5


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
    """Fit most of the log, and predict how a random fifth, or 2,000 records, spent their money."""
    utility, w = assumed.utility, record_budgets(log, assumed, rng)
    spent = utility.with_money(log.spent, kept_money(log, w))
    money = spent.sum(axis=1)
    size = min(int(np.count_nonzero(money)) // _ONE_IN, _MOST_HELD_OUT)
    test = rng.choice(np.flatnonzero(money), size, replace=False)
    seen = np.ones(len(money), bool)
    seen[test] = False
    if size < _LEAST_HELD_OUT or not log.paid[seen].any():
        return HeldOut()
    predict = chosen_spending if utility.linear else bundle_spending
    predicted = predict(fitted_types(log.only(seen), assumed, rng), log.prices[test], assumed)
    offered = utility.with_money(log.offered, True)
    at_stake = np.broadcast_to((money * seen)[:, None], spent.shape).sum(axis=0, where=offered)
    usual = seen @ spent / np.where(at_stake > 0, at_stake, 1)

    actual, weights = _shares(spent[test]), money[test] / money[test].sum()
    ours = ((_shares(predicted) - actual) ** 2).sum(axis=1)
    theirs = ((_shares(usual * offered[test]) - actual) ** 2).sum(axis=1)
    gain = theirs - ours
    variance = weights**2 @ (gain - weights @ gain) ** 2 * size / (size - 1)
    margin = stdtrit(size - 1, 0.975) * math.sqrt(variance)
    return HeldOut(size, float(weights @ ours), float(weights @ theirs), float(margin))


def _shares(spent: Floats) -> Floats:
    total = spent.sum(axis=1, keepdims=True)
    return np.asarray(spent / np.where(total > 0, total, 1))
