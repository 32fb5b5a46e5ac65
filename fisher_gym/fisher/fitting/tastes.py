"""Tastes that agree with linear buyers' choices. A taste is `log(u/r)`, and `y` is `log(p/r)`.

1. The logit models of `inferred` learn from the choices, in a random order.
2. Each buyer gets a taste from one of those models, drawn given the choice that they made.
3. Real tastes are no logit. So each buyer then takes a slightly blurred copy of another's taste,
   if that agrees with their choice too. This is stochastic EM for a law of tastes of any shape.

A good that was not on offer has `y = ∞`, and one that a buyer does not want has the taste `−∞`.
The constants were chosen on the validation problems of `mixed-v1`.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.inferred_tastes import InferredTastes

NOTHING = -1  # the choice of a buyer who wanted none of what was on offer

_MOST_LESSONS = 4096  # by then the logit is known better than it fits
_FORGETTING = 0.002  # slower than the policy's, since the choices come in a random order
_LEAST_BETA = 0.1  # so that even a loyal buyer has a second choice, for when the first is gone
_SWEEPS, _TRIES, _BLUR = 20, 10, 0.1  # the blur is in units of the logit's noise


def agreeing_tastes(
    y: Floats, chosen: Ints, money: Floats, buyers: float, rng: np.random.Generator
) -> Floats:
    """Return a taste for each choice, which stands for this much `money` of all `buyers`."""
    bought = chosen != NOTHING
    models = _learned(y[bought], chosen[bought], money[bought], buyers, rng)
    odds, kappa = softmax(models.log_odds[0]), models.kappa[0]
    model = rng.choice(len(odds), len(y), p=odds)
    mu = (models.log_usual + kappa * models.mu[0])[model]
    beta = np.maximum(kappa * models.beta, _LEAST_BETA)[model]
    tastes = _given_choice(mu, beta * y, chosen, rng) / beta
    return _refined(tastes, y, chosen, money, _BLUR / float(np.median(beta)), rng)


def best_goods(tastes: Floats, y: Floats) -> Ints:
    """Return what buyers with these tastes choose."""
    appeal = tastes - y
    best = appeal.argmax(axis=1)
    return np.where(appeal[np.arange(len(best)), best] > -np.inf, best, NOTHING)


def _learned(
    y: Floats, chosen: Ints, money: Floats, buyers: float, rng: np.random.Generator
) -> InferredTastes:
    """Return the logit models, once they have seen choices in proportion to their money."""
    m, lessons = y.shape[1], int(min(buyers, _MOST_LESSONS))
    usual = np.bincount(chosen, money, m) / money.sum() + 0.5 / buyers
    models = InferredTastes(1, usual / usual.sum(), lessons, _FORGETTING)
    offered, taken, lump = np.isfinite(y), np.eye(m), np.ones(1)
    finite = np.where(offered, y, 0)
    steps = (np.arange(lessons) + rng.random()) / lessons * money.sum()
    for i in rng.permutation(np.searchsorted(np.cumsum(money)[:-1], steps)):
        models.add(finite[[i]], taken[chosen[[i]]], lump, offered[[i]])
    return models


def _given_choice(mu: Floats, cost: Floats, chosen: Ints, rng: np.random.Generator) -> Floats:
    """Draw `mu` plus Gumbel noise, given that the chosen good is the best once `cost` is taken off.

    The best value is Gumbel too, whichever good has it, and the others are truncated below it.
    """
    best = logsumexp(mu - cost, axis=1, keepdims=True) + rng.gumbel(size=(len(mu), 1))
    ceiling = best + cost
    values = -np.logaddexp(-ceiling, -(mu + rng.gumbel(size=mu.shape)))
    bought = chosen != NOTHING
    values[bought, chosen[bought]] = ceiling[bought, chosen[bought]]
    values[~bought[:, None] & np.isfinite(cost)] = -np.inf
    return values


def _refined(
    tastes: Floats, y: Floats, chosen: Ints, money: Floats, blur: float, rng: np.random.Generator
) -> Floats:
    """Redraw each taste, in place, from those of the others that agree with its choice."""
    for _ in range(_SWEEPS):
        pool = tastes + blur * rng.standard_normal(tastes.shape)
        waiting = np.arange(len(tastes))
        for _ in range(_TRIES):
            offers = pool[rng.choice(len(pool), len(waiting), p=money / money.sum())]
            agrees = best_goods(offers, y[waiting]) == chosen[waiting]
            tastes[waiting[agrees]] = offers[agrees]
            waiting = waiting[~agrees]
    return tastes
