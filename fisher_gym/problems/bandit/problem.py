"""The bandit with knapsacks as a problem: its keywords, spaces, benchmark and scores."""

import copy
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import MAX_CELLS, MAX_STEPS, count
from fisher_gym.core.problem import Info, Knows, box
from fisher_gym.fisher.validation import checked_amounts
from fisher_gym.problems.bandit.benchmark import geometric_benchmark, linear_benchmark
from fisher_gym.problems.bandit.market import Arms
from fisher_gym.problems.bandit.scaling import BanditScaling
from fisher_gym.problems.bandit.setting import BanditSetting
from fisher_gym.problems.bandit.simulator import BanditSimulator
from fisher_gym.problems.base import STOCK_TABLE, SolvableProblem
from fisher_gym.problems.instance import check_listed
from fisher_gym.problems.packing import Packing

OBJECTIVES = ("linear", "geometric")


class BanditKnapsack(SolvableProblem):
    """Each round pulls an arm or idles, until a resource or the time runs out.

    Args:
        market: A preset's name, a table of arms, a JSON or TOML file or a plain dict.
        horizon: The most rounds; by default 1,000.
        capacity: Each resource's total, in place of `horizon · supply`. It is rounded down.
        objective: `"linear"` pays `Σ w·received`, and `"geometric"` `Σ w·log(1 + received)`.
        shuffle: Number the arms afresh in each episode, so that an agent cannot learn them by
            heart. The presets do; other markets do not unless they say so.
    """

    env_id = "BanditKnapsack-v0"
    default_policies = ("optimistic-lp", "two-phase", "optimistic-geometric")
    reported = ("regret", "return", "rounds")
    solution_tables = (STOCK_TABLE, ("arms", "pulls"))
    market: Arms

    def __init__(
        self,
        market: Any = "default",
        horizon: int | None = None,
        capacity: Any = None,
        objective: str = "linear",
        shuffle: bool | None = None,
    ) -> None:
        if objective not in OBJECTIVES:
            raise ValueError(unknown("objective", objective, OBJECTIVES))
        self.market = arms = Arms.load(market, shuffle=shuffle)
        self.n = n = count("horizon", 1000 if horizon is None else horizon, MAX_STEPS)
        self.names, self._capacity = arms.resources, capacity
        (k, p), m = arms.rewards.shape, len(self.names)
        c = self._stock()
        self.constants = BanditSetting(n, k, c, arms.weights.copy(), objective == "geometric")
        self.fields = {"payoff": p, "consumption": m, "mean_payoff": p, "mean_consumption": m}
        high = np.append(c, np.full(p + k * (1 + p + m) + 1, n))
        self.observation_space = box(0 * high, high)
        self.action_space = gym.spaces.Discrete(k + 1)

    def _stock(self) -> Floats:
        names, supply = self.names, self.market.supply
        if self._capacity is not None:
            check_listed("capacity", self._capacity)
            c = checked_amounts("capacity", self._capacity, len(names), "resource", names)
            self._capacity = c.tolist()
        elif supply is None:
            raise ValueError("The market has no supply. Pass capacity (--capacity), by resource.")
        else:
            c = self.n * supply
        if (whole := np.floor(c * (1 + 1e-12))).min() < 1:
            raise ValueError(
                f"The capacity of {names[c.argmin()]!r} is {c.min():g}, less than the unit that a "
                "pull may use. Raise it, or the horizon."
            )
        return whole

    @cached_property
    def benchmark(self) -> Packing:
        """The best expected pulls of each arm, and the shadow prices of stock and then time."""
        arms, s = self.market, self.constants
        if s.geometric:
            return geometric_benchmark(arms, s.c, s.n)
        return linear_benchmark(arms, arms.rewards @ arms.weights, s.c, s.n)

    def simulator(self, batch: int, split: str) -> BanditSimulator:
        count("num_envs", batch, 2 * MAX_CELLS // self.observation_space.shape[0])
        return BanditSimulator(self, batch, split)

    def setting(self, knows: Knows) -> BanditSetting:
        return copy.deepcopy(self.constants)

    def scaling(self) -> BanditScaling:
        return BanditScaling(self)

    def optimum(self, keys: Keys) -> Floats:
        return np.full(len(keys), self.benchmark.value)

    def solution(self) -> dict[str, Any]:
        value, x, prices = self.benchmark
        return {
            "value": value,
            "resources": list(self.names),
            "prices": prices[:-1].tolist(),
            "capacity": self.constants.c.tolist(),
            "used": (x @ self.market.consumption).tolist(),
            "arms": list(self.market.arms),
            "pulls": x.tolist(),
            "horizon": self.n,
        }

    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        scores = {"regret": optimum - totals["reward"], "return": totals["reward"]}
        if not self.constants.geometric:
            # Luck in payoffs and consumption has mean 0. Taking it out leaves far less noise.
            luck = (totals["mean_consumption"] - totals["consumption"]) @ self.benchmark.prices[:-1]
            scores["pseudo_regret"] = optimum - totals["mean_payoff"] @ self.market.weights + luck
        return scores | {"rounds": observation[:, -1]}

    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        seen = self.constants.tallies(observations)
        worth = seen.received @ self.market.weights
        return {"share of stock left": seen.stock / self.constants.c, "weighted payoff": worth}

    def keywords(self) -> dict[str, Any]:
        return {
            "market": self.market.recorded(),
            "horizon": self.n,
            "capacity": self._capacity,
            "objective": OBJECTIVES[self.constants.geometric],
        }

    def notes(self) -> list[str]:
        if self.market.shuffle:
            return []
        return ["A trained agent can know these arms by heart. Pass shuffle=True to prevent it."]
