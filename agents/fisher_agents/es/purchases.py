"""Prices for any market, from running statistics of purchases and weights shared across goods.

Money is counted in mean budgets and prices in reference prices. Each good keeps a slow and a fast
average of its log price and of its share of spending. Its *excess* compares that share with its
share of the remaining stock's value: where goods have no substitutes the price should move by all
of the excess, and where they have close ones by little. A small network chooses those gains, a
markup and a guard against one buyer taking the rest. Prices are scaled so that the stock is worth
what the remaining buyers will spend. Every input is bounded, whatever the horizon or size.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.es.form import CompiledForm, Prior
from fisher_agents.es.lanes import WIDTH, LaneArray, dot, get, lane_array, lanes, put, read, write
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.core.problem import Info

_UNITS, _LOCAL, _OVERALL, _HEADS = 14, 8, 19, 9
_OUT = _LOCAL + _OVERALL  # a unit's row: weights on a good's inputs, on the market's, then outputs
_SHARE, _FAST_SHARE, _LOG_PRICE, _FAST_LOG_PRICE, _SPENT, _LARGEST = range(6)  # of each good
_TOTAL, _SQUARES, _COVARIANCE, _VARIANCE, _BUDGET_SQUARES = range(5)  # of the market
_STOCK, _PRICE, _EXCESS, _MARKUP, _GUARD, _CONTEXT = range(6)  # of one step
_TOLD = ("prices", "purchase")


class PurchasesForm(CompiledForm):
    """The form of `universal`. It knows what Algorithm 2 knows."""

    architecture = "purchases"
    any_market = True
    knows = "purchases"

    @classmethod
    def priors(
        cls, problem: Any, config: Mapping[str, Any], rng: np.random.Generator
    ) -> dict[str, Prior]:
        units = rng.normal(0, 0.35, (_UNITS, _OUT + _HEADS))
        units[:, _OUT:] = units[:2] = 0
        # Two units start with a job: guard against unseen large budgets, and go gently on substitutes.
        units[0, _LOCAL : _LOCAL + 3], units[0, _OUT + 5] = (-1.8, 0.6, 0.7), 0.6
        units[1, _LOCAL + 4], units[1, _OUT + 8] = -1.0, -0.35
        return {
            "units": Prior(units, np.repeat([0.1, 0.1, 0.015], [_LOCAL, _OVERALL, _HEADS])),
            "heads": Prior(np.array([0.2, 0.0, 0.25, 0.0, 0.2, 0.0, -0.1, 0.0, 0.9]), 0.05),
            "rates": Prior(np.log([1.5, 0.8, 5.0, 1.5, 1.0, 0.5, 2.0, 1.0]), 0.1),
        }

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return {"units": (_UNITS, _OUT + _HEADS), "heads": (_HEADS,), "rates": (8,)}

    @property
    def floats_per_episode(self) -> int:
        return 3 * self.setting.m

    def start(self, episodes: int) -> None:
        s, blocks = self.setting, -(-episodes // WIDTH)
        self._episodes = episodes
        self._goods, self._market = lane_array(blocks, s.m, 6), lane_array(blocks, 5)
        self._goods[:, :, _SHARE] = self._goods[:, :, _FAST_SHARE] = 1 / s.m
        self._scratch = lane_array(max(s.m, _UNITS), 6)
        self._units = np.stack([s.r, s.r / s.mean_budget])
        substitution = 2 / (2 - s.rules.rho) - 1  # 1 if linear, 0 if Cobb–Douglas, −1 if Leontief
        self._public = np.array([s.n, s.cap[0] / s.r[0], substitution, s.rules.hard], float)

    def price(self, observation: Floats, info: Info) -> Floats:
        s, w, prices = self.setting, self._members, self._blank_prices(observation)
        if len(prices) != self._episodes or any(
            info[k].shape != prices.shape for k in _TOLD if info
        ):
            raise ValueError(
                f"start() began {self._episodes} episodes, so price() needs that many rows of "
                f"observations, and of {s.m} prices and purchases."
            )
        if info:
            _remember(
                observation, info["prices"], info["purchase"], self._units, w["rates"],
                self._goods, self._market,
            )  # fmt: skip
        _price(
            observation, s.buyers_left(observation), self._units, self._public, w["units"],
            w["heads"], w["rates"], self._goods, self._market, self._scratch, prices,
        )  # fmt: skip
        return prices


@lean_kernel
def _steps(rates: LaneArray, b: int, t: Any, m: int) -> tuple[Any, Any]:
    """The weight of buyer `t` in the slow and the fast averages, whose priors grow with `m`."""
    slow, fast = math.exp(get(rates, (b, 0))), math.exp(get(rates, (b, 2)))
    return (
        slow / (t + slow + m * math.exp(get(rates, (b, 1)))),
        fast / (t + fast + m * math.exp(get(rates, (b, 3)))),
    )


@lean_kernel
def _remember(
    observation: Floats,
    prices: Floats,
    purchase: Floats,
    units: Floats,
    rates: LaneArray,
    goods: LaneArray,
    market: LaneArray,
) -> None:
    """Add the last sale to the running statistics."""
    m = goods.shape[1]
    for block in range(len(goods)):
        row = block * WIDTH
        slow, fast = _steps(rates, block % len(rates), read(observation, row, m), m)
        total = squares = weight = mean = variance = covariance = lanes(0.0)
        for j in range(m):
            price = read(prices, row, j) / units[0, j]
            spent, log_price = price * read(purchase, row, j) * units[1, j], math.log(price)
            share, usual = get(goods, (block, j, _SHARE)), get(goods, (block, j, _LOG_PRICE))
            # How spending answers prices that are off their usual level tells the elasticity.
            off = min(max(log_price - usual, -1.0), 1.0)
            total, squares = total + spent, squares + spent * spent
            weight, mean = weight + share, mean + share * off
            variance, covariance = variance + share * off * off, covariance + spent * off
            for k, step, value in (
                (_SHARE, slow, spent), (_FAST_SHARE, fast, spent),
                (_LOG_PRICE, slow, log_price), (_FAST_LOG_PRICE, fast, log_price),
            ):  # fmt: skip
                average = get(goods, (block, j, k))
                put(goods, (block, j, k), average + step * (value - average))
            put(goods, (block, j, _SPENT), get(goods, (block, j, _SPENT)) + spent)
            put(goods, (block, j, _LARGEST), max(get(goods, (block, j, _LARGEST)), spent))
        weight = max(weight, 1e-9)
        mean /= weight
        for k, value in (
            (_TOTAL, total), (_SQUARES, squares), (_BUDGET_SQUARES, total * total),
            (_COVARIANCE, covariance - total * mean),
            (_VARIANCE, total * max(variance / weight - mean * mean, 0.0)),
        ):  # fmt: skip
            put(market, (block, k), get(market, (block, k)) + value)


@lean_kernel
def _squash(x: Any) -> Any:
    return x / math.sqrt(1.0 + x * x)


@lean_kernel
def _price(
    observation: Floats,
    buyers_left: Floats,
    units: Floats,
    public: Floats,
    hidden: LaneArray,
    heads: LaneArray,
    rates: LaneArray,
    goods: LaneArray,
    market: LaneArray,
    scratch: LaneArray,
    prices: Floats,
) -> None:
    m, n, cap, zero = goods.shape[1], public[0], public[1], lanes(0.0)
    for block in range(len(goods)):
        row, b = block * WIDTH, block % len(hidden)
        t, T = read(observation, row, m), max(read(buyers_left, row, 0), 1.0)
        slow, fast = _steps(rates, b, t, m)
        total = get(market, (block, _TOTAL))
        lump = (get(market, (block, _SQUARES)) + 0.5) / (total + 0.5)  # a typical purchase
        largest = math.exp(get(rates, (b, 6))) / math.sqrt(t + 1.0)
        worth, shares, fast_shares = zero, lanes(1e-9), lanes(1e-9)
        for j in range(m):
            z = max(read(observation, row, j) * units[1, j], 1e-6)
            usual = math.exp(get(goods, (block, j, _LOG_PRICE)))
            put(scratch, (j, _STOCK), z)
            put(scratch, (j, _PRICE), usual)
            worth += usual * z
            shares += get(goods, (block, j, _SHARE))
            fast_shares += get(goods, (block, j, _FAST_SHARE))
            largest = max(largest, get(goods, (block, j, _LARGEST)))
        money = T + lump * math.exp(get(rates, (b, 5)))
        level, per_worth, per_share = money / worth, 1.0 / worth, 1.0 / shares
        doubt = lump * math.exp(get(rates, (b, 4)))  # shrinks the excess of a thin good to 0
        dispersion = skew = uneven = zero
        for j in range(m):
            need = get(scratch, (j, _PRICE)) * get(scratch, (j, _STOCK)) * per_worth
            share = get(goods, (block, j, _SHARE)) * per_share
            excess = math.log((share + doubt * slow) / (need + doubt * slow))
            put(scratch, (j, _EXCESS), excess)
            dispersion += (share - need) * excess
            skew += share * share
            surplus = get(goods, (block, j, _SPENT)) - total / m
            uneven += m * surplus * surplus
        variance = get(market, (block, _VARIANCE)) + lump
        elasticity = get(market, (block, _COVARIANCE)) / variance
        uneven /= lump * (m - 0.9) * (total + 0.01)  # χ² over its mean, if shares are equal
        alike = math.exp(get(rates, (b, 7))) / max(uneven, 1.0)  # as James and Stein shrink
        # The mean budget is known, so money that fails to come is held by buyers yet to be seen.
        scatter = max(get(market, (block, _BUDGET_SQUARES)) - total * total / max(t, 1.0), 0.0)
        missing, evidence = (t - total) / (t + 1.0), (t - total) / math.sqrt(scatter + 0.5)
        overall = (
            lanes(1.0), 4.0 * _squash(missing), 3.0 * _squash(0.25 * evidence),
            3.0 * _squash(0.5 * uneven), 2.0 * _squash(0.4 * elasticity), 2.0 * lump / variance,
            2.0 * t / n - 1.0, 2.0 * math.sqrt(m / (m + t)),
            2.0 * math.sqrt(m * lump / (m * lump + T)), 2.0 / math.sqrt(T),
            lanes(min(math.log(m), 4.0) - 2.0),
            2.0 * _squash(2.0 * dispersion / (m * lump * slow)) - 1.0,
            2.0 * _squash(0.5 * (m * skew - 1.0)), 2.0 * _squash(0.5 * math.log(lump)),
            2.0 * _squash(0.5 * math.log(largest / lump)), 2.0 * _squash(math.log(level)),
            lanes(public[2] - 1.0), lanes(2.0 * public[3]),
            lanes(min(math.log(cap / (2 * m)), 2.0)),
        )  # fmt: skip
        for k in range(_UNITS):
            put(scratch, (k, _CONTEXT), dot(hidden, (b, k, _LOCAL), overall))

        worth, log_level, per_share = zero, math.log(level), 1.0 / fast_shares
        for j in range(m):
            z, usual = get(scratch, (j, _STOCK)), get(scratch, (j, _PRICE))
            excess, log_price = get(scratch, (j, _EXCESS)), get(goods, (block, j, _LOG_PRICE))
            trend, value = get(goods, (block, j, _FAST_LOG_PRICE)) - log_price, level * usual * z
            share = get(goods, (block, j, _FAST_SHARE)) * per_share
            recent = math.log((share + doubt * fast) / (usual * z * level / money + doubt * fast))
            behind = math.log((level * usual * T / m + doubt) / (value + doubt))
            thin = math.sqrt(lump / (lump + value))
            unseen = math.sqrt(lump / (lump + get(goods, (block, j, _SPENT))))
            local = (
                2.0 * _squash(excess), 2.0 * _squash(recent), 2.0 * _squash(behind),
                2.0 * _squash(trend), 2.0 * _squash(0.5 * (log_price + log_level)),
                3.0 * thin - 1.0, 3.0 * unseen - 1.0,
                2.0 * get(goods, (block, j, _LARGEST)) / largest - 1.0,
            )  # fmt: skip
            a0, a1, a2 = get(heads, (b, 0)), get(heads, (b, 1)), get(heads, (b, 2))
            a3, markup, guard = get(heads, (b, 3)), get(heads, (b, 4)), get(heads, (b, 5))
            ceiling, even, a4 = get(heads, (b, 6)), get(heads, (b, 7)), get(heads, (b, 8))
            for k in range(_UNITS):
                h = max(get(scratch, (k, _CONTEXT)) + dot(hidden, (b, k, 0), local), 0.0)
                a0 += h * get(hidden, (b, k, _OUT))
                a1 += h * get(hidden, (b, k, _OUT + 1))
                a2 += h * get(hidden, (b, k, _OUT + 2))
                a3 += h * get(hidden, (b, k, _OUT + 3))
                markup += h * get(hidden, (b, k, _OUT + 4))
                guard += h * get(hidden, (b, k, _OUT + 5))
                ceiling += h * get(hidden, (b, k, _OUT + 6))
                even += h * get(hidden, (b, k, _OUT + 7))
                a4 += h * get(hidden, (b, k, _OUT + 8))
            tilt = a0 * excess + a1 * recent + a2 * behind + a3 * local[3]
            paced = math.log((money / m + 0.3 * lump) / (value + 0.3 * lump))  # to equal shares
            tilt += min(max(alike * (1.0 + even), 0.0), 1.0) * (a4 * paced - tilt)
            price = usual * math.exp(min(max(tilt, -4.0), 4.0))
            worth += price * z
            put(scratch, (j, _MARKUP), price * math.exp(2.0 * markup * thin))
            guard -= min(max(guard, -0.15), 0.15)  # a flat stretch, at exactly the largest purchase
            floor = largest * 1.00001 * math.exp(4.0 * guard) / z
            put(scratch, (j, _GUARD), min(floor, cap * math.exp(2.0 * min(ceiling, 1.0))))

        level = money / worth
        for j in range(m):
            price = max(level * get(scratch, (j, _MARKUP)), get(scratch, (j, _GUARD)))
            write(prices, row, j, price * units[0, j])
