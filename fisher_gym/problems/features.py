"""The boxes of scaled actions and features."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats

FEATURE_LIMIT = 5.0


def unit_box(size: int, limit: float = 1.0) -> Any:
    """Return the float32 box `[-limit, limit]`."""
    return gym.spaces.Box(-limit, limit, (size,), np.float32)


def clipped(actions: Floats) -> Floats:
    """Return actions inside the unit box. One that is not finite stays so, and is refused."""
    return np.where(np.isfinite(actions), actions.clip(-1, 1), np.nan)


def features(*columns: Any) -> NDArray[np.float32]:
    """Return columns side by side, inside the box of features."""
    joined = np.concatenate(columns, axis=1, dtype=np.float32)
    return joined.clip(-FEATURE_LIMIT, FEATURE_LIMIT, out=joined)
