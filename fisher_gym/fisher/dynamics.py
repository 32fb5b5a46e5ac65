"""One step of the market, compiled: prices are posted, a buyer buys, and the sale is settled.

Each row reads the constants of its own plan, `k`, and belongs to one step kernel, which the others
leave to it. Indices are unsigned, which spares Numba its check for negative ones, and the usual
path takes no slices. Together that halves the time of a step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Bools, Floats, Keys
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.simulator import REFUSED, all_finite
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.columns import start_of
from fisher_gym.fisher.plans import ONE_GOOD
from fisher_gym.fisher.utility import Rules, Utility, Visit
from fisher_gym.fisher.utility.linear import best_good

FLOOR = 0.01  # of the fair share's utility, for a buyer who can leave with nothing

Queue = NDArray[np.int32]


@lean_kernel
def one_good_step(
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
    m, ended = uint(actions.shape[1]), 0
    x, p = start_of(at.PURCHASE, m), start_of(at.PRICES, m)
    for row in range(uint(len(state))):
        k = plan_of(constants, row)
        if constants[k, at.NUMBERS, at.STEP] != ONE_GOOD or _idle(done, frame, row):
            continue
        buyer = _arrive(table, queue, state, frame, row, m)
        pick, best, second = uint(0), 0.0, 0.0
        for j in range(m):
            price = _post(constants, k, state, actions, frame, row, j)
            value = table[buyer, at.FIRST_UTILITY + j] / price
            pick = max(pick, j & (uint(0) - uint(value > best)))  # j if better, with no branch
            second = max(second, min(best, value))
            best = max(best, value)
        if second >= best * (1 - constants[k, at.NUMBERS, at.TIE_TOLERANCE]):
            visit = _visit(constants[k], table[buyer], keys, state, frame, row)
            pick = uint(best_good(visit, best, visit.w, frame[row, x:]))
        frame[row, x + pick] = amount = table[buyer, at.BUDGET] / frame[row, p + pick]
        frame[row, at.PENALTY], frame[row, at.COST] = _sell(constants, k, state, frame, row, pick)
        frame[row, at.WELFARE] = table[buyer, at.FIRST_UTILITY + pick] * amount
        ended += _depart(constants, k, state, done, row, m)
    # Utilities become welfare in a loop of their own, where the logarithms overlap.
    for row in range(uint(len(state))):
        step = constants[plan_of(constants, row), at.NUMBERS, at.STEP]
        if step == ONE_GOOD and frame[row, at.WELFARE] > 0:
            w = table[last_buyer(queue, state, row), at.BUDGET]
            frame[row, at.WELFARE] = welfare = w * math.log(frame[row, at.WELFARE])
            frame[row, at.REWARD] = welfare - frame[row, at.PENALTY]
    return ended


@lean_kernel
def bundle_step(
    utility: Utility,
    step: int,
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
    m, ended = uint(actions.shape[1]), 0
    for row in range(uint(len(state))):
        k = plan_of(constants, row)
        if constants[k, at.NUMBERS, at.STEP] != step or _idle(done, frame, row):
            continue
        buyer = _arrive(table, queue, state, frame, row, m)
        for j in range(m):
            _post(constants, k, state, actions, frame, row, j)
        visit = _visit(constants[k], table[buyer], keys, state, frame, row)
        x = frame[row, start_of(at.PURCHASE, m) :]
        satisfaction = utility.demand(visit, x)
        if visit.rules.hard or visit.rules.whole:
            share = FLOOR * visit.w / constants[k, at.NUMBERS, at.MEAN_BUDGET]
            supply = constants[k, at.THINNEST]
            satisfaction = max(satisfaction, utility.log_floor(visit.u, share, supply))
        welfare, penalty, cost = visit.w * satisfaction - utility.kept(visit, x), 0.0, 0.0
        for j in range(m):
            charge, increase = _sell(constants, k, state, frame, row, j)
            penalty, cost = penalty + charge, cost + increase
        frame[row, at.PENALTY], frame[row, at.COST] = penalty, cost
        frame[row, at.WELFARE], frame[row, at.REWARD] = welfare, welfare - penalty
        ended += _depart(constants, k, state, done, row, m)
    return ended


@lean_kernel
def plan_of(constants: Floats, row: Any) -> Any:
    """Return a row's place in the constants, which all rows may share."""
    return row if len(constants) > 1 else uint(0)


