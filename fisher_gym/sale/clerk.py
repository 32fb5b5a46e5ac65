"""Enters events into a sale's file: first into the books, and then past the policy."""

from functools import cached_property
from typing import Any

import numpy as np

from fisher_gym.fisher.conditions.keywords import buyer_range
from fisher_gym.sale.books import Books, restocked
from fisher_gym.sale.definition import Definition, parts_of
from fisher_gym.sale.events import DELIVERY, RECORD, RESTOCK, Event
from fisher_gym.sale.file import SaleFile
from fisher_gym.sale.plan import open_ended
from fisher_gym.sale.pricer import Pricer


def opening(policy: Any, keywords: dict[str, Any]) -> tuple[dict[str, bytes], Event]:
    """Return the parts and the first event of a new sale."""
    parts = parts_of(policy, keywords)
    definition = Definition(parts.__getitem__)
    _, stock = definition.terms.lots[0]
    start = Event.start(np.array(stock), *buyer_range(definition.keywords["n_buyers"]))
    return parts, _Plan(definition, [], start).pricer.opening()


class _Plan:
    """The books and the policy, from one event that revised the sale until the next."""

    def __init__(self, definition: Definition, arrivals: list[Event], event: Event) -> None:
        self.event, self._definition = event, definition
        self._conditions = open_ended(definition.terms, arrivals)

    @cached_property
    def books(self) -> Books:
        return Books(self._definition.terms, self._conditions)

    @cached_property
    def pricer(self) -> Pricer:
        return Pricer(self._definition, self._conditions, self.event)


class Clerk:
    """Enters events. It keeps what is slow to make, for as long as the file agrees with it."""

    def __init__(self, file: SaleFile) -> None:
        self.start, self._definition = file.event(0), Definition(file.part)
        self._plan = _Plan(self._definition, [], self.start)

    def enter(self, file: SaleFile, event: Event) -> None:
        """Work out where an event leaves the sale, and store it."""
        if event.kind == RECORD:
            event = self._current(file, event).books.recorded(event)
        elif event.kind in (RESTOCK, DELIVERY):
            event = restocked(event)
        if event.plan != event.number:
            file.add(self._current(file, event).pricer.priced(file, event))
            return
        arrived = [event] if event.kind in (RESTOCK, DELIVERY) else []
        self._plan = _Plan(self._definition, file.arrivals() + arrived, event)
        self._plan.event = event = self._plan.pricer.priced(file, event)
        file.add(event)

    def _current(self, file: SaleFile, event: Event) -> _Plan:
        revision = file.event(event.plan)
        if not revision.same_as(self._plan.event):
            self._plan = _Plan(self._definition, file.arrivals(), revision)
        return self._plan
