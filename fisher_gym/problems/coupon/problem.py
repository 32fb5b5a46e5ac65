"""The coupon budget: its market, its keywords and its offline program."""

from typing import Any, ClassVar

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.validation import Axis, checked_amounts, checked_columns, distinct_names
from fisher_gym.problems.bid_price.market import BidPriceMarket
from fisher_gym.problems.bid_price.problem import BidPriceProblem
from fisher_gym.problems.coupon.knapsack import solve_knapsack
from fisher_gym.problems.coupon.presets import PRESETS
from fisher_gym.problems.packing import Packing
from fisher_gym.problems.resources import RESOURCE_TABLE


class Customers(BidPriceMarket):
    """Each coupon's cost and its value by customer, and a budget as `supply` or `capacity`."""

    presets = PRESETS
    table_reader = "fisher_gym.problems.bid_price.tables:customer_fields"
    resources = ("budget",)

    def __init__(
        self,
        values: Any,
        costs: Any = None,
        supply: Any = None,
        capacity: Any = None,
        probabilities: Any = None,
        counts: Any = None,
        coupons: Any = None,
        name: str = "customers",
    ) -> None:
        self.name = str(name)
        self.values = checked_columns("values", values, Axis("customer"), "coupon")
        self.coupons = distinct_names("coupon", coupons, self.values.shape[1])
        if costs is None:
            raise ValueError(
                "The coupons have no costs. Pass costs, as in --set costs=[1,2,5], or add a row "
                "named 'cost' to the table."
            )
        self.costs = checked_amounts("costs", costs, len(self.coupons), "coupon", self.coupons)
        self.bundles = np.broadcast_to(self.costs[:, None], (*self.values.shape, 1))
        super().__init__(supply, capacity, probabilities, counts)

    def offline(self, rows: Ints, counts: Floats, capacity: Floats) -> Packing:
        return solve_knapsack(self.values[rows], self.costs, counts, capacity.item())


class CouponBudget(BidPriceProblem):
    """Each customer gets the affordable coupon with the largest `v_j − α·c_j`, if that is positive.

    Actions:
        The budget's price `[α]`, clipped to a box that runs from 0 to where no coupon is given.

    Observations:
        The remaining budget, and then the number of customers served.

    Rewards:
        The value `v_j` of the coupon given, or 0.

    Start and end:
        An episode starts with the whole budget, and terminates after `horizon` customers.

    Info:
        The `coupon` (from 1, with 0 for none), its cost as `purchase`, and the `prices` as applied.

    Args:
        market: A preset's name, a table of values, a JSON or TOML file or a plain dict.
        horizon: The number of customers: by default 200 under `"iid"`, or else every row.
        capacity: The total budget, in place of the market's.
        costs: Each coupon's cost, in place of the market's.
        arrivals: `"iid"` or `"random-order"`. By default, random order for a market that gives a
            total capacity, and otherwise i.i.d.
        replay: Serve the market's rows in their recorded order.
        reveal: Put the `values` and `costs` of the customer just served in `info`.
        read: How to read a table, as a dict of `Market.load`'s options.
    """

    env_id = "CouponBudget-v0"
    default_policies = ("fixed", "feedback", "resolve", "dual-gradient")
    told: ClassVar = {
        "purchases": ("purchase", "prices"),
        "past buyers": ("purchase", "prices", "values", "costs"),
    }
    choice = "coupon"
    solution_tables = (RESOURCE_TABLE, ("coupons", "given"))
    market: Customers

    def __init__(
        self,
        market: Any = "default",
        horizon: int | None = None,
        capacity: Any = None,
        costs: Any = None,
        arrivals: str | None = None,
        replay: bool = False,
        reveal: bool = False,
        read: dict[str, Any] | None = None,
    ) -> None:
        customers = Customers.load(market, {"costs": costs}, **read or {})
        revealed: dict[str, Any] = dict.fromkeys(("values", "costs"), len(customers.coupons))
        super().__init__(customers, horizon, capacity, arrivals, replay, revealed, reveal)

    def solution(self) -> dict[str, Any]:
        found = super().solution()
        given = np.reshape(found["x"], self.market.values.shape).sum(axis=0)
        return found | {"coupons": list(self.market.coupons), "given": given.tolist()}
