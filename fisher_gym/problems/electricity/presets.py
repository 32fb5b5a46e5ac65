"""The presets of the electricity market: three suppliers, and prices from 0 to 1."""

import numpy as np

from fisher_gym.core.instance import Fields
from fisher_gym.core.streams import fixed_uniforms


def _suppliers(scenarios: int) -> Fields:
    linear, quadratic = np.hsplit(fixed_uniforms(4, scenarios, 6).T, 2)
    return {
        "suppliers": ["base", "middle", "peak"],
        "linear": np.array([0.05, 0.15, 0.25]) * (0.5 + linear),
        "quadratic": 0.125 + 0.25 * quadratic,
        "capacity": [0.8, 1.0, 1.5],
        "price_cap": 1.0,
    }


def _default() -> Fields:
    """Fixed costs, and demand that is uniform on [0.5, 1.5]."""
    return _suppliers(256) | {"demand": 0.5 + fixed_uniforms(5, 512, 1)[0]}


def _fixed_demand() -> Fields:
    return _suppliers(256) | {"demand": 1.0}


def _varying_costs() -> Fields:
    """A context, such as the heat, raises each supplier's costs by its own share."""
    demand, context = fixed_uniforms(5, 512, 2)
    periods = {"demand": 0.5 + demand, "context": context}
    return _suppliers(25) | periods | {"sensitivity": 0.5 * fixed_uniforms(6, 25, 3).T}


PRESETS = {"default": _default, "fixed-demand": _fixed_demand, "varying-costs": _varying_costs}
