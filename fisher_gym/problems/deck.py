"""Which row of a table arrives at each step: a pure function of the episode's key and the step."""

import math
from typing import Any

import numpy as np

from fisher_gym.core.alias import alias_table
from fisher_gym.core.arrays import Floats, Ints, Keys
from fisher_gym.core.compiled import kernel, lean_kernel
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import MAX_ROWS, MAX_STEPS, count, flag
from fisher_gym.core.streams import uniform

ARRIVALS = ("iid", "random-order")
_IID, _RANDOM_ORDER, _IN_ORDER = range(3)
_ROUNDS = 8


class Deck:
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
        self.cards = np.ones((size, 2))
        self.cards[:, 1] = np.repeat(np.arange(len(weights)), weights.astype(np.int64))

    @property
    def same_rows(self) -> bool:
        """Whether every episode brings the same rows, in some order."""
        return self.replay or (self.order == _RANDOM_ORDER and self.n == len(self.cards))

    def keywords(self) -> dict[str, Any]:
        """Return the env's keywords that make this deck."""
        return {"horizon": self.n, "arrivals": self.arrivals, "replay": self.replay}

    def rows(self, key: np.uint64) -> Ints:
        """Return the rows that arrive in one episode."""
        return _rows(self.cards, self.order, np.array([key], np.uint64), self.n)

    def tally(self, key: np.uint64) -> tuple[Ints, Floats]:
        """Return the distinct rows of one episode, and how often each arrives."""
        rows, counts = np.unique(self.rows(key), return_counts=True)
        return rows, counts.astype(float)


@lean_kernel
def arriving(cards: Floats, order: int, key: np.uint64, t: int) -> int:
    """Return the row that arrives at step `t`."""
    size = len(cards)
    if order == _IID:
        x = uniform(key, t, 0) * size
        k = np.uint32(min(x, size - 1))
        other = np.uint32(cards[k, 1])
        return int(k if x - k < cards[k, 0] else other)
    return int(cards[_shuffled(size, key, t) if order == _RANDOM_ORDER else t, 1])


@lean_kernel
def _shuffled(size: int, key: np.uint64, t: int) -> int:
    """Return entry `t` of a permutation that is never stored.

    A keyed Feistel network permutes a square of numbers. Repeating it until it lands below `size`
    permutes those.
    """
    side = max(int(math.sqrt(size - 1)) + 1, 4)
    high, low, card = t // side, t % side, size
    while card >= size:
        for lane in range(2, 2 + _ROUNDS):
            mixed = high + int(uniform(key, low, lane) * side)
            high = low
            low = mixed - side * (mixed >= side)
        card = high * side + low
    return card


@kernel
def _rows(cards: Floats, order: int, keys: Keys, steps: int) -> Ints:
    rows = np.empty(steps, np.int64)
    for t in range(steps):
        rows[t] = arriving(cards, order, keys[0], t)
    return rows
