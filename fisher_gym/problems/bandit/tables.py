"""Arms, from users' tables."""

import re

from fisher_gym.core.instance import Fields
from fisher_gym.core.tables import Source
from fisher_gym.core.tables.header import bare
from fisher_gym.fisher.market_table import check_lookalikes
from fisher_gym.problems.tables import check_rows, headings, read_named

_REWARD = re.compile(r"rewards?(?:\d+| ?[(\[].*|[ _:.-]+(.+))?", re.IGNORECASE)
_NO_RESOURCE = re.compile(r".*(reward|payoff).*|counts?|probability|probabilities")
_COLUMNS = "a column named 'reward' (or 'reward NAME' for each party), and a column per resource"


def arm_fields(source: Source) -> Fields:
    """Return the fields of a table with a row per arm."""
    table, cells = read_named(source, "arm", ["reward"])
    found = [_REWARD.fullmatch(name) for name in table.columns]
    paying = [j for j, match in enumerate(found) if match]
    using = [j for j, match in enumerate(found) if not match]
    if not paying or not using:
        raise ValueError(f"{table.place()} needs {_COLUMNS}. {headings(cells)}")
    for j in using:
        if _NO_RESOURCE.fullmatch(bare(table.columns[j])):
            raise ValueError(
                f"{table.place(column=j)} would be read as a resource. Rename or remove it: a "
                f"table of arms has {_COLUMNS}."
            )
    way = "Remove a row of stock, and give each resource's total as the capacity (--capacity)."
    check_rows(table, cells, "arm", way, paying)
    check_lookalikes(table, list(range(len(table.columns))), "resource")
    table.require((table.values >= 0) & (table.values <= 1), "Give a chance from 0 to 1.")
    return {
        "rewards": table.values[:, paying],
        "consumption": table.values[:, using],
        "arms": table.rows,
        "parties": [match[1] or match[0] for match in found if match],
        "resources": [table.columns[j] for j in using],
    }
