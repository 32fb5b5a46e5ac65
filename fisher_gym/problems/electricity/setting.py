"""What a policy in an electricity market is told, and the columns of its observation."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fisher_gym.core.arrays import Floats
from fisher_gym.problems.solvable import PlainSetting


class Observed(NamedTuple):
    """The columns of an observation. The first two are those of a period."""

    demand: Any
    context: Any
    last_demand: Any
    last_context: Any
    last_price: Any
    last_production: Any
    t: Any


COLUMN = Observed(*range(len(Observed._fields)))


@dataclass(frozen=True, eq=False)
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
    curves: Floats | None = field(default=None, compare=False)
