"""A log of prices and purchases, once it has been read and checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.core.limits import MAX_GOODS, MAX_ROWS, count

MAX_LOG_CELLS = 100_000_000
_LARGEST = 1e15  # so that budgets and utilities stay within a market's range
_ROUNDING = 1e-9
_MOST_BUYERS = 1e12  # in one record
_FEWEST_SUMMED = 10  # purchases; fewer may add up to another by chance


@dataclass(frozen=True, eq=False)
class Log:
    """What was offered and taken. The arrays have a row per record and a column per good.

    Attributes:
        goods: The goods' names.
        prices: NaN where a good was not on offer, because it had no price or was sold out.
        spent: The money that was spent on each good.
        ran_out: Whether the record took the last of a good.
        buyers: How many buyers each record stands for.
        whole: Whether every purchase is a whole number.
    """

    goods: tuple[str, ...]
    prices: Floats
    spent: Floats
    ran_out: Bools
    buyers: Floats
    whole: bool

    @cached_property
    def offered(self) -> Bools:
        return ~np.isnan(self.prices)

    @cached_property
    def paid(self) -> Floats:
        """The money that each record brought in."""
        return self.spent.sum(axis=1)

    @cached_property
    def known(self) -> Bools:
        """Whether each good was ever on offer."""
        return np.asarray(self.offered.any(axis=0))

    @cached_property
    def usual_prices(self) -> Floats:
        """Each good's geometric mean price, or 1 if it never had one."""
        total = np.log(self.prices).sum(axis=0, where=self.offered)
        return np.exp(total / np.maximum(self.offered.sum(axis=0), 1))

    def only(self, rows: Any) -> "Log":
        """Return the log of some of the records."""
        arrays = ("prices", "spent", "ran_out", "buyers")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


def checked_log(
    goods: Sequence[str],
    prices: Floats,
    purchases: Floats,
    buyers: Floats,
    stock: Floats | None,
    place: Callable[[int], str],
) -> Log:
    """Return the log of arrays that hold NaN for a blank. `place` names a record in an error."""
    check_size(*prices.shape)
    check_amounts(prices, purchases, lambda row, j: (place(row), goods[j]))
    bought = purchases > 0
    _check_buyers(buyers, np.asarray(bought.any(axis=1)), place)
    _check_no_sums(purchases, bought, place)

    offered, ran_out = prices > 0, np.zeros(prices.shape, bool)
    whole = not (purchases[bought] % 1).any()
    if stock is not None:
        stock = np.floor(stock) if whole else stock
        # The stock of a good that went on selling when none was left stopped nobody.
        binding = ~(bought & (stock <= 0)).any(axis=0)
        offered &= ~(binding & (stock <= 0))
        ran_out = binding & bought & np.isclose(purchases, stock, rtol=_ROUNDING, atol=0)
    spent = np.multiply(prices, purchases, out=np.zeros(prices.shape), where=bought)
    log = Log(tuple(goods), np.where(offered, prices, np.nan), spent, ran_out, buyers, whole)
    telling = (buyers > 0) & offered.any(axis=1)  # a closed shop says nothing of its buyers
    return log if telling.all() else log.only(telling)


def check_size(records: int, goods: int) -> None:
    """Refuse a log that is past the limits."""
    fewer = "Choose fewer goods with --read goods=a,b (in Python, goods=), or fewer records."
    count("The number of goods", goods, MAX_GOODS, least=0, way=fewer)
    count("The number of records", records, MAX_ROWS, least=0)
    count("The number of records times goods", records * goods, MAX_LOG_CELLS, least=0, way=fewer)


def check_amounts(
    prices: Floats, purchases: Floats, where: Callable[[int, int], tuple[str, str]]
) -> None:
    """Refuse numbers that no sale could have. `where` gives an entry's place and its good."""

    def refuse(wrong: Bools, amounts: Floats, fault: str) -> None:
        if wrong.any():
            row, j = map(int, np.unravel_index(wrong.argmax(), wrong.shape))
            place, good = where(row, j)
            raise ValueError(f"{place}: {fault.format(good, amounts[row, j])}")

    for role, amounts in {"price": prices, "purchase": purchases}.items():
        refuse(amounts < 0, amounts, f"the {role} of {{!r}} is negative ({{:g}}). Remove refunds.")
        refuse(amounts > _LARGEST, amounts, f"the {role} of {{!r}} is {{:g}}, above {_LARGEST:g}.")
    tiny = (prices > 0) & (prices < 1 / _LARGEST)
    refuse(tiny, prices, f"the price of {{!r}} is {{:g}}, below {1 / _LARGEST:g}.")
    fault = "{!r} has a purchase of {:g} but no price above 0. Give it one, or remove the purchase."
    refuse((purchases > 0) & ~(prices > 0), purchases, fault)


def _check_no_sums(purchases: Floats, bought: Bools, place: Callable[[int], str]) -> None:
    """Refuse a spreadsheet's row of sums, which holds half of every column with itself counted."""
    halves = purchases.sum(axis=0, where=bought) / 2
    row = int(np.nanargmax(purchases[:, halves.argmax()]))
    others = np.count_nonzero(bought) - np.count_nonzero(bought[row])
    own = np.where(bought[row], purchases[row], 0)
    if others >= _FEWEST_SUMMED and np.allclose(own, halves, rtol=1e-4, atol=0):
        raise ValueError(
            f"{place(row)}: the purchases are the sums of all the others. Remove this row."
        )


def _check_buyers(buyers: Floats, bought: Bools, place: Callable[[int], str]) -> None:
    usable = (buyers >= 1) & (buyers <= _MOST_BUYERS) | (buyers == 0) & ~bought
    if not usable.all():
        row = int(usable.argmin())
        given = "blank" if np.isnan(buyers[row]) else f"{buyers[row]:g}"
        raise ValueError(
            f"{place(row)}: the number of buyers is {given}. Use a number from 1 to "
            f"{_MOST_BUYERS:g}, or 0 if nobody came and nothing was bought."
        )
    if not bought.any():
        raise ValueError("The log holds no purchase, so it says nothing of what buyers want.")
