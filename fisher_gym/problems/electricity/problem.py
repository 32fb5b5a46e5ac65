"""The electricity market as a problem: its keywords, spaces, benchmark and scores."""

import dataclasses
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.jumps import Jumps, demand_jumps
from fisher_gym.core.problem import Info, Knows, box
from fisher_gym.problems.base import PlainSetting, SolvableProblem
from fisher_gym.problems.deck import Deck
from fisher_gym.problems.electricity.dispatch import dispatch
from fisher_gym.problems.electricity.market import Grid
from fisher_gym.problems.electricity.scaling import ElectricityScaling
from fisher_gym.problems.electricity.simulator import (
    FIELDS,
    LAST_DEMAND,
    ElectricitySimulator,
    scenarios,
)


@dataclasses.dataclass(frozen=True, eq=False)
class ElectricitySetting(PlainSetting):
    """The public constants of an electricity market.

    Attributes:
        cap: The highest price, which always meets demand. A unit of unmet demand costs as much.
        curves: The class of costs that the episode's own is drawn from, for a policy that knows
            the distribution.
    """

    cap: float
    lowest_demand: float
    highest_demand: float
    highest_context: float
    curves: Floats | None = dataclasses.field(default=None, compare=False)


class Electricity(SolvableProblem):
    """An operator sees demand and posts a price; suppliers produce what maximises their profit.

    Args:
        market: A preset's name, a table of suppliers, a JSON or TOML file or a plain dict.
        horizon: The number of periods: by default 200 under `"iid"`, or else every one.
        demand: A number, a list or a table of periods, in place of the market's.
        price_cap: The highest price, and the price of unmet demand, in place of the market's.
        arrivals: How the periods come: `"iid"` or `"random-order"`.
        replay: Serve the periods in their recorded order.
    """

    env_id = "ElectricityMarket-v0"
    default_policies = ("fixed-demand", "varying-demand", "varying-costs", "bisection")
    rank_by = "shortfall"
    reported = ("shortfall", "unmet_demand", "cost_regret", "payment_regret")
    solution_tables = (("suppliers", "production"),)
    market: Grid

    def __init__(
        self,
        market: Any = "default",
        horizon: int | None = None,
        demand: Any = None,
        price_cap: float | None = None,
        arrivals: str = "iid",
        replay: bool = False,
    ) -> None:
        self.market = grid = Grid.load(market, demand=demand, price_cap=price_cap)
        self.deck = Deck(np.ones(len(grid.periods)), arrivals, replay, horizon)
        self.n, self.names, self.fields = self.deck.n, ("power",), dict.fromkeys(FIELDS)
        highest, context = grid.periods.max(axis=0).tolist()
        lowest, context = float(grid.demand.min()), context or 1.0
        self.constants = ElectricitySetting(self.n, grid.cap, lowest, highest, context)
        most = np.minimum(grid.cap / (2 * grid.quadratic), grid.curves[..., 2]).sum(axis=1).max()
        high = [highest, context, highest, context, grid.cap, most * (1 + 1e-9), self.n]
        self.observation_space, self.action_space = box(np.zeros(7), high), box([0], [grid.cap])

    def simulator(self, batch: int, split: str) -> ElectricitySimulator:
        return ElectricitySimulator(self, batch, split)

    def setting(self, knows: Knows) -> ElectricitySetting:
        curves = self.market.curves.copy() if knows == "distribution" else None
        return dataclasses.replace(self.constants, curves=curves)

    def scaling(self) -> ElectricityScaling:
        return ElectricityScaling(self)

    def optimum(self, keys: Keys) -> Floats:
        costs = self.market.cleared[..., 1]
        episodes = zip(scenarios(keys, len(costs)), keys, strict=True)
        return -np.array([costs[scenario, self.deck.rows(key)].sum() for scenario, key in episodes])

    def solution(self) -> dict[str, Any]:
        grid = self.market
        prices, costs = grid.cleared.mean(axis=0).T
        outputs = [dispatch(curves, *grid.periods.T)[2].sum(axis=0) for curves in grid.curves]
        return {
            "value": float(costs.sum()),
            "suppliers": list(grid.suppliers),
            "production": np.mean(outputs, axis=0).tolist(),
            "clearing_prices": prices.tolist(),
            "scenarios": len(outputs),
        }

    def scores(self, totals: Info, observation: Floats, optimum: Floats) -> dict[str, Any]:
        return {
            "shortfall": optimum - totals["reward"],
            "unmet_demand": totals["unmet"],
            "cost_regret": totals["cost_regret"],
            "payment_regret": totals["payment_regret"],
            "return": totals["reward"],
        }

    def paths(self, observations: Floats, infos: Info) -> dict[str, Floats]:
        excess = infos["production"] - observations[:, LAST_DEMAND]
        return {"price": infos["price"], "production less demand": excess}

    def keywords(self) -> dict[str, Any]:
        return {"market": self.market.recorded(), **self.deck.keywords()}

    def jumps(self) -> Jumps:
        # An episode draws one scenario of costs, and each step a period.
        demand, costs = self.market.demand, self.market.cleared[..., 1].mean(axis=1)
        kinds = [Jumps(costs, np.full(len(costs), 1 / len(costs)))]
        if not self.deck.replay:
            kinds.append(demand_jumps(demand, np.full(len(demand), 1 / len(demand)), self.n))
        return max(kinds, key=Jumps.episodes_needed)

    def notes(self) -> list[str]:
        return [
            f"Shortfall is cost regret plus {self.market.cap:g} for each unit of unmet demand. "
            "Cost and payment regret are negative when too little is bought."
        ]

    @property
    def deterministic(self) -> bool:
        return len(self.market.curves) == 1 and (self.deck.replay or len(self.market.periods) == 1)
