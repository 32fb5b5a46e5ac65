"""Prices close to a linear market's, as the limit of markets whose buyers are not quite linear.

With `y_j = log(c_j·p_j)` and `a_ij = log(c_j·u_ij)`, the dual smoothed by a temperature `μ` is

    Σ_j exp(y_j) + μ·Σ_i w_i·log Σ_j exp((a_ij − y_j)/μ).

Newton's method follows its minimum as `μ` falls. Only edges within a few `μ` of a buyer's best buy
carry money, so each stage screens out the others, and with them most of the buyers.
"""

import math
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.compiled import kernel, lean_kernel, uint
from fisher_gym.fisher.equilibrium.sparse.laplacian import Laplacians
from fisher_gym.fisher.equilibrium.sparse.progress import Watch
from fisher_gym.fisher.equilibrium.sparse.rows import Indices, Rows, edges

_ROUNDS = 12  # of proportional response, for a start
_SLOWEST_COOLING, _FASTEST_COOLING = 2, 64
_MOST_STEPS = 30  # of Newton's method at one temperature
_ON_THE_WAY, _AT_THE_END = 0.5, 0.1  # the Newton step, over `μ`, that counts as the last
_DRIFT = 8  # times `μ` that a price may move before the edges are screened again
_NARROW_BELOW, _FAR = 0.011, 14  # a temperature, and the margin of depth in what is then kept
_TINY, _RIGID = 1e-300, 1e200
_REACH = 100  # the largest log factor on a share


class Screen(NamedTuple):
    """The `buyers` who split their budgets at some prices, and the `settled` money of the rest."""

    buyers: Indices
    budgets: Floats
    shares: Rows
    settled: Floats


