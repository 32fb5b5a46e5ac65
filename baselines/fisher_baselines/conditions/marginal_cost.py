"""What one more unit of a good costs the seller, if it is sold while this price holds.

The period's sales are played through its stretches in a few scenarios. The unit then ends in one
of three ways. If the stock runs out before the next delivery, it costs `λ`. If stock expires, it
costs nothing. Otherwise later buyers miss it, and it costs their spending over their `pace`.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fisher_baselines.conditions.timeline import Ahead
from fisher_baselines.guarded_equation import TINY, total_of
from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel

# A normal law in slices, with each one's chance and mean. They are thin where stock runs out.
_CHANCES = np.array([0.25, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02])
_DENSITIES = [NormalDist().pdf(NormalDist().inv_cdf(p)) for p in np.cumsum(_CHANCES)[:-1]]
_MEANS = -np.diff([0, *_DENSITIES, 0]) / _CHANCES

_MOST_VARIANCE = 6.0  # relative: past this, the cube of a normal is not like a gamma law
_SAFETY = 0.5  # standard deviations of later sales
_RARE = 1e-6  # of a good's money
_TURNED_AWAY = 1.5  # the welfare lost on a unit of money that hard stock leaves unspent


class Stance(NamedTuple):
    """How warily a policy reads its forecast.

    Attributes:
        guard: A multiplier on the surprises that it allows for.
        noise: How far later prices will wander, which sets the precision that prices need.
        doubt: The variance of a good's share `s` of spending, over that of one buyer's.
        choosers: How many of the first types spend all on their best good.
    """

    guard: float
    noise: float
    doubt: float
    choosers: int


class Good(NamedTuple):
    """One good of one episode.

    Attributes:
        j: Its number.
        stock: What is on hand.
        spent: What a later buyer is expected to spend on it.
        share: Its share of all their spending.
        part: The part of a budget that one buyer of the good spends on it.
        lump: The size of one purchase, over `spent`.
        elasticity: The part of a change in its stock that substitution leaves to its value.
        lam: Its `λ`.
        soft: Whether a buyer is served past the end of the stock.
    """

    j: int
    stock: float
    spent: float
    share: float
    part: float
    lump: float
    elasticity: float
    lam: float
    soft: bool


class Scenarios(NamedTuple):
    """Room for one good's scenarios.

    Attributes:
        odds: The weight of each, by the budget of one buyer and the luck with the others.
        money: By scenario and stretch of the period, what is spent. A last row has the usual.
        others: By luck and stretch, what those others have spent by its end.
        cautious: By stretch, the later buyers by its end, plus a safety stock.
        hasty: Likewise, less a margin against expiry.
    """

    odds: Floats
    money: Floats
    others: Floats
    cautious: Floats
    hasty: Floats


@lean_kernel
def lucks(ahead: Ahead) -> int:
    """Return how many scenarios each level of budget needs."""
    return len(_CHANCES) if total_of(ahead.length[: ahead.held]) > 1 else 1


@lean_kernel
def on_offer(ahead: Ahead, j: int, start: int, stop: int) -> float:
    """Return the expected number of buyers in these stretches who are offered the good."""
    buyers = 0.0
    for i in range(start, stop):
        if ahead.offered[j, i]:
            buyers += ahead.buyers[i]
    return buyers


@lean_kernel
def sold_out(ahead: Ahead, good: Good) -> bool:
    """Return whether there is none of the good for the whole period."""
    return good.stock + total_of(ahead.arrives[good.j, : ahead.held - 1]) == 0


@lean_kernel
def lump_of(levels: Floats, w: Floats, part: float) -> float:
    """Return the size of one purchase, over the mean spending of a buyer."""
    spent, size = total_of(levels) + TINY, 0.0
    for level in range(len(w)):
        size += levels[level] / spent * part * w[level]
    return size / spent


@lean_kernel
def imagine(
    ahead: Ahead, good: Good, stance: Stance, levels: Floats, w: Floats, room: Scenarios
) -> None:
    """Write the scenarios of a period whose buyers each spend `levels`, by their budget `w`.

    A unit of money comes with its own buyer's purchase, and with those of the other buyers.
    """
    _others_spending(ahead, good, stance, levels, w, room.others)
    spent, slices = total_of(levels), len(room.others)
    # Hard stock turns buyers to substitutes at once, as a rise in price would later. The other
    # buyers' luck is felt more, since the substitutes have luck of their own.
    felt = 1.0 if good.soft else good.elasticity
    for q in range(len(room.money)):
        level, luck = divmod(q, slices)
        surprising = q < len(room.odds)
        if surprising:
            chance = _CHANCES[luck] if slices > 1 else 1.0
            counts = levels[level] > _RARE * spent
            room.odds[q] = chance * levels[level] / spent if counts else 0.0
        buyers = before = 0.0
        for i in range(ahead.held):
            buyers += ahead.length[i] if ahead.offered[good.j, i] else 0.0
            so_far = max(buyers - 1, 0.0) * good.spent
            if surprising and buyers > 0:
                surplus = room.others[luck, i] - so_far
                so_far += felt * good.part * w[level] + math.sqrt(felt) * surplus
            room.money[q, i] = max(so_far - before, 0.0)
            before += room.money[q, i]
    _later_buyers(ahead, good, room)


@lean_kernel
def _others_spending(
    ahead: Ahead, good: Good, stance: Stance, levels: Floats, w: Floats, others: Floats
) -> None:
    """Slice a gamma law with the right mean and variance, by Wilson and Hilferty's cube."""
    spent, buyers = total_of(levels), -1.0
    # If the share is in doubt, then one purchase is a sign that the others will be many too.
    hidden = stance.doubt * (good.part - good.share) / good.share * good.spent
    of_one = max(lump_of(levels, w, good.part) * spent / (spent + hidden + TINY) - 1, 0.0)
    spent += hidden
    of_share = hidden / (spent + TINY)
    for i in range(ahead.held):
        buyers += ahead.length[i] if ahead.offered[good.j, i] else 0.0
        variance = min(stance.guard * (of_one / max(buyers, 1.0) + of_share), _MOST_VARIANCE)
        mean = TINY
        for luck in range(len(others)):
            root = 1 - variance / 9 + _MEANS[luck] * math.sqrt(variance) / 3
            others[luck, i] = max(root, 0.0) ** 3
            mean += _CHANCES[luck] * others[luck, i]
        for luck in range(len(others)):
            others[luck, i] *= max(buyers, 0.0) * spent / mean


