"""DataFrames, dicts of dicts, Parquet and NumPy files, whose columns come with types."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fisher_gym.core.tables.cells import Cells, Column, check_size, clean, listed
from fisher_gym.core.tables.how import How, option


@dataclass
class Nested:
    """A dict of dicts, and the name of its source."""

    rows: Mapping[Any, Mapping[Any, Any]]
    source: str

    def __str__(self) -> str:
        return self.source


def read_nested(nested: Nested, how: How) -> Cells:
    """Return the cells of a dict from buyer to good to value, or of one that pandas wrote."""
    outer = list(nested.rows)
    inner = list(dict.fromkeys(key for row in nested.rows.values() for key in row))
    check_size(nested.source, max(len(outer), len(inner)), min(len(outer), len(inner)))
    complete = all(len(row) == len(inner) for row in nested.rows.values())
    like_pandas = len(inner) > len(outer) or str(inner[0]) == "0" or "budget" in outer
    if how.buyer not in ("outer", "inner") and complete and like_pandas and "budget" not in inner:
        raise ValueError(
            f"Say how to read {nested}. If the buyers are {listed(list(map(str, outer)), 3)}, add "
            f"{option(buyer='outer')}. If they are {listed(list(map(str, inner)), 3)}, as pandas "
            f"writes them, add {option(buyer='inner')}."
        )
    values = [[row.get(key, 0) for key in inner] for row in nested.rows.values()]
    frame = pd.DataFrame(values, outer, inner)
    if how.buyer == "inner":
        frame = frame.T.infer_objects()
    if how.buyer in ("outer", "inner"):
        how.buyer = None
    return read_frame(frame.rename(index=str), how, nested.source)


def read_parquet(path: Path, how: How) -> Cells:
    """Return the cells of a Parquet file, or of a folder of them."""
    import pyarrow.dataset  # slow to import

    parts = pyarrow.dataset.dataset(path, partitioning="hive")
    check_size(str(path), parts.count_rows(), len(parts.schema))
    frame = parts.to_table().to_pandas()
    # A column that partitions the folder comes back last, but pandas has noted its place.
    saved = [column["name"] for column in (parts.schema.pandas_metadata or {}).get("columns", [])]
    if set(frame.columns) <= set(saved):
        frame = frame[[name for name in saved if name in frame.columns]]
    return read_frame(frame, how, str(path))


def read_array(path: Path, how: How) -> Cells:
    """Return the cells of a `.npy` file, which is never unpickled."""
    frame = pd.DataFrame(np.load(path, mmap_mode="r", allow_pickle=False), copy=False)
    return read_frame(frame, how, str(path))


def read_frame(frame: pd.DataFrame, how: How, source: str = "The DataFrame") -> Cells:
    """Return a frame's cells. An index counts if it has a name or is not numbers."""
    check_size(source, *frame.shape)
    if frame.columns.nlevels > 1:
        raise ValueError(f"{source} has several levels of column names. Keep one.")
    if how.names is not None and len(how.names) != frame.shape[1]:
        raise ValueError(f"{source} has {frame.shape[1]} columns, but {len(how.names)} names.")
    columns, index = [], frame.index
    if any(name is not None for name in index.names) or not pd.api.types.is_numeric_dtype(index):
        for k, name in enumerate(index.names):
            level = _cells(index.get_level_values(k).to_series())
            heading = "" if name is None or name in frame.columns else clean(str(name))
            columns.append(Column(heading, level, is_index=True))
    for j, name in enumerate(how.names or frame.columns):
        columns.append(Column(clean(str(name)), _cells(frame.iloc[:, j])))
    return Cells(source, "row", np.arange(len(frame)), columns)


def _cells(series: pd.Series) -> pa.ChunkedArray:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense().fillna(0)  # what a sparse column leaves out is 0
    if series.dtype.kind in "biuf":
        cells = pa.array(series.astype("Int8") if series.dtype.kind == "b" else series)
    else:
        cells = pc.utf8_trim_whitespace(pa.array(series.astype("string")).cast(pa.string()))
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