@lean_kernel
def last_buyer(queue: Queue, state: Floats, row: Any) -> Any:
    """Return where in the table the buyer is whom a row has just served."""
    return queued(queue, int(state[row, at.SERVED]) - 1, row)


@lean_kernel
def queued(queue: Queue, t: int, row: Any) -> Any:
    """Return where in the table a row's buyer `t` is."""
    return uint(queue[uint(t & (len(queue) - 1)), row])


@lean_kernel
def _idle(done: Bools, frame: Floats, row: Any) -> bool:
    """Return whether a row has finished, and if so blank its frame."""
    if done[row]:
        for column in range(frame.shape[1]):
            frame[row, column] = 0.0
    return done[row]


@lean_kernel
def _arrive(table: Floats, queue: Queue, state: Floats, frame: Floats, row: Any, m: Any) -> Any:
    """Return where in the table a row's next buyer is, and reveal them if the frame has room."""
    buyer, start = queued(queue, int(state[row, m]), row), start_of(at.BUYER, m)
    for column in range(start, uint(frame.shape[1])):
        frame[row, column] = table[buyer, column - start]
    return buyer


@lean_kernel
def _visit(own: Floats, buyer: Floats, keys: Keys, state: Floats, frame: Floats, row: Any) -> Visit:
    numbers, u = own[at.NUMBERS], buyer[at.FIRST_UTILITY :]
    ties, hard, whole = int(numbers[at.TIE_RULE]), numbers[at.HARD] > 0, numbers[at.WHOLE] > 0
    rules = Rules(numbers[at.RHO], ties, numbers[at.TIE_TOLERANCE], hard, whole)
    p, t = frame[row, start_of(at.PRICES, uint(len(u))) :], int(state[row, at.SERVED])
    return Visit(rules, buyer[at.BUDGET], u, p, state[row], own[at.C], keys[row], t)


@lean_kernel
def _post(
    constants: Floats, k: Any, state: Floats, actions: Floats, frame: Floats, row: Any, j: Any
) -> Any:
    """Clip good `j`'s price to the box, and write its columns as they are before the sale."""
    m = uint(actions.shape[1])
    price = min(max(actions[row, j], constants[k, at.LOW, j]), constants[k, at.HIGH, j])
    frame[row, start_of(at.PURCHASE, m) + j] = 0.0
    frame[row, start_of(at.PRICES, m) + j] = price
    frame[row, start_of(at.OVERUSE, m) + j] = max(0.0, -state[row, j])
    return price


@lean_kernel
def _sell(constants: Floats, k: Any, state: Floats, frame: Floats, row: Any, j: Any) -> Any:
    """Take good `j` of the purchase out of stock, and return the penalty and the cost."""
    m = uint(state.shape[1] - 1)
    overuse = start_of(at.OVERUSE, m) + j
    state[row, j] = left = state[row, j] - frame[row, start_of(at.PURCHASE, m) + j]
    increase = max(0.0, -left) - frame[row, overuse]
    frame[row, overuse] = max(0.0, -left)
    return constants[k, at.LAMBDA, j] * increase, increase * constants[k, at.PER_D, j]


@lean_kernel
def _depart(constants: Floats, k: Any, state: Floats, done: Bools, row: Any, m: Any) -> bool:
    """Move the clock, and return whether time is up."""
    state[row, m] = served = state[row, m] + 1
    done[row] = over = served == constants[k, at.NUMBERS, at.N]
    return over
