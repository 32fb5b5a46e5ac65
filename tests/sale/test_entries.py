"""What records, restocks, expectations and corrections do."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fisher_gym import Market, Policy, Sale
from fisher_gym.core.registry import make_problem
from fisher_gym.sale import pricer
from fisher_gym.sale.memory import Memories

MARKET = {"goods": ["tea", "jam"], "utilities": [[3, 1], [1, 2]]}


@pytest.fixture
def start(tmp_path):
    def start(name="s.db", **keywords):
        usual = {"market": MARKET, "policy": "pacing:k=2", "n_buyers": 20, "capacity": [40, 20]}
        return Sale.create(tmp_path / name, **usual | keywords)

    return start


def stock(sale):
    return sale.status()["stock"].tolist()


def paced(buyers, left, stock):
    """Return `pacing`'s prices with two goods and budgets of 1, whatever the supply."""
    return pytest.approx((left + 2) / 2 / np.array(stock))


@pytest.mark.parametrize(
    "purchase",
    [[0, 3], (0, 3.0), np.array([0, 3]), {"jam": 3}, pd.Series({"jam": 3}), pd.Series([0, 3])],
)
def test_a_purchase_is_by_name_or_in_order(start, purchase):
    sale = start()
    assert sale.record(purchase, buyers=4)
    assert stock(sale) == [40, 17]
    assert sale.prices().tolist() == paced(20, 16, [40, 17])


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"purchase": [-1, 0]}, "'tea' is negative"),
        ({"purchase": [0, np.nan]}, "'jam' is missing"),
        ({"purchase": [np.inf, 0]}, "'tea' is inf"),
        ({"purchase": {"tee": 1}}, "Did you mean 'tea'"),
        ({"purchase": pd.Series([1, 2], ["tea", "tea"])}, "duplicate"),
        ({"purchase": [1, 2, 3]}, "one number per good"),
        ({"purchase": 3}, "one number per good"),
        ({"purchase": ["1", "2"]}, "must be a number"),
        ({"purchase": [41, 0]}, "1 more than the hard stock"),
        ({"purchase": [0, 0.5]}, "whole units"),
        ({"buyers": 0}, "at least 1"),
        ({"buyers": 1.5}, "whole number"),
        ({"buyers": 10**8}, "above the limit"),
        ({"id": " "}, "not blank"),
        ({"id": "x" * 201}, "shorter"),
        ({"prices": [1, 0]}, "must be positive"),
        ({"prices": [1, np.nan]}, "'jam' is missing"),
    ],
)
def test_a_bad_record_changes_nothing(start, entry, cause):
    sale = start(stock="hard", whole_units=True)
    before = sale.path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        sale.record(**{"purchase": [1, 1]} | entry)
    assert sale.path.read_bytes() == before
    sale.record([2, 0])
    assert sale.prices().tolist() == paced(20, 19, [38, 20])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"policy": "empirical"}, "each buyer's budget"),
        ({"policy": "primal:tuned"}, "each buyer's budget"),
        ({"policy": "pacin"}, "Did you mean 'pacing'"),
        ({"policy": "pacing:k=-1"}, "k must be"),
        ({"policy": lambda observation: [1, 1]}, "cannot hold Python code"),
        ({"market": Market.from_distributions(utilities=[[1, 2], [1, 2]])}, "by code"),
        ({"replay": True}, "simulated"),
        ({"buyers": 3}, "n_buyers"),
    ],
)
def test_a_refused_start_leaves_no_file(start, tmp_path, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        start(**keywords)
    assert not list(tmp_path.iterdir())


def test_an_id_counts_once_until_it_is_undone(start):
    sale = start()
    assert sale.record([1, 0], id=7)
    assert sale.restock([0, 5], id="van")
    assert not sale.record({"tea": 1}, id="7")
    assert not sale.restock([0, 5], id="van")
    for other in ({"purchase": [2, 0]}, {"buyers": 2}, {"prices": [9, 9]}, {"id": "van"}):
        with pytest.raises(ValueError, match="belongs to a different"):
            sale.record(**{"purchase": [1, 0], "id": 7} | other)
    assert stock(sale) == [39, 25]
    assert [sale.undo()["id"], sale.undo()["id"]] == ["van", "7"]
    with pytest.raises(ValueError, match="nothing to undo"):
        sale.undo()
    assert sale.record([2, 0], id=7)
    assert sale.restock([0, 5], id="van")
    assert stock(sale) == [38, 25]


def test_a_record_keeps_the_prices_that_its_own_till_posted(start):
    one = start()
    other = Sale.open(one.path)
    posted = one.prices().tolist()
    other.record([9, 0])
    one.record([0, 1])
    current = other.prices().tolist()
    one.record([1, 0])
    one.record([1, 0], prices={"jam": 0.5, "tea": 0.25})
    assert current != posted
    logged = one.log()[["price tea", "price jam"]].to_numpy().tolist()
    assert logged == [posted, posted, current, [0.25, 0.5]]


def test_a_price_is_held_for_single_buyers_and_a_total_ends_its_period(start):
    sale = start(price_period=3)
    prices = [sale.prices()["tea"]]
    for buyers in (1, 1, 1, 2, 1, 5):
        sale.record([3, 0], buyers)
        prices.append(sale.prices()["tea"])
    assert (np.diff(prices) != 0).tolist() == [False, False, True, True, False, True]


@pytest.mark.parametrize("policy", ["guarded", "inferred", "universal"])
def test_a_revision_gives_the_sale_that_knew_it_from_the_start(start, policy):
    revised = start(policy=policy)
    revised.restock({"jam": 30})
    revised.expect((25, 35))
    known = start("known.db", policy=policy, n_buyers=(25, 35), capacity=[40, 50])
    for sale in (revised, known):
        sale.record([3, 0])
    assert revised.prices().tolist() == known.prices().tolist()


@pytest.mark.parametrize("records", [3, 4, 5, 30])
def test_a_remade_policy_is_shown_all_the_buyers_and_all_their_money(start, monkeypatch, records):
    monkeypatch.setattr(pricer, "RECALLED", 2)
    sale, steps = start(policy="inferred", n_buyers=50), []
    for t in range(records):
        sale.record([2.0 ** (3 - t), t % 3])
    shown = pricer.Pricer._shown
    monkeypatch.setattr(pricer.Pricer, "_keep", lambda *_: None)
    monkeypatch.setattr(pricer.Pricer, "_shown", lambda *a: steps.append(a[-1]) or shown(*a))
    sale.expect(60)
    log, (first, *steps) = sale.log(), steps
    assert (first.served, steps[-1].served, len(steps)) == (0, records, min(records, 4))
    for j, good in enumerate(sale.goods):
        taken = log[f"purchase {good}"]
        assert sum(step.purchase[j] for step in steps) == pytest.approx(taken.sum())
        spent = sum(step.purchase[j] * step.prices[j] for step in steps)
        assert spent == pytest.approx(taken @ log[f"price {good}"])


@pytest.mark.parametrize("policy", ["dual-gradient", "mirror"])
def test_a_gradient_rule_does_not_overshoot_after_a_revision(start, policy):
    sale = start(market="two-goods", policy=policy, n_buyers=60, capacity=60)
    for _ in range(40):
        sale.record(0.5 / sale.prices())
    sale.restock([60, 0])
    assert sale.prices().tolist() == pytest.approx([0.25, 0.5])  # half a budget over the supply


def test_expect_counts_from_the_start(start):
    sale = start()
    sale.record([10, 5], buyers=8)
    with pytest.raises(ValueError, match="For 6 more, expect 14"):
        sale.expect(6)
    sale.expect(30)
    assert sale.prices().tolist() == paced(30, 22, [30, 15])


@pytest.mark.parametrize("policy", ["pacing", "guarded", "inferred", "universal", "pretrained"])
def test_more_buyers_than_expected_share_what_is_left(start, policy):
    sale = start(market="two-goods", policy=policy, capacity=None)
    for t in range(32):  # the first twenty spend less than was thought
        j, status = t % 2, sale.status()
        amount = 0.5 if t < 20 else 1 / status["price"].iloc[j]
        assert t < 20 or amount < status["stock"].iloc[j] / 2.5
        sale.record(np.eye(2)[j] * amount)
    assert status.attrs["guessed"]
    assert status["stock"].between(0, 12).all()


def test_a_policy_that_refuses_a_revision_gives_way_to_pacing(start, monkeypatch, caplog):
    sale = start(market="two-goods", policy="optimal", n_buyers=4, capacity=None)
    monkeypatch.setattr("fisher_baselines.optimal._MOST_STATES", 0)
    sale.record([1, 1], buyers=4)
    assert "pacing prices it" in caplog.text
    assert sale.prices().tolist() == paced(14, 10, [3, 3])


def test_a_planned_delivery_is_counted_once(start):
    sale = start(deliveries=[[5, [10, 0]], [10, [0, 7]]])
    sale.restock([1, 1])
    sale.record([1, 1], buyers=5)
    assert stock(sale) == [50, 20]
    sale.restock([0, 6], planned=True)
    assert sale.status().attrs["deliveries"] == []
    sale.record([0, 0], buyers=6)
    assert stock(sale) == [50, 26]
    with pytest.raises(ValueError, match="in the stock already"):
        sale.restock([0, 6], planned=True)


def test_a_delivery_after_the_expected_buyers_still_arrives(start):
    sale = start(deliveries=[[15, [10, 0]]])
    sale.expect(10)
    sale.record([45, 0], buyers=16)
    assert stock(sale) == [5, 20]


def test_a_restock_expires_and_status_says_when(start):
    sale = start(shelf_life=8)
    sale.record([4, 16], buyers=4)
    sale.restock({"tea": 2})
    status = sale.status()
    assert status["pace"].tolist() == [1, 4]
    assert status["lasts"].tolist() == [4 + 2, 1]
    sale.record([0, 0], buyers=4)
    assert stock(sale) == [2, 0]
    with pytest.raises(ValueError, match="'jam' is not on offer"):
        sale.record([0, 1])
    sale.record([1, 0], buyers=4)
    assert stock(sale) == [0, 0]
    assert sale.log()["price jam"].isna().tolist() == [False, False, True]


@settings(max_examples=25)
@given(
    lots=st.lists(st.integers(0, 9), min_size=3, max_size=3),
    wishes=st.lists(st.integers(0, 6), min_size=2, max_size=11),
    life=st.integers(1, 12),
)
def test_hard_stock_takes_any_total_that_buyers_could_have_had(
    tmp_path_factory, lots, wishes, life
):
    arrivals, units, taken = dict(zip([0, 3, 7], [lots[0] + 1, *lots[1:]], strict=True)), [], 0
    for t, wish in enumerate(wishes):  # each unit is the time at which it expires
        units = [end for end in units if end > t] + [t + life] * arrivals.get(t, 0)
        taken, units = taken + len(units[:wish]), units[wish:]
    (_, opening), *later = arrivals.items()
    keywords = {"capacity": opening, "deliveries": later, "shelf_life": life, "stock": "hard"}
    sale = Sale.create(tmp_path_factory.mktemp("s") / "s.db", MARKET, "pacing", **keywords)
    arrived = sum(amount for t, amount in arrivals.items() if t < len(wishes))
    with pytest.raises(ValueError, match="more than the hard stock"):
        sale.record([arrived + 0.01, 0], len(wishes))
    sale.record([taken, 0], len(wishes))
    assert 0 <= stock(sale)[0] <= arrived - taken + arrivals.get(len(wishes), 0) + 1e-9


def test_the_file_keeps_few_memories(start, monkeypatch):
    monkeypatch.setattr(pricer, "KEPT_EVERY", 1)
    sale = start(n_buyers=500)
    for _ in range(64):
        sale.record([0, 0])
    with closing(sqlite3.connect(sale.path)) as file:
        kept = np.ravel(file.execute("SELECT number FROM memories ORDER BY number").fetchall())
    assert len(kept) <= 2 * np.log2(64) + 1
    assert (np.diff([0, *kept]) <= np.maximum(64 - kept, 1)).all()


@pytest.mark.parametrize("hidden", [np.random.default_rng, set, lambda: lambda: 0])
def test_a_memory_that_hides_its_state_is_not_kept(hidden):
    class Hiding(Policy):
        def start(self, episodes):
            self.state = hidden()

        def price(self, observation, info):
            raise NotImplementedError

    memories = Memories(Hiding(make_problem()), lambda running: None)
    assert memories.dump(memories.started()) is None


def test_a_price_that_is_not_named_is_the_posted_one(start):
    sale = start()
    posted = sale.prices()["jam"]
    assert sale.record([1, 1], id="a", prices={"tea": 2})
    assert not sale.record([1, 1], id="a", prices={"tea": 2})
    with pytest.raises(ValueError, match="different record"):
        sale.record([1, 1], id="a", prices={"tea": 3})
    assert sale.log()[["price tea", "price jam"]].to_numpy().tolist() == [[2, posted]]


def test_a_record_beyond_soft_stock_is_pointed_out(start, caplog):
    sale = start()
    sale.record([40, 0])
    assert not caplog.text
    sale.record([0, 500])
    assert "leaves -480 of good 'jam'" in caplog.text
    caplog.clear()
    sale.record([0, 0])
    assert not caplog.text
