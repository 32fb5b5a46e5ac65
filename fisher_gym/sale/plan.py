"""The lots and the buyers that a sale counts on, as its events have revised them."""

import math
from typing import Any

import numpy as np

from fisher_gym.core.limits import MAX_STEPS, count
from fisher_gym.fisher.conditions.definition import Conditions
from fisher_gym.fisher.conditions.keywords import MAX_LOTS
from fisher_gym.sale.events import DELIVERY, Event, Terms

_NEVER = 3 * MAX_STEPS  # later than any lot can expire
_MORE, _FEWEST_MORE = 0.2, 10  # buyers that are assumed to follow, once all who were expected came


def open_ended(terms: Terms, arrivals: list[Event]) -> Conditions:
    """Return the sale's lots, planned or not, for any number of buyers who may come."""
    lots = {t: np.array(amounts) for t, amounts in terms.lots}
    planned = [t for t in lots if t > 0]
    for event in arrivals:
        if event.kind == DELIVERY:
            replaced = next((t for t in planned if t > event.served), None)
            if replaced is None:
                raise ValueError(
                    "No planned delivery is still to come. Those that were due are in the stock "
                    "already, so restock only what came besides, as unplanned."
                )
            planned.remove(replaced)
            del lots[replaced]
        # Stock that never expires needs no lot of its own, which some policies would refuse.
        t = event.served if terms.shelf_life else 0
        lots[t] = lots.get(t, 0) + event.amounts
    count("The number of lots", len(lots), MAX_LOTS + 1, way="Start a new sale.")
    times = tuple(sorted(lots))
    amounts = tuple(tuple(lots[t].tolist()) for t in times)
    return Conditions(_NEVER, _NEVER, tuple(terms.periods), times, amounts, terms.shelf_life)


def revised_keywords(conditions: Conditions, event: Event) -> dict[str, Any]:
    """Return the keywords of the env in which all that is known now was known from the start."""
    (_, opening), *later = zip(conditions.times, conditions.amounts, strict=True)
    return {
        "n_buyers": (event.fewest, event.most),
        "price_period": conditions.periods,
        "capacity": opening,
        "deliveries": [(t, amounts) for t, amounts in later if t < event.most],
    }


def reviewed(event: Event) -> Event:
    """Return a record with more buyers expected, if it has used up those who were.

    A policy sells off its stock to the last buyers that it expects. So a guess is raised again
    when only half of its buyers have come.
    """
    if event.served < event.review:
        return event
    more = max(math.ceil(_MORE * event.served), _FEWEST_MORE)
    most = count("The number of buyers", event.served + more, MAX_STEPS)
    return event.revising()._replace(fewest=most, most=most, review=event.served + more // 2)
