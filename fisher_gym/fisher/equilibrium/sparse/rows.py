"""A sparse matrix in the one layout that kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fisher_gym.core.arrays import Floats
from fisher_gym.core.compiled import lean_kernel, uint

Indices = NDArray[np.uint32]  # unsigned, which spares Numba its check for negative ones
sint: Any = np.int64  # for arithmetic with signed numbers, where Numba would make a float


class Rows(NamedTuple):
    """Row `i` has `values[e]` for `goods[e]`, at the edges `e` from `starts[i]` to the next."""

    starts: Indices
    goods: Indices
    values: Floats

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        """Return the rows of a CSR array, with no copy where its indices have 32 bits."""
        starts, goods = (
            np.require(part, np.int32, ["C", "W"]).view(np.uint32)
            for part in (matrix.indptr, matrix.indices)
        )
        return cls(starts, goods, np.require(matrix.data, np.float64, ["C", "W"]))

    def matrix(self, m: int) -> Any:
        """Return the CSR array with `m` columns that shares this memory."""
        from scipy.sparse import csr_array

        parts = self.values, self.goods.view(np.int32), self.starts.view(np.int32)
        return csr_array(parts, shape=(len(self.starts) - 1, m))


@lean_kernel
def edges(rows: Rows, i: int) -> range:
    """Return the positions of one row's entries."""
    return range(uint(rows.starts[uint(i)]), uint(rows.starts[uint(i + 1)]))
