"""Arms, from users' tables."""

import re
from typing import Any

from fisher_gym.core.tables import Layout, Table, read_as
from fisher_gym.core.tables.headings import COSTS, STOCK, WEIGHTS

_NEEDS = (
    "A table of arms needs a column 'reward' (or 'reward NAME' per party) and one per resource."
)
_ROLES = {"reward": r"rewards?(\d+|[ :.].*)?"}
_UNLIKELY = "|".join([".*(reward|payoff).*", *WEIGHTS.values()])
_ARMS = Layout("arm", "resource", _ROLES, "reward", "amounts", _NEEDS, _UNLIKELY)


def arm_fields(source: Any, **how: Any) -> dict[str, Any]:
    """Return the fields of a table with a row per arm."""
    return read_as(_ARMS, source, how, _fields)


def _fields(table: Table) -> dict[str, Any]:
    paying, using = table.having("reward"), table.having(None)
    if not using:
        raise ValueError(f"{table.place()} has no resource.")
    way = "Give each resource's total as the capacity (--capacity)."
    table.refuse_rows(f"{STOCK}|{COSTS}", "arm", way, blank=paying)
    table.require(table.values <= 1, "Give a chance from 0 to 1.")
    return {
        "rewards": table.values[:, paying],
        "consumption": table.values[:, using],
        "arms": table.rows,
        "parties": [
            re.sub(r"(?i)^rewards?[ _:.-]+(?=[^ (\[])", "", n) for n in table.names(paying)
        ],
        "resources": table.names(using),
    }
