"""The jumps in a score that come from a good with few buyers, or with little stock."""

import numpy as np
from scipy.special import softmax

from fisher_gym.core.arrays import Floats
from fisher_gym.core.jumps import Jumps
from fisher_gym.fisher.arrivals import Types
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility import Utility

# These were set by simulating the coverage of the baselines' scores.
_PRICE_CUT = 10  # a policy cuts the price of a good that does not sell
_LAST_STEPS = 5
_EQUAL_BUDGETS = 1.01  # the largest, over the mean


def good_jumps(s: FisherSetting, types: Types, prices: Floats, max_budget: float) -> list[Jumps]:
    """Return the kinds of jump that each good causes, given the equilibrium prices.

    If a good's stock covers `k` purchases, one more costs a penalty in proportion to `1/k`. If a
    share `q` of buyers want it, a policy keeps stock for `1/q` steps ahead. That is cheap by the
    last steps, so a buyer who comes then with more than the mean budget takes far too much.
    """
    sold = prices > 0
    shares = _budget_shares(s.utility_function, types.utilities[:, sold], prices[sold])
    wanted = types.weights @ shares**2 > 0
    shares, worth = shares[:, wanted], (prices * s.c)[sold][wanted]
    spent_on_purchase = (types.weights * types.budgets) @ shares**2 / (types.weights @ shares)
    k = worth / spent_on_purchase
    q = (types.probabilities @ shares) ** 2 / (types.probabilities @ shares**2)
    kinds = [Jumps(1 / k, k)]
    if max_budget > _EQUAL_BUDGETS * s.mean_budget:
        kinds.append(Jumps(1 / q, q * min(s.n, _LAST_STEPS)))
    return kinds


def _budget_shares(utility: Utility, u: Floats, prices: Floats) -> Floats:
    """Return the share of their budget that each type may spend on each good."""
    if utility.linear:
        value = u / prices
        best = utility.with_money(value, 1.0).max(axis=1, keepdims=True)
        return (_PRICE_CUT * value >= best).astype(float)
    with np.errstate(divide="ignore"):
        appeal = utility.appeal(np.log(u), np.log(prices))
    sharpness = utility.rho / (1 - utility.rho) if utility.rho > 0 else 1
    return softmax(sharpness * appeal, axis=1)
