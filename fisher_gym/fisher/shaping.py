"""The bonus that makes rewards less noisy, and leaves the best policy as it is.

Write `S` for the setting's `spending`, which is `E[w]` unless buyers keep money. The bonus
takes away the `w·log U` that the buyer would have had at `p*`, adds `w − S`, and adds the
change in the potential `S·τ·log((V + 1)/(τ + 1))`, where `V` is the stock's worth at `p*`,
counted in buyers. The potential starts and ends at 0.

No policy sees the bonus, so it may use the buyer and the expected equilibrium prices `p*`.
"""

import math
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.columns import start_of
from fisher_gym.fisher.conditions.scaling import add_terms, collect_bonuses
from fisher_gym.fisher.dynamics import Queue, last_buyer, plan_of
from fisher_gym.fisher.plans import ONE_GOOD
from fisher_gym.fisher.simulator import FisherSimulator, Sales
from fisher_gym.fisher.utility import Utility
from fisher_gym.fisher.utility.base import soft_demand

_WATCHER = "shaping"  # its name among a simulator's watchers


def bonuses(simulator: Any, frame: Floats) -> Floats:
    """Return each row's shaping term, for the step that wrote this frame."""
    if simulator.plans.schedule:
        return simulator.watchers[_WATCHER].collect(simulator)
    return _of_buyers(simulator, frame, simulator.queue.table, simulator.queue.index)


def follow_buyers(simulator: FisherSimulator) -> None:
    """Prepare a simulator with selling conditions for `bonuses`."""
    simulator.watchers.setdefault(_WATCHER, _Shaping(len(simulator.done)))


class _Shaping:
    """Sums the terms of all the buyers in a step, and adds the change in the potential."""

    def __init__(self, batch: int) -> None:
        self._terms, self._potential = np.zeros((2, batch))

    def __call__(self, simulator: FisherSimulator, sales: Sales) -> None:
        terms = _of_buyers(simulator, sales.frame, sales.table, sales.queue)
        add_terms(sales.served, terms, simulator.state, self._terms, self._potential)

    def collect(self, simulator: Any) -> Floats:
        """Return each row's bonus since the last call."""
        plans, out = simulator.plans, np.empty(len(self._terms))
        played = plans.constants, plans.schedule, simulator.state, simulator.done
        collect_bonuses(*played, self._terms, self._potential, out, *np.empty((3, plans.m + 1)))
        return out


def _of_buyers(simulator: FisherSimulator, frame: Floats, table: Floats, queue: Queue) -> Floats:
    plans, out = simulator.plans, np.empty(len(frame))
    arrays = plans.constants, table, queue, simulator.state, frame, out
    if plans.any_one_good:
        _one_good_bonuses(*arrays)
    for utility, step in plans.steps.items():
        _bundle_bonuses(utility, step, *arrays, np.empty(plans.m))
    return out


@lean_kernel
def _bonus(own: Floats, state: Floats, frame: Floats, row: Any, w: float, log_u: float) -> Any:
    """Return a row's bonus, given its last buyer's budget and log utility at `p*`."""
    if state[row, at.SERVED] == 0 or w == 0:
        return 0.0
    if own[at.NUMBERS, at.CONDITIONED]:  # the potential then changes once for the whole step
        return w * (1 - log_u) - own[at.NUMBERS, at.SPENDING]
    tau = own[at.NUMBERS, at.N] - state[row, at.SERVED]
    before = after = spending = own[at.NUMBERS, at.SPENDING]  # S·(V + 1)
    m = uint(state.shape[1] - 1)
    for j in range(m):
        taken = frame[row, start_of(at.PURCHASE, m) + j]
        before += own[at.STATIC, j] * max(state[row, j] + taken, 0.0)
        after += own[at.STATIC, j] * max(state[row, j], 0.0)
    change = tau * math.log(after / (spending * (tau + 1)))
    change -= (tau + 1) * math.log(before / (spending * (tau + 2)))
    return spending * (change - 1) + w * (1 - log_u)


@lean_kernel
def one_good_bonus(
    own: Floats, table: Floats, queue: Queue, state: Floats, frame: Floats, row: Any
) -> float:
    """Return the bonus of a row whose last buyer took one good."""
    buyer, best = last_buyer(queue, state, row), 0.0
    for j in range(uint(state.shape[1] - 1)):
        best = max(best, table[buyer, at.FIRST_UTILITY + j] / own[at.STATIC, j])
    w = table[buyer, at.BUDGET]
    return _bonus(own, state, frame, row, w, math.log(w * best))


@lean_kernel
def _one_good_bonuses(
    constants: Floats, table: Floats, queue: Queue, state: Floats, frame: Floats, out: Floats
) -> None:
    for row in range(uint(len(state))):
        own = constants[plan_of(constants, row)]
        if own[at.NUMBERS, at.STEP] == ONE_GOOD:
            out[row] = one_good_bonus(own, table, queue, state, frame, row)


@lean_kernel
def _bundle_bonuses(
    utility: Utility,
    step: int,
    constants: Floats,
    table: Floats,
    queue: Queue,
    state: Floats,
    frame: Floats,
    out: Floats,
    x: Floats,
) -> None:
    for row in range(uint(len(state))):
        own = constants[plan_of(constants, row)]
        if own[at.NUMBERS, at.STEP] == step:
            buyer = table[last_buyer(queue, state, row)]
            w, u = buyer[at.BUDGET], buyer[at.FIRST_UTILITY :]
            for j in range(len(x)):
                x[j] = 0.0
            log_u = soft_demand(utility, w, u, own[at.STATIC], x)
            out[row] = _bonus(own, state, frame, row, w, log_u)
