"""Reserve prices, which keep a policy from giving away what its forecast says nobody will take.

An equilibrium price answers to the forecast's buyers alone. If they do not want a good, or leave
it over, then its price stays near 0 however much of it the true buyers take.
"""

import numpy as np

from fisher_baselines.base import clearing_price
from fisher_gym.core.arrays import Floats
from fisher_gym.fisher.setting import FisherSetting


class Reserve:
    """The least price of each cheap good: `w·(1 + buyers left/n)/remaining`, and `λ` once sold out.

    At that price the stock covers this buyer, and one more who may come at any time in the
    episode, if both have the largest budget `w`. A good is *cheap* if its expected price is the
    lowest that the env applies, or is under `r/10` and lets a mean budget buy the whole capacity.

    Args:
        s: The setting of a policy that knows the distribution.
        expected: The prices of `CE(d)`.
    """

    def __init__(self, s: FisherSetting, expected: Floats) -> None:
        assert s.distribution is not None
        threshold = np.maximum(np.minimum(s.mean_budget / s.c, s.r / 10), s.low)
        self.setting, self.cheap = s, np.flatnonzero(expected <= threshold)
        self.w = np.full(len(self.cheap), s.distribution.max_budget)
        if s.rules.rho < 0 and len(self.cheap):
            # Buyers cannot do without a complement, so they would all pay for a reserve on it.
            self.w[s.types().utilities[:, self.cheap].any(axis=0)] = 0

    def applied(self, prices: Floats, observation: Floats) -> Floats:
        """Return the prices, raised in place to the reserve, which is at most `λ`."""
        if len(self.cheap):
            s, stock = self.setting, self.setting.stock(observation)[:, self.cheap]
            money = self.w * (1 + s.buyers_left(observation) / s.n)
            least = clearing_price(money, stock, s.cap[self.cheap])
            prices[:, self.cheap] = np.maximum(prices[:, self.cheap], least)
        return prices


def closed(s: FisherSetting, prices: Floats, observation: Floats) -> Floats:
    """Return the prices with `λ` for each good that is sold out, since a unit now costs that."""
    return np.where(s.stock(observation) > 0, prices, s.cap)
