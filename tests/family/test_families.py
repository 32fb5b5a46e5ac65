import hashlib
import json
import pickle

import numpy as np
import pytest

from fisher_gym import Family, Market
from fisher_gym.fisher.problem import FisherProblem

SPLITS = ("train", "validation", "test")


def drawn(family, count, split="train"):
    return [Family.load(family).problem(i, split) for i in range(count)]


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("five-v1", "81452918cfd6b259"),
        ("mixed-v1", "1f26eb2b3617a507"),
        ("field-v1", "364cc8d3ce300521"),
        ("shifted-v1", "93061a0ef4e33ed7"),
    ],
)
def test_named_families_are_frozen(name, digest):
    problems = [problem for split in SPLITS for problem in drawn(name, 40, split)]
    marks = [(market.fingerprint(), keywords) for market, keywords in problems]
    assert hashlib.sha256(json.dumps(marks).encode()).hexdigest()[:16] == digest
    assert len({mark for mark, _ in marks}) == len(marks)


def test_each_family_has_its_stated_sizes():
    def sizes(name):
        return np.array([(len(m.goods), k["n_buyers"]) for m, k in drawn(name, 300)]).T

    assert set(map(tuple, sizes("five-v1").T)) == {(5, 200)}
    m, n = sizes("mixed-v1")
    assert m.min() == 2
    assert 30 <= m.max() <= 32
    assert 20 <= n.min() < 25
    assert 1500 < n.max() <= 2000
    m, n = sizes("shifted-v1")
    assert 33 <= m[::3].min() <= m.max() <= 100
    assert n[1::3].min() > 2000


def test_mixed_has_every_kind_of_market():
    problems = drawn("mixed-v1", 200)
    assert {m.utility for m, _ in problems} == {"linear", "ces", "cobb-douglas", "leontief"}
    assert {key for _, keywords in problems for key in keywords} == {"n_buyers", "penalty", "stock"}
    assert any(np.ndim(m.to_dict()["probabilities"]) == 2 for m, _ in problems)
    assert any(m.budgets.max() > 50 * m.budgets @ m.probabilities for m, _ in problems)
    assert any((m.utilities == 0).any() for m, _ in problems)


def test_field_is_mixed_under_each_condition_with_even_odds():
    periods, spreads, lots, lives, linear = [], [], [], [], 0
    for (market, own), (same, plain) in zip(
        drawn("field-v1", 300), drawn("mixed-v1", 300), strict=True
    ):
        n, linear = plain["n_buyers"], linear + (market.utility == "linear")
        assert market.fingerprint() == same.fingerprint()
        assert np.mean(own["n_buyers"]) == n
        if "price_period" in own:
            periods.append(own["price_period"])
        if own["n_buyers"] != n:
            spreads.append(max(own["n_buyers"]) / n - 1)
        if "deliveries" in own:
            assert market.utility == "linear"
            lots.append(own["deliveries"])
        if "shelf_life" in own:
            lives.append(own["shelf_life"] * own["deliveries"] / n)
    assert (set(periods), set(lots)) == (set(range(2, 21)), set(range(2, 7)))
    assert (min(spreads), max(spreads)) == pytest.approx((0.1, 0.5), abs=0.02)
    assert (min(lives), max(lives)) == pytest.approx((1, 2), abs=0.15)
    odds = len(periods) / 300, len(spreads) / 300, len(lots) / linear, len(lives) / len(lots)
    assert odds == pytest.approx([0.5] * 4, abs=0.1)


def test_the_splits_of_a_table_share_no_buyer():
    rng = np.random.default_rng(0)
    u = rng.random((50, 8)) * (rng.random((50, 8)) < 0.4) + np.eye(8)[np.arange(50) % 8]
    table = Market(utilities=u, budgets=np.arange(1, 51), supply=np.arange(1, 9))
    family, seen = Family.from_table(table, goods=(2, 5), n_buyers=30), {}
    for split in SPLITS:
        for market, keywords in drawn(family, 30, split):
            rows, goods = market.budgets.astype(int) - 1, market.supply.astype(int) - 1
            np.testing.assert_array_equal(market.utilities, u[np.ix_(rows, goods)])
            assert 2 <= len(goods) <= 5
            assert keywords == {"n_buyers": 30}
            seen.setdefault(split, set()).update(rows)
    assert [len(seen[split]) for split in SPLITS] == [30, 10, 10]
    assert len(set.union(*seen.values())) == 50


def some_market(rng):
    return {"utilities": rng.random((4, rng.integers(2, 6)))}, {"n_buyers": 7}


def test_a_function_is_called_with_each_problems_own_generator():
    family = Family.load(some_market)
    assert family.most_goods == 5
    marks = [m.fingerprint() for split in SPLITS for m, _ in drawn(family, 5, split)]
    assert len(set(marks)) == 15
    assert pickle.loads(pickle.dumps(family)).problem(0)[0].fingerprint() == marks[0]
    with pytest.raises(ValueError, match="most_goods"):
        drawn(Family.load(some_market, most_goods=2), 20)


@pytest.mark.parametrize(
    "source",
    [
        "mixed-v1",
        ["default", ({"utilities": [[1, 2]], "buyers": ["Ann"]}, {"n_buyers": 9, "capacity": 3})],
        [("default", {"n_buyers": (8, 12), "deliveries": 2, "shelf_life": 7, "price_period": 2})],
        {"table": {"utilities": np.eye(6) + 1, "buyers": ["Ann", *"bcdef"]}, "goods": 3},
    ],
)
def test_a_record_makes_the_family_again_and_names_no_buyer(source):
    family = Family.load(source)
    text = json.dumps(family.recorded())
    assert "Ann" not in text
    again = Family.load(json.loads(text))
    assert again.fingerprint() == family.fingerprint()
    problems = [FisherProblem(market, **own) for market, own in drawn(family, 1) + drawn(again, 1)]
    assert problems[0].conditions == problems[1].conditions


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("mixed", "Did you mean 'mixed-v1'"),
        ([], "one or more markets"),
        (3, "A family is one of"),
        ([("default", {"buyers": 3})], "Did you mean 'n_buyers'"),
        ([("default", {"replay": True})], "no replay"),
        ({"table": "two-goods"}, "3 rows or more"),
        ({"table": "default", "goods": (6, 9)}, "the table has 5"),
        ({"table": "uniform"}, "continuous buyers"),
    ],
)
def test_a_bad_family_is_named(source, message):
    with pytest.raises(ValueError, match=message):
        Family.load(source)
