"""What policies keep of a large table or a continuous law, against keeping all of it."""

import gymnasium as gym
import numpy as np
import pytest

from fisher_agents.es.stock import StockForm
from fisher_baselines import GuardedPricing, ResolvePricing, base, guarded
from fisher_baselines.coupon import FixedPrice
from fisher_baselines.market_summary import MOST_TYPES, budget_levels
from fisher_gym import Market, solve_equilibrium
from fisher_gym.core.registry import make_problem
from fisher_gym.fisher.arrivals import Types

M = 6
SIZES = [MOST_TYPES, MOST_TYPES + 1, 3 * MOST_TYPES]


def rows(kind, size):
    """Return distinct rows of utilities, and budgets."""
    rng = np.random.default_rng(0)
    u, w = rng.uniform(0.2, 1, (size, M)), np.ones(size)
    if kind == "sorted":
        return u[np.argsort(u[:, 0])], np.linspace(1, 5, size)
    if kind == "periodic":
        return u * np.eye(M)[np.arange(size) % M], w
    # Three buyers want the last good, and the one large budget holds 2% of the money.
    u[:, -1], u[:3], w[3] = 0, np.eye(M)[-1] * [[1], [2], [3]], size / 50
    return u * 0.3 ** np.arange(M), w


def make(market, **keywords):
    return GuardedPricing(make_problem(market=market, **keywords))


def prices(policy):
    s = policy.setting
    left = np.array([[1], [0.5], [0.05]])
    stock = s.c * left * np.linspace([1, 0.8, 0.5], 1, s.m).T
    return policy.predict(np.c_[stock, np.rint(s.n * (1 - left))])[0]


@pytest.mark.parametrize("utility", ["linear", "cobb-douglas", "leontief"])
@pytest.mark.parametrize("kind", ["sorted", "periodic", "long-tailed"])
@pytest.mark.parametrize("size", SIZES)
def test_a_summary_is_priced_like_the_whole_table(size, kind, utility, monkeypatch):
    u, w = rows(kind, size)
    market = Market(utilities=u, budgets=w, utility=utility)
    summarised = make(market)
    monkeypatch.setattr(guarded, "MOST_TYPES", size)
    assert prices(summarised) == pytest.approx(prices(make(market)), rel=0.02)
    assert len(summarised.money) < 1.05 * MOST_TYPES


@pytest.mark.parametrize("kind", ["sorted", "periodic", "long-tailed"])
@pytest.mark.parametrize("size", SIZES)
def test_a_summary_depends_on_neither_order_nor_repeats(size, kind):
    u, w = rows(kind, size)
    rng = np.random.default_rng(1)
    counts = rng.integers(1, 4, size)
    repeated = rng.permutation(np.repeat(np.arange(size), counts))
    counted = prices(make(Market(utilities=u, budgets=w, counts=counts)))
    listed = prices(make(Market(utilities=u[repeated], budgets=w[repeated])))
    assert listed == pytest.approx(counted, rel=1e-6)


@pytest.mark.parametrize("utility", ["linear", "quasi-linear"])
@pytest.mark.parametrize("kind", ["sorted", "periodic", "long-tailed", "tied"])
@pytest.mark.parametrize("size", [base.MOST_FOLLOWED, base.MOST_FOLLOWED + 1, 30_000])
def test_re_solving_follows_the_whole_tables_prices(size, kind, utility):
    u, w = rows(kind, size)
    if kind == "tied":
        u, w = np.random.default_rng(0).integers(1, 9, (size, M)) / 8, np.linspace(1, 2, size)
    market = Market(utilities=u, budgets=w, supply=0.2, utility=utility)
    policy = ResolvePricing(make_problem(market=market))
    tracker, s = policy.tracker, policy.setting
    # The prices are exact at `d`, and everywhere for a table that is kept whole.
    changes = np.linspace([1, 0.98, 0.8, 0.3], [1, 1.02, 1.2, 2], M).T
    errors = [1e-9, 0.003, 0.02, 0.05] if size > base.MOST_FOLLOWED else [1e-9] * 4
    followed = tracker.start(len(changes)).prices(s.d * changes)
    for found, change, error in zip(followed, changes, errors, strict=True):
        exact = solve_equilibrium(u, w / size, s.d * change, utility=utility).prices
        assert found == pytest.approx(exact, rel=error)
    assert tracker.floats_per_episode < 2 * base.MOST_FOLLOWED


