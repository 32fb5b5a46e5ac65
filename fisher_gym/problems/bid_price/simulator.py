"""The dynamics: a row arrives, and takes its best option at the posted prices, if one fits."""

import math
from collections.abc import Sized

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.columns import CLOCK, REWARD
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.draws import Draws, Indices, Law, draw_next
from fisher_gym.core.problem import Problem
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.problems.bid_price.setting import BidPriceSetting
from fisher_gym.problems.unrolling import extent

# A shadow price leaves some rows exactly indifferent. Rounding must not decide for them.
_TIE = 1e-9
_FIT = 1e-10  # of the capacity: ten tenths fit in one
_LANES = uint(32)
_CHOICE, _PURCHASE = uint(REWARD + 1), uint(REWARD + 2)  # of a frame, as in `info_fields`


def info_fields(choice: str, m: int) -> dict[str, int | None]:
    """Return the columns of a frame. Those of the arrival follow, if it is revealed."""
    return {choice: None, "purchase": m, "prices": m}


class BidPriceSimulator(Simulator):
    """Episodes of bid-price control. The observation is the whole state.

    Attributes:
        arrived: The row of the market that each episode has just served, or −1.
    """

    def __init__(
        self, problem: Problem, batch: int, split: str, s: BidPriceSetting, draws: Draws
    ) -> None:
        super().__init__(problem, batch, split)
        self.arrived = np.full(len(self.done), -1, np.int32)
        self._market, self._draws, self._first = problem.market, draws, np.append(s.c, 0.0)
        tile = np.zeros((self._market.table.shape[1] + 2 * s.m + 1) * int(_LANES))
        self._fixed = extent(s.m, batch), extent(s.options, batch), s.high, _FIT * s.c, s.n, tile

    def _start(self, rows: Ints) -> None:
        self.observation[rows], self.arrived[rows] = self._first, -1

    def _advance(self, actions: Floats, frame: Floats) -> int:
        episodes = self.keys, self.observation, self.done, self.arrived
        return _step(*self._fixed, self._market.table, self._draws.law, *episodes, actions, frame)


@lean_kernel
def _step(
    resources: Sized,
    menu: Sized,
    high: Floats,
    slack: Floats,
    n: int,
    tile: Floats,
    table: Floats,
    law: Law,
    keys: Keys,
    observation: Floats,
    done: Bools,
    arrived: Indices,
    actions: Floats,
    frame: Floats,
) -> int:
    """Serve the episodes a tile at a time. Flat indices let the compiler fold the sizes in."""
    if not all_finite(actions, done):
        return REFUSED
    draw_next(law, keys, observation[:, CLOCK], n, arrived)
    m, options, one = uint(len(resources)), uint(len(menu)), uint(1)
    bundles, prices, stock, choices = _tile_rows(m, options)
    table_width = prices  # the arrival's row fills the tile up to the prices
    state, posted, cells, out = observation.flat, actions.flat, table.flat, frame.flat
    rows, stride, ended, idle = uint(len(done)), uint(frame.shape[1]), 0, False
    for start in range(uint(0), rows, _LANES):
        size = min(_LANES, rows - start)
        for lane in range(size):
            row = start + lane
            arrival = uint(arrived[row]) * table_width
            for i in range(table_width):
                tile[i * _LANES + lane] = cells[arrival + i]
            for i in range(m):
                price = min(max(posted[row * m + i], 0.0), high[i])
                tile[(prices + i) * _LANES + lane] = out[row * stride + _PURCHASE + m + i] = price
                tile[(stock + i) * _LANES + lane] = state[row * (m + one) + i]
        _choose(tile, size, m, options, slack)
        for lane in range(size):
            row = start + lane
            if done[row]:
                arrived[row], idle = -1, True
                continue
            at, left, chosen = row * stride, row * (m + one), tile[choices * _LANES + lane]
            taken = min(chosen, 1.0)
            option = uint(max(chosen - 1, 0.0)) if options > one else uint(0)
            out[at + uint(REWARD)], out[at + _CHOICE] = taken * tile[option * _LANES + lane], chosen
            for i in range(m):
                amount = taken * tile[(bundles + option * m + i) * _LANES + lane]
                out[at + _PURCHASE + i] = amount
                state[left + i] = max(tile[(stock + i) * _LANES + lane] - amount, 0.0)
            clock = left + m
            state[clock] += 1
            if state[clock] >= n:
                done[row] = True
                ended += 1
    if idle or stride > _PURCHASE + m + m:
        _finish_frame(frame, _PURCHASE + m + m, table, arrived)
    return ended


@lean_kernel
def _tile_rows(m: int, options: int) -> tuple[int, int, int, int]:
    """Return the rows of a tile at which the bundles, prices, stock and choices start.

    A tile has a column for each of `_LANES` episodes, so that one instruction serves several.
    It starts with the arrival's row of the market's table, which is values and then bundles.
    """
    prices = options + options * m
    return options, prices, prices + m, prices + m + m


@lean_kernel
def _choose(tile: Floats, size: int, m: int, options: int, slack: Floats) -> None:
    """Set each lane's choice: the option with the most surplus that fits, from 1, or else 0."""
    bundles, prices, stock, choices = _tile_rows(m, options)
    for lane in range(size):
        choice, best = 0.0, 0.0
        for j in range(options):
            cost, spare = 0.0, np.inf
            for i in range(m):
                amount = tile[(bundles + j * m + i) * _LANES + lane]
                cost += tile[(prices + i) * _LANES + lane] * amount
                spare = min(spare, tile[(stock + i) * _LANES + lane] + slack[i] - amount)
            # Signs stand in for comparisons, whose branches the processor would misjudge.
            surplus = tile[j * _LANES + lane] - cost * (1 + _TIE)
            surplus = min(surplus, math.copysign(np.inf, spare))
            choice = max(choice, -math.copysign(j + 1.0, best - surplus))
            best = max(best, surplus)
        tile[choices * _LANES + lane] = choice


@lean_kernel
def _finish_frame(frame: Floats, revealed: int, table: Floats, arrived: Indices) -> None:
    """Clear the rows of finished episodes, and put the others' arrivals from column `revealed`."""
    for row in range(len(frame)):
        if arrived[row] < 0:
            frame[row] = 0.0
        else:
            for i in range(revealed, uint(frame.shape[1])):
                frame[row, i] = table[arrived[row], i - revealed]
