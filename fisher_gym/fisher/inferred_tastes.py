"""Tastes from prices and purchases alone. Money is in mean budgets, and `y` is `log(p/r)`.

A linear buyer's choice is modelled as a logit: good `j` has the share `softmax(μ − β·y)_j`. That is
exact for buyers whose `log(u_j/r_j)` is `(μ_j + Gumbel noise)/β`, and at `β = 0` for buyers who
each want one good. Neither `β` nor how much the goods differ is known, so several models run side
by side, and each is weighted by how well it predicted the choices so far.

Each model keeps a normal belief `N(μ_j, v_j)` about each good. Its doubt flattens its prediction to
`s = softmax(κ·(μ − β·y))`, with `κ = 1/√(1 + v̄·6/π²)`, and a choice `x` updates it as in a Kalman
filter:

    μ_j ← μ_j + κ·v_j·(x_j − s_j),        1/v_j ← 1/v_j + κ²·s_j·(1 − s_j).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fisher_gym.core.arrays import Bools, Floats


class _Prior(NamedTuple):
    """A belief about how the goods differ.

    Attributes:
        odds: Its weight before any buyer.
        popularity: The variance of `μ` that no price removes.
        value: The standard deviation of the goods' log values, which adds `β²·value²` to it.
        drift: How much variance `μ` gains over the episode, at `β = 0`.
    """

    odds: float
    popularity: float
    value: float
    drift: float


_PRIORS = (
    _Prior(odds=0.75, popularity=1e-4, value=0.0, drift=0.0),  # the goods are alike
    _Prior(odds=1.0, popularity=0.14, value=0.5, drift=0.0),
    _Prior(odds=0.75, popularity=4.0, value=0.7, drift=0.0),
    _Prior(odds=0.2, popularity=4.0, value=0.7, drift=0.25),
)
_BETA_ODDS = {0.0: 1.5, 1.0: 0.8, 2.5: 0.65, 6.0: 0.5, 14.0: 0.4, 32.0: 0.3}
MODELS = len(_PRIORS) * len(_BETA_ODDS)

_FORGETTING = 0.01  # no logit is exact, so the best one changes as prices move
_INFORMATION = 0.7  # for the same reason, a choice counts as less than the model says
_HEAVIEST, _WEIGHT_POWER = 2.0, 0.75  # a large budget matters more, but is still one choice
_SURPRISE = 1e-3  # the chance of a choice that no model expects


class Forecast(NamedTuple):
    """What the models expect together, with a row per episode.

    Attributes:
        shares: Each good's share of spending.
        elasticity: The `β` at which those shares answer prices.
        news: How far a sale of a good would raise its expected share: `Var(share)/share`.
    """

    shares: Floats
    elasticity: Floats
    news: Floats


class InferredTastes:
    """The logit models of each episode, in arrays by episode, model and good.

    Args:
        episodes: How many sequences of buyers to follow.
        usual: Each good's share of spending at `y = 0`, before any buyer is seen.
        n: The length of a sequence, over which tastes may drift.
        forgetting: How fast the models' weights return to their priors.
    """

    doubt = 0.0  # what `RevealedTastes` adds to the noise is here in `κ`

    def __init__(
        self, episodes: int, usual: Floats, n: int, forgetting: float = _FORGETTING
    ) -> None:
        self.forgetting = forgetting
        beta = np.repeat(list(_BETA_ODDS), len(_PRIORS))
        odds, popularity, value, drift = np.tile(np.transpose(_PRIORS), len(_BETA_ODDS))
        self.beta, self.walk = beta[:, None], (drift * (1 + beta / 2) / n)[:, None]
        self.log_prior = np.log(odds * np.repeat(list(_BETA_ODDS.values()), len(_PRIORS)))
        self.log_odds = np.tile(self.log_prior, (episodes, 1))
        self.mu = np.zeros((episodes, MODELS, len(usual)))
        self.log_usual = np.log(usual)
        self.v = self.mu + (popularity + (beta * value) ** 2)[:, None]
        self.kappa = _flattening(self.v, np.ones(self.v.shape))

    def add(self, y: Floats, spent: Floats, lump: Floats, offered: Bools | None = None) -> None:
        """Learn from what a buyer spent on each good at `y`. `lump` is `E[w²]/E[w]`."""
        w, s = spent.sum(axis=1), self._shares(y, offered)
        x = (spent / np.where(w > 0, w, 1)[:, None])[:, None]
        weight = np.minimum(w / lump, _HEAVIEST)[:, None] ** _WEIGHT_POWER
        self.log_odds += self.forgetting * (self.log_prior - self.log_odds)
        self.log_odds += weight * np.log((s * x).sum(axis=2) + _SURPRISE / y.shape[1])
        gain, variance = weight[..., None] * self.kappa * self.v, s * (1 - s)
        self.mu += gain * (x - s)
        self.v = self.v / (1 + _INFORMATION * gain * self.kappa * variance) + self.walk
        self.kappa = _flattening(self.v, variance + 1e-9)

    def forecast(self, y: Floats) -> Forecast:
        """Return the average of the models at the log prices `y`."""
        s, posterior = self._shares(y), softmax(self.log_odds, axis=1)[..., None]
        shares = (posterior * s).sum(axis=1) + 1e-9
        squares = (posterior * s**2 * (1 + (self.kappa * (1 - s)) ** 2 * self.v)).sum(axis=1)
        log_elasticity = (posterior * np.log1p(self.beta * self.kappa)).sum(axis=(1, 2))
        return Forecast(shares, np.expm1(log_elasticity), np.maximum(squares / shares - shares, 0))

    def _shares(self, y: Floats, offered: Bools | None = None) -> Floats:
        logits = self.log_usual + self.kappa * (self.mu - self.beta * y[:, None])
        if offered is not None:
            logits = np.where(offered[:, None], logits, -np.inf)
        return softmax(logits, axis=2)


def _flattening(v: Floats, weights: Floats) -> Floats:
    """Return `κ`, from the mean of the variances with these weights."""
    mean = (v * weights).sum(axis=2, keepdims=True) / weights.sum(axis=2, keepdims=True)
    return 1 / np.sqrt(1 + mean * 6 / math.pi**2)


def revealed_utilities(rho: float, p: Floats, x: Floats) -> Floats:
    """Return the utilities, up to a factor, of buyers with `ρ < 1` who took `x` at `p`."""
    x = x / np.maximum(x.max(axis=1, keepdims=True), 1e-300)  # so that no power overflows
    return x if rho == -math.inf else p * x ** (1 - rho)


def before_rounding(paid: Floats, p: Floats) -> Floats:
    """Return the likely budget of a buyer of whole units, whose change buys no further unit."""
    return paid + np.minimum(p.min(axis=1) / 2, 1)
