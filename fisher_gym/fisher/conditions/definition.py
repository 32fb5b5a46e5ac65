"""The conditions of a sale, and the stages into which its lots cut an episode."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Bools, Floats, Ints


class Lots(NamedTuple):
    """Lot `l` holds `amounts[l]`, and is open from `opens[l]` buyers served until `closes[l]`."""

    opens: Ints
    closes: Ints
    amounts: Floats
    most: int

    def stages(self) -> Iterator[tuple[int, slice]]:
        """Yield each time at which the open lots change, with the lots that are open from then."""
        for t in np.union1d(self.opens, self.closes[self.closes < self.most]).tolist():
            yield t, slice((self.closes <= t).sum(), (self.opens <= t).sum())

    def on_offer(self, served: Any) -> Bools:
        """Return which goods have an open lot, when each of these numbers of buyers have come."""
        so_far = np.cumsum([np.zeros(self.amounts.shape[1]), *(self.amounts > 0)], axis=0)
        opened, closed = (np.searchsorted(at, served, "right") for at in (self.opens, self.closes))
        return so_far[opened] > so_far[closed]


class Conditions(NamedTuple):
    """How a sale departs from the paper's. Time is counted in buyers served.

    Attributes:
        fewest: The number of buyers is uniform from this to `most`, both included.
        most: The most buyers who can come.
        periods: How many buyers each posted price serves, in turn. The last length repeats.
        times: When each lot arrives, in rising order. The first is the opening stock, at 0.
        amounts: Each lot's amount of each good.
        shelf_life: How many buyers a lot serves before it expires, if it does.
    """

    fewest: int
    most: int
    periods: tuple[int, ...]
    times: tuple[int, ...]
    amounts: tuple[tuple[float, ...], ...]
    shelf_life: int | None

    @property
    def mean_buyers(self) -> float:
        """The expected number of buyers."""
        return (self.fewest + self.most) / 2

    @property
    def mean_period(self) -> float:
        """How many buyers a price typically serves."""
        return sum(self.periods) / len(self.periods)

    @property
    def has_lots(self) -> bool:
        """Whether the stock changes other than by sales."""
        return len(self.times) > 1 or self.shelf_life is not None

    def lots(self) -> Lots:
        """Return the lots, with the buyers that each can serve."""
        opens = np.array(self.times)
        closes = np.minimum(opens + (self.shelf_life or self.most), self.most)
        return Lots(opens, closes, np.array(self.amounts), self.most)

    def period_starts(self) -> Ints:
        """Return when each of the listed periods starts."""
        return np.cumsum([0, *self.periods[:-1]])

    def periods_begun(self, served: Any) -> Any:
        """Return how many prices had been posted when this many buyers had been served."""
        starts = self.period_starts()
        repeats = np.ceil(np.maximum(served - starts[-1], 0) / self.periods[-1])
        return np.searchsorted(starts[:-1], served) + repeats

    def dearest_price(self, mean_budget: float, least: Floats | float) -> Floats:
        """Return the bound on each good's hindsight price, of which `λ` is a multiple.

        A lot that can serve `k` buyers takes about `k·E[w]` at most, or `least` if that is more,
        and a buyer pays the price of the cheapest open lot.
        """
        lots = self.lots()
        money = np.maximum((lots.closes - lots.opens) * mean_budget, least)
        with np.errstate(divide="ignore"):
            prices = money[:, None] / lots.amounts
        cheapest = np.array([prices[now].min(axis=0, initial=math.inf) for _, now in lots.stages()])
        return cheapest.max(axis=0, where=np.isfinite(cheapest), initial=0.0)

    def cheapening(self, d: Floats) -> Floats:
        """Return the share of its usual price at which a large lot for few buyers must sell."""
        lots = self.lots()
        thickest = (lots.amounts / (lots.closes - lots.opens)[:, None]).max(axis=0)
        return np.minimum(d / thickest, 1)
