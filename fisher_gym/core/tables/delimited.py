"""Text files whose cells are parted by commas, semicolons, tabs or bars."""

import csv
import io
import itertools
import re
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from fisher_gym.core.arrays import Ints
from fisher_gym.core.tables.cells import HEAD, Cells, check_size
from fisher_gym.core.tables.header import below_header
from fisher_gym.core.tables.numerals import is_number
from fisher_gym.core.tables.text import read_text

_SEPARATORS = "\t;|,"  # in a tie the comma loses, because it also occurs in numbers and names


def read_delimited(path: Path) -> Cells:
    """Return the header and cells of a CSV or TSV file."""
    return below_header(*_grid(path))


def _grid(path: Path) -> tuple[Cells, Ints]:
    data = read_text(path).replace("\r\n", "\n").replace("\r", "\n").encode()
    if declared := re.match(rb'"?sep=([\t,;:|^~])"?[,;\t]*\n', data, re.IGNORECASE):  # Excel's hint
        separator, data = declared[1].decode(), data[declared.end() - 1 :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(data, candidate))
    if data.startswith(b"```"):
        raise ValueError(f"{path}, line 1: this is a code fence. Remove the lines with ```.")
    lines, widths = _layout(str(path), data, separator)
    columns = []
    if widths.any():
        # pandas takes the number of columns from the first line, which may be a short title.
        data = separator.encode() * int(widths.max()) + b"\n" + data
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            dtype=pd.ArrowDtype(pa.string()),
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
        columns = pa.Table.from_pandas(frame.iloc[1:], preserve_index=False, nthreads=1).columns
    return Cells(str(path), "line", lines, [], columns, separator), widths


def _text(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace")


def _fit(data: bytes, separator: str) -> tuple[int, int, bool]:
    """Score a separator by the numbers that it sets free, and then by the rows that it splits."""
    head = (line[:10_000] for line in itertools.islice(_text(data), HEAD))
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in head]
    split = [row for row in rows if len(row) > 1]
    numbers = sum(any(is_number(cell.strip()) for cell in row) for row in split)
    return numbers, len(split), not split and separator == ","


def _layout(source: str, data: bytes, separator: str) -> tuple[Ints, Ints]:
    """Return each row's line number and count of fields, which pandas does not report."""
    reader = csv.reader(_text(data), delimiter=separator, skipinitialspace=True, strict=True)
    starts, widths = array("q", [1]), array("q")
    height, widest = data.count(b"\n"), 0
    try:
        for row in reader:
            starts.append(reader.line_num + 1)
            widths.append(len(row))
            if len(row) > widest:
                widest = len(row)
                check_size(source, height, widest)
    except csv.Error as error:
        raise ValueError(
            f"{source}, line {starts[-1]}: a quoted cell does not end at a separator ({error}). "
            "Mend the quotation marks, or check whether the file is truncated or is not text."
        ) from None
    return np.array(starts, np.int64)[:-1], np.array(widths, np.int64)
