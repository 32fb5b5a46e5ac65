"""Sparse markets have the equilibria of the same markets written densely, at any size."""

import io
import itertools
import re
import tracemalloc

import numpy as np
import pytest
from equilibrium.sample_markets import KINDS, assert_equilibrium, market
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from scipy import sparse

from fisher_gym import divide, solve_equilibrium
from fisher_gym.fisher.equilibrium import SolverError
from fisher_gym.fisher.equilibrium.sparse import laplacian, linear, progress, smoothing
from fisher_gym.fisher.equilibrium.sparse.appraisal import certified
from fisher_gym.fisher.equilibrium.sparse.parcels import Exact
from fisher_gym.fisher.equilibrium.sparse.rows import Rows
from fisher_gym.fisher.utility import named_utility

OTHERS = [{"utility": name} for name in ("quasi-linear", "cobb-douglas", "leontief")]
OTHERS += [{"utility": "ces", "rho": rho} for rho in (-1e4, -2, 0.5, 0.94, 0.96, 0.999999)]


@st.composite
def markets(draw, decades):
    """Thinned markets of every awkward kind. The thinnest fall apart into many."""
    n, m = draw(st.sampled_from([1, 3, 30, 200])), draw(st.sampled_from([1, 2, 8, 40]))
    kind, seed = draw(st.sampled_from(list(KINDS))), draw(st.integers(0, 10**6))
    u, w, c = market(kind, n, m, seed, draw(st.sampled_from(decades)))
    rng = np.random.default_rng(seed)
    u *= rng.random(u.shape) < draw(st.sampled_from([0.5 / m, 2 / m, 1]))
    empty = np.flatnonzero(~u.any(axis=1))
    u[empty, rng.integers(m, size=len(empty))] = 1
    return u, w, c


def zipf(n, m, each, whole):
    rng = np.random.default_rng(0)
    goods = (m ** rng.random(n * each)).astype(int)
    values = rng.integers(1, 6, n * each) if whole else 1 - rng.random(n * each)
    return sparse.coo_array((values, (np.arange(n).repeat(each), goods)), shape=(n, m)).tocsr()


def chain(m):
    """Each buyer is indifferent between two neighbours, so that one tree is as deep as can be."""
    return sparse.diags_array([1.0, 1.0], offsets=[0, 1], shape=(m - 1, m)).tocsr()


def assert_linear_equilibrium(u, p, x):
    wanted = u.sum(axis=0) > 0
    np.testing.assert_allclose(x.sum(axis=0), wanted, rtol=1e-9)
    np.testing.assert_allclose(x @ p, 1, rtol=1e-9)
    best = u.multiply(1 / np.where(wanted, p, 1)).max(axis=1).toarray().ravel()
    np.testing.assert_allclose(u.multiply(x).sum(axis=1), best, rtol=1e-9)


@given(markets(decades=[0, 0, 3, 10]))
def test_linear_buyers_get_the_dense_prices(numbers):
    u, w, c = numbers
    ours, dense = solve_equilibrium(sparse.csr_array(u), w, c), solve_equilibrium(u, w, c)
    assert isinstance(ours.allocation, sparse.csr_array)
    assert_equilibrium(u, w, c, ours.prices, ours.allocation.toarray(), rtol=1e-8)
    np.testing.assert_allclose(ours.prices, dense.prices, rtol=1e-8)
    np.testing.assert_allclose(ours.utilities, dense.utilities, rtol=1e-8)


@given(markets(decades=[0, 3]), st.sampled_from(OTHERS))
def test_other_buyers_get_the_dense_utilities(numbers, utility):
    u, w, c = numbers
    ours = divide({"utilities": sparse.csr_array(u), "budgets": w}, c, **utility)
    dense = divide({"utilities": u, "budgets": w}, c, **utility)
    assert ours.checks.passed
    assert ours.welfare == pytest.approx(dense.welfare, abs=2e-9 * w.sum())
    np.testing.assert_allclose(ours.utilities, dense.utilities, rtol=1e-6)


@given(markets(decades=[0, 3]))
def test_pivots_alone_reach_the_equilibrium_from_spending_on_every_edge(numbers):
    u, w, c = numbers
    rows, even = Rows.of(sparse.csr_array(u)), (u > 0) * (w / (u > 0).sum(axis=1))[:, None]
    everyone = np.arange(len(w), dtype=np.uint32)
    exact = Exact(rows, w, c, everyone, Rows.of(sparse.csr_array(even)), rows.starts[:-1])
    assert exact.pivot(1e8)
    np.testing.assert_allclose(exact.prices(), solve_equilibrium(u, w, c).prices, rtol=1e-8)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("shape", [(20_000, 3000, 3), (100, 4000, 100), (3000, 2500, 30)])
def test_markets_past_the_dense_limits_are_never_made_dense(shape, whole):
    u = zipf(*shape, whole)
    solve_equilibrium(u)  # which may compile
    tracemalloc.start()
    found, (_, peak) = solve_equilibrium(u), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 500 * u.nnz
    assert_linear_equilibrium(u, found.prices, found.allocation)


def test_a_long_chain_of_ties_has_one_price():
    np.testing.assert_allclose(solve_equilibrium(chain(3000)).prices, 2999 / 3000, rtol=1e-11)


@pytest.mark.parametrize("utility", OTHERS, ids=str)
def test_every_utility_clears_more_goods_than_gmres_keeps_vectors(utility):
    assert divide(zipf(1500, 2100, 4, whole=True), 1, **utility).checks.passed


