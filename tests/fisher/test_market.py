"""Markets, the constants that follow from them, and the errors for bad ones."""

import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fisher_gym import Market, compare, divide, solve_equilibrium

ID = "FisherMarket-v0"
GOOD = {"utilities": [[1, 2], [3, 0]], "budgets": [1, 3], "supply": [1, 4], "goods": ["a", "b"]}


@pytest.mark.parametrize(
    ("name", "prices"),
    [
        ("default", [0.1307393, 0.14007782, 0.11673152, 0.14941634, 0.09338521]),
        ("two-goods", [0.5, 0.5]),
        ("uniform", [0.1133333] * 5),
    ],
)
def test_presets_have_the_reference_prices(name, prices):
    from fisher_baselines import StaticPricing

    assert StaticPricing(gym.make(ID, market=name)).prices == pytest.approx(prices, rel=5e-7)


def test_constants_follow_their_definitions():
    env = gym.make(ID, market=GOOD, n_buyers=10, capacity=[20, 10], penalty=80)
    s = env.problem.constants
    assert env.reset()[0].tolist() == [20, 10, 0]
    assert (s.r.tolist(), s.lam.tolist()) == ([0.5, 1], [80, 160])
    assert env.action_space.low.tolist() == [0.005, 0.01]
    assert env.action_space.high.tolist() == [160, 320]


def test_a_rare_huge_budget_raises_the_penalty_rate():
    market = {"utilities": [[1], [1]], "budgets": [1, 1000], "probabilities": [0.9999, 0.0001]}
    assert gym.make(ID, market=market, n_buyers=10).problem.constants.lam.tolist() == [200]


def test_the_price_box_widens_by_powers_of_100_for_wanted_goods_only():
    market = {"utilities": [[1, 0, 0], [0, 1, 0]], "probabilities": [1 - 1e-5, 1e-5]}
    low = gym.make(ID, market=market).action_space.low
    assert low * 3 == pytest.approx([1e-2, 1e-6, 1e-2])  # the second good's price is 1e-5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"utilities": [[1, -2], [3, 0]]}, r"utilities\[0, 1\] for good 'b' is negative"),
        ({"utilities": [[1, 2], [np.nan, 0]]}, r"utilities\[1, 0\] for good 'a' is missing"),
        ({"utilities": [[1, 2], [np.inf, 0]]}, r"utilities\[1, 0\] for good 'a' is inf"),
        ({"utilities": [[1, 2], [0, 0]]}, r"nothing that the buyer in row 1 wants"),
        ({"utilities": [[1, 2], [3]]}, r"equal length"),
        ({"utilities": [1, 2]}, r"a row per buyer"),
        ({"supply": [1, 0]}, r"good 'b' is 0"),
        ({"supply": [1, 2, 3]}, r"one number per good \(2\)"),
        ({"budgets": [1, 0]}, r"budgets\[1\] is 0.*remove that buyer"),
        ({"probabilities": [0.5, 0.6]}, r"sum to 1.1"),
        ({"probabilities": [1.5, -0.5]}, r"negative"),
        ({"counts": [0, 0]}, r"not all 0"),
        ({"goods": ["a", "a"]}, r"good name 'a' is a duplicate"),
        ({"goods": ["a"]}, r"a column per good \(1\), not shape \(2, 2\)"),
        ({"utility": "ces"}, r"needs a finite rho"),
        ({"rho": 0.5}, r"only to utility='ces'"),
        ({"utilities": np.broadcast_to(1.0, (10**9, 2))}, r"above the limit"),
    ],
)
def test_a_bad_market_names_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        Market(**GOOD | change)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"market": "defualt"}, "Did you mean 'default'"),
        ({"market": np.ones((2, 2))}, "Put an array in a dict"),
        ({"n_buyers": 0}, "n_buyers must be a whole number"),
        ({"n_buyers": 2.5}, "n_buyers must be a whole number"),
        ({"n_buyers": 10**12}, "above the limit"),
        ({"penalty": -1}, "penalty must be"),
        ({"penalty": np.nan}, "penalty must be"),
        ({"capacity": [1, 2]}, "capacity must hold"),
        ({"ties": "last"}, "Unknown tie rule"),
        ({"stock": "firm"}, "Unknown stock"),
        ({"split": "dev"}, "Unknown split"),
        ({"replay": "no"}, "True or False"),
        ({"forecast": "two-goods"}, "market's goods"),
        ({"market": GOOD | {"utility": "leontief"}, "whole_units": True}, "linear buyers"),
    ],
)
def test_a_bad_keyword_names_the_cause(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ID, **keywords)


