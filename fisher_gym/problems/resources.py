"""Markets and problems with a hard stock of resources."""

from typing import Any, ClassVar

from fisher_gym.core.arrays import Floats
from fisher_gym.core.instance import Instance
from fisher_gym.core.validation import checked_amounts
from fisher_gym.problems.solvable import SolvableProblem

RESOURCE_TABLE = ("resources", "prices", "capacity", "used")


class ResourceMarket(Instance):
    """A market with named `resources`, which may give each one's `supply` per step."""

    resources: tuple[str, ...]
    supply: Floats | None

    def amounts(self, name: str, value: Any) -> Floats | None:
        """Return a positive number for each resource, or `None` if none is given."""
        size, names = len(self.resources), self.resources
        return None if value is None else checked_amounts(name, value, size, "resource", names)

    def stock_for(self, steps: float) -> Floats:
        """Return each resource's total for this many steps."""
        if self.supply is None:
            raise ValueError(
                "The market does not say how much stock there is. Pass capacity (--capacity), "
                "with the total of each resource."
            )
        return steps * self.supply


class ResourceProblem(SolvableProblem):
    """A problem whose keyword `capacity` replaces the market's stock."""

    solution_tables: ClassVar[tuple[tuple[str, ...], ...]] = (RESOURCE_TABLE,)
    market: ResourceMarket

    def __init__(self, market: ResourceMarket, capacity: Any) -> None:
        self.market, self.names = market, market.resources
        self._capacity = market.amounts("capacity", capacity)

    def _stock_for(self, steps: float) -> Floats:
        return self.market.stock_for(steps) if self._capacity is None else self._capacity

    def _resource_table(self, *columns: Floats) -> dict[str, Any]:
        """Return `RESOURCE_TABLE`, given its columns of numbers."""
        lists = [list(self.names), *(column.tolist() for column in columns)]
        return dict(zip(RESOURCE_TABLE, lists, strict=True))

    def keywords(self) -> dict[str, Any]:
        capacity = None if self._capacity is None else self._capacity.tolist()
        return super().keywords() | {"capacity": capacity}
