"""Where buyers come from. A buyer is a row `(w, u_1, …, u_m)`."""

from fisher_gym.fisher.arrivals.base import Arrivals, Types
from fisher_gym.fisher.arrivals.continuous import Independent, Sampled, Sampler
from fisher_gym.fisher.arrivals.finite import Finite, Replay

__all__ = ["Arrivals", "Finite", "Independent", "Replay", "Sampled", "Sampler", "Types"]
