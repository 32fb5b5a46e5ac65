"""A bounded table of the types of buyer that each episode has met."""

import math
from typing import NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.compiled import kernel
from fisher_gym.core.streams import uniform

_SAME = 1e-6  # tastes and budgets that differ by less are one type's
_NEVER = -300.0  # a log share that counts as none
UNWANTED = -1e9  # the appeal of a good whose utility is 0


class SeenTypes(NamedTuple):
    """The types so far, by episode and then by place in the table.

    Attributes:
        size: How many places each episode has filled.
        merged: How many of its buyers had to share a place with a type that is only like them.
        appeal: A type's `Utility.appeal` at the reference prices, less its largest.
        shares: How it divides its money at the prices that `spend` was last given.
        buyers: The number of its buyers.
        money: The sum of their budgets.
        recent: That sum, with each budget weighted by its buyer's number, squared.
        latest: The same, with the eighth power.
    """

    size: Ints
    merged: Ints
    appeal: Floats
    shares: Floats
    buyers: Floats
    money: Floats
    recent: Floats
    latest: Floats


class Weightings(NamedTuple):
    """A number for each way to weigh the types.

    Attributes:
        counted: By their money so far.
        evened: As if each had come three times more.
        equal: As if each had come equally often, which suits a table of equally likely rows.
        recent: By `SeenTypes.recent`, which suits a mix that drifts.
        latest: By `SeenTypes.latest`.
    """

    counted: float
    evened: float
    equal: float
    recent: float
    latest: float


_WEIGHTINGS = len(Weightings._fields)


class Past(NamedTuple):
    """How the types so far would spend at some prices, with a row per episode.

    Attributes:
        money: Each type's share of all money, under each of the `Weightings`.
        shares: Each good's share of all spending, under each of them.
        counted: That share, with the types weighted by their money as it came.
        movable: With those weights, the mean of a type's `share·(1 − share)`, by good.
    """

    money: Floats
    shares: Floats
    counted: Floats
    movable: Floats


def no_types(episodes: int, places: int, m: int) -> SeenTypes:
    """Return an empty table."""
    size, merged = np.zeros((2, episodes), np.int64)
    appeal, shares = np.zeros((2, episodes, places, m))
    return SeenTypes(size, merged, appeal, shares, *np.zeros((4, episodes, places)))


@kernel
def admit(seen: SeenTypes, t: int, w: Floats, appeal: Floats, shares: Floats) -> None:
    """Add buyer `t` of each episode, whose `shares` are at the same prices as the table's.

    Once the table is full, a new type shares the place of a light one that spends alike. One of
    the two tastes is kept, with odds in proportion to money, so that no demand is biased.
    """
    _, places, m = seen.appeal.shape
    for e in range(len(w)):
        if w[e] == 0:
            continue
        place, size = -1, seen.size[e]
        for k in range(size):
            same = abs(seen.money[e, k] - w[e] * seen.buyers[e, k]) < _SAME * seen.money[e, k]
            for j in range(m):
                same = same and abs(seen.appeal[e, k, j] - appeal[e, j]) < _SAME
                if not same:
                    break
            if same:
                place = k
                break
        if place < 0 and size < places:
            place = size
            seen.size[e] += 1
        elif place < 0:
            seen.merged[e] += 1
            least = math.inf
            for k in range(size):
                distance = 0.1  # so that the lightest is taken among equals
                for j in range(m):
                    distance += (seen.shares[e, k, j] - shares[e, j]) ** 2
                if distance * seen.money[e, k] < least:
                    place, least = k, distance * seen.money[e, k]
        seen.buyers[e, place] += 1
        seen.money[e, place] += w[e]
        seen.recent[e, place] += w[e] * t * t
        seen.latest[e, place] += w[e] * float(t) ** 8
        if uniform(np.uint64(0), t, 0) * seen.money[e, place] <= w[e]:
            for j in range(m):
                seen.appeal[e, place, j] = appeal[e, j]


def spend(
    seen: SeenTypes,
    places: int,
    scale: Floats,
    beta: Floats,
    y: Floats,
    mean: Floats,
    slope: Floats,
) -> Past:
    """Set the `shares` of the first `places` at the log prices `y`, and sum them.

    `scale` and `beta` are columns of `Choices`, and `mean` and `slope` are those of `Budgets`.
    """
    episodes, m = y.shape
    money, shares = np.zeros((episodes, _WEIGHTINGS, places)), np.zeros((episodes, _WEIGHTINGS, m))
    past = Past(money, shares, *np.zeros((2, episodes, m)))
    _weigh(seen, mean.ravel(), slope.ravel(), money)
    _spend(seen, scale.ravel(), beta.ravel(), y, past)
    return past


@kernel
def _weigh(seen: SeenTypes, mean: Floats, slope: Floats, money: Floats) -> None:
    for e in range(len(money)):
        for k in range(seen.size[e]):
            so_far = seen.money[e, k]
            w = so_far / seen.buyers[e, k]
            weights = Weightings(so_far, so_far + 3 * w, w, seen.recent[e, k], seen.latest[e, k])
            for h in range(_WEIGHTINGS):
                money[e, h, k] = weights[h] * max(1 + slope[e] * (w - mean[e]), 0.1)
        for h in range(_WEIGHTINGS):
            total = 0.0
            for k in range(seen.size[e]):
                total += money[e, h, k]
            for k in range(seen.size[e]):
                money[e, h, k] /= total


@kernel
def _spend(seen: SeenTypes, scale: Floats, beta: Floats, y: Floats, past: Past) -> None:
    m = y.shape[1]
    pull = np.empty(m)
    for e in range(len(y)):
        money = 0.0
        for k in range(seen.size[e]):
            money += seen.money[e, k]
        for k in range(seen.size[e]):
            best, total, weight = -math.inf, 0.0, seen.money[e, k] / money
            for j in range(m):
                pull[j] = scale[e] * seen.appeal[e, k, j] - beta[e] * y[e, j]
                best = max(best, pull[j])
            for j in range(m):
                pull[j] = math.exp(pull[j] - best) if pull[j] - best > _NEVER else 0.0
                total += pull[j]
            for j in range(m):
                seen.shares[e, k, j] = share = pull[j] * (1 / total)
                past.counted[e, j] += weight * share
                past.movable[e, j] += weight * share * (1 - share)
                for h in range(_WEIGHTINGS):
                    past.shares[e, h, j] += past.money[e, h, k] * share
