"""A step under selling conditions, compiled: what happens between one buyer and the next.

The buyers themselves are served by the plain kernels of `dynamics`, one for each row at a time.
Lots need no state of their own. The oldest is sold first and expires first, so what survives an
expiry is the stock on hand or the newer lots in full, whichever is less.
"""

from typing import Any

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.streams import uniform
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.columns import start_of
from fisher_gym.fisher.conditions.schedule import ARRIVES, FEWEST, KEPT, MOST
from fisher_gym.fisher.dynamics import Queue, last_buyer, plan_of, queued

# A row's agenda: its number of buyers, its stage and period, and when that period began.
HORIZON, STAGE, PERIOD, BEGAN = AGENDA = range(4)

_BEFORE_THE_FIRST_BUYER = -1  # the step of the stream from which the horizon is drawn


@lean_kernel
def horizon(key: Any, fewest: float, most: float) -> int:
    """Return how many buyers come in an episode."""
    return int(fewest + uniform(key, _BEFORE_THE_FIRST_BUYER, 0) * (most - fewest + 1))


@lean_kernel
def draw_horizons(keys: Keys, fewest: float, most: float, horizons: Ints) -> None:
    """Write the `horizon` of each key."""
    for i in range(len(keys)):
        horizons[i] = horizon(keys[i], fewest, most)


@lean_kernel
def start(buyers: Floats, keys: Keys, rows: Ints, agenda: Floats, written_off: Floats) -> None:
    """Give these rows the agenda of a new episode."""
    for row in rows:
        k = plan_of(buyers, uint(row))
        agenda[row, HORIZON] = horizon(keys[row], buyers[k, FEWEST], buyers[k, MOST])
        agenda[row, STAGE] = agenda[row, PERIOD] = agenda[row, BEGAN] = 0.0
        for j in range(written_off.shape[1]):
            written_off[row, j] = 0.0


@lean_kernel
def offer(
    lots: Floats, agenda: Floats, table: Floats, queue: Queue, state: Floats, offered: Floats
) -> None:
    """Write each row's next buyer, with no value for a good that is not on offer.

    A buyer who then wants nothing has no budget, and so buys nothing.
    """
    for row in range(uint(len(state))):
        k, stage = plan_of(lots, row), uint(agenda[row, STAGE])
        buyer, wanted = queued(queue, int(state[row, at.SERVED]), row), 0.0
        for j in range(uint(lots.shape[-1])):
            is_open = lots[k, stage, ARRIVES, j] + lots[k, stage, KEPT, j] > 0
            value = table[buyer, at.FIRST_UTILITY + j] if is_open else 0.0
            offered[row, at.FIRST_UTILITY + j] = value
            wanted += value
        offered[row, at.BUDGET] = table[buyer, at.BUDGET] if wanted > 0 else 0.0


@lean_kernel
def leave_out(offered: Floats, frame: Floats) -> None:
    """Take the buyers who wanted nothing on offer out of the welfare."""
    for row in range(uint(len(frame))):
        if offered[row, at.BUDGET] == 0:
            frame[row, at.REWARD] = frame[row, at.WELFARE] = 0.0


@lean_kernel
def add_sale(resting: Bools, sale: Floats, frame: Floats, m: int) -> None:
    """Add one buyer's frame to that of the period. Prices and overuse are the latest."""
    summed = start_of(at.PRICES, uint(m))
    for row in range(uint(len(frame))):
        if not resting[row]:
            for column in range(summed):
                frame[row, column] += sale[row, column]
            for column in range(summed, uint(sale.shape[1])):
                frame[row, column] = sale[row, column]


@lean_kernel
def reveal(
    resting: Bools, agenda: Floats, table: Floats, queue: Queue, state: Floats, frame: Floats
) -> None:
    """Write each row's last buyer into its place among the period's budgets and utilities."""
    m = uint(state.shape[1] - 1)
    budgets = start_of(at.BUYER, m)
    utilities = budgets + (uint(frame.shape[1]) - budgets) // uint(table.shape[1])
    for row in range(uint(len(frame))):
        if not resting[row]:
            buyer = last_buyer(queue, state, row)
            place = uint(state[row, at.SERVED] - agenda[row, BEGAN] - 1)
            frame[row, budgets + place] = table[buyer, at.BUDGET]
            for j in range(m):
                frame[row, utilities + place * m + j] = table[buyer, at.FIRST_UTILITY + j]


@lean_kernel
def move_on(
    periods: Floats,
    starts: Floats,
    lots: Floats,
    agenda: Floats,
    written_off: Floats,
    state: Floats,
    done: Bools,
    resting: Bools,
    idle: Bools,
) -> tuple[int, int]:
    """End episodes, stages and periods whose time has come. Return the rows ended and waiting.

    `idle` holds the rows that rest or whose last possible buyer has come, and is left as `resting`.
    """
    ended = waiting = 0
    for row in range(uint(len(state))):
        if resting[row]:
            continue
        k, t = plan_of(starts, row), state[row, at.SERVED]
        stage, period = uint(agenda[row, STAGE] + 1), uint(agenda[row, PERIOD])
        done[row] = over = idle[row] or t == agenda[row, HORIZON]
        if t == starts[k, stage] and not over:
            agenda[row, STAGE] = stage
            change_lots(lots[k, stage], state[row], written_off[row])
        repriced = t >= agenda[row, BEGAN] + periods[k, period]
        if repriced:
            agenda[row, BEGAN] = t
            agenda[row, PERIOD] = min(agenda[row, PERIOD] + 1, periods.shape[1] - 1)
        resting[row] = idle[row] = over or repriced
        ended, waiting = ended + over, waiting + (not resting[row])
    return ended, waiting


@lean_kernel
def change_lots(stage: Floats, stock: Floats, written_off: Floats) -> None:
    """Begin a stage: drop what expires from the stock, and add what arrives."""
    for j in range(len(written_off)):
        stock[j] = min(stock[j], stage[KEPT, j])
        if stage[ARRIVES, j] > 0:  # overuse is not taken out of a delivery
            written_off[j] += max(-stock[j], 0.0)
            stock[j] = max(stock[j], 0.0) + stage[ARRIVES, j]


@lean_kernel
def total_overuse(finished: Bools, written_off: Floats, state: Floats, frame: Floats) -> None:
    """Write each good's overuse so far, which includes what deliveries took off the stock."""
    m = uint(written_off.shape[1])
    for row in range(uint(len(frame))):
        if not finished[row]:
            for j in range(m):
                overuse = written_off[row, j] + max(-state[row, j], 0.0)
                frame[row, start_of(at.OVERUSE, m) + j] = overuse
