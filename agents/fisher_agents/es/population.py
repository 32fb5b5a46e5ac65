"""Plays a whole population on common buyers, as one batch of the simulator."""

import copy

import numpy as np

from fisher_agents.es.form import Form
from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.problem import Problem
from fisher_gym.evaluation.rollout import Episodes, Rows, rollout
from fisher_gym.fisher.arrivals import Arrivals, Finite, Types
from fisher_gym.fisher.problem import FisherProblem

_FRAME_NUMBERS = 1 << 14  # a step's arrays stay in the processor's cache


def population_returns(
    problem: Problem, form: Form, members: int, episodes: Episodes
) -> tuple[Floats, int]:
    """Return the return of each episode (a row) under each member, and the steps taken."""
    if isinstance(problem, FisherProblem) and not isinstance(problem.arrivals, Finite):
        problem = copy.copy(problem)
        problem.arrivals = _Shared(problem.arrivals, members)
    size = max(_FRAME_NUMBERS // (members * problem.frame_width), 1)
    batches = np.split(episodes.numbers, range(size, len(episodes), size))
    played = [row_returns(problem, form, episodes.seed, batch.repeat(members)) for batch in batches]
    totals, steps = zip(*played, strict=True)
    return np.concatenate(totals).reshape(-1, members), sum(steps)


def row_returns(problem: Problem, form: Form, seed: int, numbers: Ints) -> tuple[Floats, int]:
    """Return each row's return, given the number of its training episode, and the steps taken."""
    rows = Rows(seed, "train", numbers)
    outcome = rollout(problem, form, rows, reward_only=True, trusted=True)
    return outcome.totals["reward"], outcome.steps


class _Shared(Arrivals):
    """Draws an episode's buyers once for all the members, whose rows are adjacent."""

    def __init__(self, arrivals: Arrivals, members: int) -> None:
        self._arrivals, self._members = arrivals, members
        self.m, self.block = arrivals.m, arrivals.block

    def buyers(self, keys: Keys, start: int, steps: int, n: int) -> Floats:
        once = self._arrivals.buyers(keys[:: self._members].copy(), start, steps, n)
        return once.repeat(self._members, axis=1)

    def types(self, size: int) -> Types:
        return self._arrivals.types(size)
