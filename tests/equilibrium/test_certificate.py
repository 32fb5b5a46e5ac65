import numpy as np
import pytest
from equilibrium.sample_markets import UTILITIES, market
from hypothesis import given
from hypothesis import strategies as st

from fisher_gym.fisher.equilibrium import (
    SolverError,
    Tracker,
    certificate,
    equilibrium_prices,
    optimal_welfare,
    solve_equilibrium,
)
from fisher_gym.fisher.equilibrium.certificate import certify, certify_linear, require
from fisher_gym.fisher.utility import as_utility


@pytest.mark.parametrize("rho", UTILITIES)
@given(st.integers(0, 2**32), st.floats(0.01, 1))
def test_the_gap_bounds_the_loss_of_a_wrong_answer(rho, seed, noise):
    u, w, c = market("plain", 8, 3, seed)
    eq, rng = solve_equilibrium(u, w, c, **UTILITIES[rho]), np.random.default_rng(seed)
    x = eq.allocation + noise * rng.random(u.shape)
    welfare, gap = certify(as_utility(rho), u, w, c, np.log(eq.prices + noise * rng.random(3)), x)
    assert (x.sum(axis=0) <= c * (1 + 1e-14)).all()
    assert 0 < eq.welfare - welfare <= gap * w.sum()


def test_the_linear_gap_of_an_answer_worked_by_hand():
    # Each buyer gets the good that they value at 1, and could have had the one worth 2.
    u, ones, crossed = np.array([[2.0, 1], [1, 2]]), np.ones(2), np.array([1, 0])
    edges = certify_linear(u, ones, ones, ones, np.arange(2), crossed, np.ones(2))
    dense = certify(as_utility(1), u, ones, ones, np.zeros(2), 1 - np.eye(2))
    np.testing.assert_allclose([edges, dense], [[0, np.log(2)]] * 2)


@pytest.mark.parametrize("gap", [2e-9, -2e-9, np.nan, np.inf])
def test_a_gap_past_the_tolerance_is_refused(gap):
    with pytest.raises(RuntimeError, match="duality gap"):
        require(np.array([0, gap]))


@pytest.mark.parametrize("rho", UTILITIES)
def test_no_answer_skips_the_check(rho, monkeypatch):
    monkeypatch.setattr(certificate, "TOLERANCE", -1.0)  # a tolerance that nothing meets
    u, w, c = market("plain", 3, 2)
    for solve in (
        lambda: solve_equilibrium(u, w, c, **UTILITIES[rho]),
        lambda: equilibrium_prices(u, w, c, rho),
        lambda: optimal_welfare(u, w[None], c, rho),
        lambda: Tracker(u, w, c, rho),
    ):
        with pytest.raises(SolverError, match="duality gap"):
            solve()
