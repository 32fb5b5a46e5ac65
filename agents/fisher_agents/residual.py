"""An agent for one known market, which corrects the prices of `guarded`.

With `τ` buyers left, `guarded`'s guard is about `m/(τ + m − 1)` of a price. Actions come in that
unit, and each moves its own good's price and, by more, all prices together. Noise on one price
breaks the ties that share out demand, and would teach an agent to keep a margin for its own noise.
Under selling conditions, `m` is the setting's `margin`, and `τ` and the stock are those of the
shortest window in its `outlook`.

Saved agents depend on these features and actions, and on `guarded`'s prices.
"""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fisher_agents.agent import Agent, Arrays
from fisher_agents.shared_agent import SharedActor
from fisher_baselines.guarded import GuardedPricing
from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.problem import Info
from fisher_gym.family.features import Features
from fisher_gym.fisher.scaling import BOUND, SPAN

FEATURES = ("present", "tilt", "scarcity", "thin", "share", "late", "below_cap", "last")
_OWN, _TOGETHER = 0.3, 0.6  # the weights of a good's action, and of the actions' sum over √m
_TINY = 1e-9


class AroundGuarded:
    """The features of a batch of episodes, and the prices that actions stand for in them."""

    def __init__(self, env: Any) -> None:
        self.guarded = guarded = GuardedPricing(env, guard=1.0, smoothing=0.4)
        s = guarded.setting
        worth = np.exp(guarded.anchor) * s.d
        self._share, self._sale = worth / worth.sum(), guarded.lump * s.mean_budget

    def restart(self, rows: Ints) -> None:
        """Forget the last prices of rows that begin a new episode."""
        self.guarded.y[rows] = self.guarded.anchor

    def observe(self, observation: Floats) -> Features:
        """Solve for `guarded`'s prices, and return a row of `FEATURES` for each good."""
        s, sale = self.guarded.setting, self._sale
        self._base = self.guarded.price(observation, {})
        stock, left = self._horizon(observation)
        self._unit = s.margin / (left + s.margin - 1)
        # Just under the price at which the largest budget buys all that is left lies a cliff.
        largest = 0.0 if s.rules.hard else 1.0001 * self.guarded.budgets[-1]
        on_hand = np.maximum(s.stock(observation), _TINY * s.d)
        self._floor = np.minimum(self._base, largest / on_hand)

        worth, late = self._base * stock, np.sqrt(self._unit)
        total, rise = worth.sum(axis=1, keepdims=True), np.log(self._base) - self.guarded.anchor
        columns = {
            "tilt": (rise - (worth * rise).sum(axis=1, keepdims=True) / total) / late,
            "scarcity": np.log((self._share * total + sale) / (worth + sale)) / late,
            "thin": 4 * sale / (worth + sale) - 1,
            "share": np.log(self._share * s.m + 0.05),
            "late": 3 * late - 1.5,
            "below_cap": np.log(self._base / s.cap) + 1,
            "last": 3 / np.sqrt(left) - 0.5,
        }
        features = np.ones((*stock.shape, len(FEATURES)), np.float32)
        for name, x in columns.items():
            features[..., FEATURES.index(name)] = x / (1 + np.abs(x) / BOUND)
        return features

    def _horizon(self, observation: Floats) -> tuple[Floats, Floats]:
        """Return the stock to sell, and the buyers left, of whom this period's count as one."""
        s = self.guarded.setting
        stock, left = outlook = s.outlook(observation, s.margin)
        if s.conditions:
            shortest = left.min(axis=1, keepdims=True)
            stock, left = outlook.stock_for(shortest, s.margin), shortest - (s.mean_period - 1)
        return np.maximum(stock, _TINY * s.d), np.maximum(left, 1)

    def prices(self, actions: Any) -> Floats:
        """Return the prices of actions in `[-1, 1]`, at the last observation."""
        together = actions.sum(axis=1, keepdims=True) / math.sqrt(actions.shape[1])
        change = SPAN * self._unit * (_OWN * actions + _TOGETHER * together)
        return np.maximum(self._base * np.exp(change), self._floor)


class ResidualAgent(Agent):
    """A `SharedActor` around `guarded`. With its last layer at 0, as untrained, it is `guarded`.

    It reads the buyers from its env, so that its weights need not hold them.
    """

    architecture = "residual"
    knows = "distribution"
    applies_to = GuardedPricing.applies_to
    needs_market = True

    def __init__(self, env: Any, weights: Arrays, config: Mapping[str, Any]) -> None:
        super().__init__(env, weights, config)
        self._actor = SharedActor(weights, config, len(FEATURES))
        if self.setting.distribution is not None:
            self._around = AroundGuarded(env)

    @property
    def floats_per_episode(self) -> int:
        return self._around.guarded.floats_per_episode + 2 * self._actor.widest * self.setting.m

    def start(self, episodes: int) -> None:
        if self.setting.distribution is None:
            raise ValueError(
                "This agent prices from its market's buyers, which a saved agent does not hold. "
                "Give it an env of that market: load(folder, env)."
            )
        # Copies of this policy must not share a memory.
        self._around = copy.copy(self._around)
        self._around.guarded = copy.copy(self._around.guarded)
        self._around.guarded.start(episodes)

    def price(self, observation: Floats, info: Info) -> Floats:
        return self._around.prices(self._actor(self._around.observe(observation)))
