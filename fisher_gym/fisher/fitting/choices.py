"""Linear and quasi-linear buyers, who show only which good was the best at the prices they met."""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.arrivals import Types
from fisher_gym.fisher.fitting.budgets import Assumptions, kept_money, lookers, scattered
from fisher_gym.fisher.fitting.log import Log
from fisher_gym.fisher.fitting.sample import sample
from fisher_gym.fisher.fitting.tastes import NOTHING, agreeing_tastes, best_goods

_WIDEST = 90.0  # the log of the most that a good is worth in money, over its price


class Choices(NamedTuple):
    """Arrays with an entry per choice.

    Attributes:
        record: Its row in the log.
        good: What was chosen. Money that buyers keep comes after the goods.
        counts: How many buyers chose so.
    """

    record: Ints
    good: Ints
    counts: Floats


def choosing_types(log: Log, w: Floats, assumed: Assumptions, rng: np.random.Generator) -> Types:
    """Return buyers who choose as those in the log did. They are weighted by their counts."""
    choices, utility = _choices(log, w, assumed), assumed.utility
    strata = choices.good - NOTHING
    entries, counts = sample(strata, w[choices.record], choices.counts, len(log.goods), rng)
    record, chosen = choices.record[entries], choices.good[entries]
    prices, w, buyers = log.prices[record], w[record], log.buyers[record]
    if assumed.whole_units:  # a good that a buyer cannot afford is as good as absent
        out_of_reach = (prices > w[:, None]) & (log.spent[record] == 0)
        prices[out_of_reach & ((buyers == 1) & (log.paid[record] > 0))[:, None]] = np.nan
    y = utility.with_money(_dearness(prices / log.usual_prices), 0.0)
    tastes = agreeing_tastes(y, chosen, w * counts, max(choices.counts.sum(), 1), rng)
    by_good = np.where(log.known, tastes[:, : len(log.goods)], -np.inf)
    if utility.keeps_money:
        worth = np.exp((by_good - tastes[:, -1:]).clip(-_WIDEST, _WIDEST)) * log.known
        return Types(w, worth * log.usual_prices, counts)
    u = np.exp(by_good - by_good.max(axis=1, keepdims=True)) * log.usual_prices
    w = scattered(log, w, buyers, counts, strata[entries], rng)
    return Types(w, u / u.max(axis=1, keepdims=True), counts)


def chosen_spending(types: Types, prices: Floats, assumed: Assumptions) -> Floats:
    """Return what these types spend on each good, at each row of `prices`."""
    u = assumed.utility.with_money(types.utilities, 1.0)
    log_u, m = np.log(u, np.full(u.shape, -np.inf), where=u > 0), u.shape[1]
    spent, money = np.zeros((len(prices), m)), types.weights
    for row, y in enumerate(assumed.utility.with_money(_dearness(prices), 0.0)):
        best = best_goods(log_u, y)
        spent[row] = np.bincount(best[best != NOTHING], money[best != NOTHING], m)
    return spent


def _dearness(prices: Floats) -> Floats:
    return np.where(np.isnan(prices), np.inf, np.log(prices))


def _choices(log: Log, w: Floats, assumed: Assumptions) -> Choices:
    """Divide each record's buyers among the goods, in proportion to the money spent on them.

    A single buyer who took a second good only because the first ran out, or with the change from
    whole units, chose the first. Visitors who only looked made no choice, and are left out.
    """
    if assumed.utility.keeps_money:
        leaving, instead = kept_money(log, w) / w, len(log.goods)
        buying = log.buyers - leaving
    else:
        leaving, instead = log.buyers * ((log.paid == 0) - lookers(log)), NOTHING
        buying = log.buyers
    spent, single = log.spent.copy(), log.buyers == 1
    stopped = single & log.ran_out.any(axis=1)
    spent[stopped] *= log.ran_out[stopped]
    if assumed.whole_units:
        spent[single[:, None] & (spent < spent.max(axis=1, keepdims=True))] = 0
    record, good = np.nonzero(spent)
    counts = spent[record, good] / spent.sum(axis=1)[record] * buying[record]
    left = np.flatnonzero(leaving > 0)
    good = np.append(good, np.full(len(left), instead))
    return Choices(np.append(record, left), good, np.append(counts, leaving[left]))
