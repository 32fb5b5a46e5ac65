"""`five-v1`: 5 goods and 200 linear buyers. It is frozen: any change to a draw needs a new name.

Its shapes are fixed, so a vector env draws the markets of all its rows at once.
"""

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.draws import Draws
from fisher_gym.family.mixed import Drawn
from fisher_gym.family.stream import Stream, rounded
from fisher_gym.fisher.arrivals import Arrivals, Types
from fisher_gym.fisher.columns import BUDGET, UTILITIES
from fisher_gym.fisher.equilibrium.linear import LinearSolution
from fisher_gym.fisher.market import Market
from fisher_gym.fisher.plans import Plan
from fisher_gym.fisher.setting import USUAL_RULES, derived_setting

GOODS, BUYERS = 5, 200
_ROWS = 24  # equally likely, and copies of 3 to 24 types
_DRAWS = Draws(np.ones(_ROWS))


def five(split: str, number: int) -> Drawn:
    """Return one problem."""
    (table,), (supply,) = _markets(split, np.array([number]))
    u, w, name = table[:, UTILITIES], table[:, BUDGET], f"five-v1 {split} {number}"
    return Market(utilities=u, budgets=w, supply=supply, name=name), {"n_buyers": BUYERS}


def five_plan(split: str, numbers: Ints) -> Plan:
    """Return the plan of several problems, with a row for each."""
    tables, d = _markets(split, numbers)
    u, w = tables[..., UTILITIES], tables[..., BUDGET]
    # With each good counted in units of its supply, all the markets have the same capacity.
    prices = LinearSolution(u * d[:, None], w / _ROWS, np.ones(GOODS)).prices / d
    budgets = w.mean(axis=1, keepdims=True), w.max(axis=1, keepdims=True)
    setting = derived_setting(BUYERS, BUYERS * d, d, *budgets, prices, USUAL_RULES)
    return Plan(setting, _OwnTables(tables), prices)


def _markets(split: str, numbers: Ints) -> tuple[Floats, Floats]:
    """Return each problem's table of buyers, and its supply."""
    draw, each = Stream("five-v1", split, numbers), (1, 1)
    u = draw.lognormal(draw.log_uniform(0.15, 1.2, each), (_ROWS, GOODS))
    favourite = u == u.max(axis=2, keepdims=True)
    unwanted = draw.happens(draw.sometimes(0.4, 0.9, each), (_ROWS, GOODS)) & ~favourite
    u = np.where(unwanted, 0.0, u * draw.lognormal(draw.sometimes(0.7, 0.7, each), (1, GOODS)))
    w = draw.lognormal(draw.sometimes(0.7, 0.8, each), (_ROWS, 1))
    types = draw.below(3 + draw.below(_ROWS - 2, (1,)), (_ROWS,))
    tables = np.concatenate([w, u], axis=2)[np.arange(len(numbers))[:, None], types]
    return rounded(tables), rounded(draw.lognormal(draw.sometimes(0.7, 0.7, (1,)), (GOODS,)))


class _OwnTables(Arrivals):
    """Each episode of a batch draws from its own table, as its own market would."""

    def __init__(self, tables: Floats) -> None:
        self._tables, self.m = tables, GOODS

    def of_rows(self, places: Ints) -> Arrivals:
        return _OwnTables(self._tables[places])

    def buyers(self, keys: Keys, start: int, steps: int, n: int) -> Floats:
        rows = _DRAWS.block(keys, start, steps, n) + _ROWS * np.arange(len(keys))
        return self._tables.reshape(-1, 1 + GOODS).take(rows, axis=0)

    def types(self, size: int) -> Types:
        raise ValueError("Each row has its own types.")
