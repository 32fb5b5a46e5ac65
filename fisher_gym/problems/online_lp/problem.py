"""The online linear program: its market, its keywords and its offline program."""

import os
from pathlib import Path
from typing import Any, ClassVar

from fisher_gym.core.arrays import Floats, Ints
from fisher_gym.core.instance import Fields
from fisher_gym.core.validation import Axis, checked, checked_columns, distinct_names
from fisher_gym.problems.bid_price.market import BidPriceMarket
from fisher_gym.problems.bid_price.problem import BidPriceProblem
from fisher_gym.problems.online_lp.presets import PRESETS
from fisher_gym.problems.packing import Packing, solve_packing


class Orders(BidPriceMarket):
    """Orders, each a bid for a bundle, and either a `supply` per order or a total `capacity`."""

    presets = PRESETS
    table_reader = "fisher_gym.problems.bid_price.tables:order_fields"

    def __init__(
        self,
        bids: Any,
        bundles: Any,
        supply: Any = None,
        capacity: Any = None,
        probabilities: Any = None,
        counts: Any = None,
        resources: Any = None,
        name: str = "orders",
    ) -> None:
        self.name, self.bids = str(name), checked("bids", bids, Axis("order"))
        bundles = checked_columns("bundles", bundles, Axis("order", len(self.bids)), "resource")
        self.resources = distinct_names("resource", resources, bundles.shape[1])
        self.values, self.bundles = self.bids[:, None], bundles[:, None]  # one option each
        super().__init__(supply, capacity, probabilities, counts)

    def offline(self, rows: Ints, counts: Floats, capacity: Floats) -> Packing:
        found = solve_packing(self.bids[rows], self.bundles[rows].squeeze(axis=1), capacity, counts)
        return found._replace(x=found.x[:, None])

    def _fields(self) -> Fields:
        return super()._fields() | {"bundles": self.bundles.squeeze(axis=1)}


class OnlineLP(BidPriceProblem):
    """An order is filled if its bid exceeds the posted price of its bundle, and the bundle fits.

    Actions:
        A price for each resource, clipped to a box that runs from 0 to where no order is filled.

    Observations:
        Each resource's remaining stock, and then the number of orders served.

    Rewards:
        The bid of the order, if it is filled. A bid that ties with its price is not.

    Start and end:
        An episode starts with the full capacity, and terminates after `horizon` orders.

    Info:
        Whether the order was `filled`, the `purchase`, and the `prices` as applied.

    Args:
        market: A preset's name, a table, an OR-Library file, a JSON or TOML file or a plain dict.
        horizon: The number of orders: by default 200 under `"iid"`, or else every row.
        capacity: Each resource's total, in place of the market's.
        arrivals: `"iid"` or `"random-order"`. By default, random order for a market that gives a
            total capacity, and otherwise i.i.d.
        replay: Serve the market's rows in their recorded order.
        instance: Which problem of an OR-Library file, counting from 0.
        reveal: Put the `bid` and `bundle` of the order just served in `info`.
        read: How to read a table, as a dict of `Market.load`'s options.
    """

    env_id = "OnlineLP-v0"
    default_policies = ("one-time", "dynamic", "resolve", "dual-gradient")
    told: ClassVar = {
        "purchases": ("purchase", "prices"),
        "past buyers": ("purchase", "prices", "bid", "bundle"),
    }
    choice = "filled"

    def __init__(
        self,
        market: Any = "default",
        horizon: int | None = None,
        capacity: Any = None,
        arrivals: str | None = None,
        replay: bool = False,
        instance: int | None = None,
        reveal: bool = False,
        read: dict[str, Any] | None = None,
    ) -> None:
        orders = Orders.load(_unpacked(market, instance, bool(read)), **read or {})
        revealed = {"bid": None, "bundle": len(orders.resources)}
        super().__init__(orders, horizon, capacity, arrivals, replay, revealed, reveal)


def _unpacked(market: Any, instance: int | None, as_table: bool) -> Any:
    """Return the chosen problem of an OR-Library file, and any other market as it is."""
    if not as_table and isinstance(market, str | os.PathLike) and Orders.is_table(market):
        from fisher_gym.problems.online_lp.orlib import is_orlib, orlib_fields

        if is_orlib(Path(market)):
            return orlib_fields(Path(market), instance)
    if instance not in (None, 0):
        Orders.load(market)  # a missing file is the likelier fault
        raise ValueError("This market is a single instance. Only OR-Library files hold several.")
    return market