class Smoothed:
    """The smoothed market at the temperature `mu`, whose minimum is near `y`.

    Attributes:
        u: The market. With `narrow`, edges that are far from their buyer's best are dropped from
            it on the way, and the caller must check that they stayed so.
        buyers: Those who split their budgets.
        money: What each of them spends on each good.
        favourites: The edge of each buyer's best buy.
    """

    def __init__(self, u: Rows, w: Floats, c: Floats, narrow: bool = False) -> None:
        self.u, self._narrow = u, narrow
        by_edge = np.ones(len(u.values))  # used twice, since fresh memory is slow
        self.y, self._priced = _first_prices(u, w, c, by_edge)
        self._a = u._replace(values=np.log(u.values, out=by_edge))
        self._w, self._log_w = w, np.log(w)
        self._log_c = np.log(np.where(c < np.inf, c, 1.0))
        self.mu, self._cooling, self._solver = 1 / _ROUNDS, float(_SLOWEST_COOLING), Laplacians()
        self._before: tuple[float, Floats] | None = None
        self._step = math.inf  # the length of the last one at this temperature
        n, size = len(w), len(u.values)
        shares = Rows(np.zeros(n + 1, np.uint32), np.empty(size, np.uint32), np.empty(size))
        self._room = Screen(np.empty(n, np.uint32), np.empty(n), shares, np.empty(len(c)))
        self._money, self.favourites = np.empty(size), np.empty(n, np.uint32)
        self._rescreen()

    def cool_to(self, lowest: float, watch: Watch) -> None:
        """Follow the minimum down to the temperature `lowest`."""
        while self.mu > lowest:
            self._minimise(_ON_THE_WAY, watch)
            if self._narrow and self.mu < _NARROW_BELOW:
                self._drop_far_edges()
            self._cool(lowest)
        self._minimise(_AT_THE_END, watch)

    def _drop_far_edges(self) -> None:
        """Narrow the market once, if that leaves a small part of it."""
        if len(self.money.values) + len(self._w) > len(self.u.values) / 4:
            return
        near = Rows(np.zeros_like(self.u.starts), *map(np.empty_like, self.u[1:]))
        log_p, depth = self.y - self._log_c, _FAR - math.log(self.mu)
        size = _keep_near(self.u, self._a, self._log_w, self.y, log_p, self.mu, depth, near)
        self.u, self._narrow = Rows(near.starts, near.goods[:size], near.values[:size]), False
        self._a = self.u._replace(values=np.log(self.u.values))
        self._priced &= np.bincount(self.u.goods, minlength=len(log_p)) > 0

    def _cool(self, lowest: float) -> None:
        """Lower the temperature, and move `y` along the line through the last two minima."""
        mu, y = self.mu / self._cooling, self.y
        mu = mu if mu > 1.5 * lowest else lowest
        if self._before is not None:
            mu_before, y_before = self._before
            self.y = y + (y - y_before) * (mu - self.mu) / (self.mu - mu_before)
        self._before, self.mu, self._step = (self.mu, y), mu, math.inf
        self._rescreen()

    def _minimise(self, tolerance: float, watch: Watch) -> None:
        """Take Newton steps until one is below `tolerance` times `mu`."""
        steps = 0
        while self._step > tolerance and steps < _MOST_STEPS:
            if np.abs(self.y - self._screened_at).max() > _DRIFT * self.mu:
                self._rescreen()
            step = self._newton_step()
            self._step, y, level = np.abs(step).max(), self.y, self._level
            for _ in range(10):
                # Money is exponential in the step, so a long one would overshoot.
                self._move_to(y + self.mu * np.sign(step) * np.log1p(np.abs(step)))
                if self._level <= level or self._step < _ON_THE_WAY:
                    break
                step /= 3
            steps += 1
            watch(self._gap)
        if 0 < steps <= 2:
            self._cooling = min(2 * self._cooling, _FASTEST_COOLING)
        elif steps > 3:
            self._cooling = max(self._cooling / 2, _SLOWEST_COOLING)

    def _gap(self) -> float:
        """Return about the duality gap of this spending, as a share of the total budget."""
        starts, _, money = self.money
        largest = np.repeat(np.maximum.reduceat(money, starts[:-1]), np.diff(starts))
        waste = self.mu * np.sum(money * np.log(largest / money))
        value, excess = np.exp(self.y), self._excess()
        imbalance = np.sum(value * (np.exp(excess) * excess - np.expm1(excess)))
        return float((waste + imbalance) / self._w.sum())

    def _excess(self) -> Floats:
        """Return the log of what is spent on each good over its value."""
        spent = np.log(np.maximum(self._spent, _TINY))
        return np.where(self._priced, np.maximum(spent - self.y, -20), 0.0)

    def _newton_step(self) -> Floats:
        """Return the step in units of `mu`."""
        value, excess = np.exp(self.y), self._excess()
        ground = np.where(self._priced, self.mu * value * np.exp(excess / 2), _RIGID)
        step = self._solver.solve(self.money, ground, value * np.expm1(excess), self.mu)
        return np.where(self._priced & np.isfinite(step), step, 0.0)

    def _rescreen(self) -> None:
        """Choose the edges. A good that gets none is made cheap enough for its keenest buyer."""
        self._choose_edges()
        if (starved := self._priced & (self._spent == 0)).any():
            most = _largest_bids(self._a, self._log_w, self.y - self._log_c, self.mu)
            self.y = np.where(starved, self.y + (most - self.y) * self.mu / (1 + self.mu), self.y)
            self._choose_edges()

    def _choose_edges(self) -> None:
        y, log_p, room = self.y, self.y - self._log_c, self._room
        rows = _screen(self._a, self._w, self._log_w, y, log_p, self.mu, room, self.favourites)
        starts, goods, logs = room.shares
        size = starts[rows]
        shares = Rows(starts[: rows + 1], goods[:size], np.exp(logs[:size], out=logs[:size]))
        self._screen = Screen(room.buyers[:rows], room.budgets[:rows], shares, room.settled)
        self.buyers, self.money = self._screen.buyers, shares._replace(values=self._money[:size])
        self._screened_at = y
        self._move_to(y)

    def _move_to(self, y: Floats) -> None:
        """Set the prices, the spending, and the dual's level relative to the last screening."""
        move, settled = y - self._screened_at, self._screen.settled
        self.y, self._spent = y, settled.copy()
        tilt = np.exp(np.clip(-move / self.mu, -_REACH, _REACH))
        logs = _spend(self._screen, tilt, self.money.values, self._spent)
        goods = np.exp(self._screened_at) * np.expm1(move) - settled * move
        self._level = self.mu * logs + goods.sum()


