"""The utility of docs/reference/architecture.md needs only its class and a registration."""

import re
from pathlib import Path

import cvxpy as cp
import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse import csr_array

import fisher_gym
from fisher_gym.fisher.utility import UTILITY_FUNCTIONS

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "architecture.md"
U, W, C = np.array([[1.0, 2], [4, 1], [1, 1]]), np.array([1.0, 2, 3]), np.array([1.0, 2])


@pytest.fixture
def market(tmp_path, monkeypatch):
    source = tmp_path / "harmonic.py"
    source.write_text(re.search(r"```py\n(.*?class Harmonic.*?)```", PAGE.read_text(), re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    from harmonic import Harmonic

    monkeypatch.setitem(UTILITY_FUNCTIONS, "harmonic", Harmonic)
    return fisher_gym.Market(utilities=U, budgets=W, utility="harmonic")


def test_it_works_in_the_solver_the_env_and_compare(market):
    x = cp.Variable(U.shape, nonneg=True)
    worth = cp.hstack([cp.harmonic_mean(x[i] / U[i]) / 2 for i in range(3)])
    program = cp.Problem(cp.Maximize(W @ cp.log(worth)), [cp.sum(x, axis=0) <= C])
    division = fisher_gym.divide(market, C)
    assert division.checks.passed
    assert division.welfare == pytest.approx(program.solve(), abs=1e-6)
    rows = fisher_gym.solve_equilibrium(csr_array(U), W, C, utility="harmonic")
    np.testing.assert_allclose(rows.prices, division.prices)

    # It is CES at ρ = −1 under another name, so every policy must score as it does there.
    policies = ["static", "resolve", "primal", "pacing", "guarded"]
    ours, theirs = (
        fisher_gym.compare(policies, market=m, n_buyers=10, episodes=4).table["shortfall"]
        for m in (market, market.replace(utility="ces", rho=-1))
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    with pytest.raises(ValueError, match="Hard stock is not defined for harmonic"):
        gym.make("FisherMarket-v0", market=market, stock="hard")
