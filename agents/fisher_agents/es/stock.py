"""Prices for one market, from the stock and the number of buyers left.

At the market's expected equilibrium prices `q`, good `j`'s stock is worth `z_j` mean budgets, and
all of it `V`. With `T` buyers left, prices are `q·(T + k)/V`, tilted by how scarce each good is
beside the others. A network shared across goods sets each tilt's gain, a markup and a guard: the
price at which a large budget cannot take more than is left. A few *mixers* see all the goods at
once, and steer buyers who are close to a tie.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import CompiledForm, Prior
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.problem import Info
from fisher_gym.core.simd import WIDTH, LaneArray, dot, get, lane_array, lanes, put, read, write
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.fisher.arrivals import Finite
from fisher_gym.fisher.arrivals.base import large_sample
from fisher_gym.fisher.problem import FisherProblem

_UNITS, _MIXERS, _LOCAL, _OVERALL, _HEADS = 10, 6, 5, 6, 3
_OUT = _LOCAL + _OVERALL  # a unit's row: weights on a good's inputs, on the market's, then outputs
_SHIFT, _MARKUP, _GUARD, _IDENTITY, _MIXING = range(5)  # a good's row, then the mixers' weights
_PRICE, _WORTH, _SHARE, _CAP, _LARGE = range(5)  # the market's constants
_STOCK, _SCARCITY, _CONTEXT, _MIXED = range(4)  # of one step


class StockForm(CompiledForm):
    """The form that `--algo es` trains on a Fisher market.

    It counts as knowing the distribution, as `static` does: its `prices` and `large_budgets` are
    computed from the law of the buyers, and are not learned.
    """

    architecture = "stock"
    knows = "distribution"

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        s, q = self.setting, weights["prices"].astype(float)
        large = weights["large_budgets"] / s.mean_budget
        self._market = np.stack([q, q / s.mean_budget, q * s.d / (q @ s.d), s.cap / q, large])

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        m, q = problem.constants.m, np.maximum(problem.expected_prices, problem.constants.low)
        units, heads = np.zeros((_UNITS, _OUT + _HEADS)), np.zeros((_HEADS, _OVERALL))
        goods = np.zeros((m, _MIXING + 2 * _MIXERS))
        units[:, :_OUT] = rng.normal(0, 0.5, (_UNITS, _OUT))
        goods[:, _MIXING : _MIXING + _MIXERS] = rng.normal(0, 2 / math.sqrt(m), (m, _MIXERS))
        heads[0, 0] = 0.25
        by_good = [0.005, 0.05, 0.1, 0.2, *[0.7 / math.sqrt(m)] * _MIXERS, *[0.03] * _MIXERS]
        return {
            "prices": Prior(q, 0),
            "large_budgets": Prior(_large_budgets(problem, q), 0),
            "units": Prior(units, np.repeat([0.15, 0.04], [_OUT, _HEADS])),
            "heads": Prior(heads, 0.06),
            "goods": Prior(goods, np.array(by_good)),
            "mixers": Prior(np.zeros((_MIXERS, _OVERALL)), 0.15),
            "scalars": Prior(np.array([0.5, -0.5]), 0.2),  # log k, and the log of the guard's cap
        }

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        m = self.setting.m
        return {
            "prices": (m,), "large_budgets": (m,), "units": (_UNITS, _OUT + _HEADS),
            "heads": (_HEADS, _OVERALL), "goods": (m, _MIXING + 2 * _MIXERS),
            "mixers": (_MIXERS, _OVERALL), "scalars": (2,),
        }  # fmt: skip

    def start(self, episodes: int) -> None:
        self._scratch = lane_array(max(self.setting.m, _UNITS), 4)

    def price(self, observation: Floats, info: Info) -> Floats:
        w, prices = self._members, self._blank_prices(observation)
        _price(
            observation, self.setting.buyers_left(observation), self._market, w["units"],
            w["heads"], w["goods"], w["mixers"], w["scalars"], self._scratch, prices,
        )  # fmt: skip
        return prices


def _large_budgets(problem: FisherProblem, q: Floats) -> Floats:
    """Return nearly the largest budget that buys each good at prices near `q`.

    Budgets are weighed by their money, so one that is rare counts if it is large enough.
    """
    if isinstance(problem.arrivals, Finite):
        w, u, chance = problem.arrivals.types(0).merged()
    else:
        size = large_sample(len(q)) // 256
        buyers = problem.arrivals.buyers(Episodes(0, "train", 0, size).keys, 0, 256, 256)
        w, u, chance = buyers[..., 0].ravel(), buyers[..., 1:].reshape(-1, len(q)), np.ones(1)
    near = 0.9 if problem.constants.utility_function.linear else 0.0
    takes = u / q > near * (u / q).max(axis=1, keepdims=True)
    takes[:, ~takes.any(axis=0)] = True  # anyone might, if the forecast is wrong
    money = w * chance
    return np.array(
        [np.quantile(w[k], 0.998, weights=money[k], method="inverted_cdf") for k in takes.T]
    )


@lean_kernel
def _price(
    observation: Floats,
    buyers_left: Floats,
    market: Floats,
    units: LaneArray,
    heads: LaneArray,
    goods: LaneArray,
    mixers: LaneArray,
    scalars: LaneArray,
    scratch: LaneArray,
    prices: Floats,
) -> None:
    m = prices.shape[1]
    for row in range(0, len(prices), WIDTH):
        b = row // WIDTH % len(units)
        V = top = squares = lanes(0.0)
        for j in range(m):
            z = max(read(observation, row, j) * market[_WORTH, j], 1e-6)
            put(scratch, (j, _STOCK), z)
            V, top, squares = V + z, max(top, z), squares + z * z
        T = max(read(buyers_left, row, 0), 1.0)
        level, late = (T + math.exp(get(scalars, (b, 0)))) / V, 1.0 / math.sqrt(T)
        overall = (
            lanes(1.0), 2.0 * late, 2.0 / T, 6.0 / (T + 6.0), 2.0 * squares / (V * V),
            2.0 * min(max(math.log(level), -1.0), 1.0),
        )  # fmt: skip
        for j in range(m):
            y = math.log((market[_SHARE, j] * V + 0.3) / (get(scratch, (j, _STOCK)) + 0.3))
            put(scratch, (j, _SCARCITY), y)
        for k in range(_UNITS):
            put(scratch, (k, _CONTEXT), dot(units, (b, k, _LOCAL), overall))
        for k in range(_MIXERS):
            h = dot(mixers, (b, k, 0), overall)
            for j in range(m):
                h += get(goods, (b, j, _MIXING + k)) * get(scratch, (j, _SCARCITY))
            put(scratch, (k, _MIXED), h / math.sqrt(1.0 + h * h))

        ceiling = math.exp(get(scalars, (b, 1)))
        for j in range(m):
            z, y = get(scratch, (j, _STOCK)), get(scratch, (j, _SCARCITY))
            large = market[_LARGE, j]
            local = (
                2.0 * y, 4.0 * large / (z * level + large) - 1.0, 2.0 / (1.0 + z),
                3.0 * z / top - 2.0, get(goods, (b, j, _IDENTITY)),
            )  # fmt: skip
            gain = dot(heads, (b, 0, 0), overall)
            markup = dot(heads, (b, 1, 0), overall) + get(goods, (b, j, _MARKUP))
            guard = dot(heads, (b, 2, 0), overall) + get(goods, (b, j, _GUARD))
            for k in range(_UNITS):
                h = max(get(scratch, (k, _CONTEXT)) + dot(units, (b, k, 0), local), 0.0)
                gain += h * get(units, (b, k, _OUT))
                markup += h * get(units, (b, k, _OUT + 1))
                guard += h * get(units, (b, k, _OUT + 2))
            for k in range(_MIXERS):
                markup += get(scratch, (k, _MIXED)) * get(goods, (b, j, _MIXING + _MIXERS + k))
            price = level * math.exp(get(goods, (b, j, _SHIFT)) + gain * y + markup * late)
            guard -= min(max(guard, -0.15), 0.3)  # a flat stretch, at exactly the large budget
            floor = min(large * 1.00001 * math.exp(2.0 * guard) / z, ceiling * market[_CAP, j])
            write(prices, row, j, market[_PRICE, j] * max(price, floor))
