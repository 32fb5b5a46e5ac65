"""Prices for one market, from the stock and the number of buyers left.

At the market's expected equilibrium prices `q`, good `j`'s stock is worth `z_j` mean budgets, and
all of it `V`. With `T` buyers left, prices are `q·(T + k)/V`, tilted by how scarce each good is
beside the others. A network shared across goods sets each tilt's gain, a markup and a guard: the
price at which a large budget cannot take more than is left. A few *mixers* see all the goods at
once, and steer buyers who are close to a tie. Under selling conditions, it sees the plain state in
which `pacing` would post the same prices.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fisher_agents.agent import Arrays
from fisher_agents.es.form import CompiledForm, Prior
from fisher_agents.es.layer import blank_layer, output, see_good, see_market, squash
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.problem import Info
from fisher_gym.core.simd import WIDTH, LaneArray, dot, get, lane_array, lanes, put, read, write
from fisher_gym.evaluation.rollout import Episodes
from fisher_gym.fisher.arrivals import Finite
from fisher_gym.fisher.arrivals.base import large_sample
from fisher_gym.fisher.columns import BUDGET, SERVED, UTILITIES
from fisher_gym.fisher.conditions.scaling import plain_states
from fisher_gym.fisher.plans import packed
from fisher_gym.fisher.problem import FisherProblem

_UNITS, _MIXERS = 10, 6
_LOCAL, _OVERALL = 5, 6  # the numbers of a good's inputs and of the market's
_OUT = _LOCAL + _OVERALL  # where the outputs start in a unit's row
_GAIN, _MARKUP, _GUARD = _HEADS = range(3)
_ONE = 0  # the market's first input
# A good's own weights: four numbers, then those into each mixer, then those out of each.
_SHIFT, _OWN_MARKUP, _OWN_GUARD, _IDENTITY, _INTO_MIXER = range(5)
_FROM_MIXER = _INTO_MIXER + _MIXERS
_LOG_RESERVE, _LOG_CEILING = range(2)  # the scalars: `k`, and the guard's highest price over `λ`
_STOCK, _SCARCITY, _MIXED = _OF_STEP = range(3)


class _Weights(NamedTuple):
    """A population's learned weights, by block of lanes."""

    units: LaneArray
    heads: LaneArray
    goods: LaneArray
    mixers: LaneArray
    scalars: LaneArray


class _Goods(NamedTuple):
    """Each good's constants."""

    q: Floats
    worth: Floats  # of a unit, in mean budgets
    share: Floats  # of the value of the supply
    cap: Floats  # λ/q
    large: Floats  # nearly the largest budget that buys it, in mean budgets


class StockForm(CompiledForm):
    """The form of `pretrained`. It acts without its market, unlike the lookahead form.

    It counts as knowing the distribution, as `static` does: its `prices` and `large_budgets` are
    computed from the law of the buyers, and are not learned.
    """

    architecture = "stock"
    knows = "distribution"

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        s, q = self.setting, weights["prices"].astype(float)
        large = weights["large_budgets"].astype(float) / s.spending
        self._goods = _Goods(q, q / s.spending, q * s.d / (q @ s.d), s.cap / q, large)
        self._constants = packed(s)

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        m, q = problem.constants.m, np.maximum(problem.expected_prices, problem.constants.low)
        units, heads = np.zeros((_UNITS, _OUT + len(_HEADS))), np.zeros((len(_HEADS), _OVERALL))
        goods = np.zeros((m, _FROM_MIXER + _MIXERS))
        units[:, :_OUT] = rng.normal(0, 0.5, (_UNITS, _OUT))
        goods[:, _INTO_MIXER:_FROM_MIXER] = rng.normal(0, 2 / math.sqrt(m), (m, _MIXERS))
        heads[_GAIN, _ONE] = 0.25
        by_good = [0.005, 0.05, 0.1, 0.2, *[0.7 / math.sqrt(m)] * _MIXERS, *[0.03] * _MIXERS]
        return {
            "prices": Prior(q, 0),
            "large_budgets": Prior(_large_budgets(problem, q), 0),
            "units": Prior(units, np.repeat([0.15, 0.04], [_OUT, len(_HEADS)])),
            "heads": Prior(heads, 0.06),
            "goods": Prior(goods, np.array(by_good)),
            "mixers": Prior(np.zeros((_MIXERS, _OVERALL)), 0.15),
            "scalars": Prior(np.array([0.5, -0.5]), 0.2),
        }

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        m = self.setting.m
        return {
            "prices": (m,), "large_budgets": (m,), "units": (_UNITS, _OUT + len(_HEADS)),
            "heads": (len(_HEADS), _OVERALL), "goods": (m, _FROM_MIXER + _MIXERS),
            "mixers": (_MIXERS, _OVERALL), "scalars": (2,),
        }  # fmt: skip

    def start(self, episodes: int) -> None:
        self._work = blank_layer(_UNITS), lane_array(max(self.setting.m, _MIXERS), len(_OF_STEP))

    def price(self, observation: Floats, info: Info) -> Floats:
        w = _Weights(*(self._members[name] for name in _Weights._fields))
        s, prices = self.setting, self._blank_prices(observation)
        if s.conditions:
            observation = plain_states(self._constants, s.schedule, observation)
        left = s.n - observation[:, SERVED, None]
        _set_prices(observation, left, self._goods, w, *self._work, prices)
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
        w, u = buyers[..., BUDGET].ravel(), buyers[..., UTILITIES].reshape(-1, len(q))
        chance = np.ones(1)
    near = 0.9 if problem.constants.utility_function.linear else 0.0
    takes = u / q > near * (u / q).max(axis=1, keepdims=True)
    takes[:, ~takes.any(axis=0)] = True  # anyone might, if the forecast is wrong
    money = w * chance
    return np.array(
        [np.quantile(w[k], 0.998, weights=money[k], method="inverted_cdf") for k in takes.T]
    )


