import numpy as np
import pytest
from equilibrium.sample_markets import UTILITIES, market

from fisher_gym.fisher.equilibrium import optimal_welfare, solve_equilibrium


@pytest.mark.parametrize("rho", UTILITIES)
@pytest.mark.parametrize("shared", [True, False])
def test_each_episode_has_the_optimum_of_the_types_that_came(rho, shared):
    us = np.array([market("sparse", 8, 4, 0 if shared else seed)[0] for seed in range(6)])
    weights = np.random.default_rng(0).multinomial(4, np.ones(8) / 8, 6) * 1.5
    c = np.array([1.0, 2, 3, 4])
    ours = optimal_welfare(us[0] if shared else us, weights, c, rho)
    for u, w, welfare in zip(us, weights, ours, strict=True):
        theirs = solve_equilibrium(u[w > 0], w[w > 0], c, method="cvxpy", **UTILITIES[rho])
        assert welfare == pytest.approx(theirs.welfare, abs=1e-5)


@pytest.mark.parametrize("rho", UTILITIES)
def test_an_episode_does_not_depend_on_its_batch(rho):
    u, _, c = market("ties", 150, 4)
    weights = np.random.default_rng(0).poisson(1, (20, 150)).astype(float)
    alone = [optimal_welfare(u, w[None], c, rho)[0] for w in weights]
    np.testing.assert_array_equal(optimal_welfare(u, weights, c, rho), alone)


@pytest.mark.parametrize("rho", UTILITIES)
def test_no_buyers_and_no_episodes(rho):
    u, _, c = market("plain", 3, 2)
    assert optimal_welfare(u, np.zeros((1, 3)), c, rho) == 0
    assert optimal_welfare(u, np.zeros((0, 3)), c, rho).shape == (0,)


def test_shapes_must_fit():
    with pytest.raises(ValueError, match="do not fit"):
        optimal_welfare(np.ones((3, 2)), np.ones((5, 4)), np.ones(2), 1.0)
