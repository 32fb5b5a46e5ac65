"""`Sale`: what a seller calls. Only an entry imports the market's and the policy's code."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fisher_gym.core.arrays import Floats
from fisher_gym.core.limits import MAX_STEPS, count, flag
from fisher_gym.fisher.conditions.keywords import buyer_range
from fisher_gym.sale import reports
from fisher_gym.sale.entries import (
    checked_amounts,
    checked_id,
    checked_prices,
    is_repeat,
    warn_of_overselling,
)
from fisher_gym.sale.events import DELIVERY, EXPECT, RECORD, RESTOCK, START, Event
from fisher_gym.sale.file import SaleFile, check_free, create, opened

if TYPE_CHECKING:
    from fisher_gym.sale.clerk import Clerk

Id = str | int | None


class Sale:
    """A policy that prices a real sale from day to day, with all of its state in one file.

    Make one with `create`, and come back to it with `open`. Each entry is on disk when its call
    returns, and one that raises an error changes nothing. There is nothing to close.

    An entry can carry an `id`, such as a receipt's number. Entering it again then changes nothing
    and returns `False`, and using the id for different contents is an error.

    Attributes:
        path: The sale's file.
        goods: The goods' names, in the order that lists of amounts follow.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        with opened(self.path) as file:
            self.goods = tuple(file.terms.goods)
        self._posted: Floats | None = None
        self._clerk: Clerk | None = None

    @classmethod
    def create(
        cls, path: str | os.PathLike[str], market: Any, policy: Any = "guarded", **keywords: Any
    ) -> Self:
        """Start a sale in a new file, which takes a copy of the market and of a saved agent.

        Args:
            path: The file to write. One that holds anything is refused.
            market: A preset's name, a path, a `Market`, a DataFrame or a plain dict.
            policy: A name, such as `"pacing:k=5"` or `"guarded:tuned"`, or an agent or its folder.
            **keywords: Those of `FisherMarket-v0`, such as `n_buyers`, `capacity` and `stock`.
        """
        from fisher_gym.sale.clerk import opening

        path = Path(path).absolute()
        check_free(path)  # before any tuning
        create(path, *opening(policy, {"market": market, **keywords}))
        return cls(path)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Return the sale in a file."""
        return cls(path)

    def prices(self) -> pd.Series:
        """Return the prices to post, by good. They stay the same until the next entry."""
        with opened(self.path) as file:
            self._posted = prices = file.last().prices
        return pd.Series(prices.copy(), reports.by_good(list(self.goods)), name="price")

    def record(self, purchase: Any, buyers: int = 1, id: Id = None, prices: Any = None) -> bool:
        """Enter what one buyer took, or the total of several. Return whether it was new.

        Args:
            purchase: Amounts in the goods' order, or by name, where a good left out counts as 0.
            buyers: How many buyers that stands for, with those who took nothing.
            id: A name for this entry, which makes it safe to repeat.
            prices: What was charged, in order or by name. For a good left out, it is what this
                object's `prices` returned, even if another process has entered something since.
                If that was not called after this object's last entry, it is the current price.
        """
        id, buyers = checked_id(id), count("buyers", buyers, MAX_STEPS)
        with opened(self.path, writing=True) as file:
            amounts = checked_amounts("purchase", purchase, file.terms)
            earlier, event = file.with_id(id), file.last().followed_by(RECORD, id)
            paid = event.prices if self._posted is None else self._posted
            if earlier and earlier.kind == RECORD:  # a repeat was made at the first one's prices
                paid = earlier.paid
            if prices is not None:
                paid = checked_prices(prices, file.terms, paid)
            if is_repeat(earlier, kind=RECORD, amounts=amounts, buyers=buyers, paid=paid):
                return False
            self._enter(file, event._replace(buyers=buyers, amounts=amounts, paid=paid))
            entered = file.last()
        self._posted = None
        warn_of_overselling(entered, self.goods)
        return True

    def restock(self, amounts: Any, id: Id = None, planned: bool = False) -> bool:
        """Add stock that has come besides the planned deliveries. Return whether it was new.

        A planned delivery adds itself when its number of buyers has been served.

        Args:
            amounts: What came, in the form of a purchase. A shelf life counts from now.
            id: A name for this entry, which makes it safe to repeat.
            planned: This is the next planned delivery, come early. It then leaves the plan.
        """
        id, kind = checked_id(id), DELIVERY if flag("planned", planned) else RESTOCK
        with opened(self.path, writing=True) as file:
            amounts = checked_amounts("amounts", amounts, file.terms)
            if is_repeat(file.with_id(id), kind=kind, amounts=amounts):
                return False
            self._enter(file, file.last().followed_by(kind, id)._replace(amounts=amounts))
        self._posted = None
        return True

    def expect(self, n_buyers: int | tuple[int, int]) -> None:
        """Revise the number of buyers, or its `(low, high)` range, counting those who have come."""
        fewest, most = buyer_range(n_buyers)
        with opened(self.path, writing=True) as file:
            event = file.last().followed_by(EXPECT, None).revising()
            if most <= event.served:
                raise ValueError(
                    f"{event.served:,} buyers have come already, and the number to expect includes "
                    f"them. For {most:,} more, expect {event.served + most:,}."
                )
            self._enter(file, event._replace(fewest=fewest, most=most, review=most))
        self._posted = None

    def undo(self) -> dict[str, Any]:
        """Take back the latest entry, which frees its id, and return what it was."""
        with opened(self.path, writing=True) as file:
            event = file.last()
            if event.kind == START:
                raise ValueError("There is nothing to undo: the sale is as it started.")
            file.remove(event)
        self._posted = None
        entry: dict[str, Any] = {"kind": event.kind, "id": event.id, "time": event.time}
        if event.kind == EXPECT:
            return entry | {"expected": [event.fewest, event.most]}
        entry["amounts"] = dict(zip(self.goods, event.amounts.tolist(), strict=True))
        if event.kind == RECORD:
            entry["buyers"] = event.buyers
            entry["prices"] = dict(zip(self.goods, event.paid.tolist(), strict=True))
        return entry

    def status(self) -> pd.DataFrame:
        """Return a row per good, with its `stock`, `price`, `pace` and how long it `lasts`.

        `pace` is what each of the last 100 or so buyers took on average, and at first the supply
        per buyer. `lasts` is the number of buyers after whom the stock on hand is sold or expired
        at that pace. The table's `attrs` hold the `policy`, the buyers `served`, the range that
        is `expected`, whether the sale `guessed` that range, and the `deliveries` still planned.
        """
        with opened(self.path) as file:
            table = reports.status(file)
        self._posted = table["price"].to_numpy(copy=True)
        return table

    def log(self) -> pd.DataFrame:
        """Return a row per record, with its prices, purchase and stock, as `Market.fit` reads."""
        with opened(self.path) as file:
            return reports.log(file)

    def _enter(self, file: SaleFile, event: Event) -> None:
        from fisher_gym.sale.clerk import Clerk

        if self._clerk is None or not self._clerk.start.same_as(file.event(0)):
            self._clerk = Clerk(file)
        self._clerk.enter(file, event)

    def __repr__(self) -> str:
        return f"Sale.open({str(self.path)!r})"
