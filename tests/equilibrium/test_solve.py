import dataclasses
import itertools
from fractions import Fraction

import numpy as np
import pytest
from equilibrium.sample_markets import (
    DEFAULT,
    DEFAULT_PRICES,
    KINDS,
    UTILITIES,
    assert_equilibrium,
    market,
)
from hypothesis import given
from hypothesis import strategies as st

from fisher_gym.fisher.equilibrium import equilibrium_prices, solve_equilibrium

kinds, seeds = st.sampled_from(list(KINDS)), st.integers(0, 2**32)


def test_the_default_market_has_its_published_prices():
    eq = solve_equilibrium(*DEFAULT.values())
    np.testing.assert_allclose(eq.prices, DEFAULT_PRICES, rtol=1e-7)


def test_a_market_solved_by_hand():
    # The second buyer is indifferent, so p₂ = 2·p₁, and the prices sum to the budgets.
    eq = solve_equilibrium([[3, 1], [1, 2]], [1, 5], [1, 1])
    np.testing.assert_allclose(eq.prices, [2, 4], rtol=1e-15)
    np.testing.assert_allclose(eq.allocation, [[0.5, 0], [0.5, 1]], rtol=1e-15)
    np.testing.assert_allclose(eq.utilities, [1.5, 2.5], rtol=1e-15)
    assert eq.welfare == pytest.approx(np.log(1.5) + 5 * np.log(2.5), rel=1e-15)
    with pytest.raises(dataclasses.FrozenInstanceError):
        eq.gap = 0


@pytest.mark.parametrize("rho", UTILITIES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "m"), [(1, 4), (6, 1), (25, 4), (5, 9)])
def test_it_agrees_with_cvxpy(kind, n, m, rho):
    u, w, c = market(kind, n, m)
    ours = solve_equilibrium(u, w, c, **UTILITIES[rho])
    theirs = solve_equilibrium(u, w, c, method="cvxpy", **UTILITIES[rho])
    assert 0 <= ours.gap <= 1e-9 * w.sum()
    assert -1e-9 * w.sum() <= ours.welfare - theirs.welfare <= theirs.gap + 1e-12 * w.sum()
    assert ours.welfare == pytest.approx(w @ np.log(ours.utilities), abs=1e-10)
    np.testing.assert_allclose(ours.utilities, theirs.utilities, rtol=2e-3)
    if rho != -np.inf:  # Leontief prices need not be unique
        np.testing.assert_allclose(ours.prices, theirs.prices, rtol=2e-3)


@pytest.mark.parametrize("rho", UTILITIES)
@pytest.mark.parametrize("scales", list(itertools.permutations([1e-6, 1, 1e6])))
def test_it_agrees_with_cvxpy_at_any_scale(scales, rho):
    u, w, c = (a * scale for a, scale in zip(market("sparse", 20, 4, 0, 2), scales, strict=True))
    ours = solve_equilibrium(u, w, c, **UTILITIES[rho])
    theirs = solve_equilibrium(u, w, c, method="cvxpy", **UTILITIES[rho])
    assert ours.welfare == pytest.approx(theirs.welfare, abs=1e-6 * w.sum())


@pytest.mark.parametrize("rho", UTILITIES)
@given(kinds, st.integers(1, 400), st.integers(1, 20), seeds, st.sampled_from([0, 1, 6]))
def test_every_buyer_is_optimal_and_every_good_clears(rho, kind, n, m, seed, decades):
    u, w, c = market(kind, n, m, seed, decades)
    eq = solve_equilibrium(u, w, c, **UTILITIES[rho])
    assert_equilibrium(u, w, c, eq.prices, eq.allocation, rho)


