"""One step of the market, compiled: prices are posted, a buyer buys, and the sale is settled.

Indices are unsigned, which spares Numba its check for negative ones, and the usual path takes no
slices. Together that halves the time of a step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Bools, Floats, Keys
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.simulator import REFUSED, all_finite
from fisher_gym.fisher.demand import Rules, best_good, demand
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility import log_utility

FLOOR = 0.01  # of the fair share's utility, for a buyer who can leave with nothing
REWARD, WELFARE, PENALTY, COST, PURCHASE = range(5)  # columns of a frame
_C, _D, _PER_D, _LAMBDA, _LOW, _HIGH, _NUMBERS = range(7)  # rows of the constants

Queue = NDArray[np.int32]


def info_fields(m: int, reveal_buyer: bool) -> dict[str, int | None]:
    """Return the `info` keys in the order in which a step writes them."""
    fields = {"welfare": None, "penalty": None, "cost": None}
    buyer = {"budget": None, "utilities": m} if reveal_buyer else {}
    return {**fields, "purchase": m, "prices": m, "overuse": m, **buyer}


def packed(s: FisherSetting) -> Floats:
    """Return the constants as one array, which Numba types faster than a tuple or a record."""
    constants = np.zeros((_NUMBERS + 1, max(s.m, 7)))
    constants[:_NUMBERS, : s.m] = s.c, s.d, 1 / s.d, s.lam, s.low, s.high
    constants[_NUMBERS, :7] = s.n, s.mean_budget, *s.rules
    return constants


@lean_kernel
def linear_step(
    constants: Floats,
    table: Floats,
    queue: Queue,
    keys: Keys,
    state: Floats,
    done: Bools,
    actions: Floats,
    frame: Floats,
) -> int:
    """The paper's market, where a buyer spends the whole budget on one good."""
    if not all_finite(actions, done):
        return REFUSED
    _reveal(table, queue, state, frame)
    rules, m, x, ended = _rules(constants), uint(actions.shape[1]), uint(PURCHASE), 0
    for row in range(uint(len(state))):
        if done[row]:
            _blank(frame, row)
            continue
        t = int(state[row, m])
        buyer = queued_buyer(queue, t, row)
        w, pick, best, second = table[buyer, 0], uint(0), 0.0, 0.0
        for j in range(m):
            value = table[buyer, j + uint(1)] / _post(constants, state, actions, frame, row, j)
            pick = max(pick, j & (uint(0) - uint(value > best)))  # j if better, with no branch
            second = max(second, min(best, value))
            best = max(best, value)
        if second >= best * (1 - rules.tie_tolerance):
            u, p, bundle = table[buyer, 1:], frame[row, x + m :], frame[row, x:]
            tied = best_good(rules, best, w, u, p, state[row], constants[_C], bundle, keys[row], t)
            pick = uint(tied)
        frame[row, x + pick] = amount = w / frame[row, x + m + pick]
        frame[row, PENALTY], frame[row, COST] = _sell(constants, state, frame, row, pick, m)
        frame[row, REWARD], frame[row, WELFARE] = w, table[buyer, pick + uint(1)] * amount
        ended += _depart(constants, state, done, row, m)
    for row in range(uint(len(state))):  # logarithms overlap in a loop of their own
        if frame[row, REWARD] > 0:
            frame[row, WELFARE] = frame[row, REWARD] * math.log(frame[row, WELFARE])
            frame[row, REWARD] = frame[row, WELFARE] - frame[row, PENALTY]
    return ended


@lean_kernel
def bundle_step(
    constants: Floats,
    table: Floats,
    queue: Queue,
    keys: Keys,
    state: Floats,
    done: Bools,
    actions: Floats,
    frame: Floats,
) -> int:
    """The variations, where a buyer may take several goods, or none."""
    if not all_finite(actions, done):
        return REFUSED
    _reveal(table, queue, state, frame)
    rules, m, ended = _rules(constants), uint(actions.shape[1]), 0
    for row in range(uint(len(state))):
        if done[row]:
            _blank(frame, row)
            continue
        t = int(state[row, m])
        buyer = queued_buyer(queue, t, row)
        for j in range(m):
            _post(constants, state, actions, frame, row, j)
        w, u = table[buyer, 0], table[buyer, 1:]
        x, p = frame[row, PURCHASE:], frame[row, PURCHASE + len(u) :]
        satisfaction = demand(rules, w, u, p, state[row], constants[_C], x, keys[row], t)
        if rules.hard or rules.whole:
            share = FLOOR * w / constants[_NUMBERS, 1]
            floor = math.log(share) + log_utility(rules.rho, u, constants[_D])
            satisfaction = max(satisfaction, floor)
        penalty, cost = 0.0, 0.0
        for j in range(m):
            charge, increase = _sell(constants, state, frame, row, j, m)
            penalty, cost = penalty + charge, cost + increase
        frame[row, PENALTY], frame[row, COST] = penalty, cost
        frame[row, WELFARE], frame[row, REWARD] = w * satisfaction, w * satisfaction - penalty
        ended += _depart(constants, state, done, row, m)
    return ended


@lean_kernel
def _rules(constants: Floats) -> Rules:
    numbers = constants[_NUMBERS]
    return Rules(numbers[2], int(numbers[3]), numbers[4], numbers[5] > 0, numbers[6] > 0)


@lean_kernel
def _blank(frame: Floats, row: Any) -> None:
    for k in range(frame.shape[1]):
        frame[row, k] = 0.0


@lean_kernel
def _post(
    constants: Floats, state: Floats, actions: Floats, frame: Floats, row: Any, j: Any
) -> Any:
    """Clip good `j`'s price to the box, and write its columns as they are before the sale."""
    m, x = uint(actions.shape[1]), uint(PURCHASE) + j
    price = min(max(actions[row, j], constants[_LOW, j]), constants[_HIGH, j])
    frame[row, x], frame[row, x + m], frame[row, x + m + m] = 0.0, price, max(0.0, -state[row, j])
    return price


@lean_kernel
def _sell(constants: Floats, state: Floats, frame: Floats, row: Any, j: Any, m: Any) -> Any:
    """Take good `j` of the purchase out of stock, and return the penalty and the cost."""
    x = uint(PURCHASE) + j
    state[row, j] = left = state[row, j] - frame[row, x]
    increase = max(0.0, -left) - frame[row, x + m + m]
    frame[row, x + m + m] = max(0.0, -left)
    return constants[_LAMBDA, j] * increase, increase * constants[_PER_D, j]


@lean_kernel
def _depart(constants: Floats, state: Floats, done: Bools, row: Any, m: Any) -> bool:
    """Move the clock, and return whether time is up."""
    state[row, m] = served = state[row, m] + 1
    done[row] = over = served == constants[_NUMBERS, 0]
    return over


@lean_kernel
def queued_buyer(queue: Queue, t: int, row: Any) -> Any:
    """Return where in the table a row's buyer `t` is."""
    return uint(queue[uint(t & (len(queue) - 1)), row])


@lean_kernel
def _reveal(table: Floats, queue: Queue, state: Floats, frame: Floats) -> None:
    """Write each row's next buyer into the frame, if it has room for one."""
    m = state.shape[1] - 1
    start = PURCHASE + 3 * m
    for row in range(len(state) if start < frame.shape[1] else 0):
        buyer = queued_buyer(queue, int(state[row, m]), row)
        for k in range(m + 1):
            frame[row, start + k] = table[buyer, k]
