"""Buyers' utility functions, a file each. `UTILITY_FUNCTIONS` is the one place that lists them."""

import math

from fisher_gym.core.errors import unknown
from fisher_gym.fisher.utility.base import TIES, Rules, Utility, Visit
from fisher_gym.fisher.utility.ces import Ces
from fisher_gym.fisher.utility.cobb_douglas import CobbDouglas
from fisher_gym.fisher.utility.leontief import Leontief
from fisher_gym.fisher.utility.linear import Linear
from fisher_gym.fisher.utility.quasi_linear import QuasiLinear

__all__ = ["TIES", "UTILITY_FUNCTIONS", "Rules", "Utility", "Visit", "as_utility", "named_utility"]

UTILITY_FUNCTIONS: dict[str, type[Utility]] = {
    "linear": Linear,
    "cobb-douglas": CobbDouglas,
    "leontief": Leontief,
    "ces": Ces,
    "quasi-linear": QuasiLinear,
}


def named_utility(name: str, rho: float | None) -> Utility:
    """Return the utility that users' keywords `utility` and `rho` stand for."""
    if not isinstance(name, str) or name not in UTILITY_FUNCTIONS:
        raise ValueError(unknown("utility", name, UTILITY_FUNCTIONS))
    return UTILITY_FUNCTIONS[name].of(rho)


def as_utility(given: Utility | float) -> Utility:
    """Return a utility as it is, or the member of the CES family with this exponent."""
    if isinstance(given, Utility):
        return given
    limits: dict[float, type[Utility]] = {0: CobbDouglas, -math.inf: Leontief}
    return limits.get(given, Ces).with_exponent(float(given))
