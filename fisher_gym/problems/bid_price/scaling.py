"""Bid-price control, shaped for neural agents."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.columns import CLOCK, STOCK
from fisher_gym.core.scaling import Scaling
from fisher_gym.problems.arrivals import sampled_rows
from fisher_gym.problems.bid_price.setting import BidPriceSetting
from fisher_gym.problems.features import FEATURE_LIMIT, clipped, features, unit_box

_SAMPLE = 4096


class BidPriceScaling(Scaling):
    """Action −1 is the price 0, action 0 is `r`, and action 1 is above any expected shadow price.

    The features are each resource's log pace and share left, and the time left. With `y` the
    shadow prices of a sample, the bonus charges `y` for stock, used or left over, and takes away
    each arrival's best surplus at `y`. What remains is the loss from each decision. Only the bonus
    needs the `market`.
    """

    def __init__(self, s: BidPriceSetting, market: Any = None) -> None:
        self._market, self._s = market, s
        top = np.minimum(s.high, 2 * s.mean_best / s.d)  # y·d is at most the mean best value
        self._growth = np.log(np.maximum(top / s.r - 1, np.e))
        self.action_space = unit_box(s.m)
        self.observation_space = unit_box(2 * s.m + 2, FEATURE_LIMIT)
        self.factor = 1 / s.mean_best

    def act(self, actions: Floats, observation: Floats) -> Floats:
        growth = self._growth
        return self._s.r * np.expm1(growth * (1 + clipped(actions))) / np.expm1(growth)

    def observe(self, observation: Floats) -> NDArray[np.float32]:
        s = self._s
        stock, left = observation[:, STOCK], s.n - observation[:, CLOCK, None]
        pace = np.log((stock / s.d + 1) / (left + 1))
        return features(2 * pace, 2 * stock / s.c - 1, 2 * left / s.n - 1, 3 / np.sqrt(left + 1))

    def bonus(self, simulator: Any) -> Floats:
        (y, surplus), arrived = self._shadow, simulator.arrived
        purchase = simulator.frame[:, simulator.problem.columns["purchase"]]
        charged = purchase + simulator.done[:, None] * simulator.observation[:, STOCK]
        # A matrix product would round differently in a batch than in a single env.
        return np.where(arrived >= 0, -(surplus[arrived] + (charged * y).sum(axis=1)), 0)

    @cached_property
    def _shadow(self) -> tuple[Floats, Floats]:
        market = self._market
        rows, counts = sampled_rows(market.weights, _SAMPLE, 0)
        y = market.offline(rows, counts, _SAMPLE * self._s.d).prices
        return y, (market.values - market.bundles @ y).max(axis=1, initial=0)
