"""Brings a sale's policy up to date with its events, and asks it for prices.

The policy is shown the same steps as in an env. Its memory is kept in the file now and then, only
to save time: without that, the events give the same memory again.
"""

import logging
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fisher_baselines import DualGradient, PacingPricing
from fisher_gym.core.arrays import Floats
from fisher_gym.core.policy import Policy
from fisher_gym.fisher.conditions.definition import Conditions
from fisher_gym.sale.definition import Definition
from fisher_gym.sale.events import RECORD, Event
from fisher_gym.sale.file import SaleFile
from fisher_gym.sale.memory import Memories
from fisher_gym.sale.plan import revised_keywords

KEPT_EVERY = 32  # events
RECALLED = 500  # records that a remade policy sees singly, and totals that hold the earlier ones

_log = logging.getLogger(__name__)


class _Step(NamedTuple):
    """Where some records left the sale, and what they took at what prices."""

    stock: Floats
    served: int
    purchase: Floats | None = None
    prices: Floats | None = None


class Pricer:
    """The sale's policy, made for the plan that one event set."""

    def __init__(self, definition: Definition, conditions: Conditions, plan: Event) -> None:
        problem = definition.problem(revised_keywords(conditions, plan) if plan.number else {})
        try:
            policy = definition.policy(problem)
        except ValueError as refusal:
            if not plan.number:
                raise
            # What has happened must be recorded, whatever the policy makes of it.
            _log.warning(f"The policy refuses the revised sale, so pacing prices it. {refusal}")
            policy = PacingPricing(problem)
        self._plan, self._setting = plan, problem.constants
        self._told = policy.knows == "purchases"
        self._memories = Memories(policy, self._warm_up)
        self._latest: tuple[Event, Policy] | None = None

    def opening(self) -> Event:
        """Return the start of the sale with its prices."""
        return self._plan._replace(prices=self._recalled([self._plan])[1])

    def priced(self, file: SaleFile, event: Event) -> Event:
        """Return the event that is to follow the file's last, with the prices that it leads to."""
        if event.held:
            return event
        if event.number == event.plan:
            running, prices = self._recalled([*self._history(file, event.number), event])
        else:
            since, running = self._resumed(file, event.number)
            for records in _periods([*file.events(since + 1, event.number), event]):
                prices = self._shown(running, _step(records))
        event = event._replace(prices=prices)
        self._keep(file, event, running)
        self._latest = event, running
        return event

    def _history(self, file: SaleFile, stop: int) -> list[Event]:
        return file.events(0, stop) if self._told else []

    def _resumed(self, file: SaleFile, stop: int) -> tuple[int, Policy]:
        """Return the latest memory that can be had, and the number of the event that it follows."""
        latest, self._latest = self._latest, None
        kept = [number for number in file.remembered() if number >= self._plan.number]
        if latest and max(kept, default=0) <= latest[0].number < stop:
            event, running = latest
            if event.same_as(file.event(event.number)):
                return event.number, running
        for number in reversed(kept):
            if loaded := self._memories.load(file.memory(number)):
                return number, loaded
            file.forget(number)
        plan = self._plan
        return plan.number, self._recalled([*self._history(file, plan.number), plan])[0]

    def _recalled(self, events: list[Event]) -> tuple[Policy, Floats]:
        """Return a new copy of the policy that has seen the records so far, and its prices."""
        records = [event for event in events if event.kind == RECORD and self._told]
        steps = [_Step(events[0].stock, 0), *map(_step, _thinned(records))]
        steps[-1] = steps[-1]._replace(stock=events[-1].stock, served=events[-1].served)
        running = self._memories.started()
        prices = self._shown(running, steps[0])
        for step in steps[1:]:
            # A gradient rule corrects its own prices. If the buyers did not answer those, it
            # would make the same correction again at every step.
            answered = _bought_at(prices, step) if isinstance(running, DualGradient) else step
            prices = self._shown(running, answered)
        return running, prices

    def _shown(self, running: Policy, step: _Step) -> Floats:
        """Show the policy a step, and return its prices as the env would apply them."""
        s, info = self._setting, {}
        if self._told and step.purchase is not None and step.prices is not None:
            paid = step.prices.clip(s.low, s.high)
            info = {"purchase": step.purchase[None].copy(), "prices": paid[None]}
        prices = np.reshape(running.price(np.append(step.stock, step.served)[None], info), s.m)
        if not np.isfinite(prices).all():
            raise ValueError("The policy finds no prices after this entry. Check its amounts.")
        return prices.astype(float).clip(s.low, s.high)

    def _warm_up(self, running: Policy) -> None:
        s = self._setting
        prices = self._shown(running, _Step(s.opening, 0))
        self._shown(running, _Step(s.opening, 1, s.d, prices))

    def _keep(self, file: SaleFile, event: Event, running: Policy) -> None:
        """Keep the memory if it is time to, and thin out the older ones.

        No gap is longer than its age, so the file holds few of them, and going on after `k`
        events were undone takes about `k` steps.
        """
        kept = file.remembered()
        due = event.number == event.plan or event.number >= max(kept, default=0) + KEPT_EVERY
        if not (due and event.served) or (data := self._memories.dump(running)) is None:
            return
        file.remember(event.number, data)
        newer = event.number
        for older, number in reversed(list(zip([0, *kept], kept, strict=False))):
            if newer - older <= event.number - newer:
                file.forget(number)
            else:
                newer = number


def _periods(records: list[Event]) -> Iterator[list[Event]]:
    """Yield the records of each price period."""
    begin = 0
    for end, record in enumerate(records, 1):
        if not record.held:
            yield records[begin:end]
            begin = end


def _thinned(records: list[Event]) -> list[list[Event]]:
    """Return the latest records singly, after the earlier ones in runs of equal length."""
    earlier, latest = records[:-RECALLED], records[-RECALLED:]
    length = max(math.ceil(len(earlier) / RECALLED), 1)
    runs = [earlier[i : i + length] for i in range(0, len(earlier), length)]
    return runs + [[record] for record in latest]


def _step(records: list[Event]) -> _Step:
    """Return some records as one total. Where prices differed, it keeps the money spent."""
    amounts, paid = np.array([r.amounts for r in records]), np.array([r.paid for r in records])
    purchase, differed = amounts.sum(axis=0), (paid != paid[-1]).any(axis=0)
    spent = (amounts * paid).sum(axis=0)
    prices = np.divide(spent, purchase, out=paid[-1].copy(), where=differed & (purchase > 0))
    return _Step(records[-1].stock, records[-1].served, purchase, prices)


def _bought_at(prices: Floats, step: _Step) -> _Step:
    """Return a step in which the same money was spent on each good, at other prices."""
    assert step.purchase is not None
    assert step.prices is not None
    return step._replace(purchase=step.purchase * step.prices / prices, prices=prices)
