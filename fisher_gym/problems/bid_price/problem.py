"""Bid-price control as a problem: its constants, spaces, benchmark and scores."""

import copy
from typing import Any, ClassVar

import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.columns import STOCK
from fisher_gym.core.jumps import Jumps
from fisher_gym.core.limits import flag
from fisher_gym.core.problem import Info, box
from fisher_gym.problems.arrivals import RowArrivals
from fisher_gym.problems.bid_price.market import BidPriceMarket
from fisher_gym.problems.bid_price.scaling import BidPriceScaling
from fisher_gym.problems.bid_price.setting import BidPriceSetting
from fisher_gym.problems.bid_price.simulator import BidPriceSimulator, info_fields
from fisher_gym.problems.resources import ResourceProblem


class BidPriceProblem(ResourceProblem):
    """Prices are posted for a hard stock, and each of `n` arrivals takes at most one option.

    Attributes:
        choice: The `info` key of the option taken, which counts from 1, with 0 for none.
    """

    setting_class, scaling_class = BidPriceSetting, BidPriceScaling
    reported = ("regret", "regret_ratio", "return")
    choice: ClassVar[str]
    market: BidPriceMarket
    constants: BidPriceSetting

    def __init__(
        self,
        market: BidPriceMarket,
        horizon: int | None,
        capacity: Any,
        arrivals: str | None,
        replay: bool,
        revealed: dict[str, int | None],
        reveal: bool,
    ) -> None:
        super().__init__(market, capacity)
        if arrivals is None:
            fixed = market.capacity is not None and market.probabilities is None
            arrivals = "random-order" if fixed else "iid"
        self.arrivals = RowArrivals(market.weights, arrivals, replay, horizon)
        self.replay = self.arrivals.replay
        self.n, self.revealed = self.arrivals.n, revealed
        self.constants = s = self._constants(self._stock_for(self.n))
        self.fields = info_fields(self.choice, s.m) | (revealed if flag("reveal", reveal) else {})
        self.observation_space = box(np.zeros(s.m + 1), [*s.c, self.n])
        self.action_space = box(s.low, s.high)

    def _constants(self, c: Floats) -> BidPriceSetting:
        market, m, d = self.market, len(c), c / self.n
        q, values, bundles = market.weights / market.weights.sum(), market.values, market.bundles
        amount, value = q @ bundles.mean(axis=1), float(q @ values.mean(axis=1))
        r = value / (m * np.where(amount > 0, amount, d))
        ratios = values[..., None] / np.where(bundles > 1e-200, bundles, np.inf)
        low, high = np.zeros(m), np.maximum(ratios.max(axis=(0, 1)), 100 * r)
        best = float(np.average(values.max(axis=1), weights=market.weights))
        options, revealed = values.shape[1], tuple(self.revealed)
        return BidPriceSetting(self.n, m, options, c, d, r, value, best, low, high, revealed)

    def _distribution(self) -> dict[str, Any]:
        return {"distribution": copy.copy(self.market)}

    def simulator(self, batch: int, split: str) -> BidPriceSimulator:
        return BidPriceSimulator(self, batch, split, self.constants, self.arrivals)

    def scaling(self) -> BidPriceScaling:
        return BidPriceScaling(self.constants, self.market)

    def optimum(self, keys: Keys) -> Floats:
        def best(key: np.uint64) -> float:
            return self.market.offline(*self.arrivals.tally(key), self.constants.c).value

        if self.arrivals.same_rows:
            return np.full(len(keys), best(keys[0]))
        return np.array([best(key) for key in keys])

    def solution(self) -> dict[str, Any]:
        market = self.market
        c = self._stock_for(market.weights.sum())
        value, x, prices = market.offline(np.arange(len(market.values)), market.weights, c)
        table = self._resource_table(prices, c, np.einsum("kj,kji->i", x, market.bundles))
        return {"value": value, **table, "x": (x if x.shape[1] > 1 else x.ravel()).tolist()}

    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        regret = optimum - totals["reward"]
        return {
            "regret": regret,
            "regret_ratio": np.divide(regret, optimum, np.zeros_like(regret), where=optimum > 0),
            "return": totals["reward"],
        }

    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        left = observations[:, STOCK] / self.constants.c
        return {"price": infos["prices"], "share of stock left": left}

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | self.arrivals.keywords()

    def jumps(self) -> Jumps:
        # A good policy loses a large value only on about one step, when its stock has run out.
        weights = self.market.weights
        possible = weights > 0
        return Jumps(self.market.values.max(axis=1)[possible], weights[possible] / weights.sum())

    @property
    def deterministic(self) -> bool:
        return self.arrivals.replay