@given(kinds, seeds)
def test_units_and_order_do_not_matter(kind, seed):
    u, w, c = market(kind, 30, 6, seed)
    rng = np.random.default_rng(seed)
    rows, goods = rng.permutation(30), rng.permutation(6)
    util, unit, money = (10 ** rng.uniform(-6, 6, size) for size in [(30, 1), 6, ()])
    other = solve_equilibrium(
        (u * util / unit)[rows][:, goods], money * w[rows], (c * unit)[goods]
    ).prices
    expected = solve_equilibrium(u, w, c).prices * money / unit
    np.testing.assert_allclose(other, expected[goods], rtol=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_linear_prices_are_exact_to_rounding(seed):
    # With small whole numbers, the prices are fractions with small denominators.
    rng = np.random.default_rng(seed)
    u = rng.integers(1, 7, (12, 4))
    prices = solve_equilibrium(u, rng.integers(1, 4, 12), rng.integers(1, 4, 4)).prices
    exact = [float(Fraction(p).limit_denominator(10_000)) for p in prices]
    np.testing.assert_allclose(prices, exact, rtol=2e-15)


@pytest.mark.parametrize("kind", ["plain", "ties", "duplicates", "two tastes"])
@pytest.mark.parametrize(("n", "m"), [(200_000, 3), (10_000, 50), (300, 300), (3, 2000)])
def test_large_markets(kind, n, m):
    u, w, c = market(kind, n, m)
    eq = solve_equilibrium(u, w / 10, c)
    assert_equilibrium(u, w / 10, c, eq.prices, eq.allocation, rtol=1e-10)
    assert np.count_nonzero(eq.allocation) < n + m


@pytest.mark.parametrize("rho", UTILITIES)
def test_a_good_that_nobody_with_money_wants_is_free(rho):
    u = np.array([[1.0, 0, 2], [2, 0, 1], [1, 1, 1]])
    prices = equilibrium_prices(u, np.array([1.0, 1, 0]), np.ones(3), rho)
    assert prices[1] == 0
    np.testing.assert_allclose(prices, [1, 0, 1], rtol=1e-10)


def test_a_leontief_good_that_is_left_over_is_free():
    eq = solve_equilibrium([[1, 1], [1, 2]], [1, 3], [1, 2], utility="leontief")
    assert eq.prices[1] == 0
    np.testing.assert_allclose(eq.allocation, [[0.25, 0.25], [0.75, 1.5]], rtol=1e-10)


def test_cobb_douglas_has_its_closed_form():
    u, w, c = market("sparse", 40, 7, decades=3)
    prices = solve_equilibrium(u, w, c, utility="cobb-douglas").prices
    np.testing.assert_allclose(prices, w @ (u / u.sum(axis=1, keepdims=True)) / c, rtol=1e-12)


@pytest.mark.parametrize(
    ("rho", "limit"), [(1, "linear"), (1 - 1e-6, "linear"), (1e-8, "cobb-douglas")]
)
def test_ces_tends_to_its_limits(rho, limit):
    near = solve_equilibrium(*DEFAULT.values(), utility="ces", rho=rho).prices
    expected = solve_equilibrium(*DEFAULT.values(), utility=limit).prices
    np.testing.assert_allclose(near, expected, rtol=1e-4)


@pytest.mark.parametrize("rho", [-1e3, -1e6])
def test_near_perfect_complements(rho):
    u = [[4, 4], [3, 3], [5, 4], [1, 2], [5, 5], [2, 3]]
    eq = solve_equilibrium(u, 1, 0.6, utility="ces", rho=rho)
    np.testing.assert_allclose(eq.allocation, 0.1, rtol=1e-3)


def test_the_arguments_are_left_alone_in_any_layout():
    u, w, c = market("plain", 20, 4)
    frozen = np.asfortranarray(u)
    frozen.flags.writeable = False
    copies = u.copy(), w.copy(), c.copy()
    expected = solve_equilibrium(u, w, c).prices
    np.testing.assert_array_equal(solve_equilibrium(frozen, list(w), tuple(c)).prices, expected)
    np.testing.assert_equal((u, w, c), copies)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"utilities": [[1, -1]]}, "negative"),
        ({"utilities": [[1, np.nan]]}, "missing"),
        ({"utilities": [[1, 1], [0, 0]]}, "row 1"),
        ({"utilities": [1, 1]}, "a row per buyer"),
        ({"budgets": [1, 2]}, "one number per buyer"),
        ({"capacity": [1, 0]}, r"capacity\[1\] is 0"),
        ({"utility": "ces"}, "rho"),
        ({"method": "scs"}, "Unknown method"),
    ],
)
def test_bad_input_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        solve_equilibrium(**{"utilities": [[1, 2]]} | keywords)


@pytest.mark.parametrize("rho", [-50, -1, 0.5, 0.99])
def test_ces_with_far_more_goods_than_buyers_clears_the_market(rho):
    u = np.random.default_rng(0).uniform(0.1, 1, (4, 60))
    p = solve_equilibrium(u, utility="ces", rho=rho).prices
    log_x = (np.log(u) - np.log(p)) / (1 - rho)
    x = np.exp(log_x - log_x.max(axis=1, keepdims=True))
    assert (x / (x @ p)[:, None]).sum(axis=0) == pytest.approx(np.ones(60), rel=1e-8)
