"""Priced stock as a problem: its constants, spaces, benchmark and scores."""

import copy
import dataclasses
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.jumps import Jumps
from fisher_gym.core.limits import flag
from fisher_gym.core.problem import Info, Knows, box
from fisher_gym.problems.base import SolvableProblem
from fisher_gym.problems.deck import Deck
from fisher_gym.problems.packing import Packing
from fisher_gym.problems.stock.market import StockMarket
from fisher_gym.problems.stock.scaling import StockScaling
from fisher_gym.problems.stock.setting import StockSetting
from fisher_gym.problems.stock.simulator import StockSimulator


class StockProblem(SolvableProblem):
    """Prices are posted for a hard stock, and each of `n` arrivals takes at most one option.

    Attributes:
        choice: The `info` key of the option taken, which counts from 1, with 0 for none.
        revealed: The `info` keys of an arrival's values and bundles, with their widths.
        table: Each row's values and then its bundles.
    """

    reported = ("regret", "regret_ratio", "return")
    choice: ClassVar[str]
    market: StockMarket

    def __init__(
        self,
        market: StockMarket,
        horizon: int | None,
        capacity: Any,
        arrivals: str | None,
        replay: bool,
        revealed: dict[str, int | None],
        reveal: bool,
    ) -> None:
        self.market, self.names, self.revealed = market, market.resources, revealed
        if arrivals is None:
            fixed = market.capacity is not None and market.probabilities is None
            arrivals = "random-order" if fixed else "iid"
        self.deck = Deck(market.weights, arrivals, replay, horizon)
        self.n, m = self.deck.n, len(self.names)
        self._capacity = None if capacity is None else market.amounts("capacity", capacity)
        self.constants = s = self._constants(self._stock_for(self.n))
        self.table = np.hstack([market.values, market.bundles.reshape(len(market.values), -1)])
        self.fields = {self.choice: None, "purchase": m, "prices": m}
        self.fields |= revealed if flag("reveal", reveal) else {}
        self.observation_space = box(np.zeros(m + 1), [*s.c, self.n])
        self.action_space = box(s.low, s.high)

    @abstractmethod
    def offline(self, rows: Ints, counts: Floats, capacity: Floats) -> Packing:
        """Return the relaxed optimum for these rows of the market. `x` is rows × options."""

    def _stock_for(self, steps: float) -> Floats:
        market = self.market
        if self._capacity is not None:
            return self._capacity
        if market.capacity is not None:
            return market.capacity * (steps / market.weights.sum())
        if market.supply is None:
            raise ValueError(
                "The market does not say how much stock there is. Pass capacity (--capacity), "
                "with the total of each resource."
            )
        return steps * market.supply

    def _constants(self, c: Floats) -> StockSetting:
        market, m, d = self.market, len(c), c / self.n
        q, values, bundles = market.weights / market.weights.sum(), market.values, market.bundles
        amount, value = q @ bundles.mean(axis=1), float(q @ values.mean(axis=1))
        r = value / (m * np.where(amount > 0, amount, d))
        ratios = values[..., None] / np.where(bundles > 1e-200, bundles, np.inf)
        high = np.maximum(ratios.max(axis=(0, 1)), 100 * r)
        first, second = self.revealed
        options = values.shape[1]
        best = float(np.average(values.max(axis=1), weights=market.weights))
        return StockSetting(self.n, m, options, c, d, r, value, best, 0 * r, high, (first, second))

    def simulator(self, batch: int, split: str) -> StockSimulator:
        return StockSimulator(self, batch, split)

    def setting(self, knows: Knows) -> StockSetting:
        market = copy.copy(self.market) if knows == "distribution" else None
        return dataclasses.replace(copy.deepcopy(self.constants), distribution=market)

    def scaling(self) -> StockScaling:
        return self._scaling

    @cached_property
    def _scaling(self) -> StockScaling:
        return StockScaling(self)

    def optimum(self, keys: Keys) -> Floats:
        def best(key: np.uint64) -> float:
            return self.offline(*self.deck.tally(key), self.constants.c).value

        if self.deck.same_rows:
            return np.full(len(keys), best(keys[0]))
        return np.array([best(key) for key in keys])

    def solution(self) -> dict[str, Any]:
        market = self.market
        c = self._stock_for(market.weights.sum())
        value, x, prices = self.offline(np.arange(len(market.values)), market.weights, c)
        return {
            "value": value,
            "resources": list(self.names),
            "prices": prices.tolist(),
            "capacity": c.tolist(),
            "used": np.einsum("kj,kji->i", x, market.bundles).tolist(),
            "x": (x if x.shape[1] > 1 else x[:, 0]).tolist(),
        }

    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        regret = optimum - totals["reward"]
        return {
            "regret": regret,
            "regret_ratio": np.divide(regret, optimum, np.zeros_like(regret), where=optimum > 0),
            "return": totals["reward"],
        }

    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        left = observations[:, :-1] / self.constants.c
        return {"price": infos["prices"], "share of stock left": left}

    def keywords(self) -> dict[str, Any]:
        capacity = None if self._capacity is None else self._capacity.tolist()
        return {"market": self.market.recorded(), "capacity": capacity, **self.deck.keywords()}

    def jumps(self) -> Jumps:
        # A good policy loses a large value only on about one step, when its stock has run out.
        weights = self.market.weights
        possible = weights > 0
        return Jumps(self.market.values.max(axis=1)[possible], weights[possible] / weights.sum())

    def revealing(self) -> Self:
        other = copy.copy(self)
        other.fields = self.fields | self.revealed
        vars(other).pop("columns", None)
        return other

    @property
    def deterministic(self) -> bool:
        return self.deck.replay
