"""The electricity market as a problem: its keywords, spaces, benchmark and scores."""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Keys
from fisher_gym.core.jumps import Jumps, demand_jumps
from fisher_gym.core.problem import Info, box
from fisher_gym.core.tables.how import second_table
from fisher_gym.problems.arrivals import RowArrivals
from fisher_gym.problems.electricity.dispatch import CAPACITY, dispatch
from fisher_gym.problems.electricity.market import CLEARING_PRICE, LEAST_COST, Grid
from fisher_gym.problems.electricity.scaling import ElectricityScaling
from fisher_gym.problems.electricity.setting import COLUMN, ElectricitySetting
from fisher_gym.problems.electricity.simulator import FIELDS, ElectricitySimulator, scenarios
from fisher_gym.problems.solvable import SolvableProblem


class Electricity(SolvableProblem):
    """An operator sees demand and posts a price; suppliers produce what maximises their profit.

    Actions:
        `[price]`, clipped to the range from 0 to the price cap.

    Observations:
        This period's demand and context; the last period's demand, context, price and production,
        which are 0 at first; and the number of periods served.

    Rewards:
        Minus the cost of production, less the price cap for each unit of unmet demand.

    Start and end:
        An episode draws a hidden scenario of costs, and terminates after `horizon` periods.

    Info:
        `price`, `production`, `unmet`, `cost`, `cost_regret` and `payment_regret`.

    Args:
        market: A preset's name, a table of suppliers, a JSON or TOML file or a plain dict.
        horizon: The number of periods: by default 200 under `"iid"`, or else every one.
        demand: A number, a list or a table of periods, in place of the market's.
        price_cap: The highest price, and the price of unmet demand, in place of the market's.
        arrivals: How the periods come: `"iid"` or `"random-order"`.
        replay: Serve the periods in their recorded order.
        read: How to read a table, as a dict of `Market.load`'s options. Those for the table of
            periods go under the key `"demand"`.
    """

    env_id = "ElectricityMarket-v0"
    setting_class, scaling_class = ElectricitySetting, ElectricityScaling
    default_policies = ("fixed-demand", "varying-demand", "varying-costs", "bisection")
    rank_by = "shortfall"
    reported = ("shortfall", "unmet_demand", "cost_regret", "payment_regret")
    solution_tables = (("suppliers", "production"),)
    market: Grid
    constants: ElectricitySetting

    def __init__(
        self,
        market: Any = "default",
        horizon: int | None = None,
        demand: Any = None,
        price_cap: float | None = None,
        arrivals: str = "iid",
        replay: bool = False,
        read: dict[str, Any] | None = None,
    ) -> None:
        how, changes = dict(read or {}), {"demand": demand, "price_cap": price_cap}
        if Grid.is_table(demand):
            from fisher_gym.problems.electricity.tables import demand_fields

            with second_table("demand"):
                changes |= demand_fields(demand, **how.pop("demand", {}))
        self.market = grid = Grid.load(market, changes, **how)
        self.arrivals = RowArrivals(np.ones(len(grid.periods)), arrivals, replay, horizon)
        self.replay = self.arrivals.replay
        self.n, self.names, self.fields = self.arrivals.n, ("power",), dict.fromkeys(FIELDS)
        highest, context = grid.periods.max(axis=0).tolist()
        lowest, context = float(grid.demand.min()), context or 1.0
        self.constants = ElectricitySetting(self.n, grid.cap, lowest, highest, context)
        most = np.minimum(grid.cap / (2 * grid.quadratic), grid.curves[..., CAPACITY]).sum(axis=1)
        high = [highest, context, highest, context, grid.cap, most.max() * (1 + 1e-9), self.n]
        self.observation_space = box(np.zeros_like(high), high)
        self.action_space = box([0], [grid.cap])

    def simulator(self, batch: int, split: str) -> ElectricitySimulator:
        return ElectricitySimulator(self, batch, split, self.arrivals)

    def _distribution(self) -> dict[str, Any]:
        return {"curves": self.market.curves.copy()}

    def scaling(self) -> ElectricityScaling:
        return ElectricityScaling(self.constants)

    def optimum(self, keys: Keys) -> Floats:
        costs = self.market.cleared[..., LEAST_COST]
        episodes = zip(scenarios(keys, len(costs)), keys, strict=True)
        return -np.array([costs[k, self.arrivals.rows(key)].sum() for k, key in episodes])

    def solution(self) -> dict[str, Any]:
        grid = self.market
        cleared = grid.cleared.mean(axis=0)
        outputs = [dispatch(curves, *grid.periods.T).outputs.sum(axis=0) for curves in grid.curves]
        return {
            "value": float(cleared[:, LEAST_COST].sum()),
            "suppliers": list(grid.suppliers),
            "production": np.mean(outputs, axis=0).tolist(),
            "clearing_prices": cleared[:, CLEARING_PRICE].tolist(),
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
        excess = infos["production"] - observations[:, COLUMN.last_demand]
        return {"price": infos["price"], "production less demand": excess}

    def keywords(self) -> dict[str, Any]:
        return super().keywords() | self.arrivals.keywords()

    def jumps(self) -> Jumps:
        # An episode draws one scenario of costs, and each step a period.
        demand, costs = self.market.demand, self.market.cleared[..., LEAST_COST].mean(axis=1)
        kinds = [Jumps(costs, np.full(len(costs), 1 / len(costs)))]
        if not self.arrivals.replay:
            kinds.append(demand_jumps(demand, np.full(len(demand), 1 / len(demand)), self.n))
        return max(kinds, key=Jumps.episodes_needed)

    def notes(self) -> list[str]:
        return [
            f"Shortfall is cost regret plus {self.market.cap:g} for each unit of unmet demand. "
            "Cost and payment regret are negative when too little is bought."
        ]

    @property
    def deterministic(self) -> bool:
        grid = self.market
        return len(grid.curves) == 1 and (self.arrivals.replay or len(grid.periods) == 1)
