"""Mirror descent: Algorithm 2 in log prices."""

import numpy as np

from fisher_baselines.dual_gradient import DualGradient
from fisher_gym.core.arrays import Floats


class MirrorDescent(DualGradient):
    """`log p_j += (x_j/d_j − 1)/√(m·n)`, with the start, floor and keywords of `DualGradient`."""

    def update(self, p: Floats, x: Floats, d: Floats) -> Floats:
        s = self.setting
        log_p = np.log(p) + self.gamma / s.r * (x - d)
        return np.exp(np.minimum(log_p, np.log(s.high)))  # clipped first: exp could overflow
