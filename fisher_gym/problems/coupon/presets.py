"""The presets of the coupon budget."""

import numpy as np

from fisher_gym.core.instance import Fields
from fisher_gym.core.streams import fixed_uniforms

_COSTS = np.array([1.0, 2.0, 5.0, 10.0])


def _default() -> Fields:
    """A coupon raises the odds of a purchase; its value is the basket times the rise in chance."""
    intent, response, size = fixed_uniforms(3, 4096, 3)[..., None]
    odds = np.exp(6 * intent - 4)
    raised = odds * np.exp(response * _COSTS**0.8 / 2)
    values = (10 + 70 * size) * (raised / (1 + raised) - odds / (1 + odds))
    return {"values": values, "costs": _COSTS, "supply": 1.0}


def _tight() -> Fields:
    """The same customers, and a budget for one large coupon in fifty."""
    return _default() | {"supply": 0.2}


PRESETS = {"default": _default, "tight": _tight}
