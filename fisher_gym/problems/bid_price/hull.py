"""Options as the columns of a packing program."""

import numpy as np

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import kernel


def columns(values: Floats, bundles: Floats) -> tuple[Floats, Floats]:
    """Return values and bundles of the same shapes, each of which can be taken independently.

    Taking at most one of several options on one resource is, in the relaxation, taking any of the
    steps along the concave hull of their (cost, value) points. Unused steps are zero.
    """
    if values.shape[1] == 1:
        return values, bundles
    gains, costs = _steps(np.ascontiguousarray(values), bundles.squeeze(axis=2).copy())
    return gains, costs[..., None]


@kernel
def _steps(values: Floats, costs: Floats) -> tuple[Floats, Floats]:
    gains, extras = np.zeros(values.shape), np.zeros(values.shape)
    for row in range(len(values)):
        value, cost = 0.0, 0.0
        for step in range(values.shape[1]):
            best, steepest = -1, 0.0
            for j in range(values.shape[1]):
                gain, extra = values[row, j] - value, costs[row, j] - cost
                if extra > 0 and gain > steepest * extra:
                    best, steepest = j, gain / extra
            if best < 0:
                break
            gains[row, step], extras[row, step] = values[row, best] - value, costs[row, best] - cost
            value, cost = values[row, best], costs[row, best]
    return gains, extras
