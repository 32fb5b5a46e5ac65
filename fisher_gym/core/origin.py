"""Where a model was trained, in a form that a worker process can send."""

from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem

OTHER_CONDITIONS = "under other selling conditions"


class Origin(NamedTuple):
    """A problem's market, and its capacity per step.

    Attributes:
        own_capacity: Whether `capacity` replaced the market's supply. That supply can be rounded
            to whole units, differently at each horizon.
        conditions: The selling conditions, if there are any.
    """

    fingerprint: str
    supply: Floats
    own_capacity: bool
    conditions: Any

    @classmethod
    def of(cls, problem: Problem) -> "Origin":
        """Return the origin of whatever is trained on this problem."""
        setting = problem.setting("observation")
        supply = np.asarray(getattr(setting, "c", 0.0)) / problem.n
        own_capacity = problem.keywords().get("capacity") is not None
        return cls(
            problem.market.fingerprint(), supply, own_capacity, getattr(setting, "conditions", None)
        )


def transfer(origins: list[Origin], problem: Problem) -> str | None:
    """Return how the problem differs from all these origins, in words to follow "was trained"."""
    here, forecast = Origin.of(problem), getattr(problem, "forecast", None)
    markets = {here.fingerprint} if forecast is None else {here.fingerprint, forecast.fingerprint()}
    same_market = [origin for origin in origins if origin.fingerprint in markets]
    if not same_market:
        return "on another market"
    alike = [origin for origin in same_market if _same_supply(origin, here)]
    if not alike:
        return "with another capacity per step"
    return None if any(one.conditions == here.conditions for one in alike) else OTHER_CONDITIONS


def _same_supply(one: Origin, other: Origin) -> bool:
    if one.fingerprint == other.fingerprint and not (one.own_capacity or other.own_capacity):
        return True
    return np.allclose(one.supply, other.supply, rtol=1e-9, atol=0)
