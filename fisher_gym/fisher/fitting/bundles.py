"""CES, Cobb–Douglas and Leontief buyers, whose bundles give their utilities away.

With `σ = 1/(1 − ρ)`, a buyer's spending on good `j` is in proportion to `u_j^σ·p_j^(1−σ)`.
"""

import math

import numpy as np
from scipy.special import softmax

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.fisher.arrivals import Types
from fisher_gym.fisher.fitting.budgets import Assumptions, lookers, scattered
from fisher_gym.fisher.fitting.log import Log
from fisher_gym.fisher.fitting.sample import sample
from fisher_gym.fisher.inferred_tastes import revealed_utilities

_ROUNDS = 30  # of filling in


def bundle_types(log: Log, w: Floats, assumed: Assumptions, rng: np.random.Generator) -> Types:
    """Return buyers who take the bundles in the log. They are weighted by their counts."""
    rho, r = assumed.utility.rho, log.usual_prices
    coming = log.buyers * (1 - lookers(log))
    rows = np.flatnonzero(coming)
    # A stratum for each good in which a record is the most unusual, so that rare goods are kept.
    strata = (log.spent / np.maximum(log.spent.sum(axis=0), 1e-300)).argmax(axis=1)[rows]
    entries, counts = sample(strata, w[rows], coming[rows], len(r), rng)
    drawn, w = log.only(rows[entries]), w[rows[entries]]

    shares, bought = np.zeros(drawn.spent.shape), drawn.paid > 0
    answer = _answer(rho, np.nan_to_num(drawn.prices / r, nan=1.0))
    shares[bought] = softmax((_logs(drawn.spent) - answer)[bought], axis=1)  # at the prices `r`
    if rho == -math.inf:  # a shortage shrinks the whole bundle, and leaves its proportions alone
        hidden = ~bought[:, None] & log.known
    else:
        hidden = (~drawn.offered | drawn.ran_out) & log.known
    u = revealed_utilities(rho, r, _filled(shares, hidden, w * counts) / r)
    w = scattered(log, w, drawn.buyers, counts, strata[entries], rng)
    return Types(w, u / u.max(axis=1, keepdims=True), counts)


def bundle_spending(types: Types, prices: Floats, assumed: Assumptions) -> Floats:
    """Return what these types spend on each good, at each row of `prices`."""
    rho, closed = assumed.utility.rho, np.isnan(prices)
    power = 1.0 if rho == -math.inf else 1 / (1 - rho)
    appeal = softmax(power * _logs(types.utilities), axis=1)
    answers = softmax(np.where(closed, -np.inf, _answer(rho, prices)), axis=1)
    spent = np.empty(prices.shape)
    for row, answer in enumerate(answers):
        money = types.weights
        if rho == -math.inf:
            money = money * ~appeal[:, closed[row]].any(axis=1)
        total = appeal @ answer
        spent[row] = np.divide(money, total, np.zeros(len(total)), where=total > 1e-200) @ appeal
    return spent * answers


def _answer(rho: float, prices: Floats) -> Floats:
    """Return the log of the factor by which prices change spending."""
    return np.asarray((1 - 1 / (1 - rho)) * np.log(prices))


def _logs(amounts: Floats) -> Floats:
    return np.log(amounts, np.full(amounts.shape, -np.inf), where=amounts > 0)


def _filled(shares: Floats, hidden: Bools, money: Floats) -> Floats:
    """Raise the shares that a shortage hid to the usual ones, beside the goods that were seen."""
    filled = shares
    seen = shares.sum(axis=1, where=~hidden, keepdims=True)
    for _ in range(_ROUNDS if hidden.any() else 0):
        usual = money @ filled / money.sum() + 1e-12
        scale = np.divide(seen, ~hidden @ usual[:, None], np.ones(seen.shape), where=seen > 0)
        filled = np.where(hidden, np.maximum(shares, scale * usual), shares)
        filled /= filled.sum(axis=1, keepdims=True)
    return filled
