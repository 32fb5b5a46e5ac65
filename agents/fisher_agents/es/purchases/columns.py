"""The name of every column in the purchases form's arrays."""

from typing import Any, NamedTuple

from fisher_gym.core.arrays import Floats
from fisher_gym.core.simd import LaneArray

# The memory of each good: a slow and a fast average of the spending on it and of its log price,
# the sums of its sales and of their squares, its largest sale, its last log price, and what all the
# buyers so far would have spent on it at the last prices.
(
    SHARE, FAST_SHARE, LOG_PRICE, FAST_LOG_PRICE, SPENT, SPENT_SQUARES, LARGEST, LAST_LOG_PRICE,
    DEMAND,
) = OF_GOOD = range(9)  # fmt: skip

# The memory of the market: sums of the money spent, of its squares by good and by buyer, of its
# squared distances from the expected shares, and of the terms of its regression on log prices. The
# last two sum budgets, and their squares, after cutting each to `ORDINARY` mean budgets.
(
    TOTAL, SQUARES, BUDGET_SQUARES, RESIDUALS, COVARIANCE, VARIANCE, CUT_TOTAL, CUT_SQUARES,
) = OF_MARKET = range(8)  # fmt: skip
ORDINARY = 3.0

# What one step works out for each good.
(
    STOCK, USUAL_PRICE, EXCESS, MARKED_UP, CAPTIVE_PRICE, CAPTIVE_PART, GUARD_PRICE, PREMIUM,
) = OF_STEP = range(8)  # fmt: skip

# The learned positive numbers, which are stored as logs, and where a search starts them.
RATES = {
    "slow": 1.5,  # the weight of a buyer in the slow averages, times the number seen
    "slow_prior": 0.8,  # the buyers per good that the averages' first values count for
    "fast": 5.0,
    "fast_prior": 1.5,
    "doubt": 1.0,  # typical purchases, by which a thin good's excess is shrunk
    "reserve": 0.5,  # typical purchases kept back beyond the remaining buyers' money
    "first_guard": 2.0,  # the purchase to guard against before any is seen
    "shrink": 1.0,  # how readily spending is taken to be even
    "sharpness": 2.5,  # of the test that money is missing
    "threshold": 2.5,  # of that test, in standard errors
    "size": 15.0,  # of a budget yet to be seen
    "on_noise": 2.0,  # 1 more than the power of the measured noise that scales the priors
    "share_prior": 1.0,  # typical purchases per good in the prior that shares are even
    "least_uneven": 0.7,  # what keeps that prior finite
    "heavy_threshold": 2.5,  # of the test that large budgets hold much money, in standard errors
}
(
    SLOW, SLOW_PRIOR, FAST, FAST_PRIOR, DOUBT, RESERVE, FIRST_GUARD, SHRINK, SHARPNESS, THRESHOLD,
    SIZE, ON_NOISE, SHARE_PRIOR, LEAST_UNEVEN, HEAVY_THRESHOLD,
) = range(len(RATES))  # fmt: skip


class Local(NamedTuple):
    """The network's inputs for one good. Each is bounded, whatever the horizon or the size."""

    excess: Any
    recent: Any
    behind: Any
    trend: Any  # its fast log price, less its slow one
    price: Any
    thin: Any  # how few purchases its stock will last
    unseen: Any  # how few purchases of it there have been
    largest: Any  # its largest sale, over the largest of any good
    captive: Any
    lump: Any  # its typical purchase, over that of all goods
    popular: Any  # the spending on it, over the mean of the goods
    exposed: Any  # the largest purchase, over its stock


class Overall(NamedTuple):
    """The network's inputs for the whole market."""

    one: Any
    missing: Any
    evidence: Any
    uneven: Any
    elasticity: Any
    elasticity_doubt: Any
    clock: Any
    early: Any
    late: Any
    last: Any
    goods: Any
    dispersion: Any  # of the goods' excesses
    skew: Any  # of their shares of spending
    lump: Any
    largest: Any
    level: Any
    substitution: Any
    hard: Any
    cap: Any
    mobility: Any
    noise: Any
    variety: Any  # of budgets
    steady: Any  # how near each good's sales are to its largest
    sorted: Any  # how near each good's largest sale is to the largest of all
    unsold: Any  # the share of the goods that nobody has bought
    heavy: Any
    heavy_evidence: Any


# The network's outputs, and where a search starts their biases.
HEADS = {
    "on_excess": 0.2,  # four gains, each on the input of that name
    "on_recent": 0.0,
    "on_behind": 0.25,
    "on_trend": 0.0,
    "markup": 0.2,
    "guard": 0.0,  # the purchase to guard against, beside the largest seen
    "ceiling": -0.1,  # the guard's highest price, beside λ
    "even": 0.0,  # how far to lean to the price for even spending
    "on_paced": 0.9,  # the gain of that price
    "insure": -0.5,  # the premium against budgets yet to be seen
    "captive": 0.05,  # how far to lean to the price for buyers who have no substitute
    "captive_guard": 0.0,  # the money that this price keeps back, beside a typical purchase
    "own_guard": 0.0,  # how far to guard against the good's own largest sale instead
    "counted": 0.0,  # the log of how much its stock counts when all prices are scaled
    "caution": 0.0,  # a markup that fades as the good is bought
    "insure_heavy": 0.05,  # the premium against large budgets, seen or not
}
(
    ON_EXCESS, ON_RECENT, ON_BEHIND, ON_TREND, MARKUP, GUARD, CEILING, EVEN, ON_PACED, INSURE,
    CAPTIVE, CAPTIVE_GUARD, OWN_GUARD, COUNTED, CAUTION, INSURE_HEAVY,
) = range(len(HEADS))  # fmt: skip

# The number of units, and where the market's inputs and the outputs start in a unit's row.
UNITS = 16
OVERALL = len(Local._fields)
OUT = OVERALL + len(Overall._fields)


class Weights(NamedTuple):
    """A population's weights, by block of lanes."""

    units: LaneArray
    heads: LaneArray
    rates: LaneArray


class Public(NamedTuple):
    """What the form is told of the market."""

    r: Floats  # each good's reference price
    worth: Floats  # of a unit of each good at that price, over a buyer's mean spending
    n: float
    cap: float  # λ/r
    substitution: float  # 1 for linear buyers, 0 for Cobb–Douglas and −1 for Leontief
    hard: float
    insures: float  # 1 if missing money may belong to large budgets that would oversell
    beta: float  # how a buyer's shares of spending answer log prices, if they take bundles
    lots: bool


class View(NamedTuple):
    """A batch's state, in which the buyers who meet one price count as one buyer."""

    served: Floats  # a column
    left: Floats  # a column: those in the shortest window
    stock: Floats  # what each good can sell to those
    at_hand: Floats  # the most that the next one can take without overuse


class Memory(NamedTuple):
    """What a batch remembers, by block of lanes."""

    goods: LaneArray
    market: LaneArray