@lean_kernel
def _set_prices(
    observation: Floats,
    buyers_left: Floats,
    goods: _Goods,
    w: _Weights,
    layer: LaneArray,
    step: LaneArray,
    prices: Floats,
) -> None:
    m = len(goods.q)
    for row in range(0, len(prices), WIDTH):
        b = row // WIDTH % len(w.units)
        V = top = squares = lanes(0.0)
        for j in range(m):
            z = max(read(observation, row, j) * goods.worth[j], 1e-6)
            put(step, (j, _STOCK), z)
            V, top, squares = V + z, max(top, z), squares + z * z
        T = max(read(buyers_left, row, 0), 1.0)
        level, late = (T + math.exp(get(w.scalars, (b, _LOG_RESERVE)))) / V, 1.0 / math.sqrt(T)
        overall = (
            lanes(1.0), 2.0 * late, 2.0 / T, 6.0 / (T + 6.0), 2.0 * squares / (V * V),
            2.0 * min(max(math.log(level), -1.0), 1.0),
        )  # fmt: skip
        see_market(layer, _UNITS, w.units, b, _LOCAL, overall)
        _mix(V, overall, goods.share, w, b, step)

        ceiling = math.exp(get(w.scalars, (b, _LOG_CEILING)))
        for j in range(m):
            z, y, large = get(step, (j, _STOCK)), get(step, (j, _SCARCITY)), goods.large[j]
            local = (
                2.0 * y, 4.0 * large / (z * level + large) - 1.0, 2.0 / (1.0 + z),
                3.0 * z / top - 2.0, get(w.goods, (b, j, _IDENTITY)),
            )  # fmt: skip
            see_good(layer, _UNITS, w.units, b, local)
            gain, markup, guard = _heads(layer, overall, w, b, j, step)
            price = level * math.exp(get(w.goods, (b, j, _SHIFT)) + gain * y + markup * late)
            guard -= min(max(guard, -0.15), 0.3)  # a flat stretch, at exactly the large budget
            floor = min(large * 1.00001 * math.exp(2.0 * guard) / z, ceiling * goods.cap[j])
            write(prices, row, j, goods.q[j] * max(price, floor))


@lean_kernel
def _mix(V: Any, overall: Any, share: Floats, w: _Weights, b: int, step: LaneArray) -> None:
    """Write each good's scarcity into `step`, and then each mixer's view of them all."""
    for j in range(len(share)):
        put(step, (j, _SCARCITY), math.log((share[j] * V + 0.3) / (get(step, (j, _STOCK)) + 0.3)))
    for k in range(_MIXERS):
        h = dot(w.mixers, (b, k, _ONE), overall)
        for j in range(len(share)):
            h += get(w.goods, (b, j, _INTO_MIXER + k)) * get(step, (j, _SCARCITY))
        put(step, (k, _MIXED), squash(h))


@lean_kernel
def _heads(layer: LaneArray, overall: Any, w: _Weights, b: int, j: int, step: LaneArray) -> Any:
    """Return good `j`'s gain, markup and guard."""
    gain = dot(w.heads, (b, _GAIN, _ONE), overall)
    markup = dot(w.heads, (b, _MARKUP, _ONE), overall) + get(w.goods, (b, j, _OWN_MARKUP))
    guard = dot(w.heads, (b, _GUARD, _ONE), overall) + get(w.goods, (b, j, _OWN_GUARD))
    gain = output(layer, _UNITS, w.units, b, _OUT + _GAIN, gain)
    markup = output(layer, _UNITS, w.units, b, _OUT + _MARKUP, markup)
    guard = output(layer, _UNITS, w.units, b, _OUT + _GUARD, guard)
    for k in range(_MIXERS):
        markup += get(step, (k, _MIXED)) * get(w.goods, (b, j, _FROM_MIXER + k))
    return gain, markup, guard
