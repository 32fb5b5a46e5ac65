"""`Market.fit`, against markets whose buyers are simulated here, apart from the package."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from fisher_gym import Market, compare
from fisher_gym.fisher.fitting import tastes
from fisher_gym.fisher.fitting.sample import MOST_DRAWS, sample

GOODS = ["tea", "jam", "oats"]


@pytest.fixture(autouse=True)
def few_lessons(monkeypatch):
    monkeypatch.setattr(tastes, "_MOST_LESSONS", 600)  # which is most of a small fit's time


def wandering(rng, records, spread=0.3):
    return np.array([1.0, 2.0, 4.0]) * rng.lognormal(0, spread, (records, 3))


def logit_buyers(rng, records, beta=3.0):
    return np.array([1.3, 2.0, 3.0]) * np.exp(rng.gumbel(size=(records, 3)) / beta)


def purchases_of(u, prices, w=1.0):
    appeal = np.nan_to_num(u / prices)
    best = (appeal == appeal.max(axis=1, keepdims=True)) & (appeal > 0)
    return np.where(best, np.reshape(w, (-1, 1)) / prices, 0.0)


def spending(market, prices):
    """Return what a buyer of a linear or quasi-linear market spends on each good, on average."""
    prices = np.asarray(prices, float)
    x = purchases_of(market.utilities, prices, market.budgets)
    if market.utility == "quasi-linear":
        x *= market.utilities >= prices
    return market.probabilities @ np.nan_to_num(x * prices)


def test_it_recovers_how_logit_buyers_answer_prices():
    rng = np.random.default_rng(0)
    p = wandering(rng, 3000)
    market = Market.fit(p, purchases_of(logit_buyers(rng, 3000), p), supply=[16, 4, 1])
    for prices in ([1, 2, 4], [1.5, 2, 3], [0.8, 2.6, 4]):
        truth = softmax(3 * np.log(np.array([1.3, 2, 3]) / prices))
        assert spending(market, prices) == pytest.approx(truth, abs=0.05)
    report = market.fit_report
    assert report.held_out == 600
    assert report.error < report.baseline_error - report.margin
    assert not report.doubts
    assert not report.notes


def test_it_finds_close_substitutes_which_no_logit_has():
    rng = np.random.default_rng(1)
    u = np.array([[1, 2, 0], [0, 0, 1]])[rng.integers(2, size=3000)]
    p = wandering(rng, 3000)
    market = Market.fit(p, purchases_of(u, p))
    # A logit would send most of tea's buyers to oats, which has the larger share.
    gain = spending(market, [1.4, 2, 4]) - spending(market, [0.7, 2, 4])
    assert gain[1] > 0.3
    assert abs(gain[2]) < 0.1


def test_the_baseline_error_is_that_of_mean_shares():
    rng = np.random.default_rng(2)
    u = np.eye(3)[rng.choice(3, 4000, p=[0.5, 0.3, 0.2])]
    p = wandering(rng, 4000)
    report = Market.fit(p, purchases_of(u, p)).fit_report
    assert report.baseline_error == pytest.approx(1 - 0.25 - 0.09 - 0.04, abs=0.03)
    assert report.error == pytest.approx(report.baseline_error, abs=0.01)  # prices tell nothing


@pytest.mark.parametrize(
    ("records", "tested"), [(4, 0), (5, 5), (250, 250), (1250, 500), (10_005, 2000)]
)
def test_held_out_records_are_unseen(records, tested):
    # Only the first record shows that anyone wants jam, so a fit that lacks it must miss it.
    x = np.eye(2)[np.r_[1, np.zeros(records - 1, int)]]
    report = Market.fit([1, 1], x, utility="cobb-douglas").fit_report
    assert report.held_out == tested
    assert ("untested" in str(report)) == (tested == 0)
    if tested == records == 5:
        assert report.error == pytest.approx((2 + 4 * 2 / 16) / 5)


def test_budgets_stay_with_their_tastes():
    kind = np.tile([0, 0, 0, 1], 100)
    p = wandering(np.random.default_rng(3), 400, 0.05)
    market = Market.fit(p, purchases_of(np.eye(3)[kind], p, np.array([2.0, 10.0])[kind]))
    assert market.probabilities @ market.budgets == pytest.approx(4)
    assert market.budgets.max() == pytest.approx(10)
    assert spending(market, [1, 2, 4]) == pytest.approx([1.5, 2.5, 0], abs=0.35)


def test_totals_give_the_answer_to_prices_and_the_spread_of_budgets():
    rng = np.random.default_rng(4)
    k, p = rng.integers(20, 60, 150), wandering(rng, 150)
    w = rng.lognormal(0, 0.5, k.sum())
    x = purchases_of(logit_buyers(rng, k.sum()), p.repeat(k, axis=0), w)
    market = Market.fit(p, np.add.reduceat(x, np.cumsum(k) - k), buyers=k)
    q, budgets = market.probabilities, market.budgets
    assert q @ budgets == pytest.approx(w.mean())
    assert np.sqrt(q @ (budgets - w.mean()) ** 2) == pytest.approx(w.std(), rel=0.2)
    truth = softmax(3 * np.log(np.array([1.3, 2, 3]) / [1.4, 2, 3.2]))
    assert spending(market, [1.4, 2, 3.2]) / w.mean() == pytest.approx(truth, abs=0.06)
    assert market.fit_report.error < market.fit_report.baseline_error / 3


@pytest.mark.parametrize("loyal", [True, False])
@pytest.mark.parametrize("shown_by", ["price", "stock"])
def test_a_good_that_was_often_gone_keeps_its_share(loyal, shown_by):
    rng = np.random.default_rng(5)
    p = np.tile([1.0, 2.0, 4.0], (2000, 1))
    u = p * (np.eye(3)[rng.integers(3, size=2000)] if loyal else rng.random((2000, 3)))
    seen = p.copy()
    seen[::2, 0] = np.nan
    x = purchases_of(u, seen)
    if shown_by == "price":
        market = Market.fit(seen, x)
    else:
        market = Market.fit(p, x, stock=np.where(np.isnan(seen), 0, 50))
    assert spending(market, [1, 2, 4]) == pytest.approx([1 / 3] * 3, abs=0.05)


def test_stock_that_stopped_nobody_is_ignored():
    rng = np.random.default_rng(6)
    p = wandering(rng, 60)
    x = purchases_of(logit_buyers(rng, 60), p)
    oversold = Market.fit(p, x, stock=1.234 - np.cumsum(x, axis=0) + x)
    assert oversold.to_dict() == Market.fit(p, x).to_dict()


def test_a_buyer_who_took_the_last_of_a_good_chose_it():
    x, stock = np.tile([0.1, 0.9], (40, 1)), np.tile([0.1, 5], (40, 1))
    market = Market.fit([1, 1], x, stock=stock)
    assert spending(market, [1, 1]) == pytest.approx([1, 0])
    assert market.fit_report.doubts["good 0"] == "usually ran out"


def test_visitors_who_bought_nothing_count_as_buyers():
    x = np.tile([[3.0, 0], [0, 3], [0, 0]], (20, 1))
    market = Market.fit([1, 1], x)
    assert spending(market, [1, 1]) == pytest.approx([1, 1], rel=1e-5)
    assert "33.3% of buyers bought nothing" in str(market.fit_report)


def test_whole_units_bought_with_the_change_are_no_choice():
    market = Market.fit([4, 1], np.tile([2, 1], (30, 1)), whole_units=True)
    assert market.budgets == pytest.approx(9.5)  # anything from 9 to just under 10
    assert spending(market, [4, 1]) == pytest.approx([9.5, 0])


@pytest.mark.parametrize("k", [1, 25])
def test_quasi_linear_buyers_leave_when_prices_rise(k):
    rng = np.random.default_rng(7)
    p = (wandering(rng, 4000 // k) * rng.lognormal(0, 0.3, (4000 // k, 1))).repeat(k, axis=0)
    u = logit_buyers(rng, 4000) / np.exp(rng.gumbel(size=(4000, 1)) / 3)
    x = (purchases_of(u, p, 5.0) * (u >= p)).reshape(-1, k, 3).sum(axis=1)
    market = Market.fit(p[::k], x, buyers=k, utility="quasi-linear", budget=5 if k > 1 else None)
    truth = Market(utilities=u, budgets=5, utility="quasi-linear")
    for prices in ([1, 2, 4], [1.5, 3, 6]):
        assert spending(market, prices) == pytest.approx(spending(truth, prices), abs=0.3)
    assert market.fit_report.error < market.fit_report.baseline_error


def bundles(u, p, w, rho):
    x = u if rho == -np.inf else np.nan_to_num(u / p) ** (1 / (1 - rho))
    return w[:, None] * x / np.nansum(x * p, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("utility", "rho"), [("ces", 0.8), ("ces", -2), ("cobb-douglas", 0), ("leontief", -np.inf)]
)
def test_bundles_give_the_utilities_away(utility, rho):
    rng = np.random.default_rng(8)
    u, w, kind = np.array([[1, 0.5, 0], [0.2, 1, 0.7]]), np.array([1.0, 3]), np.tile([0, 1, 1], 70)
    p = wandering(rng, 210)
    x = bundles(u[kind], p, w[kind], rho)
    market = Market.fit(p, x, utility=utility, rho=rho if utility == "ces" else None)
    poor = market.budgets < 2
    assert market.utilities == pytest.approx(u[np.where(poor, 0, 1)])
    assert market.probabilities[poor].sum() == pytest.approx(1 / 3)
    assert market.fit_report.error <= market.fit_report.baseline_error + market.fit_report.margin


@pytest.mark.parametrize("rho", [0.5, -1])
def test_one_kind_of_bundle_is_found_and_predicted_through_shortages(rho):
    u, p = np.array([0.2, 1, 0.7]), wandering(np.random.default_rng(9), 90)
    p[::3, 0], p[1::3, 2] = np.nan, np.nan
    market = Market.fit(p, bundles(u, p, np.ones(90), rho), utility="ces", rho=rho)
    assert np.abs(market.utilities - u).max() < 1e-4
    assert market.fit_report.error < 1e-8 < market.fit_report.baseline_error


def test_it_names_the_goods_that_it_knows_too_little_about():
    rng = np.random.default_rng(10)
    goods = ["tea", "jam", "fixed", "also fixed", "unsold", "absent", "rare"]
    p = pd.DataFrame(1.0, range(300), goods).assign(absent=np.nan)
    p[["tea", "jam"]] = rng.lognormal(0, 0.3, (300, 2))
    x = pd.DataFrame(np.eye(7)[np.r_[np.arange(295) % 4, [6] * 5]], columns=goods)
    market = Market.fit(p, x)
    assert market.fit_report.doubts == {
        "fixed": "its price hardly moved",
        "also fixed": "its price hardly moved",
        "unsold": "never bought",
        "absent": "never on offer",
        "rare": "fewer than 30 buyers",
    }
    assert not market.utilities[:, goods.index("absent")].any()
    result = compare(["guarded"], market=market, n_buyers=20, episodes=2)
    assert np.isfinite(result.table["shortfall"]).all()


def test_frames_are_matched_by_label_and_a_seed_repeats():
    rng = np.random.default_rng(11)
    p = pd.DataFrame(wandering(rng, 50), [f"customer {i}" for i in range(50)], GOODS)
    x = pd.DataFrame(purchases_of(logit_buyers(rng, 50), p.to_numpy()), p.index, GOODS)
    market = Market.fit(p.iloc[::-1, ::-1], x, supply={"oats": 3, "tea": 1, "jam": 2})
    plain = Market.fit(p.to_numpy(), x.to_numpy(), [1, 2, 3], goods=GOODS)
    assert market.to_dict() == plain.to_dict()
    assert "customer" not in str(market.to_dict())
    assert Market.fit(p, x, [1, 2, 3], seed=1).to_dict() != market.to_dict()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.integers(1, 25),
    st.integers(1, 4),
    st.sampled_from(["linear", "cobb-douglas", "leontief"]),
)
def test_at_constant_prices_the_market_spends_what_the_log_did(seed, records, m, utility):
    rng = np.random.default_rng(seed)
    p, k = rng.lognormal(0, 5, m), rng.choice([1, 1, 7], records)
    x = rng.lognormal(0, 2, (records, m)) * (rng.random((records, m)) < 0.6)
    x[0, 0] = 1
    market = Market.fit(p, x, buyers=k, utility=utility)
    assert market.probabilities @ market.budgets == pytest.approx((x @ p).sum() / k.sum(), rel=1e-4)
    if utility == "linear":
        money = (x * p).sum(axis=0) / k.sum()
        assert spending(market, p) == pytest.approx(money, rel=1e-4, abs=1e-5 * money.sum())


@pytest.mark.parametrize("records", [MOST_DRAWS, MOST_DRAWS + 1, 10 * MOST_DRAWS])
@pytest.mark.parametrize("order", ["sorted", "periodic", "long-tailed"])
def test_a_sample_keeps_each_goods_money_and_the_largest_budget(records, order):
    rng, i = np.random.default_rng(12), np.arange(records)
    good, w = {
        "sorted": (i * 4 // records, 1 + i / records),
        "periodic": (i % 2, 1 + (i % 10 < 2) / 2),
        "long-tailed": (rng.zipf(2.5, records).clip(max=200), 1 + rng.pareto(1.2, records)),
    }[order]
    entries, counts = sample(good, w, np.ones(records), 3, rng)
    assert len(entries) < 1.2 * MOST_DRAWS
    assert np.bincount(good[entries], counts * w[entries]) == pytest.approx(np.bincount(good, w))
    assert w[entries].max() == w.max()
    assert counts.sum() == pytest.approx(records, rel=0.01)
    assert counts @ (entries % 10 < 2) == pytest.approx(records / 5, rel=0.05)


ONES = np.ones((2, 2))
FRAME = pd.DataFrame(ONES, columns=["tea", "jam"])


@pytest.mark.parametrize(
    ("prices", "purchases", "keywords", "cause"),
    [
        (ONES, [[1, 0], [0, -2]], {}, "Row 1: the purchase of 'good 1' is negative"),
        ([[1, np.nan], [1, 1]], ONES, {}, "Row 0: 'good 1' has a purchase of 1 but no price"),
        ([1, np.inf], ONES, {}, "price of 'good 1' is inf"),
        (ONES, 0 * ONES, {}, "holds no purchase"),
        (np.ones((3, 2)), ONES, {}, "shape of purchases"),
        (ONES, None, {}, "Give prices and purchases"),
        (ONES, ONES, {"buyers": [1, 0]}, "Row 1: the number of buyers is 0"),
        (ONES, ONES, {"buyers": [1, 2, 3]}, "each of the 2 records"),
        (ONES, ONES, {"buyers": 2, "utility": "quasi-linear"}, "--budget"),
        (ONES, ONES / 2, {"whole_units": True}, "not whole"),
        (ONES, ONES, {"utility": "ces"}, "needs a finite rho"),
        (ONES, ONES, {"sead": 1}, "sead is no keyword"),
        ([[1, np.nan], [np.nan, 1]], np.eye(2), {}, "no choice between goods"),
        (FRAME.rename(columns={"jam": "ham"}), FRAME, {}, r"see \['ham', 'jam'\]"),
        (FRAME.set_axis([5, 6]), FRAME, {}, "other labels"),
        (ONES, np.broadcast_to(1.0, (2_000_000, 100)), {}, "above the limit"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(prices, purchases, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        Market.fit(prices, purchases, **keywords)


def test_it_points_at_a_record_that_outweighs_the_rest():
    purchases = np.tile([[2.0, 0], [0, 3]], (50, 1)) / 7
    assert not Market.fit([1, 1], purchases).fit_report.notes
    purchases[1, 1] = 430
    note = Market.fit([1, 1], purchases, goods=["tea", "jam"]).fit_report.notes[0]
    assert "430 of 'jam'" in note


@pytest.mark.parametrize(("supply", "far"), [([1, 4], False), ([10, 40], False), ([4, 4], True)])
def test_it_says_when_the_supply_would_clear_far_from_the_logged_prices(supply, far):
    purchases = np.tile([[0.5, 0], [0, 2]], (50, 1))
    notes = Market.fit([1, 1], purchases, supply, goods=["tea", "jam"]).fit_report.notes
    assert ["sales of 'tea' are far" in note for note in notes] == ([True] if far else [])
