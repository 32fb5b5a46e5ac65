"""What the Fisher-market policies share."""

import numpy as np

from fisher_baselines.near_ties import near_ties
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import number
from fisher_gym.core.policy import Policy
from fisher_gym.fisher.arrivals.base import large_sample
from fisher_gym.fisher.equilibrium import Tracker, equilibrium_prices
from fisher_gym.fisher.setting import FisherSetting

MOST_FOLLOWED = 8192  # linear types
_FOLLOWED_PER_BUYER = 4  # a long episode needs finer prices, and has the time for them


class FisherPolicy(Policy):
    """A policy for the Fisher market, whose `setting` holds `n`, `c`, `d`, `r` and `λ`."""

    applies_to = "FisherMarket-v0"
    setting: FisherSetting


def static_prices(s: FisherSetting) -> Floats:
    """Return the prices of `CE(d)`, and `r` for a good that is unwanted at its lowest price."""
    # An error in these prices oversells in proportion to n, so the sample is a large one.
    types = s.types(large_sample(s.m))
    prices = equilibrium_prices(types.utilities, types.weights, s.d, s.utility_function)
    # If the forecast is right, such a good's price hardly matters. If not, it must not be free.
    # A complement is different: every buyer pays for it, even if some is left over.
    wanted = types.utilities.any(axis=0) if s.rules.rho < 0 else prices > s.low
    return np.where(wanted, np.maximum(prices, s.low), s.r)


def ce_tracker(s: FisherSetting) -> Tracker:
    """Return what follows the prices of `CE(d_t)` as `d_t` moves."""
    types, size = s.types(), max(MOST_FOLLOWED, _FOLLOWED_PER_BUYER * s.n)
    u, w = types.utilities, types.weights
    if s.utility_function.linear and len(w) > size:
        u, w = near_ties(s, types, size)
    return Tracker(u, w, s.d, s.utility_function)


def supply_left(s: FisherSetting, observation: Floats) -> Floats:
    """Return `max(d_t, d/1000)`, a supply at which every good has a price.

    With lots, the stock can run out before every delivery, so `d_t` keeps `pacing`'s margin of
    `m·√k` more buyers. With one lot, it keeps what holding prices for `k` buyers adds to that.
    """
    if not s.conditions:
        return np.maximum(s.average_supply(observation), s.d / 1000)
    extra = s.margin if s.conditions.has_lots else s.margin - s.m
    stock, buyers = s.outlook(observation, extra)
    thinnest = np.minimum(s.d, s.mean_budget / s.cap)  # a small lot can lie far below `d`
    return np.maximum(stock / np.maximum(buyers + extra, 1), thinnest / 1000)


def clearing_price(money: Floats, stock: Floats, cap: Floats) -> Floats:
    """Return the price at which the money buys the stock, at most `cap`, as when none is left."""
    return np.minimum(np.divide(money, stock, np.full(stock.shape, np.inf), where=stock > 0), cap)


def safeguard(s: FisherSetting) -> Floats:
    """Return the floor `r·min(1, √(m/n))`, without which one buyer can take all of a good."""
    return np.maximum(s.r * np.minimum(1, np.sqrt(s.m / s.n)), s.low)


def positive(name: str, value: float) -> float:
    """Return a policy's parameter, if it is a positive number."""
    return number(name, value, 1e-12, 1e12)
