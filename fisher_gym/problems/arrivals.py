"""The keywords `arrivals`, `replay` and `horizon`, and the rows that they bring."""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.draws import IID, RANDOM_ORDER, RECORDED, Draws
from fisher_gym.core.errors import unknown
from fisher_gym.core.limits import MAX_ROWS, MAX_STEPS, count, flag

_ORDERS = {"iid": IID, "random-order": RANDOM_ORDER}


class RowArrivals(Draws):
    """The `n` rows of an episode, which come independently, shuffled or in their order.

    Args:
        weights: How many arrivals each row stands for. Under `"iid"`, they need not be whole.
        arrivals: `"iid"` or `"random-order"`.
        replay: Serve the rows in their order instead.
        horizon: The length of an episode: by default 200 under `"iid"`, or else every arrival.

    Attributes:
        same_rows: Whether every episode brings the same rows, in some order.
    """

    def __init__(self, weights: Floats, arrivals: str, replay: bool, horizon: int | None) -> None:
        if arrivals not in list(_ORDERS):
            raise ValueError(unknown("arrivals", arrivals, _ORDERS))
        self._name, self.replay = arrivals, flag("replay", replay)
        super().__init__(weights, RECORDED if replay else _ORDERS[arrivals], own_coin=True)
        if self.order == IID:
            self.n = count("horizon", 200 if horizon is None else horizon, MAX_STEPS)
            self.same_rows = False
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
        self.same_rows = self.replay or self.n == size

    def keywords(self) -> dict[str, Any]:
        """Return the env's keywords that choose the order."""
        return {"arrivals": self._name, "replay": self.replay}

    def rows(self, key: np.uint64) -> Ints:
        """Return the rows that arrive in one episode."""
        return self.block(np.array([key], np.uint64), 0, self.n, self.n).ravel().astype(np.int64)

    def tally(self, key: np.uint64) -> tuple[Ints, Floats]:
        """Return the distinct rows of one episode, and how often each arrives."""
        rows, counts = np.unique(self.rows(key), return_counts=True)
        return rows, counts.astype(float)


def sampled_rows(weights: Floats, size: int, seed: int) -> tuple[Ints, Floats]:
    """Return the distinct rows among `size` independent draws, and their counts."""
    return RowArrivals(weights, "iid", False, size).tally(np.uint64(seed))