@lean_kernel
def _later_buyers(ahead: Ahead, good: Good, room: Scenarios) -> None:
    """Count them. Stock that can be carried over is a buffer, against both ways of being wrong."""
    buyers = 0.0
    for i in range(ahead.held, len(ahead.buyers)):
        buyers += ahead.buyers[i]
        margin = _SAFETY * math.sqrt(good.elasticity * good.lump * buyers)
        if ahead.kept[good.j, i] == 0:
            margin = 0.0
        room.cautious[i], room.hasty[i] = buyers + margin, buyers * buyers / (buyers + margin)


@lean_kernel
def marginal_cost(ahead: Ahead, good: Good, guard: float, room: Scenarios, p: float) -> float:
    """Return the expected cost of a unit that is sold at `p`, in the scenarios last imagined."""
    usual, _, _ = _play(ahead, good, room.money[-1], p)
    buyers, cost = on_offer(ahead, good.j, 0, ahead.held), 0.0
    if buyers == 0 or (sold_out(ahead, good) and not good.soft):
        # Nobody pays this price, but it stands for the good's later one.
        return _value(ahead, good, room, usual)
    for q in range(len(room.odds)):
        if room.odds[q] > 0:
            left, penalty, pending = _play(ahead, good, room.money[q], p)
            felt = max(usual + guard * good.elasticity * (left - usual), 0.0)
            missed = pending * _value(ahead, good, room, felt) if pending > 0 else 0.0
            cost += room.odds[q] * (penalty + missed)
    return cost / buyers


@lean_kernel
def _play(ahead: Ahead, good: Good, money: Floats, p: float) -> tuple[float, float, float]:
    """Play the period, and ask what would follow if each of its buyers took one more unit.

    Returns:
        The stock at its end, the penalty for those units, and how many come out of that stock.
    """
    j, stock, penalty, pending = good.j, good.stock, 0.0, 0.0
    for i in range(ahead.held):
        if ahead.offered[j, i]:
            rate = good.lam
            if not good.soft:  # a higher price stretches the stock, if there is any
                rate = p * (1 + _TURNED_AWAY * good.elasticity) if stock > 0 else p
            stock -= money[i] / p
            pending += ahead.length[i]
            if stock < 0:
                penalty += rate * pending * ahead.buyers[i] / ahead.length[i]
                stock = pending = 0.0
            elif stock >= ahead.kept[j, i]:
                stock, pending = ahead.kept[j, i], 0.0
        stock += ahead.arrives[j, i]
    return stock, penalty, pending


@lean_kernel
def _value(ahead: Ahead, good: Good, room: Scenarios, stock: float) -> float:
    """Return the value of a unit to later buyers, if the period ends with this stock."""
    return min(good.spent / pace(ahead, good.j, stock, room.cautious, room.hasty), good.lam)


@lean_kernel
def pace(ahead: Ahead, j: int, stock: float, cautious: Floats, hasty: Floats) -> float:
    """Return what each buyer after the period should get: the first slope of a taut string.

    It is the setting's `outlook`, with margins. It is infinite if nobody can have the stock.
    """
    fastest, slowest = math.inf, 0.0  # that never runs out, and that lets nothing expire
    for i in range(ahead.held, len(ahead.buyers)):
        if ahead.offered[j, i]:
            most, least = stock / cautious[i], (stock - ahead.kept[j, i]) / hasty[i]
            if least > fastest:
                return fastest
            if most < slowest:
                return slowest
            if ahead.kept[j, i] == 0:
                return most
            fastest, slowest = min(fastest, most), max(slowest, least)
        stock += ahead.arrives[j, i]
    return math.inf
