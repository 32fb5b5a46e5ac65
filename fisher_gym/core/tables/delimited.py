"""Text files whose cells are parted by a separator."""

import contextlib
import csv
import io
import itertools
import re
from array import array
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fisher_gym.core.arrays import Ints
from fisher_gym.core.tables.cells import HEAD, POOL, Cells, Column, check_size, matches
from fisher_gym.core.tables.header import below_header
from fisher_gym.core.tables.how import How, option
from fisher_gym.core.tables.numerals import is_number
from fisher_gym.core.tables.text import read_text

FORMATS = (
    "is not in a format that fisher-gym reads. Those are a table with a header row (CSV or other "
    "delimited text, .csv.gz, .xlsx, Parquet), .npy, JSON, TOML, a sparse Fisher market's .npz or "
    ".mtx and, for OnlineLP-v0, OR-Library's."
)
# Numbers between spaces, JSON, ARFF, and PrefLib's rankings, which would pass for rows.
_FOREIGN = re.compile(r' *[\d.]+( +[\d.]+){2,} *$|{"|@relation|\d+: [{\d]')
_SEPARATORS = "\t;|,"  # in a tie the comma loses, because it also occurs in numbers and names


def read_delimited(path: Path, how: How) -> Cells:
    """Return the header and cells of a text file."""
    text = io.IncrementalNewlineDecoder(None, True).decode(read_text(path, how.encoding), True)
    if text.startswith("```"):
        raise ValueError(f"{path}, line 1: this is a code fence. Remove the lines with ```.")
    if hint := re.match(r'"?sep=([\t,;:|^~])"?[,;\t]*\n', text, re.IGNORECASE):  # Excel's
        how.separator, text = how.separator or hint[1], text[hint.end() - 1 :]
    separator = how.separator or _separator(path, text, how)
    if len(separator.encode()) > 1:  # a regular expression, as in pandas
        pattern = re.escape(separator) if separator in text else separator
        rows = (re.split(pattern, line.strip(" ")) for line in text.split("\n"))
        separator, text = "\x1f", "\n".join(map("\x1f".join, rows))
    data = text.encode()
    del text
    lines, widths, arrays = _regular(path, data, separator) or _irregular(path, data, separator)
    del data
    grid = Cells(str(path), "line", lines, [Column("", cells) for cells in arrays], separator)
    return below_header(grid, how, widths)


def _separator(path: Path, text: str, how: How) -> str:
    """Return the separator that sets free the most numbers, and then splits the most rows."""
    head = [line[0][:10_000] for line in itertools.islice(re.finditer(".+", text), HEAD)]

    def fit(separator: str) -> tuple[int, int, bool]:
        rows = (next(csv.reader([s], delimiter=separator, skipinitialspace=True)) for s in head)
        split = [row for row in rows if len(row) > 1]
        numbers = sum(any(is_number(cell.strip()) for cell in row) for row in split)
        return numbers, len(split), not split and separator == ","

    best = max(_SEPARATORS, key=fit)
    decimals = all(re.fullmatch(r"\d+(,\d+)?", line) for line in head[1:])
    if decimals and fit(",")[0] and "," not in head[0]:
        how.ask("It seems to be one column, with decimal commas.", separator=";")
        return ";"
    if head and re.match(r'"[^"]*" "', head[0]):  # as R's write.table saves it
        return " "
    for rare in ("::", r"\s+"):
        rows = [re.split(rare, line.strip()) for line in head]
        even = len(set(map(len, rows[1:] or rows))) == 1 and len(rows[0]) > 1
        even = even and len(rows[-1]) - len(rows[0]) in (0, 1)  # R gives row names no heading
        if even and not fit(best)[0] and any(map(is_number, rows[-1])):
            doubt = f"Its cells seem to be separated by {rare}. If it is one column, add"
            how.ask(f"{doubt} {option(separator=',')} instead.", separator=rare)
            return rare
    foreign = any(map(_FOREIGN.match, head))
    if foreign and not {".csv", ".tsv"} & set(map(str.lower, path.suffixes)):
        raise ValueError(f"{path} {FORMATS} If it is such a table, give its separator.")
    return best


def _regular(path: Path, data: bytes, separator: str) -> tuple[Any, Any, list] | None:
    """Parse at speed a file in which each line is a full row, and quotes enclose whole cells."""
    width = re.sub(b'".*?"', b"", io.BytesIO(data).readline()).count(separator.encode()) + 1
    mark = f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"\\n]|"")*"|[^"\\n{mark}]*)'
    if b'"' in data and not matches(pa.array([data]), f"(?:{cell}[\\n{mark}])*{cell}")[0]:
        return None
    check_size(str(path), data.count(b"\n"), width)
    names = list(map(str, range(width)))
    with contextlib.suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**21),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            POOL,
        )
        lines = np.arange(1, len(table) + 1, dtype=np.int32)
        return lines, np.full(len(table), width, np.int16), table.columns
    return None


def _irregular(path: Path, data: bytes, separator: str) -> tuple[Ints, Ints, list]:
    """Return each row's line and count of cells, which pandas does not report, and the columns."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    starts, widths = array("q", [1]), array("q")
    try:
        for row in reader:
            starts.append(reader.line_num + 1)
            widths.append(len(row))
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {starts[-1]}: a quoted cell does not end at a separator ({error}). "
            "Mend the quotation marks, or check whether the file is truncated or is not text."
        ) from None
    check_size(str(path), len(widths), max(widths))
    frame = pd.read_csv(
        # pandas takes the number of columns from the first line, which may be a short title.
        io.BytesIO(separator.join(["x"] * max(*widths, 1)).encode() + b"\n" + data),
        sep=separator,
        header=None,
        dtype=pd.ArrowDtype(pa.string()),
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    table = pa.Table.from_pandas(frame.iloc[1:], preserve_index=False, nthreads=1)
    return np.array(starts[:-1]), np.array(widths), table.columns