def test_smoothing_goes_on_where_pivots_would_be_too_many(monkeypatch):
    monkeypatch.setattr(linear, "_ATTEMPTS", ((1e-2, 0), (1e-6, 100)))
    u = zipf(500, 200, 10, whole=False)
    found = solve_equilibrium(u)
    assert_linear_equilibrium(u, found.prices, found.allocation)
    monkeypatch.setattr(linear, "_ATTEMPTS", ((1e-2, 0),))
    monkeypatch.setattr("fisher_gym.fisher.equilibrium.sparse.parcels._BATCH", 1)
    with pytest.raises(SolverError, match="duality gap"):
        solve_equilibrium(u)


@pytest.mark.parametrize("far", [smoothing._FAR, -4])
def test_edges_that_were_dropped_too_soon_come_back(monkeypatch, far):
    monkeypatch.setattr(smoothing, "_FAR", far)
    verdicts, check = [], linear._prefers_another
    monkeypatch.setattr(
        linear, "_prefers_another", lambda *market: verdicts.append(check(*market)) or verdicts[0]
    )
    u = market("plain", 300, 100)[0]
    found = solve_equilibrium(sparse.csr_array(u))
    np.testing.assert_allclose(found.prices, solve_equilibrium(u).prices, rtol=1e-10)
    assert verdicts == [far < 0]


def test_elimination_inverts_a_forest_exactly():
    b, ground = chain(50).multiply(np.arange(1.0, 51)).tocsr(), np.full(50, 1e-3)
    hessian = np.diag(ground + b.sum(axis=0)) - b.T @ (b.toarray() / b.sum(axis=1)[:, None])
    x = np.random.default_rng(0).normal(size=50)
    np.testing.assert_allclose(laplacian.inverse(Rows.of(b), ground)(hessian @ x), x, atol=1e-8)


def test_the_certificate_refuses_wrong_prices_and_overselling():
    u, ones, utility = (
        Rows.of(sparse.eye_array(2).tocsr()),
        np.ones(2),
        named_utility("linear", None),
    )
    oversold = u._replace(values=np.array([3.0, 1.0]))
    assert certified(utility, u, ones, ones, ones, np.log(ones), oversold)[:2] == (0, 0)
    with pytest.raises(SolverError):
        certified(utility, u, ones, ones, 1.001 * ones, np.log(1.001 * ones), oversold)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_every_format_is_taken(kind, form):
    found = solve_equilibrium(kind(np.array([[3, 1, 0], [1, 2, 0]])).asformat(form), [1, 5])
    np.testing.assert_allclose(found.prices, [2, 4, 0])
    np.testing.assert_allclose(found.allocation.toarray(), [[0.5, 0, 0], [0.5, 1, 0]])


@pytest.mark.parametrize("form", ["coo", "csr"])
def test_repeats_are_summed_and_stored_zeros_dropped_in_a_copy(form):
    values, goods = np.array([100, 0, 100, 100, 2, 1], np.int8), np.array([1, 2, 0, 0, 1, 0])
    if form == "coo":
        u = sparse.coo_array((values, ([0, 0, 0, 0, 1, 1], goods)))
    else:
        u = sparse.csr_array((values.astype(float), goods.copy(), [0, 4, 6]))
    found = solve_equilibrium(u, utility="cobb-douglas")
    np.testing.assert_allclose(found.prices, [1, 1, 0])
    assert u.data.tolist() == [100, 0, 100, 100, 2, 1]


@pytest.mark.parametrize(
    ("u", "message"),
    [
        (sparse.csr_array([[1.0, 0], [2, -1]]), r"utilities\[1, 1\] is negative"),
        (sparse.csr_array([[1.0, np.nan]]), r"utilities\[0, 1\] is missing"),
        (sparse.csr_array([[1.0, 0], [0, 0]]), "the buyer in row 1 wants"),
        (sparse.csr_array([[1j]]), "real numbers"),
        (sparse.coo_array(np.ones(3)), "rows and columns"),
        (sparse.csr_array(([1.0], [7], [0, 1]), shape=(1, 2)), "not a valid sparse array"),
        (sparse.coo_array((1, 100_001)), "goods is 100,001, above the limit of 100,000"),
        (sparse.coo_array((10**7 + 1, 1)), "above the limit of 10,000,000"),
    ],
)
def test_bad_arrays_are_refused(u, message):
    with pytest.raises(ValueError, match=message):
        solve_equilibrium(u)


@pytest.mark.parametrize("terminal", [True, False])
def test_a_terminal_shows_the_gap_as_it_falls(monkeypatch, terminal):
    console, shown = Console(file=io.StringIO(), force_terminal=terminal), []
    monkeypatch.setattr(progress, "Console", lambda stderr: console)
    monkeypatch.setattr(progress, "_PAUSE", 0)
    monkeypatch.setattr("rich.status.Status.update", lambda self, text: shown.append(text))
    solve_equilibrium(zipf(500, 200, 10, whole=False))
    gaps = [float(re.search(r"about (\S+)\.", text)[1]) for text in shown]
    assert (gaps[0] > 1e-3 > 1e-5 > gaps[-1] > 0) if terminal else console.file.getvalue() == ""


def test_an_interrupt_ends_the_solve_and_gives_the_cursor_back(monkeypatch):
    console, steps = Console(file=io.StringIO(), force_terminal=True), itertools.count()
    monkeypatch.setattr(progress, "Console", lambda stderr: console)
    monkeypatch.setattr(progress, "_PAUSE", 0)

    def gap(self):
        if next(steps) == 3:
            raise KeyboardInterrupt
        return 1.0

    monkeypatch.setattr(smoothing.Smoothed, "_gap", gap)
    with pytest.raises(KeyboardInterrupt):
        solve_equilibrium(zipf(500, 200, 10, whole=False))
    written = console.file.getvalue()
    assert written.rindex("\x1b[?25h") > written.rindex("\x1b[?25l")
