"""Problems cut from one real table: some of its goods, and the buyers of one split."""

from typing import Any

import numpy as np

from fisher_gym.core.limits import MAX_GOODS, MAX_STEPS, count
from fisher_gym.family.mixed import Drawn
from fisher_gym.family.stream import Stream
from fisher_gym.fisher.market import Market


class Subsets:
    """Draws the goods and the number of buyers log-uniformly from their ranges."""

    def __init__(self, market: Market, goods: Any, n_buyers: Any) -> None:
        least, most = _checked_range("goods", goods, MAX_GOODS)
        if least > len(market.goods):
            raise ValueError(f"goods starts at {least}, but the table has {len(market.goods)}.")
        self.market, self.goods = market, (least, min(most, len(market.goods)))
        self.n_buyers = _checked_range("n_buyers", n_buyers, MAX_STEPS)
        present = np.flatnonzero(market.probabilities)
        if len(present) < 3:
            raise ValueError(
                "A family needs a table of 3 rows or more, to have one for each split."
            )
        rows = present[Stream("rows", "train", 0).order(len(present))]
        fifth = max(len(rows) // 5, 1)
        test, validation, train = map(np.sort, np.split(rows, [fifth, 2 * fifth]))
        self._rows = {"train": train, "validation": validation, "test": test}

    def __call__(self, split: str, number: int) -> Drawn:
        draw, market = Stream("table", split, number), self.market
        m, n = draw.size(*self.goods), draw.size(*self.n_buyers)
        rows = self._rows[split]
        # One buyer's favourite is always on offer, so that somebody comes.
        favourite = market.utilities[draw.one_of(rows)].argmax()
        others = draw.order(len(market.goods))
        goods = np.sort([favourite, *others[others != favourite][: m - 1]])
        u = market.utilities[np.ix_(rows, goods)]
        coming = u.any(axis=1)
        q = market.probabilities[rows[coming]]
        subset = Market(
            utilities=u[coming],
            budgets=market.budgets[rows[coming]],
            probabilities=q / q.sum(),
            supply=market.supply[goods],
            goods=[market.goods[j] for j in goods],
            utility=market.utility,
            rho=market.rho,
            name=f"{market.name} {split} {number}",
        )
        return subset, {"n_buyers": n}


def _checked_range(name: str, value: Any, limit: int) -> tuple[int, int]:
    ends = value if isinstance(value, list | tuple) else (value, value)
    if len(ends) != 2:
        raise ValueError(f"{name} must be a number or (least, most), not {value!r}.")
    least = count(name, ends[0], limit)
    return least, count(f"The upper end of {name}", ends[1], limit, least)
