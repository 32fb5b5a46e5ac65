"""Sparse linear markets, against compiled proportional response.

Run `python benchmarks/sparse.py [SCALE]`. A scale of 0.1 takes a tenth of the buyers, goods and
values. Times are CPU time, and both sides run on one core. Whole values run from 1 to 5.

Good `j` is drawn in proportion to `1/j`, and budgets and capacities are 1. We solve to a certified
gap of 1e-9, input checks included, and the peer stops at 1e-6.
"""

import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time

import numba
import numpy as np
from harness import Row, duration, show
from scipy.sparse import csr_array, save_npz

from fisher_gym import solve_equilibrium

CLICKS = 2_557_841, 27_330, 8_000_000  # buyers, goods and values
TARGETS = {(600, 9000, 100_000): 1, CLICKS: 2, (160_000, 60_000, 25_000_000): 1}
PATIENCE = 8  # the peer is stopped once it has taken this many times what the target asks
STATUS = "/proc/self/status"  # Linux's; `getrusage` would count the parent's memory


def zipf_market(n, m, size, whole):
    """Return `size` values, one at least per buyer, with good `j` drawn in proportion to `1/j`."""
    rng = np.random.default_rng([n, m])
    popularity = np.cumsum(1 / np.arange(1, m + 1))
    names = rng.permutation(m)

    def pairs(buyers):
        return buyers * m + names[popularity.searchsorted(rng.random(len(buyers)) * popularity[-1])]

    keys = pairs(np.arange(n))
    while len(keys) < size:  # a pair that is drawn twice counts once
        keys = np.concatenate([keys, np.sort(pairs(rng.integers(n, size=size - len(keys))))])
        keys.sort(kind="stable")
        keys = keys[np.append(True, keys[1:] > keys[:-1])]
    values = rng.integers(1, 6, size).astype(float) if whole else 1 - rng.random(size)
    starts = keys.searchsorted(np.arange(n + 1) * m)
    return csr_array((values, (keys % m).astype(np.int32), starts.astype(np.int32)), (n, m))


@numba.njit(fastmath=True, error_model="numpy")
def respond(starts, goods, u, bids, spent, rounds):
    """Run proportional response with budgets and capacities of 1, and return the relative gap."""
    n = len(starts) - 1
    for _ in range(rounds):
        cheapness = 1 / spent
        spent[:] = 0
        for i in range(n):
            row, utility = range(np.uint64(starts[i]), np.uint64(starts[i + 1])), 0.0
            for e in row:
                bids[e] *= u[e] * cheapness[goods[e]]
                utility += bids[e]
            scale = 1 / utility
            for e in row:
                bids[e] = max(bids[e] * scale, 1e-200)  # subnormals are slow
                spent[goods[e]] += bids[e]
    gap, cheapness = 0.0, 1 / spent
    for i in range(n):
        best = utility = 0.0
        for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            best = max(best, u[e] * cheapness[goods[e]])
            utility += u[e] * cheapness[goods[e]] * bids[e]
        gap += np.log(best / utility)
    return gap / n


def proportional_response(u, patience):
    """Return the seconds to a gap of 1e-6, or until `patience` seconds, and the gap and prices."""
    start, gap, rounds = time.process_time(), 1.0, 0
    bids, spent = np.ones(u.nnz), np.ones(u.shape[1])
    starts, goods = u.indptr.view(np.uint32), u.indices.view(np.uint32)
    while gap > 1e-6 and time.process_time() - start < patience:
        batch = max(10, rounds // 10)  # a look at the gap costs a round
        gap, rounds = respond(starts, goods, u.data, bids, spent, batch), rounds + batch
    return time.process_time() - start, gap, spent


def ours(u):
    """Return the seconds to a certified 1e-9, with the checks of the input, and the prices."""
    start = time.process_time()
    found = solve_equilibrium(u)
    return time.process_time() - start, found.prices


def peak_memory(u):
    """Return the gigabytes of a new process that loads the market from a file and divides it."""
    with tempfile.TemporaryDirectory() as folder:
        save_npz(path := f"{folder}/market.npz", u, compressed=False)
        code = f"import fisher_gym; fisher_gym.divide({path!r}); print(open({STATUS!r}).read())"
        status = subprocess.check_output([sys.executable, "-c", code], text=True)
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024 / 1e9


def against_peer(what, u, target):
    """Return our median seconds, and the row. A peer that is close to its target runs each time."""
    mine, theirs = [], []
    for _ in range(3):
        time_taken, prices = ours(u)
        mine.append(time_taken)
        if not theirs or theirs[0] < 2 * target * mine[0]:
            time_taken, gap, spent = proportional_response(u, max(PATIENCE * target * mine[0], 5))
            assert np.abs(spent - prices).sum() < 0.02 * prices.sum()
            theirs.append(time_taken)
    time_taken, peer = statistics.median(mine), statistics.median(theirs)
    shown, ratio = duration(peer), f"{peer / time_taken:.3g}×"
    if gap > 1e-6:
        shown, ratio = f"stopped at {shown}, gap {gap:.0e}", f"over {ratio}"
    met = peer >= target * time_taken
    return time_taken, Row(what, duration(time_taken), shown, ratio, f"{target}×", met)


def rows(scale=1):
    """Yield the results."""
    for whole in (True, False):  # both sides compile
        ours(warm := zipf_market(600, 9000, 100_000, whole))
        proportional_response(warm, 1e-3)
    for (shape, target), whole in itertools.product(TARGETS.items(), (True, False)):
        n, m, size = (round(number * float(scale)) for number in shape)
        what = f"{n:,} × {m:,}, {size:,} {'whole' if whole else 'continuous'} values"
        u = zipf_market(n, m, size, whole)
        time_taken, row = against_peer(what, u, target)
        yield row
        if shape == CLICKS:
            peak = peak_memory(u)
            yield Row("its peak memory, in `divide`", f"{peak:.2f} GB", "", "", "2 GB", peak < 2)
        if size > 10**6:
            for kind, goods in (("buyers", m), ("buyers and goods", m // 10)):
                tenth = zipf_market(n // 10, goods, size // 10, whole)
                less = statistics.median(ours(tenth)[0] for _ in range(3))
                growth = time_taken / less
                what = f"a tenth of its values, {kind}"
                yield Row(what, duration(less), "", f"{growth:.3g}×", "at most 15×", growth <= 15)


if __name__ == "__main__":
    show(rows(*sys.argv[1:]))
