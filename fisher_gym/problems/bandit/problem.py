"""The bandit with knapsacks as a problem: its keywords, spaces, benchmark and scores."""

from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.columns import CLOCK
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import MAX_CELLS, MAX_STEPS, count
from fisher_gym.core.problem import Info, box
from fisher_gym.problems.bandit.benchmark import benchmark
from fisher_gym.problems.bandit.market import Arms
from fisher_gym.problems.bandit.scaling import BanditScaling
from fisher_gym.problems.bandit.setting import RESOURCES, BanditSetting
from fisher_gym.problems.bandit.simulator import BanditSimulator, info_fields
from fisher_gym.problems.packing import Packing
from fisher_gym.problems.resources import RESOURCE_TABLE, ResourceProblem

OBJECTIVES = ("linear", "geometric")


class BanditKnapsack(ResourceProblem):
    """Each round pulls an arm or idles, until a resource or the time runs out.

    Actions:
        One of the `K` arms, from 0 to `K − 1`, or `K` to idle.

    Observations:
        The remaining stock; what each party has received; each arm's pulls, payoffs by party and
        use by resource; and the number of rounds.

    Rewards:
        The round's increase in the objective.

    Start and end:
        An episode starts with the full capacity, and terminates when a resource runs out or after
        `horizon` rounds.

    Info:
        The `payoff` and the `consumption`, and their true means.

    Args:
        market: A preset's name, a table of arms, a JSON or TOML file or a plain dict.
        horizon: The most rounds; by default 1,000.
        capacity: Each resource's total, in place of `horizon · supply`. It is rounded down.
        objective: `"linear"` pays `Σ w·received`, and `"geometric"` `Σ w·log(1 + received)`.
        shuffle: Number the arms afresh in each episode, so that an agent cannot learn them by
            heart. The presets do; other markets do not unless they say so.
        read: How to read a table, as a dict of `Market.load`'s options.
    """

    env_id = "BanditKnapsack-v0"
    setting_class, scaling_class = BanditSetting, BanditScaling
    default_policies = ("optimistic-lp", "two-phase", "optimistic-geometric")
    reported = ("regret", "return", "rounds")
    solution_tables = (RESOURCE_TABLE, ("arms", "pulls"))
    market: Arms
    constants: BanditSetting

    def __init__(
        self,
        market: Any = "default",
        horizon: int | None = None,
        capacity: Any = None,
        objective: str = "linear",
        shuffle: bool | None = None,
        read: dict[str, Any] | None = None,
    ) -> None:
        if objective not in OBJECTIVES:
            raise ValueError(unknown("objective", objective, OBJECTIVES))
        arms = Arms.load(market, {"shuffle": shuffle}, **read or {})
        super().__init__(arms, capacity)
        self.n = n = count("horizon", 1000 if horizon is None else horizon, MAX_STEPS)
        (k, p), m, c = arms.rewards.shape, len(self.names), self._whole_stock()
        self.constants = BanditSetting(n, k, c, arms.weights.copy(), objective == "geometric")
        self.fields = info_fields(m, p)
        high = np.append(c, np.full(self.constants.observation_size - m, n))
        self.observation_space = box(np.zeros_like(high), high)
        self.action_space = gym.spaces.Discrete(k + 1)

    def _whole_stock(self) -> Floats:
        c = self._stock_for(self.n)
        if (whole := np.floor(c * (1 + 1e-12))).min() < 1:
            raise ValueError(
                f"The capacity of {self.names[c.argmin()]!r} is {c.min():g}, less than the unit "
                "that a pull may use. Raise it, or the horizon."
            )
        return whole

    @cached_property
    def benchmark(self) -> Packing:
        """The best expected pulls of each arm, and the shadow prices."""
        return benchmark(self.market, self.constants)

    def simulator(self, batch: int, split: str) -> BanditSimulator:
        count("num_envs", batch, 2 * MAX_CELLS // self.observation_space.shape[0])
        return BanditSimulator(self, batch, split, self.constants)

    def scaling(self) -> BanditScaling:
        return BanditScaling(self.constants, self.market)

    def optimum(self, keys: Keys) -> Floats:
        return np.full(len(keys), self.benchmark.value)

    def solution(self) -> dict[str, Any]:
        (value, x, prices), arms = self.benchmark, self.market
        table = self._resource_table(prices[RESOURCES], self.constants.c, x @ arms.consumption)
        pulls = {"arms": list(arms.arms), "pulls": x.tolist(), "horizon": self.n}
        return {"value": value} | table | pulls

    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        scores = {"regret": optimum - totals["reward"], "return": totals["reward"]}
        if not self.constants.geometric:
            # Luck in payoffs and consumption has mean 0. Taking it out leaves far less noise.
            prices = self.benchmark.prices[RESOURCES]
            luck = (totals["mean_consumption"] - totals["consumption"]) @ prices
            scores["pseudo_regret"] = optimum - totals["mean_payoff"] @ self.market.weights + luck
        return scores | {"rounds": observation[:, CLOCK]}

    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        seen = self.constants.tallies(observations)
        worth = seen.received @ self.market.weights
        return {"share of stock left": seen.stock / self.constants.c, "weighted payoff": worth}

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | {"objective": OBJECTIVES[self.constants.geometric]}

    def notes(self) -> list[str]:
        if self.market.shuffle:
            return []
        return ["A trained agent can know these arms by heart. Pass shuffle=True to prevent it."]
