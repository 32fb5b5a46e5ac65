import copy
import pickle

import numpy as np
import pytest
from equilibrium.sample_markets import DEFAULT, DEFAULT_PRICES, KINDS, UTILITIES, demand, market

from fisher_gym.fisher.equilibrium import Sample, Tracker, equilibrium_prices, solve_equilibrium


def walk(d, episodes, steps=30):
    """Return supplies that creep, jump by factors of 1,000, and land on whole numbers."""
    rng = np.random.default_rng(1)
    moves = rng.uniform(-1.5, 1.5, (steps, episodes, len(d)))
    supply = d * 10 ** (moves * rng.choice([0.01, 0.1, 1], (steps, 1, 1)))
    supply[::5] = np.ceil(supply[::5])
    return supply


def assert_clearing(u, w, supply, prices, rho):
    if rho == 1:
        np.testing.assert_allclose(prices, equilibrium_prices(u, w, supply, rho), rtol=1e-10)
    else:
        sold = demand(u, w, prices, rho).sum(axis=0) / supply
        assert sold.max() <= 1 + 1e-10
        np.testing.assert_allclose(sold[prices > 0], 1, rtol=1e-10)


@pytest.mark.parametrize("rho", UTILITIES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "m"), [(1, 3), (4, 1), (10, 5), (600, 4), (6, 20)])
def test_it_follows_the_equilibrium(kind, n, m, rho):
    u, w, d = market(kind, n, m)
    w[3::4] = 0
    tracking = Tracker(u, w, d, rho).start(2)
    for supply in walk(d, 2):
        for row, prices in zip(supply, tracking.prices(supply), strict=True):
            assert_clearing(u[w > 0], w[w > 0], row, prices, rho)


def test_it_agrees_with_cvxpy():
    tracker = Tracker(**DEFAULT, rho=1.0)
    np.testing.assert_allclose(tracker.initial, DEFAULT_PRICES, rtol=1e-7)
    tracking = tracker.start(1)
    for supply in walk(DEFAULT["d"], 1, 10):
        theirs = solve_equilibrium(DEFAULT["u"], DEFAULT["w"], supply[0], method="cvxpy")
        np.testing.assert_allclose(tracking.prices(supply)[0], theirs.prices, rtol=1e-3)


def test_it_does_not_drift():
    u, w, d = market("ties", 200, 4, decades=1)
    tracker = Tracker(u, w, d, 1.0)
    tracking = tracker.start(1)
    for supply in walk(d, 1, 20_000):
        tracking.prices(supply)
    np.testing.assert_allclose(tracking.prices(d[None])[0], tracker.initial, rtol=1e-14)


@pytest.mark.parametrize("rho", UTILITIES)
def test_rows_are_independent_and_inactive_ones_are_skipped(rho):
    tracker = Tracker(**DEFAULT, rho=rho)
    batch, alone = tracker.start(3), tracker.start(1)
    for supply in walk(DEFAULT["d"], 3):
        supply[0] = -1
        prices = batch.prices(supply, np.array([False, True, True]))
        np.testing.assert_array_equal(prices[0], tracker.initial)
        np.testing.assert_array_equal(prices[2:], alone.prices(supply[2:]))
    nobody = batch.prices(supply, np.zeros(3, bool))
    np.testing.assert_array_equal(nobody, [tracker.initial] * 3)


@pytest.mark.parametrize("rho", UTILITIES)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_carries_on_alone_and_the_tracker_never_changes(rho, clone):
    tracker, supplies = Tracker(**DEFAULT, rho=rho), walk(DEFAULT["d"], 2)
    tracking = tracker.start(2)
    first = tracking.prices(supplies[0])
    twin = clone(tracking)
    np.testing.assert_array_equal(*([t.prices(s) for s in supplies] for t in (tracking, twin)))
    np.testing.assert_array_equal(clone(tracker).start(2).prices(supplies[0]), first)


@pytest.mark.parametrize(
    "supply", [np.ones(5), np.ones((2, 5)), [[1, 1, 1, 1, 0]], [[1, 1, np.nan, 1, 1]]]
)
def test_bad_supply_is_refused_and_changes_nothing(supply):
    tracking = Tracker(**DEFAULT, rho=1.0).start(1)
    with pytest.raises(ValueError, match="supply must"):
        tracking.prices(supply)
    np.testing.assert_allclose(tracking.prices(DEFAULT["d"][None])[0], DEFAULT_PRICES, rtol=1e-7)


@pytest.mark.parametrize("rho", UTILITIES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_prices_the_buyers_so_far(kind, rho):
    n, m = 250, 3
    markets = [market(kind, n, m, seed) for seed in range(2)]
    us, ws, _ = (np.array(part) for part in zip(*markets, strict=True))
    sample = Sample(2, n, m, rho)
    for t, supply in enumerate(walk(np.ones(m), 2, n)):
        sample.add(ws[:, t], us[:, t])
        if t % 7 < 3:
            for u, w, row, prices in zip(us, ws, supply, sample.prices(supply), strict=True):
                assert_clearing(u[: t + 1], w[: t + 1], row, prices, rho)
    assert list(sample._types) == [len(np.unique(u, axis=0)) for u in us]


def test_a_sample_refuses_what_is_no_buyer_and_one_too_many():
    sample = Sample(1, 1, 2, 1.0)
    for budget, utilities in [(0, [1, 1]), (1, [0, 0]), (1, [2, -1]), (1, [1, 1, 1])]:
        with pytest.raises(ValueError, match="buyer"):
            sample.add([budget], [utilities])
    sample.add([3], [[1, 2]])
    with pytest.raises(ValueError, match="Start a new episode"):
        sample.add([3], [[1, 2]])
    np.testing.assert_allclose(sample.prices(np.ones(2)), [[1, 2]])
