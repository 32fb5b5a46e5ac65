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

# A batch remembers the equilibria of two windows.
NEAR, FAR = WINDOWS = range(2)

# What the clock says of each good under conditions: the stages that end its near window and bring
# its next delivery (or 0), whether stock outlasts that, the buyers in the window and in the period,
# the mean and variance of the others whom one of those meets, and the share after a delivery.
CLOSING, DELIVERY, CARRIES, NEAR_BUYERS, HELD, OTHERS, VARIANCE, STRADDLE = TERMS = range(8)

# Each row's windows of each good, and how much of the near one is at risk of expiring.
NEAR_STOCK, BUYERS, FAR_STOCK, FAR_BUYERS, EXPIRING = OF_WINDOW = range(5)

# What one step works out for each good. Of its near window: the stock, the buyers after the next,
# the worth of a unit that is left over, and the `EXPIRING`. Of its far one: the price, the stock
# and the buyers after the next. Then sums over buyers, the terms of a Newton step and of its cost
# curve, and the `y` to post.
(
    STOCK, LATER, FLOOR, AT_RISK, AFTER, AFTER_STOCK, AFTER_LATER, SPENT, SQUARES, LUMP, SPREAD,
    GAP, GIVE, WEIGHT, VALUE, BEND, EDGE, OVERUSE, HUMP, HUMP_WIDTH, Y,
) = OF_STEP = range(21)  # fmt: skip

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
    # The rest are 0 without selling conditions.
    salvage: Any  # the worth of a unit that is left over, beside its price
    slack: Any  # the part of its stock that will be left over
    expiring: Any
    straddle: Any
    beyond: Any  # the period's sales after a delivery, beside the far window's stock
    spread: Any  # of the period's sales, beside its stock
    tied: Any
    final: Any  # the period's share of its window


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
    # The rest are 0 without selling conditions.
    period: Any
    unsure: Any  # how little is known of the number of buyers left
    refilled: Any  # whether a delivery is to come


# The network's outputs. At 0 they give a rule much like `guarded`.
(
    ON_VALUE, ON_DISCOUNT, ON_RISK, ON_BEND, ON_EDGE, ON_HUMP, ON_WIDTH, ON_KEPT, ON_MARKUP,
    ON_FLOOR, ON_SPREAD, ON_SHIFT, ON_PENALTY,
) = HEADS = range(13)  # fmt: skip

# Logs that are linear in the market's inputs: the later buyers' temperature, steering's step,
# and the widths of two kinds of near tie.
TEMPERATURE, STRIDE, USUAL_TIES, OTHER_TIES = DIALS = range(4)

# An agent for plain sales has weights for only the first of the inputs, outputs and dials.
PLAIN_LOCAL, PLAIN_OVERALL = Local._fields.index("salvage"), Overall._fields.index("period")
PLAIN_HEADS, PLAIN_DIALS = ON_FLOOR, USUAL_TIES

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
    scrap: Floats  # the least that its stock is taken to be worth
    tied: Floats  # the share of its buyers whom the tie rule can send elsewhere in a period
    lump: float  # a typical budget, weighing buyers by their money
    crowd: float
    skew: float
    rho: float
    bundles: float  # 1 unless buyers are linear
    hard: float
    lots: bool  # whether the windows differ from the stock on hand and the buyers left


class Moment(NamedTuple):
    """What depends on the step, and is the same for the whole batch."""

    money_now: Singles  # what each type is expected to bring with the next buyer
    money_near: Singles  # the same, for each of the buyers in the near window
    money_far: Singles
    terms: Floats  # by good
    period: float  # how many buyers will meet the next prices
    unsure: float
    newton_steps: int
    far_steps: int  # 0 once the last delivery has come
    sweeps: int


class Work(NamedTuple):
    """Working memory for one block of lanes."""

    layer: LaneArray
    goods: LaneArray
    sizes: LaneArray
    types: LaneArray
    wants: LaneArray
    tries: LaneArray
