"""The suppliers and the periods of an electricity market."""

import math
import os
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.instance import Instance
from fisher_gym.core.limits import MAX_CELLS, count, number
from fisher_gym.core.validation import (
    LARGEST,
    SMALLEST,
    Axis,
    check_listed,
    checked,
    distinct_names,
    numbers,
)
from fisher_gym.problems.electricity.dispatch import dispatch
from fisher_gym.problems.electricity.presets import PRESETS

MAX_SCENARIOS = 10_000
CLEARING_PRICE, LEAST_COST = range(2)  # of `Grid.cleared`


class Grid(Instance):
    """Suppliers' costs, a row per scenario, and the demand and context of each period.

    Attributes:
        curves: Scenarios × suppliers × `(linear, quadratic, capacity, sensitivity)`.
        periods: A row `(demand, context)` per period.
        cleared: Scenarios × periods × `(clearing price, least cost)`.
        cap: The highest price: `price_cap`, or the power of ten above every clearing price.
    """

    presets = PRESETS
    table_reader = "fisher_gym.problems.electricity.tables:supplier_fields"
    row_names = "suppliers"

    def __init__(
        self,
        quadratic: Any,
        linear: Any = 0.0,
        capacity: Any = None,
        sensitivity: Any = 0.0,
        demand: Any = None,
        context: Any = None,
        price_cap: float | None = None,
        suppliers: Any = None,
        name: str = "suppliers",
    ) -> None:
        self.name = str(name)
        quadratic = np.atleast_2d(numbers("quadratic", quadratic))
        self.quadratic = checked("quadratic", quadratic, Axis("scenario"), Axis("supplier"))
        scenarios, size = self.quadratic.shape
        self.suppliers = distinct_names("supplier", suppliers, size)
        self.linear = self._by_supplier("linear", linear)
        self.sensitivity = self._by_supplier("sensitivity", sensitivity)
        self.capacity = None if capacity is None else self._by_supplier("capacity", capacity)
        most = np.full((scenarios, size), np.inf) if self.capacity is None else self.capacity
        self.curves = np.stack([self.linear, self.quadratic, most, self.sensitivity], axis=2)
        if (flat := self.quadratic < SMALLEST).any():
            raise ValueError(
                f"The quadratic cost of {self.suppliers[flat.any(axis=0).argmax()]!r} is 0, so its "
                "output would jump, and no price need match demand. Give a small positive one."
            )
        self._periods(demand, context)
        count("The number of scenarios", scenarios, MAX_SCENARIOS)
        cells = scenarios * len(self.demand) * size
        count("Scenarios times periods times suppliers", cells, MAX_CELLS // 4)
        if self.demand.max() > (total := most.sum(axis=1).min()) * (1 + 1e-12):
            raise ValueError(
                f"Demand reaches {self.demand.max():g}, but the suppliers can produce only "
                f"{total:g}. Check the units, or add a supplier."
            )
        self.cleared = np.array([self._cleared(curves) for curves in self.curves])
        highest = float(self.cleared[..., CLEARING_PRICE].max())
        self.price_cap = None if price_cap is None else number("price_cap", price_cap, 0, LARGEST)
        self.cap = 10.0 ** math.ceil(math.log10(highest)) if price_cap is None else price_cap
        if price_cap is not None and price_cap < highest:
            raise ValueError(
                f"price_cap is {price_cap:g}, but meeting demand can take a price of {highest:g}. "
                "Raise price_cap."
            )

    def _by_supplier(self, name: str, value: Any) -> Floats:
        rows, (scenarios, size) = np.atleast_2d(numbers(name, value)), self.quadratic.shape
        if rows.shape in ((1, 1), (1, size)):
            rows = np.broadcast_to(rows, (scenarios, size))
        axes = Axis("scenario", scenarios), Axis("supplier", size, self.suppliers)
        return checked(name, rows, *axes)

    def _periods(self, demand: Any, context: Any) -> None:
        if demand is None:
            raise ValueError(
                "The market has no demand. Pass demand, as in --set demand=load.csv: a number, a "
                "list or a table."
            )
        check_listed("demand", demand)
        if isinstance(demand, str | os.PathLike) or hasattr(demand, "columns"):
            from fisher_gym.problems.electricity.tables import demand_fields

            fields = demand_fields(demand)
            demand, context = fields["demand"], fields.get("context", context)
        demand = np.atleast_1d(numbers("demand", demand))
        self.demand = checked("demand", demand, Axis("period"), least=SMALLEST)
        if context is None and self.sensitivity.any():
            raise ValueError("Costs have a sensitivity, so give each period a 'context' too.")
        if context is not None and (size := numbers("context", context).size) != len(self.demand):
            if len(self.demand) > 1 or size == 0:
                raise ValueError(
                    f"The market {self.name!r} has a context, such as the heat, for each of its "
                    f"{size:,} periods, but the demand has {len(self.demand):,}. Give demand as "
                    "one number, or as a table with the columns 'demand' and 'context'."
                )
            self.demand = self.demand.repeat(size)
        self.context = None if context is None else checked("context", context, Axis("period"))
        seen = np.zeros_like(self.demand) if self.context is None else self.context
        self.periods = np.column_stack([self.demand, seen])

    def _cleared(self, curves: Floats) -> Floats:
        blocks = np.array_split(self.periods, 1 + (len(self.periods) * len(curves) >> 18))
        found = (dispatch(curves, *block.T) for block in blocks)
        return np.vstack([np.column_stack([one.prices, one.costs]) for one in found])
