"""Plays a policy through a batch of episodes."""

import copy
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba.core import event

from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.columns import CLOCK, REWARD
from fisher_gym.core.policy import Policy
from fisher_gym.core.problem import Info, Problem
from fisher_gym.core.recorder import Recorder
from fisher_gym.core.rendering.viewer import History
from fisher_gym.core.simulator import Simulator, checked_actions
from fisher_gym.core.streams import episode_keys, seed_word, split_number
from fisher_gym.evaluation.wrapped import WrappedPolicy

_MOST_ROWS = 1024
_FRAME_NUMBERS = 1 << 16  # a step's arrays stay in the processor's cache
_POLICY_NUMBERS = 1 << 24
_RECORDED_NUMBERS = 1 << 24

# Compiling a kernel, or loading it from disk, is no part of a policy's time per decision.
_COMPILER = event.TimingListener()
event.register("numba:compiler_lock", _COMPILER)


@dataclass(frozen=True)
class Episodes:
    """The episodes numbered `start` to `stop` of one seed and split."""

    seed: int
    split: str
    start: int
    stop: int

    @property
    def numbers(self) -> Ints:
        return np.arange(self.start, self.stop)

    @property
    def keys(self) -> Keys:
        seeds = np.full(len(self), seed_word(self.seed), np.uint64)
        return episode_keys(split_number(self.split), seeds, self.numbers)

    def __len__(self) -> int:
        return self.stop - self.start

    def batches(
        self, problem: Problem, policy: Policy | None = None, recorders: Sequence[Recorder] = ()
    ) -> list["Episodes"]:
        """Cut these episodes into batches that keep memory flat, whatever the number of jobs."""
        held = policy.floats_per_episode if policy else 0
        size = min(_MOST_ROWS, _FRAME_NUMBERS // problem.frame_width, _POLICY_NUMBERS // (held + 1))
        recorded = sum(recorder.floats_per_episode for recorder in recorders)
        size = max(min(size, _RECORDED_NUMBERS // (recorded + 1)), 1)
        starts = range(self.start, self.stop, size)
        return [Episodes(self.seed, self.split, i, min(i + size, self.stop)) for i in starts]


class Rows(NamedTuple):
    """An episode for each row of a batch, in any order, so that several rows can share one."""

    seed: int
    split: str
    numbers: Ints


@dataclass(frozen=True)
class Outcome:
    """A batch's summed `reward` and `info`, its last observations, and the policy's time."""

    totals: Info
    observation: Floats
    seconds: float

    @property
    def steps(self) -> int:
        """The arrivals that all the rows served."""
        return int(self.observation[:, CLOCK].sum())


def play(
    problem: Problem,
    policy: Policy,
    episodes: Episodes | Rows,
    trusted: bool = False,
    recorders: Sequence[Recorder] = (),
) -> Iterator[tuple[Simulator, float]]:
    """Yield the simulator after each step, and the seconds that the policy took to price it.

    A `trusted` policy reads the simulator's own arrays, and not copies. It must leave them alone.
    """
    if policy.knows == "past buyers":
        problem = problem.revealing()
    numbers = episodes.numbers
    running, rows = len(numbers), np.arange(len(numbers))
    simulator = problem.simulator(running, episodes.split)
    simulator.seed(rows, [episodes.seed] * running)
    simulator.reset(rows, numbers)
    for recorder in recorders:
        recorder.start(simulator)
    told = {key: problem.columns[key] for key in problem.told.get(policy.knows, ())}
    handed = np.asarray if trusted else np.ndarray.copy
    shape = (running, *problem.action_shape)
    info: Info = {}
    policy = copy.copy(policy)  # so that threads, and the user's own loop, keep their memories
    if isinstance(policy, WrappedPolicy):
        policy.meet(episodes.split, episodes.seed, numbers.tolist())
    policy.start(running)
    while running:
        observation = handed(simulator.observation)
        before = _clock()
        actions = policy.price(observation, info)
        seconds = max(_clock() - before, 0.0)
        running -= simulator.step(checked_actions(actions, shape).reshape(len(rows), -1))
        for recorder in recorders:
            recorder.after_step()
        info = {key: handed(simulator.frame[:, column]) for key, column in told.items()}
        yield simulator, seconds


def _clock() -> float:
    return time.perf_counter() - (_COMPILER.duration if _COMPILER.done else 0.0)


def rollout(
    problem: Problem,
    policy: Policy,
    episodes: Episodes | Rows,
    *,
    reward_only: bool = False,
    trusted: bool = False,
    recorders: Sequence[Recorder] = (),
) -> Outcome:
    """Play a batch to its end. With `reward_only`, the totals leave out `info`, which is faster."""
    summed = REWARD if reward_only else slice(None)
    steps = play(problem, policy, episodes, trusted, recorders)
    simulator, seconds = next(steps)
    total = simulator.frame[:, summed].copy()
    tallies = {} if reward_only else problem.tallies(simulator.frame)
    for _, more in steps:
        total += simulator.frame[:, summed]
        seconds += more
        if tallies:
            for name, amount in problem.tallies(simulator.frame).items():
                tallies[name] += amount
    if reward_only:
        return Outcome({"reward": total}, simulator.observation, seconds)
    totals = {"reward": total[:, REWARD], **simulator.problem.info(total), **tallies}
    totals |= simulator.closing()
    return Outcome(totals, simulator.observation, seconds)


def first_episode(problem: Problem, policy: Policy, episodes: Episodes) -> History:
    """Play the first of the episodes, and return its steps, thinned if there are many."""
    steps = play(problem, policy, Rows(episodes.seed, episodes.split, episodes.numbers[:1]))
    simulator, _ = first = next(steps)
    history = History(simulator.problem, 1)
    for _ in itertools.chain([first], steps):
        history.record(simulator.observation, simulator.frame)
    return history


def mean_return(problem: Problem, policy: Policy, episodes: Episodes) -> float:
    """Return the mean return, which ranks policies on common episodes without their optima."""
    batches = episodes.batches(problem, policy)
    outcomes = (rollout(problem, policy, batch, reward_only=True) for batch in batches)
    return float(sum(outcome.totals["reward"].sum() for outcome in outcomes) / len(episodes))
