"""The arrivals and the stock of a market."""

from typing import Any

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.validation import checked_amounts, checked_counts, checked_probabilities
from fisher_gym.problems.deck import Deck
from fisher_gym.problems.instance import Instance, check_listed


class StockMarket(Instance):
    """Rows that may arrive, each with the same number of options.

    Attributes:
        values: Each option's value, by row.
        bundles: The resources that it takes: rows × options × resources.
        resources: The name of each resource.
        weights: How many arrivals each row stands for.
        supply: Each resource's stock per step, if the rows are a distribution.
        capacity: Each resource's total for all the rows, if they are a fixed instance.
    """

    values: Floats
    bundles: Floats
    resources: tuple[str, ...]

    def _stock(self, supply: Any, capacity: Any, probabilities: Any, counts: Any) -> None:
        if supply is not None and capacity is not None:
            raise ValueError("Give either supply, per step, or capacity, in total; not both.")
        if probabilities is not None and counts is not None:
            raise ValueError("Give either probabilities or counts, not both.")
        rows = len(self.values)
        self.supply = None if supply is None else self.amounts("supply", supply)
        self.capacity = None if capacity is None else self.amounts("capacity", capacity)
        self.counts = None if counts is None else checked_counts(counts, rows)
        self.weights = np.ones(rows) if self.counts is None else self.counts
        self.probabilities = None
        if probabilities is not None:
            mixes = checked_probabilities(probabilities, rows)
            if len(mixes) > 1:
                raise ValueError("Give one row of probabilities: only a Fisher market can drift.")
            self.probabilities = np.array(probabilities, float).ravel()
            self.weights = rows * mixes[0]
        if not self.weights @ self.values.max(axis=1) > 0:
            raise ValueError("Every value that can arrive is 0. Give some row a positive one.")

    def sample(self, size: int, seed: int) -> tuple[Ints, Floats]:
        """Return the distinct rows among `size` independent draws, and their counts."""
        return Deck(self.weights, "iid", False, size).tally(np.uint64(seed))

    def amounts(self, name: str, value: Any) -> Floats:
        """Return a positive number for each resource."""
        check_listed(name, value)
        return checked_amounts(name, value, len(self.resources), "resource", self.resources).copy()
