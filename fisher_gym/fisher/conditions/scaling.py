"""What lets the scaled actions, features and rewards of a plain sale serve under conditions."""

import math

import numpy as np

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.compiled import lean_kernel
from fisher_gym.fisher import columns as at
from fisher_gym.fisher.conditions.outlook import expected_buyers, row_windows, stage_at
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
        if constants[k, at.NUMBERS, at.CONDITIONED]:
            _make_plain(constants[k, at.NUMBERS], schedule, k, state[row], buyers)


@lean_kernel
def _make_plain(numbers: Floats, schedule: Schedule, k: int, state: Floats, buyers: Floats) -> None:
    """Change one state in place. `buyers` is scratch."""
    m, margin = int(numbers[at.M]), numbers[at.MARGIN]
    shortest = row_windows(schedule, k, state, margin, state[:m], buyers)
    for j in range(m):
        state[j] *= (shortest + m) / (buyers[j] + margin)
    state[at.SERVED] = numbers[at.N] - shortest


@lean_kernel
def add_terms(served: Bools, new: Floats, state: Floats, terms: Floats, potential: Floats) -> None:
    """Add the last buyers' terms. An episode's first buyer marks the `potential` as unknown."""
    for row in range(len(state)):
        if served[row] and state[row, at.SERVED] == 1:
            terms[row], potential[row] = new[row], math.nan
        elif served[row]:
            terms[row] += new[row]


@lean_kernel
def collect_bonuses(
    constants: Floats,
    schedule: Schedule,
    state: Floats,
    done: Bools,
    terms: Floats,
    potential: Floats,
    out: Floats,
    opening: Floats,
    plain: Floats,
    buyers: Floats,
) -> None:
    """Move the `terms`, with the change in the `potential`, to `out`. The rest is scratch."""
    for row in range(len(state)):
        k, began = row if len(constants) > 1 else 0, state[row, at.SERVED] == 0
        own = constants[k]
        out[row] = 0.0 if began else terms[row]
        terms[row] = 0.0
        if began or not own[at.NUMBERS, at.CONDITIONED]:
            continue
        if math.isnan(potential[row]):
            for j in range(len(opening) - 1):
                opening[j] = own[at.OPENING, j]
            opening[at.SERVED] = 0.0
            potential[row] = _potential(own, schedule, k, opening, plain, buyers)
        now = 0.0 if done[row] else _potential(own, schedule, k, state[row], plain, buyers)
        out[row] += now - potential[row]
        potential[row] = now


@lean_kernel
def _potential(
    own: Floats, schedule: Schedule, k: int, state: Floats, plain: Floats, buyers: Floats
) -> float:
    """Return the plain potential of the shortest window, plus that of the rest of the episode."""
    for column in range(len(state)):
        plain[column] = state[column]
    _make_plain(own[at.NUMBERS], schedule, k, plain, buyers)
    t, worth, soon_worth = state[at.SERVED], 0.0, 0.0
    later = stage_at(schedule, k, t) + 1
    for j in range(int(own[at.NUMBERS, at.M])):
        to_come = max(state[j], 0.0)
        for stage in range(later, schedule.lots.shape[1]):
            to_come += schedule.lots[k, stage, ARRIVES, j]
        worth += own[at.STATIC, j] * to_come
        soon_worth += own[at.STATIC, j] * min(plain[j], to_come)
    fewest, most = schedule.buyers[k, FEWEST], schedule.buyers[k, MOST]
    spending, soon = own[at.NUMBERS, at.SPENDING], most - plain[at.SERVED]
    rest = max(expected_buyers(t, most, fewest, most) - soon, 0.0)
    return spending * (
        soon * math.log((soon_worth / spending + 1) / (soon + 1))
        + rest * math.log(((worth - soon_worth) / spending + 1) / (rest + 1))
    )
