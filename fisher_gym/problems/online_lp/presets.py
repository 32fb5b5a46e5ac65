"""The presets of the online linear program."""

import numpy as np

from fisher_gym.core.instance import Fields
from fisher_gym.core.streams import fixed_uniforms


def _default() -> Fields:
    """Bids rise with the bundle, at rates that differ, so the reference price is no answer."""
    *amounts, premium = fixed_uniforms(1, 4096, 6)
    bundles = np.column_stack(amounts)
    bids = bundles @ [4.0, 2.0, 2.0, 1.0, 1.0] + 8 * premium
    return {"bids": bids, "bundles": bundles, "supply": [0.1, 0.15, 0.2, 0.15, 0.3]}


def _secretary() -> Fields:
    """One resource, and room for a quarter of the orders."""
    return {"bids": (np.arange(4096) + 0.5) / 4096, "bundles": np.ones((4096, 1)), "supply": 0.25}


def _clothes() -> Fields:
    """The slides' inventory, which 2,000 orders bring. The orders are ours."""
    *wishes, mood = fixed_uniforms(2, 4096, 6)
    bundles = 1.0 * (np.column_stack(wishes) < 0.4)
    bundles[~bundles.any(axis=1), -1] = 1
    return {
        "bids": bundles @ [45.0, 45.0, 10.0, 55.0, 15.0] * (0.25 + mood),
        "bundles": bundles,
        "supply": np.array([100, 50, 500, 200, 1000]) / 2000,
        "resources": ["pants", "shoes", "T-shirts", "jackets", "hats"],
    }


PRESETS = {"default": _default, "secretary": _secretary, "clothes": _clothes}
