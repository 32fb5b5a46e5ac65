"""CSV files that spreadsheets open safely."""

import os
from typing import Any

import pandas as pd

from fisher_gym.core.files import staged


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `frame`, without its index, whole or not at all.

    Text that a spreadsheet would run as a formula, such as `=1+1`, gets a leading apostrophe.
    The file is UTF-8, with the byte-order mark that Excel needs if any text is not ASCII.
    """
    safe = frame.rename(columns=_inert)
    words = list(safe.columns)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":
            column = frame.iloc[:, j].astype(object).map(_inert)
            safe.isetitem(j, column)
            words.extend(column)
    encoding = "utf-8" if all(str(word).isascii() for word in words) else "utf-8-sig"
    with staged(path) as scratch:
        # With RFC 4180's line end, a cell that holds either of its characters is quoted.
        safe.to_csv(
            scratch, index=False, encoding=encoding, lineterminator="\r\n", compression=None
        )


def _inert(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
