"""What an agent of the family env sees: a row of scale-free features for each good.

They come from the public constants, the stock and the past prices and purchases, and from nothing
else. Money is counted in what a buyer spends on average, and prices in reference prices.
`docs/reference/family-env.md` defines each column. Saved agents depend on them, so a change
needs a new version of the env.
"""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.simd import WIDTH, LaneArray, get, lane_array, lane_sum, lanes, put
from fisher_gym.family import history as past
from fisher_gym.family.conditions import (
    BEYOND,
    KEEPS_MONEY,
    OF_CONDITIONS,
    PERIOD,
    TERMS,
    see_conditions,
)
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.conditions.schedule import Schedule
from fisher_gym.fisher.dynamics import plan_of
from fisher_gym.fisher.scaling import BOUND, SPAN, bounded
from fisher_gym.fisher.setting import FisherSetting

Features = NDArray[np.float32]

OF_GOOD = (
    "present", "suggested", "guard", "usual", "captive", "excess", "scarcity",
    "imbalance", "price", "thin", "unsold",
)  # fmt: skip
OF_MARKET = (
    "goods", "buyers_left", "last", "early", "missing", "evidence", "uneven", "elasticity",
    "sale", "largest", "substitution", "hard", "penalty",
)  # fmt: skip
FEATURES = OF_GOOD + OF_MARKET + OF_CONDITIONS
PRESENT = FEATURES.index("present")

_GOOD_COLUMNS, _MARKET_COLUMNS = len(OF_GOOD), len(OF_MARKET)
_USUAL, _EXCESS, _SCARCITY, _BALANCED = _INTERIM = range(4)
_TINY, _HUGE = 1e-9, 1e9  # limits on a step's numbers, whose squares must fit in a float32


def spaces(goods: int) -> tuple[gym.spaces.Box, gym.spaces.Box]:
    """Return the observation and action spaces of a family with at most this many goods."""
    return (
        gym.spaces.Box(-BOUND, BOUND, (goods, len(FEATURES)), np.float32),
        gym.spaces.Box(-1, 1, (goods,), np.float32),
    )


class Observer:
    """The running statistics of a batch of episodes, and their features.

    Args:
        constants: Packed public constants, for all the rows or for each.
        batch: The number of rows.
        goods: The number of goods to pad to.
    """

    def __init__(self, constants: Floats, batch: int, goods: int) -> None:
        blocks = math.ceil(goods / WIDTH)
        self._constants, self._terms = constants, np.zeros((batch, len(TERMS)))
        self._history = (
            lane_array(batch, blocks, len(past.OF_GOODS)),
            np.zeros((batch, len(past.OF_MARKET))),
        )
        self._scratch = [lane_array(len(of), blocks) for of in (past.OF_STEP, _INTERIM, OF_GOOD)]
        self.features: Features = np.zeros((batch, goods, len(FEATURES)), np.float32)

    def assign(self, rows: Ints | slice, s: FisherSetting) -> None:
        """Note what the constants do not say of these rows' setting."""
        self._terms[rows, KEEPS_MONEY] = s.utility_function.keeps_money
        self._terms[rows, PERIOD] = s.mean_period

    def update(
        self, rows: Ints, schedule: Schedule | None, state: Floats, prices: Floats, purchase: Floats
    ) -> None:
        """Take in the last sale of these rows, or start afresh where no buyer has been served."""
        if schedule:
            seen, buyers = np.empty_like(state), np.empty(state.shape[1])
            written = self._terms, seen, buyers, self.features
            see_conditions(self._constants, schedule, rows, state, *written)
            state = seen
        arrays: tuple[Any, ...] = *self._history, *self._scratch, self.features
        _update(self._constants, self._terms, rows, state, prices, purchase, *arrays)


class _Now(NamedTuple):
    """What all of a market's goods share at one step."""

    m: int
    served: float
    left: float
    reserve: float  # the buyers per good that pacing keeps stock for
    ceiling: float
    total: float  # the money that has come
    weight: float  # the last buyer's, in the averages
    sale: float  # a typical one
    largest: float  # the sale to guard against
    uneven: float  # χ² of the goods' takings, over its mean if they were equally popular
    missing: float  # the share of the expected money that has not come
    evidence: float  # that money, in standard errors
    risk: float  # the penalty rate, times the share of money that unseen buyers seem to hold


