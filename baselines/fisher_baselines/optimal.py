"""The best online policy, by dynamic programming over the remaining stock.

The value is a sum over groups of goods that no buyer's choice links. A Cobb–Douglas buyer, or one
who wants a single good, spends a fixed sum on each good, so each is a group of its own however
many there are. Linear buyers who want two goods link them. Larger groups are refused. Money
that buyers keep takes the place of a second good.
"""

import math
from typing import Any

import numpy as np

from fisher_baselines.base import FisherPolicy
from fisher_baselines.bellman import Block, decide, tabulate
from fisher_baselines.reserve import Reserve
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.limits import number
from fisher_gym.core.problem import Info
from fisher_gym.core.threads import RowThreads
from fisher_gym.fisher.arrivals import Finite, Types
from fisher_gym.fisher.setting import FisherSetting
from fisher_gym.fisher.utility.base import log_values

_SPACING = {1: 0.02, 2: 0.08}  # of the grid, by the number of goods in a group
_TOLERANCE = {1: 1e-6, 2: 1e-4}  # of the log prices behind a tabulated value
_MOST_STATES = 25_000_000  # 200 MB
_MOST_WORK = 200_000_000  # states times types times cuts: about three minutes


class OptimalPricing(FisherPolicy):
    """The prices that maximise the expected return, to the accuracy of a grid over the stock.

    Args:
        env: The env to price. A market that is out of reach raises `ValueError`, with the reason.
        resolution: A multiplier on the number of grid nodes per good.

    Attributes:
        expected_return: The most that any policy can expect, if buyers are drawn independently
            from the distribution that this one is told: not under drift or a wrong forecast.
    """

    knows = "distribution"

    def __init__(self, env: Any, resolution: float = 1.0) -> None:
        super().__init__(env)
        s, resolution = self.setting, number("resolution", resolution, 0.1, 1000)
        types = _checked_types(s)
        groups, by_type = _groups(s, types), _unit_purchases(s, types)
        blocks = [_block(s, types, *by_type, goods, resolution) for goods in groups]
        shapes = [_shape(s, goods, block) for goods, block in zip(groups, blocks, strict=True)]
        _check_size(s, blocks, shapes)
        self._solved = [
            (goods, block, tabulate(block, s.n - 1, *shape, _TOLERANCE[len(goods)]))
            for goods, block, shape in zip(groups, blocks, shapes, strict=True)
        ]
        # The recursion guards every good that some type wants, so only the others count as cheap.
        self._reserve = Reserve(s, np.where(types.utilities.any(axis=0), np.inf, 0))
        self._threads = RowThreads()
        value, _ = self._decide(np.append(s.c, 0.0)[None])
        self.expected_return = value.item()

    def price(self, observation: Floats, info: Info) -> Floats:
        if (self.setting.stock(observation) > self.setting.c * (1 + 1e-6)).any():
            raise ValueError(
                f"optimal was solved for stocks up to the capacity {self.setting.c}, and this one "
                "is larger. Make it for an env with the larger capacity."
            )
        parts = self._threads.run(lambda rows: self._decide(observation[rows]), len(observation))
        return self._reserve.applied(np.concatenate([prices for _, prices in parts]), observation)

    def _decide(self, observation: Floats) -> tuple[Floats, Floats]:
        s = self.setting
        left = s.buyers_left(observation).ravel().clip(1, s.n).astype(np.int64)
        stock = s.stock(observation).clip(0, s.c)  # what is already oversold changes no choice
        value, prices = np.zeros(len(left)), np.tile(s.low, (len(left), 1))
        for goods, block, values in self._solved:
            worth, pair = decide(block, values, left, np.ascontiguousarray(stock[:, goods]))
            value += worth
            prices[:, goods] = pair[:, : len(goods)]
        return value, prices


def _refusal(reason: str) -> ValueError:
    return ValueError(f"optimal cannot solve this market: {reason}. Use guarded instead.")


def _checked_types(s: FisherSetting) -> Types:
    if s.conditions:
        raise _refusal(
            "it has selling conditions, and the recursion needs a new price for each of a known "
            "number of buyers, and one lot"
        )
    if not isinstance(s.distribution, Finite):
        raise _refusal("its buyers are continuous, and the recursion sums over a table of types")
    if s.rules.hard or s.rules.whole:
        raise _refusal("with hard stock or whole units, the value jumps between grid nodes")
    return s.types()


