"""A market's fields from a `.npz` or `.mtx` file, with a row per buyer and a column per good."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from fisher_gym.core.formatting import counted, printable
from fisher_gym.core.sparse_arrays import read_matrix
from fisher_gym.core.tables.how import How, option

_log = logging.getLogger(__name__)


def matrix_fields(path: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Return `Market`'s keyword arguments. What is kept is named by its place in the file."""
    how = How.of(options)
    if others := options.keys() - {"goods", "drop_empty"}:
        raise ValueError(f"{path} has no headings or text, so {min(others)} cannot apply to it.")
    u, fields = read_matrix(path), {}
    if how.goods is not None:
        numbers = [good.removeprefix("good ") for good in how.goods]
        if not all(number.isdecimal() and int(number) < u.shape[1] for number in numbers):
            raise ValueError(
                f"The goods of {path} are its columns' numbers, from 0 to {u.shape[1] - 1}. "
                "List some of those."
            )
        columns = sorted(set(map(int, numbers)))
        u, fields["goods"] = u[:, columns], [f"good {j}" for j in columns]
    wanting = np.flatnonzero(np.diff(u.indptr))
    empty = counted(u.shape[0] - len(wanting), "empty buyer")
    if not len(wanting):
        raise ValueError(f"{path}: every value is 0. Give some a positive one.")
    if len(wanting) < u.shape[0]:
        if not how.drop_empty:
            raise ValueError(
                f"{path} has {empty}, whose every value is 0. To leave them out, add "
                f"{option(drop_empty=True)}."
            )
        u, fields["buyers"] = u[wanting], [f"buyer {i + 1}" for i in wanting.tolist()]
    size = f"{counted(u.shape[0], 'buyer')}, {counted(u.shape[1], 'good')}"
    left_out = empty if "buyers" in fields else "no buyer"
    _log.info(printable(f"Read {path}: {size}, {counted(u.nnz, 'value')}. Left out {left_out}."))
    return fields | {"utilities": u}
