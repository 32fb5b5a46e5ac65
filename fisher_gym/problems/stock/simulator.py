"""The dynamics: a row arrives, and takes its best option at the posted prices, if one fits."""

import math
from collections.abc import Sized
from typing import TYPE_CHECKING

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.simulator import REFUSED, Simulator, all_finite
from fisher_gym.problems.deck import deal
from fisher_gym.problems.kernels import extent

if TYPE_CHECKING:
    from fisher_gym.problems.stock.problem import StockProblem

# A shadow price leaves some rows exactly indifferent. Rounding must not decide for them.
_TIE = 1e-9
_FIT = 1e-10  # of the capacity: ten tenths fit in one
_TILE = 32


class StockSimulator(Simulator):
    """Episodes of priced stock. The observation is the whole state.

    Attributes:
        arrived: The row of the market that each episode has just served, or −1.
    """

    def __init__(self, problem: "StockProblem", batch: int, split: str) -> None:
        super().__init__(problem, batch, split)
        s, deck = problem.constants, problem.deck
        self.arrived = np.full(len(self.done), -1)
        self._tile = np.zeros((problem.table.shape[1] + 2 * s.m + 1) * _TILE)
        market = extent(s.m, batch), extent(s.options, batch), problem.table.ravel()
        self._fixed = *market, np.append(s.high, _FIT * s.c), deck.cards, deck.order, s.n
        self._first = np.append(s.c, 0.0)

    def _start(self, rows: Ints) -> None:
        self.observation[rows], self.arrived[rows] = self._first, -1

    def _advance(self, actions: Floats, frame: Floats) -> int:
        state, done, tile = self.observation, self.done, self._tile
        return _step(*self._fixed, tile, self.keys, state, done, self.arrived, actions, frame)


@lean_kernel
def _step(
    resources: Sized,
    menu: Sized,
    table: Floats,
    limits: Floats,
    cards: Floats,
    order: int,
    n: int,
    tile: Floats,
    keys: Keys,
    observation: Floats,
    done: Bools,
    arrived: Ints,
    actions: Floats,
    frame: Floats,
) -> int:
    """A row of `table` is values, then bundles. A frame is reward, choice, purchase, prices.

    A tile holds some episodes' arrivals, prices and stock as columns, so that one instruction
    chooses for several of them. Flat indices let the compiler fold the unrolled sizes in.
    """
    if not all_finite(actions, done):
        return REFUSED
    deal(cards, order, keys, observation, arrived)
    m, options, one, lanes = uint(len(resources)), uint(len(menu)), uint(1), uint(_TILE)
    width, purchase, ended = options * (m + one), uint(2), 0
    prices, stock, choices = width, width + m, width + m + m  # rows of the tile
    state, posted, out = observation.flat, actions.flat, frame.flat
    rows, stride, last, idle = uint(len(done)), uint(frame.shape[1]), float(n), 0
    for start in range(uint(0), rows, lanes):
        size = min(lanes, rows - start)
        for lane in range(size):
            row = start + lane
            k = uint(arrived[row]) * width
            for i in range(width):
                tile[i * lanes + lane] = table[k + i]
            for i in range(m):
                price = min(max(posted[row * m + i], 0.0), limits[i])
                tile[(prices + i) * lanes + lane] = price
                tile[(stock + i) * lanes + lane] = state[row * (m + one) + i]
                out[row * stride + purchase + m + i] = price
        for lane in range(size):
            choice, best = 0.0, 0.0
            for j in range(options):
                cost, spare = 0.0, np.inf
                for i in range(m):
                    amount = tile[(options + j * m + i) * lanes + lane]
                    cost += tile[(prices + i) * lanes + lane] * amount
                    spare = min(spare, tile[(stock + i) * lanes + lane] + limits[m + i] - amount)
                # Signs stand in for comparisons, whose branches the processor would misjudge.
                surplus = tile[j * lanes + lane] - cost * (1 + _TIE)
                surplus = min(surplus, math.copysign(np.inf, spare))
                choice = max(choice, -math.copysign(j + 1.0, best - surplus))
                best = max(best, surplus)
            tile[choices * lanes + lane] = choice
        for lane in range(size):
            row = start + lane
            at, left = row * stride, row * (m + one)
            if done[row]:
                arrived[row] = -1
                idle += 1
                continue
            chosen = tile[choices * lanes + lane]
            taken, option = min(chosen, 1.0), uint(int(max(chosen - 1, 0.0)) * (options > one))
            out[at], out[at + one] = taken * tile[option * lanes + lane], chosen
            for i in range(m):
                amount = taken * tile[(options + option * m + i) * lanes + lane]
                out[at + purchase + i] = amount
                state[left + i] = max(tile[(stock + i) * lanes + lane] - amount, 0.0)
            state[left + m] += 1
            if state[left + m] >= last:
                done[row] = True
                ended += 1
    for row in range(rows * uint(idle > 0 or stride > purchase + m + m)):
        for i in range(purchase + m + m, stride):  # the arrival, if revealed
            frame[row, i] = table[uint(max(arrived[row], 0)) * width + i - purchase - m - m]
        for i in range(stride * uint(arrived[row] < 0)):
            frame[row, i] = 0.0
    return ended
