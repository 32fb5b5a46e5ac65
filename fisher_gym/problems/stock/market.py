"""The arrivals and the stock of a market, and the table that holds them."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.fisher.validation import checked_amounts, checked_counts, checked_probabilities
from fisher_gym.problems.deck import Deck
from fisher_gym.problems.instance import Fields, Instance

if TYPE_CHECKING:
    from fisher_gym.core.tables import Table

_WEIGHTS = {"count": "counts", "counts": "counts"}
_WEIGHTS |= {"probability": "probabilities", "probabilities": "probabilities"}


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
        return checked_amounts(name, value, len(self.resources), "resource", self.resources).copy()


def read_rows(source: Any, noun: str, numeric: list[str], *named: str) -> "tuple[Table, Fields]":
    """Return a table of arrivals, and as fields its weights and its rows with the `named` ids."""
    from fisher_gym.fisher.market_table import check_lookalikes
    from fisher_gym.problems.tables import read_named

    table = read_named(source, noun, [*numeric, *_WEIGHTS])
    table.require(table.values >= 0, "Values and amounts must be 0 or more.")
    headings = [name.casefold() for name in table.columns]
    columns = [j for j, name in enumerate(headings) if name not in _WEIGHTS]
    if not columns:
        raise ValueError(f"{table.place()} has only weights. Add columns of values.")
    ids = [name.casefold() for name in table.rows or ()]
    special = {name: ids.index(name) for name in named if name in ids}
    rows = np.delete(np.arange(len(table.values)), list(special.values()))
    if not len(rows):
        raise ValueError(f"{table.place()} has no row that can arrive. Add some.")
    fields = {name: table.values[i, columns] for name, i in special.items()}
    fields |= {_WEIGHTS[h]: table.values[rows, j] for j, h in enumerate(headings) if h in _WEIGHTS}
    others = table.rows and ["" if name in special else name for name in ids]
    check_lookalikes(dataclasses.replace(table, rows=others), columns)
    kept = [table.columns[j] for j in columns]
    return dataclasses.replace(table, columns=kept, values=table.values[rows][:, columns]), fields
