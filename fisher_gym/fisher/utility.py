"""Buyers' utility functions, all members of the CES family `(Σ u_j·x_j^ρ)^(1/ρ)`.

Kernels tell them apart by `ρ` alone: 1 is linear, 0 is Cobb–Douglas and −∞ is Leontief.
"""

import math
import numbers

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel

LINEAR, COBB_DOUGLAS, LEONTIEF = 1.0, 0.0, -math.inf
_NAMED = {"linear": LINEAR, "cobb-douglas": COBB_DOUGLAS, "leontief": LEONTIEF}


def exponent(utility: str, rho: float | None) -> float:
    """Return the `ρ` that stands for a utility function, after checking the user's keywords."""
    if utility == "ces":
        if not isinstance(rho, numbers.Real) or not -math.inf < rho <= 1 or rho == 0:
            raise ValueError(
                f"utility='ces' needs a finite rho that is at most 1 and not 0, not {rho!r}. "
                "The limit at 0 is utility='cobb-douglas'."
            )
        return float(rho)
    if not isinstance(utility, str) or utility not in _NAMED:
        raise ValueError(f"Unknown utility {utility!r}. Choose {', '.join(_NAMED)} or ces.")
    if rho is not None:
        raise ValueError(f"rho applies only to utility='ces', not to {utility!r}. Leave it out.")
    return _NAMED[utility]


@lean_kernel
def log_utility(rho: float, u: Floats, x: Floats) -> float:
    """Return the log of what the bundle `x` is worth to a buyer with coefficients `u`."""
    total = 0.0
    if rho == LINEAR:
        for j in range(len(u)):
            total += u[j] * x[j]
        return math.log(total)
    if rho == LEONTIEF:
        least = math.inf
        for j in range(len(u)):
            if u[j] > 0:
                least = min(least, x[j] / u[j])
        return math.log(least)
    if rho == COBB_DOUGLAS:
        weight = 0.0
        for j in range(len(u)):
            if u[j] > 0:
                total += u[j] * math.log(x[j])
                weight += u[j]
        return total / weight
    # Dividing by the amount that dominates the sum keeps every power at or below 1.
    unit = 0.0 if rho > 0 else math.inf
    for j in range(len(u)):
        if u[j] > 0:
            unit = max(unit, x[j]) if rho > 0 else min(unit, x[j])
    if unit == 0:
        return -math.inf
    for j in range(len(u)):
        if u[j] > 0:
            total += u[j] * math.exp(rho * math.log(x[j] / unit))  # quicker than a power
    return math.log(unit) + math.log(total) / rho