def test_a_market_keeps_its_own_copy_and_a_frames_names():
    frame = pd.DataFrame({"tea": [1.0, 2.0], "milk": [3.0, 4.0]})
    market = Market(utilities=frame)
    frame.iloc[0, 0] = 9
    assert (market.goods, market.utilities.tolist()) == (("tea", "milk"), [[1, 3], [2, 4]])


def test_a_preset_is_recorded_by_name_only_while_it_is_unchanged():
    market = Market.load("default")
    assert pickle.loads(pickle.dumps(market)).recorded() == "default"
    assert market.replace(supply=2).recorded()["supply"] == [2] * 5
    market.name = "mine"
    assert market.recorded()["name"] == "mine"


def test_continuous_markets_are_told_apart_in_records():
    def recorded(**keywords):
        market = Market.from_distributions(**{"utilities": [[1, 2], [3, 4]]} | keywords)
        return gym.make(ID, market=market).problem.keywords()["market"]

    assert recorded() == recorded(name="renamed")
    assert (
        len({recorded(), recorded(supply=2), recorded(budgets=2), recorded(utilities=[1, 3])}) == 4
    )


@given(st.integers(0, 1000), st.floats(1e-6, 1e6), st.floats(1e-6, 1e6))
def test_scores_ignore_units_and_the_order_of_goods(seed, money, size):
    rng = np.random.default_rng(seed)
    u, w, d = rng.random((4, 3)), rng.uniform(1, 2, 4), rng.uniform(1, 2, 3)
    order, units = rng.permutation(3), size * rng.uniform(0.1, 10, 3)
    other = Market(utilities=(u / units)[:, order], budgets=w * money, supply=(d * units)[order])
    policies = ["pacing", "dual-gradient", "mirror"]
    a, b = (
        compare(policies, market=market, n_buyers=20, episodes=2).episodes["shortfall"].to_numpy()
        for market in (Market(utilities=u, budgets=w, supply=d), other)
    )
    assert b / money == pytest.approx(a, rel=1e-6)


FRAME = pd.DataFrame({"tea": [3, 9, 2], "cake": [1, 1, 2]})


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_labelled_amounts_are_matched_by_label(kind):
    stock = kind({"cake": 50, "tea": 1})
    assert gym.make(ID, market=FRAME, capacity=stock).reset()[0].tolist() == [1, 50, 0]
    assert divide(FRAME, stock).capacity.tolist() == [1, 50]
    assert solve_equilibrium(FRAME, capacity=stock).allocation.sum(0) == pytest.approx([1, 50])
    for make in (Market, lambda **fields: Market.load(fields)):
        assert make(utilities=FRAME, supply=stock).supply.tolist() == [1, 50]
        with pytest.raises(ValueError, match=r"labels of supply.*'coffee', 'tea'"):
            make(utilities=FRAME, supply=kind({"cake": 1, "coffee": 2}))


@pytest.mark.parametrize("make", [Market, lambda **fields: Market.load(fields)])
def test_a_frame_of_utilities_is_read_as_a_table(make):
    market = make(utilities=FRAME.assign(budget=[1, 2, 3], id=[7, 8, 9]), goods=["cake", "tea"])
    assert (market.utilities[0].tolist(), market.budgets.tolist()) == ([1, 3], [1, 2, 3])
    market = make(utilities=FRAME.sort_values("tea"), budgets=pd.Series([10, 20, 30]))
    assert market.budgets.tolist() == [30, 10, 20]
    assert make(utilities=FRAME > 1).utilities.tolist() == [[1, 0], [1, 0], [1, 1]]
    assert solve_equilibrium(FRAME.assign(budget=2)).prices.sum() == pytest.approx(6)


def test_ids_after_pandas_index_are_not_goods(tmp_path):
    pd.concat([pd.Series([111, 115, 112], name="student"), FRAME], axis=1).to_csv(
        tmp_path / "a.csv"
    )
    assert Market.load(tmp_path / "a.csv").goods == ("tea", "cake")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Matrikel,a,b\n20231,1,2\n20477,3,1\n21003,2,2", "not to be goods: 'Matrikel'"),
        ("a,b,budget_usd\n1,2,3\n2,2,9", "--read budget=budget_usd"),
        ("a,b,Points\n1,2,3\n2,2,4\n5,1,6\n1,1,2\n4,4,8", "not to be goods: 'Points'"),
        ("name,a,b\nAnn,1,2\nStock,40,50", "would be read as one more buyer"),
        ("a,b\n3 kg,1\n4 kg,2", "'3 kg'"),
        ("a,b\nTRUE,1\nFALSE,2", "'TRUE'"),
    ],
)
def test_a_table_that_may_mean_something_else_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text + "\n")
    with pytest.raises(ValueError, match=cause):
        Market.load(tmp_path / "a.csv")
