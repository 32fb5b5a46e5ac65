"""Users' sparse arrays and their files, as CSR arrays in one canonical form."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from fisher_gym.core.limits import check_sparse_size
from fisher_gym.core.matrix_market import BadEntryError, check_entries


def canonical(name: str, value: Any) -> Any:
    """Return a float64 CSR array with sorted rows and no stored 0. `value` is never changed.

    Entries that repeat a place are summed, as SciPy defines them: True and True make True.
    """
    if value.ndim != 2 or 0 in value.shape:
        raise ValueError(f"{name} must have rows and columns, not shape {value.shape}.")
    if value.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be real numbers, not {value.dtype}.")
    check_sparse_size(value.shape[0], value.shape[1], value.nnz)
    boolean = value.dtype.kind == "b"
    if hasattr(value, "indptr"):
        parts = value.data.astype(float, copy=False), value.indices, value.indptr
        value = type(value)(parts, shape=value.shape)
        try:
            value.check_format()  # SciPy's conversions trust the indices
        except ValueError as error:
            raise ValueError(f"{name} is not a valid sparse array: {error}.") from None
    else:  # floats first, since small integers would overflow in a sum
        entries = value.tocoo()
        value = sparse.coo_array((entries.data.astype(float), entries.coords), shape=value.shape)
    matrix = sparse.csr_array(value)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if boolean:
        matrix.data = np.ones(matrix.nnz)
    return matrix


def read_matrix(path: Path) -> Any:
    """Return the array in a file of `scipy.sparse.save_npz`, or a Matrix Market file."""
    try:
        if path.suffix.lower() == ".npz":
            with np.load(path, allow_pickle=False) as stored:
                rows, columns = map(int, stored["shape"])
            size, load = 0, sparse.load_npz  # which never unpickles
        else:
            rows, columns, size, layout, field, _ = io.mminfo(path)
            load = partial(_read_text, layout=layout, field=field)
    except OSError:
        raise
    except Exception as error:
        raise _unreadable(path, error) from error
    check_sparse_size(rows, columns, size)
    try:
        stored = load(path)
    except (MemoryError, BadEntryError):
        raise
    except Exception as error:  # damage surfaces as a zip, zlib, parsing or look-up error
        raise _unreadable(path, error) from error
    return canonical(str(path), stored if sparse.issparse(stored) else sparse.coo_array(stored))


def _read_text(path: Path, layout: str, field: str) -> Any:
    check_entries(path, layout, field)
    return io.mmread(path)


def _unreadable(path: Path, error: Exception) -> ValueError:
    return ValueError(
        f"{path} is damaged, or holds no sparse array ({error}). Save one with "
        "scipy.sparse.save_npz or scipy.io.mmwrite."
    )
