"""A market's fields from a sparse array or its file, with a row per buyer and a column per good."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fisher_gym.core.formatting import counted, printable
from fisher_gym.core.sparse_arrays import canonical, read_matrix
from fisher_gym.core.tables.how import How, option

_log = logging.getLogger(__name__)


def matrix_fields(path: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Return `Market`'s keyword arguments from a `.npz` or `.mtx` file."""
    how = _how(str(path), options)
    return _chosen(read_matrix(path), str(path), how)


def array_fields(fields: Mapping[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Return `fields`, whose utilities are a sparse array, with the reading options applied."""
    source = "the sparse array"
    how = _how(source, options)
    given = {key: value for key, value in fields.items() if value is not None}
    u = given.pop("utilities")
    if lists := [key for key, value in given.items() if not np.isscalar(value)]:
        raise ValueError(
            f"{min(options)} cannot apply to a dict that also has {lists[0]}. Slice the arrays "
            "instead, as in utilities.tocsr()[rows][:, columns]."
        )
    return given | _chosen(canonical("utilities", u), source, how)


def _how(source: str, options: dict[str, Any]) -> How:
    how = How.of(options)
    if others := options.keys() - {"goods", "drop_empty"}:
        raise ValueError(
            f"There are no headings or text in {source}, so {min(others)} cannot apply."
        )
    return how


def _chosen(u: Any, source: str, how: How) -> dict[str, Any]:
    """Return the fields of the goods and buyers that are kept, named by their places in `u`."""
    fields: dict[str, Any] = {}
    if how.goods is not None:
        numbers = [good.removeprefix("good ") for good in how.goods]
        if not all(number.isdecimal() and int(number) < u.shape[1] for number in numbers):
            raise ValueError(
                f"The goods of {source} are its columns' numbers, from 0 to {u.shape[1] - 1}. "
                "List some of those."
            )
        columns = sorted(set(map(int, numbers)))
        u, fields["goods"] = u[:, columns], [f"good {j}" for j in columns]
    wanting = np.flatnonzero(np.diff(u.indptr))
    empty = counted(u.shape[0] - len(wanting), "empty buyer")
    if not len(wanting):
        raise ValueError(f"Every value in {source} is 0. Give some a positive one.")
    if len(wanting) < u.shape[0]:
        if not how.drop_empty:
            raise ValueError(
                f"Every value is 0 for {empty} in {source}. To leave them out, add "
                f"{option(drop_empty=True)}."
            )
        u, fields["buyers"] = u[wanting], [f"buyer {i + 1}" for i in wanting.tolist()]
    size = f"{counted(u.shape[0], 'buyer')}, {counted(u.shape[1], 'good')}"
    left_out = empty if "buyers" in fields else "no buyer"
    _log.info(printable(f"Read {source}: {size}, {counted(u.nnz, 'value')}. Left out {left_out}."))
    return fields | {"utilities": u}
