"""The name of every column in the lookahead form's arrays.

Money is counted in mean budgets, and each good's price in its *anchor*, the expected equilibrium
price. `y` is a log price in that unit, and `z` is what the stock is worth at the anchor.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.simd import LaneArray

Singles = NDArray[np.float32]

# What each good remembers from step to step: its `y` in the later buyers' equilibrium, the log of
# the factor on the money that this keeps back, and the part of a shortage that its price bears.
LATER_Y, LOG_KEPT, OWN = OF_GOOD = range(3)

# What one step works out for each good: its stock, sums over later buyers, the terms of its cost
# curve, and the `y` to post.
(
    STOCK, SPENT, SQUARES, LUMP, GAP, GIVE, VALUE, BEND, EDGE, OVERUSE, HUMP, HUMP_WIDTH, Y,
) = OF_STEP = range(13)  # fmt: skip

# For each size of sale of a good: the money per buyer that comes in that size, and the size.
MONEY, SIZE = OF_SIZE = range(2)

# For each type, and for each want: the best log utility per unit of money so far, and what goes
# with it. That is a sum of logit weights in the equilibrium, and the seller's gain in steering.
BEST, WITH_BEST = OF_CHOICE = range(2)


class Local(NamedTuple):
    """The network's inputs for one good. Each is bounded, whatever the horizon or the size."""

    thin: Any  # how few of its own sales its stock will last
    small: Any  # how few typical budgets it will last
    exposed: Any  # a large sale, beside its stock
    variety: Any  # a large sale, beside a typical one
    few: Any  # how few later buyers will take it
    risk: Any  # the penalty to expect on a unit from a later buyer who overruns the stock
    own: Any
    loyal: Any  # the share of its buyers' money that it gets
    share: Any  # of all spending
    dear: Any  # its price, beside λ


class Overall(NamedTuple):
    """The network's inputs for the whole market."""

    one: Any
    late: Any
    last: Any
    noise: Any
    goods: Any
    crowd: Any  # types per good
    lump: Any
    bundles: Any
    substitution: Any
    hard: Any
    own: Any  # its mean over the goods


# The network's outputs. At 0 they give a rule much like `guarded`.
(
    ON_VALUE, ON_DISCOUNT, ON_RISK, ON_BEND, ON_EDGE, ON_HUMP, ON_WIDTH, ON_KEPT, ON_MARKUP,
) = HEADS = range(9)  # fmt: skip

# Logs that are linear in the market's inputs: the later buyers' temperature, and steering's step.
TEMPERATURE, STRIDE = DIALS = range(2)

# The number of units, and where the market's inputs and the outputs start in a unit's row.
UNITS = 16
OVERALL = len(Local._fields)
OUT = OVERALL + len(Overall._fields)


class Weights(NamedTuple):
    """A population's weights, by block of lanes."""

    units: LaneArray
    heads: LaneArray  # each output's bias
    dials: LaneArray


class Wants(NamedTuple):
    """The pairs of a type and a good that it values, sorted by good and then by size of sale."""

    good_starts: Ints  # where each good's sizes start, and where the last good's end
    size_starts: Ints  # the same for each size's wants
    sizes: Singles
    types: Ints  # of each want
    appeal: Singles  # of each want: `Utility.appeal` at the anchor
    budgets: Singles  # of each type


class Public(NamedTuple):
    """The market's constants."""

    anchor: Floats
    worth: Floats  # of a unit of each good at its anchor
    least: Floats  # each good's lowest `y`
    most: Floats  # its `y` at λ
    lump: float  # a typical budget, weighing buyers by their money
    crowd: float
    rho: float
    bundles: float  # 1 unless buyers are linear
    hard: float


class Work(NamedTuple):
    """Working memory for one block of lanes."""

    layer: LaneArray
    goods: LaneArray
    sizes: LaneArray
    types: LaneArray
    wants: LaneArray
    tries: LaneArray
