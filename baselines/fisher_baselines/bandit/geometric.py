"""An optimistic rule for the geometric objective. It is ours: the slides leave this open."""

from typing import Any

from fisher_baselines.bandit.confidence import UPPER
from fisher_baselines.bandit.optimistic import OptimisticLP
from fisher_gym.core.arrays import Floats
from fisher_gym.problems.bandit.setting import Tallies


class OptimisticGeometric(OptimisticLP):
    """The optimistic program on the remaining stock, with party `p` worth `w_p/(1 + received_p)`.

    That is the objective's gradient, so each round is a Frank–Wolfe step on what the parties have
    received. Under the linear objective the gradient is `w`.
    """

    def __init__(self, env: Any, width: float = 1.0) -> None:
        super().__init__(env, width, remaining=True)

    def objective(self, seen: Tallies) -> Floats:
        return self.values(seen, UPPER, self.setting.marginal_worth(seen.received))
