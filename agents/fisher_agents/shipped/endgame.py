"""The stock form, with a learned value function to price the last buyers.

Most of the shortfall arises among the last few buyers, where the best prices sit on the edges
between types' choices and jump from one edge to another. A smooth policy cannot do that. So there
the form's prices only start a search for those that maximise, over the types of the market that
the agent was trained on, `E[w·log(u·x) − λ·overuse + V(stock − x)]`.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisher_agents.agent import Arrays
from fisher_agents.es.stock import StockForm
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.columns import STOCK
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.problem import Info
from fisher_gym.core.simd import (
    WIDTH,
    LaneArray,
    get,
    if_above,
    lane_array,
    lanes,
    put,
    read,
    write,
)

LAYERS = 3
_DEGREE = 6  # of the polynomial that stands for the value of selling one good
_NODES = (1 - np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)) / 2
_TO_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True)).T
_LOG_PRICE, _TRIED, _REACH, _POWERS = range(4)  # a good's row of scratch; its sales' values follow
_SALES = _POWERS + _DEGREE + 1
_ROWS = 64  # episodes at a time through the network, which then stays in the processor's cache
_PROBABILITY, _BUDGET, _UTILITIES = 0, 1, slice(2, None)  # the columns of the saved `types`


class _Buyers(NamedTuple):
    """The market's types, each of which has one of a few `budgets`."""

    probability: Floats
    level: Ints
    log_u: Floats
    budgets: Floats


class EndgameAgent(StockForm):
    """Looks one buyer ahead for as many last buyers as it has value networks.

    Beside the stock form's weights it has `types` (a probability, a budget and utilities to a row),
    the search's `moves` in log prices, and `value.i.weight` and `value.i.bias`, whose first axis is
    the number of buyers left.
    """

    architecture = "endgame"

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        if self.setting.conditions:
            raise ValueError("Its endgame was solved without selling conditions. Use field.")
        m, types = self.setting.m, weights["types"].astype(float)
        self._moves = weights["moves"].astype(float)
        if types.shape[1:] != (_UTILITIES.start + m,) or self._moves.shape[1:] != (m,):
            raise ValueError(f"Its types and moves are not those of {m} goods.")
        budgets, level = np.unique(types[:, _BUDGET], return_inverse=True)
        log_u = np.log(np.maximum(types[:, _UTILITIES], 1e-300))
        self._buyers = _Buyers(types[:, _PROBABILITY].copy(), level, log_u, budgets)
        self._mean_budget = types[:, _PROBABILITY] @ types[:, _BUDGET]
        self._worth = weights["prices"] / self._mean_budget

    def price(self, observation: Floats, info: Info) -> Floats:
        prices = super().price(observation, info)
        left = self.setting.buyers_left(observation).ravel()
        for T in np.unique(left[(left >= 1) & (left <= len(self.weights["value.0.bias"]))]):
            rows = left == T
            prices[rows] = self.improve(observation[rows, STOCK], int(T), prices[rows])[0]
        return prices

    def improve(self, stock: Floats, T: int, prices: Floats) -> tuple[Floats, Floats]:
        """Return better prices with `T` buyers left, and the value of posting them."""
        stock, m = np.maximum(stock, 0), self.setting.m
        # No sensible price is far below the one at which the stock just lasts.
        worth = (stock * self._worth).sum(axis=1, keepdims=True)
        lowest = 0.6 * self.weights["prices"] * (T + 1) / (worth + 1e-9)
        reach = np.minimum(stock, self._buyers.budgets[-1] / lowest)
        sales = reach[:, None, None] * (np.eye(m)[:, None] * _NODES[:, None])
        after = self.value((stock[:, None, None] - sales).reshape(len(stock), -1, m), T - 1)
        after = after.reshape(-1, m, _DEGREE + 1)
        powers = ((after - after[..., :1]) @ _TO_POWERS).reshape(len(stock), -1)
        log_prices, gain = np.log(prices), np.empty((len(stock), 1))
        scratch = lane_array(m, _SALES + len(self._buyers.budgets))
        lam = self.setting.cap
        _search(log_prices, reach, powers, self._moves, self._buyers, lam, scratch, gain)
        return np.exp(log_prices), after[:, 0, 0] + gain[:, 0]

    def inputs(self, stock: Floats, T: int) -> tuple[NDArray[np.float32], Floats]:
        """Return the value network's inputs, and the part of the value that it need not learn."""
        z = np.maximum(stock * self._worth, 0).astype(np.float32).T.copy()
        V = z.sum(axis=0) + 0.3
        level, spread = np.log(V / (T + 1)), math.sqrt(T + 1)
        x = [(z - V / len(z)) * (4 / spread), 2 / (1 + 2 * z), np.minimum(z, 2), [level * spread]]
        return np.concatenate(x).T, T * self._mean_budget * level.astype(float)

    def value(self, stock: Floats, T: int) -> Floats:
        """Return the return still to come from `T` buyers, up to a term in `T` alone.

        `stock` has axes of episodes, their states and goods. Each episode gets a matrix product of
        its own: BLAS rounds by a matrix's shape, and the search would turn that into other prices.
        """
        inputs, value = self.inputs(stock.reshape(-1, self.setting.m), T)
        inputs = np.ascontiguousarray(inputs).reshape(*stock.shape[:2], -1)
        value = value.reshape(stock.shape[:2])
        for start in range(0, len(stock), _ROWS):
            x = inputs[start : start + _ROWS]
            for i in range(LAYERS):
                x = (np.tanh(x, out=x) if i else x) @ self.weights[f"value.{i}.weight"][T]
                x += self.weights[f"value.{i}.bias"][T]
            value[start : start + _ROWS] += x[..., 0]
        return value


