"""The optimistic linear program."""

from typing import Any

from fisher_baselines.bandit.confidence import LOWER, UPPER, ConfidencePolicy, playing, with_idling
from fisher_baselines.random_choice import choose
from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import flag
from fisher_gym.core.problem import Info
from fisher_gym.problems.bandit.setting import Tallies


class OptimisticLP(ConfidencePolicy):
    """Draw an arm from the `x` of `max μᵁ·x` subject to `Cᴸ·x ≤ c/T` and `Σx ≤ 1`, or idle.

    Args:
        env: The env to play.
        width: A multiplier on the confidence radius.
        remaining: Use the stock that is left per round that is left, in place of `c/T`.
    """

    def __init__(self, env: Any, width: float = 1.0, remaining: bool = False) -> None:
        super().__init__(env, width)
        self.remaining = flag("remaining", remaining)

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self.setting.tallies(observation)
        program = self.objective(seen), self.uses(seen, LOWER), self.rates(seen, self.remaining)
        x = self.programs.solve(*program, where=playing(seen))
        return choose(with_idling(x), observation).astype(float)

    def objective(self, seen: Tallies) -> Floats:
        """Return the optimistic value of each arm."""
        return self.values(seen, UPPER)