def _first_prices(u: Rows, w: Floats, c: Floats, bids: Floats) -> tuple[Floats, Bools]:
    """Run proportional response. Return its mean `y`, and which goods have a price to find.

    Its bids are those of the smoothed market at that `y`, with `μ = 1/rounds`.
    """
    spent = np.full(len(c), w.sum() / len(c))
    y, priced = np.log(spent), c < np.inf
    for _ in range(_ROUNDS - 1):
        _respond(u, w, np.divide(c, spent, out=np.ones(len(c)), where=priced), bids, spent)
        priced &= spent > 0
        y[priced] += np.log(spent[priced])
    return np.where(priced, y / _ROUNDS, 0.0), priced


@lean_kernel
def _respond(u: Rows, w: Floats, cheapness: Floats, bids: Floats, spent: Floats) -> None:
    spent[:] = 0.0
    for i in range(len(w)):
        utility = 0.0
        for e in edges(u, i):
            bids[e] *= u.values[e] * cheapness[u.goods[e]]
            utility += bids[e]
        scale = w[i] / utility
        for e in edges(u, i):
            bids[e] = max(bids[e] * scale, 1e-100)
            spent[u.goods[e]] += bids[e]


@lean_kernel
def _best(a: Rows, log_p: Floats, i: int) -> float:
    best = -math.inf
    for e in edges(a, i):
        best = max(best, a.values[e] - log_p[a.goods[e]])
    return best


@lean_kernel
def _screen(
    a: Rows,
    w: Floats,
    log_w: Floats,
    y: Floats,
    log_p: Floats,
    mu: float,
    out: Screen,
    favourites: Indices,
) -> int:
    """Write the logs of the near edges' shares, up to a shift. Return how many buyers split."""
    starts, goods, shares = out.shares
    out.settled[:] = 0.0
    # What is screened out must move no price by as much as `μ`, even after some drift.
    depth = min(7.0, -1.5 * math.log(mu)) - math.log(mu)
    rows, size, sharpness = 0, uint(0), 1 / mu
    for i in range(len(w)):
        best, start, favourite = _best(a, log_p, i), size, uint(0)
        for e in edges(a, i):
            j = a.goods[e]
            slack = a.values[e] - log_p[j] - best
            goods[size], shares[size] = j, slack * sharpness
            size += uint(_is_near(slack, mu, depth, log_w[i] - y[j]))
            favourite = e if slack == 0 else favourite
        favourites[i] = favourite
        if size == start + uint(1):
            out.settled[goods[start]] += w[i]
            size = start
        else:
            out.buyers[rows], out.budgets[rows], starts[rows + 1] = i, w[i], size
            rows += 1
    return rows


@lean_kernel
def _is_near(slack: float, mu: float, depth: float, log_budget_over_value: float) -> bool:
    """Tell whether an edge has `exp(−depth)` of its buyer's money, or of its good's."""
    return slack >= -mu * (depth + max(log_budget_over_value, 0.0))


@lean_kernel
def _keep_near(
    u: Rows, a: Rows, log_w: Floats, y: Floats, log_p: Floats, mu: float, depth: float, near: Rows
) -> int:
    size = uint(0)
    for i in range(len(log_w)):
        best = _best(a, log_p, i)
        for e in edges(a, i):
            j = a.goods[e]
            near.goods[size], near.values[size] = j, u.values[e]
            size += uint(_is_near(a.values[e] - log_p[j] - best, mu, depth, log_w[i] - y[j]))
        near.starts[i + 1] = size
    return size


@kernel
def _largest_bids(a: Rows, log_w: Floats, log_p: Floats, mu: float) -> Floats:
    """Return about the log of the most money that one buyer spends on each good."""
    most = np.full(len(log_p), -math.inf)
    for i in range(len(log_w)):
        best = _best(a, log_p, i)
        for e in edges(a, i):
            j = a.goods[e]
            most[j] = max(most[j], log_w[i] + (a.values[e] - log_p[j] - best) / mu)
    return most


@lean_kernel
def _spend(screen: Screen, tilt: Floats, money: Floats, spent: Floats) -> float:
    """Spend by shares that are multiplied by `tilt`. Return `Σ w·log` of what they then sum to."""
    shares, logs = screen.shares, 0.0
    for i in range(len(screen.budgets)):
        total = 0.0
        for e in edges(shares, i):
            money[e] = shares.values[e] * tilt[shares.goods[e]]
            total += money[e]
        logs += screen.budgets[i] * math.log(total)
        scale = screen.budgets[i] / total
        for e in edges(shares, i):
            money[e] *= scale
            spent[shares.goods[e]] += money[e]
    return logs