def _groups(s: FisherSetting, types: Types) -> list[Ints]:
    """Return the wanted goods, in groups that no buyer's choice links."""
    wants = types.utilities > 0
    linking = wants[wants.sum(axis=1) > (s.m if s.rules.rho == 0 else 1)]
    too_many = _refusal(
        "buyers' choices link more than two goods, and the states multiply with each linked good"
    )
    if (linking.sum(axis=1) > 2).any():
        raise too_many
    _, linked = np.nonzero(linking)
    pairs = np.unique(linked.reshape(-1, 2), axis=0)
    if len(np.unique(pairs)) < pairs.size:
        raise too_many
    utility = s.utility_function
    if len(pairs) and (utility.keeps_money or not utility.linear):
        raise _refusal("buyers who want two goods must be linear or Cobb–Douglas")
    if len(pairs) and s.rules.tie_tolerance > 1e-4:
        raise _refusal("with a tie_tolerance above 1e-4, the tie rule would be part of the policy")
    return [*pairs, *np.setdiff1d(np.flatnonzero(wants.any(axis=0)), pairs)[:, None]]


def _unit_purchases(s: FisherSetting, types: Types) -> tuple[Floats, Floats]:
    """Return what each type spends on a good if it buys it, and its log utility at unit prices."""
    w, u = types.budgets[:, None], types.utilities
    if s.utility_function.linear:
        return w * (u > 0), np.log(w * u, np.zeros(u.shape), where=u > 0)
    spent = w * u / u.sum(axis=1, keepdims=True)
    worth = log_values(s.utility_function, np.array(u, order="C"), np.ascontiguousarray(spent))
    return spent, np.broadcast_to(np.c_[worth], u.shape)


def _block(
    s: FisherSetting, types: Types, spent: Floats, worth: Floats, goods: Ints, resolution: float
) -> Block:
    """Return a group's recursion, with the types that act alike merged and sorted by `θ`."""
    pair, buys = goods[[0, -1]], spent[:, goods].any(axis=1)
    u, q = types.utilities[:, pair][buys], types.probabilities[buys]
    u_0, u_1 = u.T
    worth, lam, low, high = worth[buys][:, pair], s.lam[pair], s.low[pair], s.high[pair]
    if s.utility_function.keeps_money:
        u_1, worth[:, 1] = 1.0, np.log(types.budgets[buys]) - 1
        lam[1], low[1], high[1] = 0.0, 1.0, 1.0
    with np.errstate(divide="ignore"):
        chooses = len(goods) == 2 or s.utility_function.keeps_money
        theta = np.log(u_1 / u_0) if chooses else np.full(len(u), -np.inf)
    acts = np.column_stack([theta, spent[:, goods][buys].max(axis=1)])
    acts, kind = np.unique(acts, axis=0, return_inverse=True)
    theta, spends = acts.T.copy()
    chance = np.bincount(kind, q).astype(float)
    a = np.column_stack([np.bincount(kind, q * column) / chance for column in worth.T])
    margin = s.rules.tie_tolerance * 1.001 + 1e-9  # so that no choice is left to the tie rule
    gaps = np.r_[-np.inf, theta + margin], np.r_[theta - margin, np.inf]
    scale = np.minimum(spends.min() / s.cap, s.c)[pair]  # the least sale at the price λ
    bounds = -np.log(high), -np.log(low)
    spacing = _SPACING[len(goods)] / resolution
    return Block(chance, spends, a, *gaps, scale, lam, *bounds, spacing)


def _shape(s: FisherSetting, goods: Ints, block: Block) -> tuple[int, int]:
    rows, columns = np.log1p(s.c[goods[[0, -1]]] / block.scale) // block.spacing + 4
    return int(rows), int(columns) if len(goods) == 2 else 1


def _check_size(s: FisherSetting, blocks: list[Block], shapes: list[tuple[int, int]]) -> None:
    states = [s.n * math.prod(shape) for shape in shapes]
    sums = [len(b.q) * int((b.least_gap < b.most_gap).sum()) for b in blocks]
    work = sum(a * b for a, b in zip(states, sums, strict=True))
    if sum(states) > _MOST_STATES or work > _MOST_WORK:
        raise _refusal(
            f"it is too large, with {sum(states):,} states (the limit is {_MOST_STATES:,}) and "
            f"{work:,} searches (the limit is {_MOST_WORK:,}). Both fall with fewer buyers"
        )