@lean_kernel
def _update(
    constants: Floats,
    terms: Floats,
    rows: Ints,
    state: Floats,
    prices: Floats,
    purchase: Floats,
    goods: LaneArray,
    markets: Floats,
    step: LaneArray,
    interim: LaneArray,
    columns: LaneArray,
    features: Features,
) -> None:
    for place in range(len(rows)):
        row = uint(rows[place])
        own, market, t = constants[plan_of(constants, row)], markets[row], state[row, at.SERVED]
        m = int(own[at.NUMBERS, at.M])
        largest = _read_step(own, terms[row, PERIOD], state[row], prices[row], purchase[row], step)
        if t == 0:
            past.forget(goods[row], market, step, m)
            for j in range(m, features.shape[1]):
                for column in range(features.shape[2]):
                    features[row, j, column] = 0.0
        else:
            past.remember(goods[row], market, step, m, t)
            market[past.LARGEST_SALE] = max(market[past.LARGEST_SALE], largest)
        now = _now(own, terms[row], goods[row], market, step, t)
        _of_goods(now, goods[row], step, interim, columns)
        shared = _of_market(now, own, market)
        for j in range(uint(m)):
            b, lane = divmod(j, uint(WIDTH))
            for column in range(_GOOD_COLUMNS):
                features[row, j, column] = columns[column, b, lane]
            for column in range(_MARKET_COLUMNS):
                features[row, j, _GOOD_COLUMNS + column] = shared[column]


@lean_kernel
def _read_step(
    own: Floats, period: float, stock: Floats, prices: Floats, purchase: Floats, step: LaneArray
) -> float:
    """Put the last step into lanes, free of the market's units. Return its largest sale."""
    m, per_buyer = int(own[at.NUMBERS, at.M]), 1 / (period * own[at.NUMBERS, at.SPENDING])
    last, largest = past.blocks(m) - 1, 0.0
    for line in (past.IS_GOOD, past.SALE, past.STOCK):
        put(step, (line, last), lanes(0.0))
    put(step, (past.PRICE, last), lanes(1.0))
    for j in range(uint(m)):
        b, lane = divmod(j, uint(WIDTH))
        sale = min(prices[j] * purchase[j] * per_buyer, _HUGE)
        step[past.IS_GOOD, b, lane], step[past.SALE, b, lane] = 1.0, sale
        step[past.PRICE, b, lane] = min(max(prices[j] / own[at.R, j], _TINY), _HUGE)
        step[past.STOCK, b, lane] = max(stock[j] * own[at.R, j] * per_buyer, _TINY)
        largest = max(largest, sale)
    return largest


@lean_kernel
def _now(
    own: Floats, terms: Floats, goods: LaneArray, market: Floats, step: LaneArray, t: float
) -> _Now:
    m, total = int(own[at.NUMBERS, at.M]), market[past.TOTAL]
    sale = past.typical_sale(market)
    largest = max(market[past.LARGEST_SALE], 2.5 / math.sqrt(t + 1))
    squares = lanes(0.0)
    for b in range(past.blocks(m)):
        surplus = get(goods, (b, past.SPENT)) - get(step, (past.IS_GOOD, b)) * (total / m)
        squares += surplus * surplus
    uneven = m * lane_sum(squares) / (sale * (m - 0.9) * (total + 0.01))
    # The mean budget is known, so money that fails to come is held by buyers yet to be seen.
    scatter = max(market[past.BUDGET_SQUARES] - total * total / max(t, 1.0), 0.0)
    missing, evidence = (t - total) / (t + 1), (t - total) / math.sqrt(scatter + 0.5)
    left = max(own[at.NUMBERS, at.N] / terms[PERIOD] - t - terms[BEYOND], 1.0)
    reserve, ceiling = own[at.NUMBERS, at.MARGIN] / (m * terms[PERIOD]), own[at.CEILING, 0]
    if terms[KEEPS_MONEY]:  # then money fails to come because prices are high
        missing = evidence = 0.0
    belief = min(max(0.5 * (evidence - 1.5), 0.0), 1.0)
    risk = (1 - own[at.NUMBERS, at.HARD]) * ceiling * missing * belief
    weight = past.weight(market, m, t)
    return _Now(
        m, t, left, reserve, ceiling, total, weight, sale, largest, uneven, missing, evidence, risk
    )


