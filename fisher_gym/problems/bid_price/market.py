"""The arrivals and the stock of a market."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.validation import Axis, checked_weights
from fisher_gym.problems.packing import Packing
from fisher_gym.problems.resources import ResourceMarket


class BidPriceMarket(ResourceMarket, ABC):
    """Rows that may arrive, each with the same number of options.

    Attributes:
        values: Each option's value, by row.
        bundles: The resources that it takes: rows × options × resources.
        table: Each row's values and then its bundles.
        weights: How many arrivals each row stands for.
        supply: Each resource's stock per step, if the rows are a distribution.
        capacity: Each resource's total for all the rows, if they are a fixed instance.
    """

    values: Floats
    bundles: Floats

    def __init__(self, supply: Any, capacity: Any, probabilities: Any, counts: Any) -> None:
        if supply is not None and capacity is not None:
            raise ValueError("Give either supply, per step, or capacity, in total; not both.")
        self.supply = self.amounts("supply", supply)
        self.capacity = self.amounts("capacity", capacity)
        rows = len(self.values)
        self.table = np.hstack([self.values, self.bundles.reshape(rows, -1)])
        mixes, self.counts = checked_weights(probabilities, counts, Axis("arrival", rows))
        self.weights = np.ones(rows) if self.counts is None else self.counts
        self.probabilities = None
        if mixes is not None:
            if len(mixes) > 1:
                raise ValueError("Give one row of probabilities: only a Fisher market can drift.")
            self.probabilities, self.weights = mixes[0], rows * mixes[0]
        if not self.weights @ self.values.max(axis=1) > 0:
            raise ValueError("Every value that can arrive is 0. Give some row a positive one.")

    @abstractmethod
    def offline(self, rows: Ints, counts: Floats, capacity: Floats) -> Packing:
        """Return the relaxed optimum for these rows. `x` is rows × options."""

    def stock_for(self, steps: float) -> Floats:
        if self.capacity is None:
            return super().stock_for(steps)
        return self.capacity * (steps / self.weights.sum())
