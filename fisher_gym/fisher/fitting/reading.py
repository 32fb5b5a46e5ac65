"""A log from a file or a DataFrame, as a sale exports it or as a seller keeps it."""

import logging
from collections.abc import Mapping
from typing import Any

from fisher_gym.core.formatting import counted, printable
from fisher_gym.core.tables.cells import listed
from fisher_gym.core.tables.files import Source, read_cells
from fisher_gym.core.tables.how import How
from fisher_gym.core.tables.roles import without_ignored
from fisher_gym.fisher.fitting.columns import buyers_column
from fisher_gym.fisher.fitting.log import Log
from fisher_gym.fisher.fitting.long import is_long, long_log
from fisher_gym.fisher.fitting.wide import wide_log

_log = logging.getLogger(__name__)


def read_log(source: Source, buyers: Any, options: Mapping[str, Any]) -> Log:
    """Return the log in a table. `buyers` is a number, one for each record, or a heading."""
    how = How.of(options)
    if how.budget is not None or how.drop_empty:
        raise ValueError("The options budget and drop_empty have no meaning in reading a log.")

    def read() -> tuple[Log, str]:
        everything = read_cells(source, how)
        cells = without_ignored(everything, how)
        layout = long_log if is_long(cells, how) else wide_log
        log, used, remark = layout(cells, how, buyers_column(cells, buyers) or buyers)
        names = {column.name for column in used}
        if unused := [c.name for c in everything.columns if c.name and c.name not in names]:
            how.left_out.append(listed(unused, 20))
        goods = f"{counted(len(log.goods), 'good')} ({listed(log.goods, 12)})"
        left_out = "; ".join(how.left_out) or "nothing"
        size = counted(len(log.buyers), "record")
        return log, f"Read {cells.source}: {size}, {goods}. Left out {left_out}. {remark}".rstrip()

    log, summary = how.settled(source, read)
    _log.info(printable(summary))
    return log