@lean_kernel
def _of_goods(
    now: _Now, goods: LaneArray, step: LaneArray, interim: LaneArray, columns: LaneArray
) -> None:
    """Write each good's own features, in the order of `OF_GOOD`."""
    m, money = now.m, now.left + 0.5 * now.sale
    worth = first_worth = shares = lanes(_TINY)
    for b in range(past.blocks(m)):
        usual = math.exp(get(goods, (b, past.LOG_PRICE)))
        put(interim, (_USUAL, b), usual)
        worth += usual * get(step, (past.STOCK, b))
        first_worth += usual * get(step, (past.IS_GOOD, b))
        shares += get(goods, (b, past.SHARE))
    per_worth, per_first = 1 / lane_sum(worth), 1 / lane_sum(first_worth)
    per_share = 1 / lane_sum(shares)

    # Part of a sale is added to both sides of each ratio, so that a thin good's is near 1.
    doubt, slack = now.sale * now.weight, 0.5 * now.sale / money
    # While spending looks even, lean to the prices that suit even spending, as James and Stein do.
    even, worth = 1 / max(0.5 * now.uneven, 1.0) ** 2, lanes(_TINY)
    for b in range(past.blocks(m)):
        usual, stock = get(interim, (_USUAL, b)), get(step, (past.STOCK, b))
        need = usual * stock * per_worth
        excess = math.log((get(goods, (b, past.SHARE)) * per_share + doubt) / (need + doubt))
        scarcity = math.log((usual * per_first + slack) / (need + slack))
        to_even = math.log((1 / m + slack) / (need + slack))
        tilt = (1 - even) * (0.6 * excess + 0.25 * scarcity) + even * 0.8 * to_even
        balanced = usual * math.exp(tilt)
        put(interim, (_EXCESS, b), excess)
        put(interim, (_SCARCITY, b), scarcity)
        put(interim, (_BALANCED, b), balanced)
        worth += balanced * stock
    level = money / lane_sum(worth)

    # Shares of spending are shrunk to even ones, by as much as they look even.
    prior = (now.total / m + now.sale) / max(now.uneven - 1, 0.3)
    to_come = (now.left - 1) / (now.total + m * prior)
    for b in range(past.blocks(m)):
        usual, stock = get(interim, (_USUAL, b)), get(step, (past.STOCK, b))
        excess, scarcity = get(interim, (_EXCESS, b)), get(interim, (_SCARCITY, b))
        root_sales = math.sqrt(1.0 + usual * stock * (per_worth * money / now.sale))
        thin, per_stock = 1.0 / root_sales, 1.0 / max(stock, _TINY)
        balanced = level * get(interim, (_BALANCED, b)) * (1.0 + thin * (m / (m + 8)))
        spent = get(goods, (b, past.SPENT))
        captive = ((spent + prior) * to_come + now.sale) * per_stock
        estimate = min(math.sqrt(balanced * captive), now.ceiling)
        insured = estimate + 5.0 * now.risk / (17.0 + stock)
        # The small margin keeps a float32 action from rounding to an oversale.
        price = max(insured, min(1.0001 * now.largest * per_stock, now.ceiling))
        pacing = min((now.left / m + now.reserve) * per_stock, now.ceiling)
        own = (
            lanes(1.0),
            _action(price / pacing),
            _action(price / estimate),
            _action(usual * (money * per_worth) / estimate),
            _action(min(captive, now.ceiling) / estimate),
            _bounded(excess),
            _bounded(scarcity),
            _bounded(scarcity * root_sales),
            _bounded(math.log(price)),
            2.0 * thin,
            2.0 / math.sqrt(1.0 + spent * (1 / now.sale)),
        )
        for column in range(_GOOD_COLUMNS):
            put(columns, (column, b), own[column])


@lean_kernel
def _of_market(now: _Now, own: Floats, market: Floats) -> tuple[float, ...]:
    """Return the features that all the goods share, in the order of `OF_MARKET`."""
    m, t = now.m, now.served
    return (
        bounded(math.log(m / 8)),
        bounded(math.log(now.left / (8 * m))),
        2 / math.sqrt(now.left),
        2 * math.sqrt(m / (m + t)),
        bounded(4 * now.missing),
        bounded(now.evidence),
        bounded(math.sqrt(now.uneven)) - 1,
        bounded(market[past.COVARIANCE] / (market[past.VARIANCE] + now.sale)),
        bounded(math.log(now.sale)),
        bounded(math.log(now.largest / now.sale)),
        2 / (2 - own[at.NUMBERS, at.RHO]) - 2,
        own[at.NUMBERS, at.HARD],
        bounded(math.log(max(own[at.LAMBDA, 0] / (2 * m * own[at.R, 0]), _TINY))),
    )


@lean_kernel
def _action(ratio: Any) -> Any:
    """Return the action that multiplies a price by this ratio, or the nearest one."""
    return min(max(math.log(ratio) * (1 / SPAN), -1.0), 1.0)


@lean_kernel
def _bounded(x: Any) -> Any:
    """`bounded`, for lanes."""
    return x / (1.0 + max(x, 0.0 - x) * (1 / BOUND))
