"""Li, Sun and Ye's two-phase algorithm, whose regret is `O(log T)`."""

import numpy as np

from fisher_baselines.bandit.confidence import LOWER, UPPER, ConfidencePolicy, playing
from fisher_baselines.random_choice import choose
from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.problem import Info
from fisher_gym.problems.bandit.setting import Tallies


class TwoPhase(ConfidencePolicy):
    """Find the optimal basis, and then use up the stock with its arms.

    Phase I pulls the arms in turn. After each pass, an arm is proved optimal if the optimistic
    program without it is worth less than the pessimistic one with it. A constraint is proved slack
    if the same holds of the optimistic program that is charged for what that constraint has left.
    The phase ends when these are as many as the constraints, time among them.

    Phase II draws from the optimistic program on the optimal arms and the remaining stock.
    """

    def start(self, episodes: int) -> None:
        super().start(episodes)
        self.optimal = np.zeros((episodes, self.setting.arms), bool)
        self.slack = np.zeros((episodes, len(self.setting.c) + 1), bool)
        self.exploring = np.ones(episodes, bool)

    def price(self, observation: Floats, info: Info) -> Floats:
        seen = self.setting.tallies(observation)
        self.exploring &= playing(seen)
        passes, turn = divmod(int(seen.t.max()), self.setting.arms)
        if passes and turn == 0 and self.exploring.any():
            self.identify(seen)
        if self.exploring.all():
            return np.full(len(observation), float(turn))
        values = np.where(self.optimal, self.values(seen, UPPER), -1)
        program = values, self.uses(seen, LOWER), self.rates(seen, remaining=True)
        x = self.programs.solve(*program, where=playing(seen) & ~self.exploring)
        arms = choose(x + 1e-300 * self.optimal, observation)
        return np.where(self.exploring, turn, arms).astype(float)

    def identify(self, seen: Tallies) -> None:
        """Add the arms and constraints that the bounds now prove to be in the basis."""
        rates, upper = self.rates(seen, remaining=False), self.values(seen, UPPER)
        least, most = self.uses(seen, LOWER), self.uses(seen, UPPER)

        def best(values: Floats, uses: Floats, unproved: Bools) -> Floats:
            x = self.programs.solve(values, uses, rates, where=self.exploring & unproved)
            return (values * x).sum(axis=1)

        sure = best(self.values(seen, LOWER), most, self.exploring) - 1e-9
        for i, proved in enumerate(self.optimal.T):
            without = np.where(np.arange(upper.shape[1]) == i, -1, upper)
            proved |= self.exploring & (best(without, least, ~proved) < sure)
        for j, proved in enumerate(self.slack.T):
            charged = best(upper + most[:, j], least, ~proved) - rates[:, j]
            proved |= self.exploring & (charged < sure)
        found = self.optimal.sum(axis=1) + self.slack.sum(axis=1)
        self.exploring &= (found < self.slack.shape[1]) | ~self.optimal.any(axis=1)
