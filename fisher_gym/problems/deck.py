"""Which row of a table arrives at each step: a pure function of the episode's key and the step."""

import math
from typing import Any

import numpy as np

from fisher_gym.core.alias import alias_table
from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.compiled import lean_kernel, uint
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import MAX_ROWS, MAX_STEPS, count, flag
from fisher_gym.core.read_only import ReadOnly
from fisher_gym.core.streams import uniform
from fisher_gym.problems.kernels import signed

ARRIVALS = ("iid", "random-order")
_IID, _RANDOM_ORDER, _IN_ORDER, _EVEN = range(4)  # the last is i.i.d. with equal weights
_ROUNDS = 8


class Deck(ReadOnly):
    """The rows of a table, as cards that arrive independently, shuffled or in their order.

    Args:
        weights: How many cards each row has. Under `"iid"`, they need not be whole.
        arrivals: One of `ARRIVALS`.
        replay: Deal the cards in their order instead.
        horizon: The length of an episode: by default 200 under `"iid"`, or else every card.

    Attributes:
        cards: The alias table under `"iid"`. Otherwise, its last column holds each card's row.
    """

    def __init__(self, weights: Floats, arrivals: str, replay: bool, horizon: int | None) -> None:
        if arrivals not in ARRIVALS:
            raise ValueError(unknown("arrivals", arrivals, ARRIVALS))
        self.arrivals, self.replay = arrivals, flag("replay", replay)
        self.order = _IN_ORDER if replay else ARRIVALS.index(arrivals)
        if self.order == _IID:
            self.n = count("horizon", 200 if horizon is None else horizon, MAX_STEPS)
            self.order = _IID if np.ptp(weights) else _EVEN
            self.cards = alias_table(weights / weights.sum())
            return
        way, fix = ("a replay", "no replay") if replay else ("random order", "arrivals='iid'")
        if (weights % 1).any():
            raise ValueError(f"In {way}, rows need whole counts, not probabilities. Use {fix}.")
        size = count("The number of rows, with their counts", int(weights.sum()), MAX_ROWS)
        self.n = count("horizon", size if horizon is None else horizon, MAX_STEPS)
        if self.n > size:
            raise ValueError(
                f"horizon is {self.n:,}, but in {way} only {size:,} rows can arrive. Use a "
                f"shorter one, or {fix}."
            )
        rows = np.repeat(np.arange(len(weights)), weights.astype(np.int64))
        self.cards = np.column_stack([np.ones(size), rows])

    @property
    def same_rows(self) -> bool:
        """Whether every episode brings the same rows, in some order."""
        return self.replay or (self.order == _RANDOM_ORDER and self.n == len(self.cards))

    def keywords(self) -> dict[str, Any]:
        """Return the env's keywords that make this deck."""
        return {"horizon": self.n, "arrivals": self.arrivals, "replay": self.replay}

    def rows(self, key: np.uint64) -> Ints:
        """Return the rows that arrive in one episode."""
        rows, steps = np.empty(self.n, np.int64), np.arange(float(self.n))[:, None]
        deal(self.cards, self.order, np.full(self.n, key, np.uint64), steps, rows)
        return rows

    def tally(self, key: np.uint64) -> tuple[Ints, Floats]:
        """Return the distinct rows of one episode, and how often each arrives."""
        rows, counts = np.unique(self.rows(key), return_counts=True)
        return rows, counts.astype(float)


@lean_kernel
def deal(cards: Floats, order: int, keys: Keys, state: Floats, rows: Ints) -> None:
    """Set the row that arrives in each episode, at the step in the last column of its `state`."""
    size, clock = len(cards), uint(state.shape[1] - 1)
    if len(rows) and order in (_IID, _EVEN):
        first = state[0, clock]
        for i in range(uint(len(rows))):  # one step for all vectorises, and is mostly right
            rows[i] = int(uniform(keys[i], int(first), 0) * size)
        for i in range(uint(len(rows))):
            if state[i, clock] != first:
                rows[i] = int(uniform(keys[i], int(state[i, clock]), 0) * size)
    for i in range(uint(len(rows) * (order != _EVEN))):
        t = int(state[i, clock])
        if order == _IID:
            k = uint(rows[i])
            rows[i] = rows[i] if uniform(keys[i], t, 2) < cards[k, 0] else int(cards[k, 1])
        else:
            place = min(t, size - 1)  # a finished episode is dealt a row too, and ignores it
            rows[i] = cards[place if order == _IN_ORDER else _shuffled(size, keys[i], place), 1]


@lean_kernel
def _shuffled(size: int, key: np.uint64, t: int) -> int:
    """Return entry `t` of a permutation that is never stored.

    A keyed Feistel network permutes a square of numbers. Repeating it until it lands below `size`
    permutes those.
    """
    side, half = uint(max(int(math.sqrt(size - 1)) + 1, 4)), uint(32)
    high, low, card = uint(t) // side, uint(t) % side, size
    while card >= size:
        for lane in range(_ROUNDS):
            bits = (key ^ low ^ uint(lane << 40)) * uint(0xD6E8FEB86659FD93)
            bits = (bits ^ (bits >> half)) * uint(0xD6E8FEB86659FD93)
            mixed = high + ((bits >> half) * side >> half)
            high = low
            low = min(mixed, mixed - side)  # unsigned, so this is the remainder
        card = signed(high * side + low)
    return card
