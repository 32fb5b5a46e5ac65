"""What lets the scaled actions, features and rewards of a plain sale serve under conditions."""

import math

import numpy as np

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.conditions.outlook import expected_buyers, stage_at, window
from fisher_gym.fisher.conditions.schedule import ARRIVES, FEWEST, MOST, Schedule


def plain_states(constants: Floats, schedule: Schedule, state: Floats) -> Floats:
    """Return the states of a plain sale in which `pacing` would post what it posts in these.

    The buyers left are those of the shortest window. A row without conditions stays as it is.
    """
    plain = state.copy()
    _plain_states(constants, schedule, plain, np.empty(state.shape[1]))
    return plain


@lean_kernel
def _plain_states(constants: Floats, schedule: Schedule, state: Floats, buyers: Floats) -> None:
    for row in range(len(state)):
        k = row if len(constants) > 1 else 0
        if schedule.buyers[k, MOST] == 0:
            continue
        numbers, t, shortest = constants[k, at.NUMBERS], state[row, at.SERVED], math.inf
        m, margin, stage = int(numbers[at.M]), numbers[at.MARGIN], stage_at(schedule, k, t)
        for j in range(m):
            state[row, j], buyers[j] = window(schedule, k, stage, t, j, state[row, j], margin)
            shortest = min(shortest, buyers[j])
        for j in range(m):
            state[row, j] *= (shortest + m) / (buyers[j] + margin)
        state[row, at.SERVED] = numbers[at.N] - shortest


def potentials(constants: Floats, schedule: Schedule, state: Floats, over: Bools) -> Floats:
    """Return what each row's stock is worth to the buyers to come: 0 if `over` or if plain.

    It is the plain potential of the shortest window, plus that of the rest of the episode.
    """
    out = np.zeros(len(state))
    _potentials(constants, schedule, state, plain_states(constants, schedule, state), over, out)
    return out


@lean_kernel
def _potentials(
    constants: Floats, schedule: Schedule, state: Floats, plain: Floats, over: Bools, out: Floats
) -> None:
    for row in range(len(state)):
        k = row if len(constants) > 1 else 0
        fewest, most = schedule.buyers[k, FEWEST], schedule.buyers[k, MOST]
        if over[row] or most == 0:
            continue
        own, t, worth, soon_worth = constants[k], state[row, at.SERVED], 0.0, 0.0
        later = stage_at(schedule, k, t) + 1
        for j in range(int(own[at.NUMBERS, at.M])):
            to_come = max(state[row, j], 0.0)
            for stage in range(later, schedule.lots.shape[1]):
                to_come += schedule.lots[k, stage, ARRIVES, j]
            worth += own[at.STATIC, j] * to_come
            soon_worth += own[at.STATIC, j] * min(plain[row, j], to_come)
        spending, soon = own[at.NUMBERS, at.SPENDING], most - plain[row, at.SERVED]
        rest = max(expected_buyers(t, most, fewest, most) - soon, 0.0)
        out[row] = spending * (
            soon * math.log((soon_worth / spending + 1) / (soon + 1))
            + rest * math.log(((worth - soon_worth) / spending + 1) / (rest + 1))
        )
