"""DataFrames and Parquet files, whose columns come with names and types."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fisher_gym.core.tables.cells import Cells, check_size, clean


def read_parquet(path: Path) -> Cells:
    """Return the header and cells of a Parquet file."""
    shape = pq.read_metadata(path)
    check_size(str(path), shape.num_rows, shape.num_columns)
    return read_frame(pd.read_parquet(path), str(path))


def read_frame(frame: pd.DataFrame, source: str = "The DataFrame") -> Cells:
    """Return a frame's header and cells. An index counts if it has a name or is not numbers."""
    check_size(source, *frame.shape)
    if frame.columns.nlevels > 1:
        raise ValueError(f"{source} has several levels of column names. Keep one.")
    header = [clean(str(name)) for name in frame.columns]
    series = [column for _, column in frame.items()]
    index = frame.index
    if any(name is not None for name in index.names) or not pd.api.types.is_numeric_dtype(index):
        names = [clean(str(name or "")) for name in index.names]
        if index.nlevels == 1 and names[0].casefold() not in ("buyer", "good"):
            names = [""]  # which marks a column of names, even if they are numbers
        header = names + header
        series = [index.get_level_values(k).to_series() for k in range(index.nlevels)] + series
    return Cells(source, "row", np.arange(len(frame)), header, [_column(s) for s in series])


def _column(series: pd.Series) -> pa.ChunkedArray:
    if series.dtype.kind in "biuf":
        series = series.astype("Int8") if series.dtype.kind == "b" else series
        column = pa.array(series, from_pandas=True)
    else:
        column = pc.utf8_trim_whitespace(pa.array(series.astype("string")).cast(pa.string()))
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
