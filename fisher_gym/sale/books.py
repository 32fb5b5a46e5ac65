"""How a record or a restock moves the stock and the clock, by the simulator's rules."""

import numpy as np

from fisher_gym.core.arrays import Bools, Floats
from fisher_gym.fisher.conditions.definition import Conditions
from fisher_gym.fisher.conditions.schedule import ARRIVES, KEPT, blank, schedule_of
from fisher_gym.fisher.selling import change_lots
from fisher_gym.sale.events import ROUNDING, Event, Terms
from fisher_gym.sale.plan import reviewed


class Books:
    """The books of a sale, for as long as its lots stay as they are."""

    def __init__(self, terms: Terms, conditions: Conditions) -> None:
        schedule = schedule_of(conditions)
        self._terms, self._starts, self._stages = terms, schedule.starts[0], schedule.lots[0]

    def recorded(self, event: Event) -> Event:
        """Return a record with the stock, the clock and the period that it leaves."""
        stock, offered = self._sold(event)
        periods, held = self._terms.periods, event.held + event.buyers
        # Single buyers fill a period one by one. A total is a period, whatever its length.
        if event.buyers > 1 or held >= periods[min(event.period, len(periods) - 1)]:
            event, held = event._replace(period=event.period + 1), 0
        served = event.served + event.buyers
        return reviewed(event._replace(served=served, stock=stock, offered=offered, held=held))

    def _sold(self, event: Event) -> tuple[Floats, Floats]:
        """Return the stock after a record, and which goods were on offer during it.

        A total does not say who came before a delivery or an expiry. It is spread evenly over
        its buyers, as far as the stock allows.
        """
        begin, end = event.served, event.served + event.buyers
        first, last = self._starts.searchsorted([begin, end], "right") - 1
        stages = self._stages[first : last + 1]
        lengths = np.diff(self._starts[first : last + 2].clip(begin, end))[:, None]
        buyers = lengths * (stages[:, ARRIVES] + stages[:, KEPT] > 0)
        arrivals = (lengths > 0) * stages[:, ARRIVES]
        offered = buyers.any(axis=0)
        self._check_offered(event.amounts, offered)

        stock, unsold = event.stock.copy(), event.amounts.copy()
        for i, stage in enumerate(stages):
            if i:
                change_lots(stage, stock, np.zeros(len(stock)))
            later = buyers[i + 1 :].sum(axis=0)
            taken = unsold
            if later.any():
                even = unsold * buyers[i] / np.maximum(buyers[i] + later, 1)
                left_later = stages[i + 1, KEPT] + arrivals[i + 1 :].sum(axis=0)
                wanted = np.maximum(even, unsold - left_later)
                taken = np.where(later > 0, np.minimum(wanted, stock.clip(min=0)), unsold)
            stock, unsold = self._settled(stock - taken, event), unsold - taken
        return stock, offered.astype(float)

    def _settled(self, stock: Floats, event: Event) -> Floats:
        """Return the stock without the rounding in a total, and refuse a sale past hard stock."""
        rounding = ROUNDING * event.amounts
        if self._terms.hard and (short := np.flatnonzero(stock < -rounding)).size:
            j = short[0]
            raise ValueError(
                f"The purchase of {event.amounts[j]:g} of good {self._terms.goods[j]!r} is "
                f"{-stock[j]:g} more than the hard stock allows. If more has come, restock first."
            )
        if event.buyers > 1:
            return np.where(np.abs(stock) <= rounding, 0.0, stock)
        return stock.clip(min=0) if self._terms.hard else stock

    def _check_offered(self, purchase: Floats, offered: Bools) -> None:
        if (absent := np.flatnonzero((purchase > 0) & ~offered)).size:
            raise ValueError(
                f"Good {self._terms.goods[absent[0]]!r} is not on offer, since its stock has "
                "expired or has yet to arrive. If some has come, restock first."
            )


def restocked(event: Event) -> Event:
    """Return a restock with the stock that it leaves."""
    stock = event.stock.copy()
    stage = blank(1, len(stock)).lots[0, 0]
    stage[ARRIVES] = event.amounts  # a blank stage lets nothing expire
    change_lots(stage, stock, np.zeros(len(stock)))
    return event.revising()._replace(stock=stock)
