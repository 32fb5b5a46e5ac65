"""What a sale's file holds: the terms that it started with, and its events since."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from fisher_gym.core.arrays import Floats

# `DELIVERY` is a restock that takes the place of the next planned delivery.
START, RECORD, RESTOCK, DELIVERY, EXPECT = "start", "record", "restock", "delivery", "expect"
ROUNDING = 1e-9  # of a purchase: a shortage this small is no shortage


class Terms(NamedTuple):
    """What the books need to know of a sale, in JSON's types. The market is stored apart.

    Attributes:
        policy: The policy's name with its parameters, or the folder that an agent came from.
        periods: How many buyers each price serves, in turn. The last length repeats.
        lots: `[t, amounts]` for the opening stock and for each planned delivery.
    """

    goods: list[str]
    policy: str
    hard: bool
    whole: bool
    periods: list[int]
    lots: list[tuple[int, list[float]]]
    shelf_life: int | None


class Event(NamedTuple):
    """One thing that happened, and where it left the sale. Arrays have an entry per good.

    Attributes:
        number: Its place in the sale. The start is 0.
        buyers: How many buyers a record stands for.
        amounts: What was taken, or what arrived.
        paid: The prices at which it was taken.
        offered: 1 for a good that was on offer to any of those buyers, and otherwise 0.
        served: The buyers so far. This field and the later ones are as they stood afterwards.
        prices: The prices to post.
        fewest: With `most`, the number of buyers that is expected in all.
        review: The number served at which that expectation must be raised.
        period: How many price periods have ended.
        held: How many buyers the current prices have served.
        plan: The number of the last event that changed the lots or the expectation.
    """

    number: int
    time: str
    kind: str
    id: str | None
    buyers: int
    amounts: Floats
    paid: Floats
    offered: Floats
    served: int
    stock: Floats
    prices: Floats
    fewest: int
    most: int
    review: int
    period: int
    held: int
    plan: int

    @classmethod
    def start(cls, opening: Floats, fewest: int, most: int) -> "Event":
        """Return the first event of a sale, still without its prices."""
        zeros = np.zeros(len(opening))
        return cls(
            number=0,
            time=_now(),
            kind=START,
            id=None,
            buyers=0,
            amounts=opening,
            paid=zeros,
            offered=zeros,
            served=0,
            stock=opening,
            prices=zeros,
            fewest=fewest,
            most=most,
            review=most,
            period=0,
            held=0,
            plan=0,
        )

    def followed_by(self, kind: str, id: str | None) -> "Event":
        """Return the next event, in which nothing has happened yet."""
        zeros = np.zeros(len(self.stock))
        blank = self._replace(buyers=0, amounts=zeros, paid=zeros, offered=zeros)
        return blank._replace(number=self.number + 1, time=_now(), kind=kind, id=id)

    def revising(self) -> "Event":
        """Return this event as one after which the policy is made again, and sets new prices."""
        return self._replace(plan=self.number, held=0)

    def same_as(self, other: "Event") -> bool:
        """Return whether both are one event, and not one that was undone and its successor."""
        pairs: Iterable[tuple[Any, Any]] = zip(self, other, strict=True)
        return all(np.array_equal(mine, theirs) for mine, theirs in pairs)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
