"""Where a model was trained, in a form that a worker process can send."""

from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.problem import Problem


class Origin(NamedTuple):
    """A problem's market, and its capacity per step.

    Attributes:
        own_capacity: Whether `capacity` replaced the market's supply. That supply can be rounded
            to whole units, differently at each horizon.
    """

    fingerprint: str
    supply: Floats
    own_capacity: bool

    @classmethod
    def of(cls, problem: Problem) -> "Origin":
        """Return the origin of whatever is trained on this problem."""
        capacity = np.asarray(getattr(problem.setting("observation"), "c", 0.0))
        own_capacity = problem.keywords().get("capacity") is not None
        return cls(problem.market.fingerprint(), capacity / problem.n, own_capacity)


def transfer(origins: list[Origin], problem: Problem) -> str | None:
    """Return how the problem differs from all these origins, in words to follow "was trained"."""
    here, forecast = Origin.of(problem), getattr(problem, "forecast", None)
    markets = {here.fingerprint} if forecast is None else {here.fingerprint, forecast.fingerprint()}
    same_market = [origin for origin in origins if origin.fingerprint in markets]
    if not same_market:
        return "on another market"
    if any(_same_supply(origin, here) for origin in same_market):
        return None
    return "with another capacity per step"


def _same_supply(one: Origin, other: Origin) -> bool:
    if one.fingerprint == other.fingerprint and not (one.own_capacity or other.own_capacity):
        return True
    return np.allclose(one.supply, other.supply, rtol=1e-9, atol=0)