@lean_kernel
def _search(
    log_prices: Floats,
    reach: Floats,
    powers: Floats,
    moves: Floats,
    buyers: _Buyers,
    lam: Floats,
    scratch: LaneArray,
    gain: Floats,
) -> None:
    """Try each move in turn, and keep it if it gains. The first move is 0."""
    m = len(lam)
    for row in range(0, len(gain), WIDTH):
        for j in range(m):
            put(scratch, (j, _LOG_PRICE), read(log_prices, row, j))
            put(scratch, (j, _REACH), max(read(reach, row, j), 1e-20))
            for i in range(_DEGREE + 1):
                put(scratch, (j, _POWERS + i), read(powers, row, j * (_DEGREE + 1) + i))
        best = lanes(-math.inf)
        for move in range(len(moves)):
            for j in range(m):
                put(scratch, (j, _TRIED), get(scratch, (j, _LOG_PRICE)) + moves[move, j])
            total = _expected(buyers, lam, scratch)
            for j in range(m):
                tried, kept = get(scratch, (j, _TRIED)), get(scratch, (j, _LOG_PRICE))
                put(scratch, (j, _LOG_PRICE), if_above(total, best, tried, kept))
            best = max(total, best)
        for j in range(m):
            write(log_prices, row, j, get(scratch, (j, _LOG_PRICE)))
        write(gain, row, 0, best)


@lean_kernel
def _expected(buyers: _Buyers, lam: Floats, scratch: LaneArray) -> Any:
    """Return the reward and change in value to expect at the tried prices, up to a constant."""
    for j in range(len(lam)):
        most = get(scratch, (j, _REACH))
        per_budget = math.exp(0.0 - get(scratch, (j, _TRIED))) / most
        for level in range(len(buyers.budgets)):
            x, value = buyers.budgets[level] * per_budget, lanes(0.0)
            for i in range(_DEGREE, -1, -1):
                value = value * min(x, 1.0) + get(scratch, (j, _POWERS + i))
            put(scratch, (j, _SALES + level), value - lam[j] * most * max(x - 1.0, 0.0))
    total = lanes(0.0)
    for k in range(len(buyers.level)):
        top = value = lanes(-math.inf)
        level = buyers.level[k]
        for j in range(len(lam)):
            appeal = buyers.log_u[k, j] - get(scratch, (j, _TRIED))
            value = if_above(appeal, top, get(scratch, (j, _SALES + level)), value)
            top = max(top, appeal)
        total += buyers.probability[k] * (buyers.budgets[level] * top + value)
    return total