@pytest.mark.parametrize("kind", ["sorted", "periodic", "long-tailed", "tied"])
def test_re_solving_depends_on_neither_order_nor_repeats(kind):
    size, rng = 20_001, np.random.default_rng(1)
    u, w = (rng.integers(1, 9, (size, M)), np.ones(size)) if kind == "tied" else rows(kind, size)
    counts = rng.integers(5, 7, size)
    repeated = rng.permutation(np.repeat(np.arange(size), counts))
    counted, listed = (
        prices(ResolvePricing(make_problem(market=market)))
        for market in (
            Market(utilities=u, budgets=w, counts=counts),
            Market(utilities=u[repeated], budgets=w[repeated]),
        )
    )
    assert listed == pytest.approx(counted, rel=1e-6)


def test_a_long_episode_follows_every_type():
    market = Market(utilities=rows("sorted", 30_000)[0])
    assert (
        ResolvePricing(make_problem(market=market, replay=True)).tracker.floats_per_episode > 30_000
    )


def test_a_long_episode_costs_no_more_per_decision():
    u, w = rows("sorted", 3 * MOST_TYPES)
    market = Market(utilities=u, budgets=w)
    assert make(market, replay=True).floats_per_decision < 1.05 * MOST_TYPES * M


@pytest.mark.parametrize("others", [5, 50_000])
def test_rare_large_budgets_keep_levels_of_their_own(others):
    w = np.r_[np.linspace(1, 2, others), 30, 200]
    money = w * np.r_[np.full(others, 1e6 / others), 1, 1]
    assert budget_levels(w, money)[1][-2:] == pytest.approx([30, 200])


@pytest.mark.parametrize("chance", [1e-2, 1e-4, 1e-8])
def test_a_samplers_rare_large_budget_is_guarded_against(chance):
    # It holds half of the money, so E*[w] is about half of it.
    def sampler(rng, size):
        return np.where(rng.random(size) < chance, 1 / chance, 1.0), np.ones((size, 2))

    market = Market.from_sampler(sampler, mean_budget=2 - chance, max_budget=1 / chance)
    policy = make(market)
    assert (policy.odds @ policy.budgets).item() == pytest.approx(0.5 / chance, rel=0.25)


@pytest.mark.parametrize("size", [1024, 1025, 20_000])
@pytest.mark.parametrize("kind", ["sorted", "periodic", "long-tailed"])
def test_a_thinned_sample_keeps_every_good_and_all_the_money(size, kind):
    u, w = rows(kind, size)
    kept = Types(w, u, np.full(size, 1 / size)).thinned(1024)
    assert kept.utilities.any(axis=0).all()
    assert kept.weights.sum() == pytest.approx(w.mean())


@pytest.mark.parametrize("place", [0, 5000, 9999])
def test_the_stock_form_starts_from_a_rare_large_budget_wherever_its_row_is(place):
    w = np.where(np.arange(10_000) == place, 500, 1)
    problem = make_problem(market=Market(utilities=np.ones((10_000, 1)), budgets=w))
    assert StockForm.priors(problem, {}, np.random.default_rng(0))["large_budgets"].start == [500]


@pytest.mark.parametrize("sample", [None, 100])
def test_a_fixed_coupon_price_does_not_depend_on_the_order_of_customers(sample):
    values = np.arange(1.0, 20_001)[:, None]
    alphas = [
        FixedPrice(gym.make("CouponBudget-v0", market=market), sample=sample).alpha.item()
        for market in ({"values": v, "costs": [1], "supply": 0.25} for v in (values, values[::-1]))
    ]
    assert alphas[0] == alphas[1] == pytest.approx(15_000, rel=0.2 if sample else 1e-4)
