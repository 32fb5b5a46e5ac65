"""The dynamics: an arm is pulled, and pays and consumes whole units by chance."""

import math
from collections.abc import Sized

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints, Keys
from fisher_gym.core.columns import CLOCK, REWARD
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.problem import Problem
from fisher_gym.core.simulator import REFUSED, Simulator
from fisher_gym.core.streams import uniform
from fisher_gym.problems.bandit.setting import BanditSetting, layout
from fisher_gym.problems.unrolling import extent

_SHUFFLE_LANE = 1000
_DRAWN = uint(1)  # of a frame, as in `info_fields`


def info_fields(m: int, p: int) -> dict[str, int | None]:
    """Return the columns of a frame: what was drawn, and then its means."""
    return {"payoff": p, "consumption": m, "mean_payoff": p, "mean_consumption": m}


class BanditSimulator(Simulator):
    """Episodes of a bandit with knapsacks. Each hides which arm an action pulls.

    Attributes:
        arms: The row of the market behind each action, by episode.
    """

    def __init__(self, problem: Problem, batch: int, split: str, s: BanditSetting) -> None:
        super().__init__(problem, batch, split)
        market = problem.market
        self.arms = np.tile(np.arange(s.arms), (len(self.done), 1))
        sizes = extent(len(s.weights), batch), extent(len(s.c), batch)
        means = np.hstack([market.rewards, market.consumption])
        self._fixed = *sizes, means, s.weights, s.geometric, s.n
        self._first = np.pad(s.c, (0, self.observation.shape[1] - len(s.c)))

    def _start(self, rows: Ints) -> None:
        self.observation[rows] = self._first
        if self.problem.market.shuffle:
            _shuffle(self.keys, self.arms, rows)

    def _advance(self, actions: Floats, frame: Floats) -> int:
        state = self.observation
        return _step(*self._fixed, self.keys, self.arms, state, self.done, actions, frame)

    def _refusal(self, actions: Floats) -> str:
        idle = self.arms.shape[1]
        row = int((~np.isin(actions.ravel(), np.arange(idle + 1)) & ~self.done).argmax())
        where = f" in episode {row} of the batch" if len(actions) > 1 else ""
        return (
            f"The action{where} is {actions.item(row):g}. Give an arm from 0 to {idle - 1}, or "
            f"{idle} to idle."
        )


@lean_kernel
def _shuffle(keys: Keys, arms: Ints, rows: Ints) -> None:
    for row in rows:
        for k in range(arms.shape[1]):
            other = int(uniform(keys[row], k, _SHUFFLE_LANE) * (k + 1))
            arms[row, k] = arms[row, other]
            arms[row, other] = k


@lean_kernel
def _step(
    parties: Sized,
    resources: Sized,
    means: Floats,
    weights: Floats,
    geometric: bool,
    n: int,
    keys: Keys,
    arms: Ints,
    state: Floats,
    done: Bools,
    actions: Floats,
    frame: Floats,
) -> int:
    idle, bad = arms.shape[1], 0
    for row in range(len(state)):
        action = actions.flat[row]
        bad += ~done[row] & ~((action >= 0) & (action <= idle) & (action == np.floor(action)))
    if bad:
        return REFUSED
    received, first_arm, payoffs, block_width = layout(len(resources), len(parties))
    p, draws = uint(len(parties)), uint(len(parties) + len(resources))
    clock, ended = uint(state.shape[1] + CLOCK), 0
    for row in range(uint(len(state))):
        t, out = int(state[row, clock]), False
        if done[row] or actions.flat[row] == idle:
            for i in range(uint(frame.shape[1])):
                frame[row, i] = 0.0
            if done[row]:
                continue
        else:
            action, reward = uint(actions.flat[row]), 0.0
            arm, block = uint(arms[row, action]), uint(first_arm) + action * uint(block_width)
            state[row, block] += 1
            for i in range(draws):  # the payoffs, and then the consumption
                mean = frame[row, _DRAWN + draws + i] = means[arm, i]
                drawn = frame[row, _DRAWN + i] = 1.0 * (uniform(keys[row], t, int(i)) < mean)
                state[row, block + uint(payoffs) + i] += drawn
                if i < p:
                    party = uint(received) + i
                    gain = math.log1p(drawn / (1 + state[row, party])) if geometric else drawn
                    reward += weights[i] * gain
                    state[row, party] += drawn
                else:
                    state[row, i - p] -= drawn
                    out |= state[row, i - p] == 0
            frame[row, REWARD] = reward
        state[row, clock] = t + 1
        done[row] = out | (t + 1 == n)
        ended += done[row]
    return ended
