import math

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fisher_gym.core.simd import WIDTH, dot, get, if_above, lane_array, lanes, put, read, write


@numba.njit
def each_operation(table, weights, out):
    for row in range(0, len(table), WIDTH):
        x, y = read(table, row, 0), read(table, row, 1)
        put(weights, (0,), y)
        total = x
        total += 2
        total /= get(weights, (0,))
        results = (
            math.log(x), math.exp(math.log(y) - 1), math.sqrt(x), max(x, y), min(3.0, y), total,
            if_above(x, y, lanes(1), lanes(2)), dot(weights, (0,), (x, x * y)),
        )  # fmt: skip
        for j, result in enumerate(results):
            write(out, row, j, result)


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 40), st.just(2)),
        elements=st.floats(2.0**-30, 2.0**30, width=32),
    )
)
def test_lanes_compute_what_numpy_does_and_stay_inside_their_rows(numbers):
    table, weights = numbers.astype(float), lane_array(2)
    weights[1] = 3
    out = np.full((len(table) + WIDTH, 8), -7.0)
    each_operation(table, weights, out[: len(table)])
    x, y = table.T
    expected = [np.log(x), y / np.e, np.sqrt(x), np.maximum(x, y), np.minimum(3, y), (x + 2) / y]
    expected += [np.where(x > y, 1, 2), 4 * x * y]
    np.testing.assert_allclose(out[: len(table)].T, expected, rtol=5e-6)
    assert (out[len(table) :] == -7).all()
