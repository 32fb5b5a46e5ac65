"""Batches of markets with Cobb–Douglas, Leontief or CES buyers, each with its certificate."""

import math

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel
from fisher_gym.fisher.equilibrium.certificate import certify
from fisher_gym.fisher.equilibrium.ces import solve_ces
from fisher_gym.fisher.equilibrium.leontief import solve_leontief
from fisher_gym.fisher.utility import LEONTIEF


@kernel
def solve_rows(
    rho: float, us: Floats, ws: Floats, cs: Floats, ys: Floats, x: Floats
) -> tuple[Floats, Floats]:
    """Move each row of `ys` to its market's log prices. Return the welfares and relative gaps.

    An argument with one entry is shared by all the markets. A row of `ys` is a warm start if
    it is finite. `x` receives the last market's allocation.
    """
    welfare, gaps = np.zeros(len(ys)), np.zeros(len(ys))
    for e in range(len(ys)):
        u, w, c = us[e % len(us)], ws[e % len(ws)], cs[e % len(cs)]
        welfare[e], gaps[e] = solve_market(rho, u, w, c, ys[e], x)
    return welfare, gaps


@kernel
def solve_market(
    rho: float, u: Floats, w: Floats, c: Floats, y: Floats, x: Floats
) -> tuple[float, float]:
    """Do the same for one market, among the buyers with money and the goods that they want."""
    buyers, wanted = np.flatnonzero(w), np.zeros(len(c))
    for i in buyers:
        for j in range(len(c)):
            wanted[j] += u[i, j]
    goods = np.flatnonzero(wanted)
    values, demand = np.empty((len(buyers), len(goods))), np.zeros((len(buyers), len(goods)))
    for row, i in enumerate(buyers):
        for column, j in enumerate(goods):
            values[row, column] = u[i, j]
    log_prices = y[goods]
    if len(buyers) == 0:
        found = True
    elif rho == LEONTIEF:
        found = solve_leontief(values, w[buyers], c[goods], log_prices, demand)
    else:
        found = solve_ces(rho, values, w[buyers], c[goods], log_prices, demand)
    y[:], x[:] = -math.inf, 0.0
    for column, j in enumerate(goods):
        y[j] = log_prices[column]
    for row, i in enumerate(buyers):
        for column, j in enumerate(goods):
            x[i, j] = demand[row, column]
    welfare, gap = certify(rho, u, w, c, y, x)
    return welfare, gap if found else math.inf
