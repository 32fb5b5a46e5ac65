"""At the default penalty, no seller beats hindsight on average, under any condition.

One good is the hardest case, since `λ` allows for all the money going to each good. There, dynamic
programming finds the best of all sellers, who may oversell whenever that pays.
"""

import gymnasium as gym
import numpy as np
import pytest
from fisher.sales import ID, lots_of, sales
from hypothesis import given
from hypothesis import strategies as st

RARE = {"budgets": [1, 200], "probabilities": [0.95, 0.05]}
RICH_FIRST = {"budgets": [1, 50], "probabilities": [[0, 1], [0, 1]] + [[1, 0]] * 14}
SORTED = {"budgets": [50, 1], "counts": [8, 52]}
HARD_CASES = {
    "small opening stock": ({}, {"capacity": [0.01], "deliveries": [[20, [100]]]}),
    "no opening stock": (RARE, {"capacity": [0], "deliveries": [[5, [1]], [20, [100]]]}),
    "one-buyer lots": (RARE, {"deliveries": [[t, [1]] for t in range(1, 30)], "shelf_life": 1}),
    "a rich buyer a lot": (RARE, {"deliveries": [[20, [1]], [40, [1]]], "shelf_life": 20}),
    "expiry before a large lot": ({}, {"deliveries": [[12, [500]]], "shelf_life": 10}),
    "few or many buyers": (RARE, {"n_buyers": (1, 60)}),
    "drift": (RICH_FIRST, {"deliveries": [[8, [100]]], "shelf_life": 8}),
    "sorted log": (SORTED, {"deliveries": [[8, [100]]], "shelf_life": 8, "replay": True}),
}


def one_good(market, keywords):
    market = {"budgets": [1]} | market
    market["utilities"] = [[1]] * len(market["budgets"])
    return {"market": market, "n_buyers": (60, 60), "capacity": [1]} | keywords


def budget_odds(sale):
    """Return each buyer's chance of having each budget."""
    market, most = sale["market"], sale["n_buyers"][1]
    if sale.get("replay"):
        return np.eye(len(market["budgets"])).repeat(market["counts"], axis=0)
    mixes = np.atleast_2d(market.get("probabilities", 1.0))
    when = np.linspace(0, len(mixes) - 1, most)
    return np.transpose([np.interp(when, range(len(mixes)), odds) for odds in mixes.T])


def best_seller(sale, s):
    """Return a grid of stocks, and the best price for each at each time."""
    lots, odds, (fewest, most) = lots_of(sale), budget_odds(sale), sale["n_buyers"]
    stocks = np.append(0, np.geomspace(1e-6 * s.c[0], s.c[0], 100))
    prices, w = np.geomspace(s.low[0], s.high[0], 300), np.array(sale["market"]["budgets"])
    x = w / prices[:, None]
    left = stocks[:, None, None] - x
    reward = w * np.log(x) + s.lam * np.minimum(left, 0)
    value, best = np.zeros(len(stocks)), np.zeros((most, len(stocks)))
    for t in reversed(range(most)):
        kept = sum(lot.amounts[0] for lot in lots if lot.opens <= t < lot.closes - 1)
        arrives = sum(lot.amounts[0] for lot in lots if lot.opens == t + 1)
        one_more = 1 if t + 1 < fewest else (most - t - 1) / (most - t)
        later = one_more * np.interp(left.clip(0, kept) + arrives, stocks, value)
        on_offer = any(lot.is_open(t, 0) for lot in lots)
        returns = (on_offer * reward + later) @ odds[t]
        value, best[t] = returns.max(axis=1), prices[returns.argmax(axis=1)]
    return stocks, best


def shortfalls(sale, seller, episodes):
    """Return each episode's optimum less the return of `seller(stock, served)`."""
    envs = gym.make_vec(ID, episodes, **sale)
    observation, _ = envs.reset(seed=0)
    shortfall, playing = envs.problem.optimum(envs.simulator.keys), np.ones(episodes, bool)
    while playing.any():
        served = int(observation[playing.argmax(), -1])
        observation, reward, ended, *_ = envs.step(seller(observation[:, :-1], served))
        shortfall, playing = shortfall - reward * playing, playing & ~ended
    return shortfall


def best_shortfalls(sale, episodes=1000):
    stocks, best = best_seller(sale, gym.make(ID, **sale).unwrapped.problem.constants)
    return shortfalls(sale, lambda stock, t: np.interp(stock, stocks, best[t]), episodes)


@pytest.mark.parametrize("case", HARD_CASES.values(), ids=HARD_CASES)
def test_the_best_seller_beats_hindsight_only_at_a_low_penalty(case):
    sale = one_good(*case)
    assert best_shortfalls(sale).mean() >= -1e-9
    assert best_shortfalls(sale | {"penalty": 0.05}, episodes=200).mean() < 0


@given(sales(), st.data())
def test_no_prices_beat_hindsight_on_a_replayed_log(sale, data):
    rows = len(sale["market"]["budgets"])
    budgets = data.draw(st.lists(st.sampled_from([1, 1000]), min_size=rows, max_size=rows))
    sale["market"] |= {"budgets": budgets, "counts": [12] * rows, "probabilities": None}
    sale |= {"replay": True, "shelf_life": sale["shelf_life"] or 12}
    sale["stock"] = data.draw(st.sampled_from(["soft", "hard"]))
    lam, rng = gym.make(ID, **sale).unwrapped.problem.constants.lam, np.random.default_rng(0)
    flat = lam * np.geomspace(0.01, 2, 200)[:, None]
    assert shortfalls(sale, lambda *_: flat, 200).min() >= -1e-5
    assert shortfalls(sale, lambda *_: flat * rng.lognormal(0, 0.3, flat.shape), 200).min() >= -1e-5


@pytest.mark.parametrize("rule", [{"stock": "hard"}, {"whole_units": True}])
def test_the_floor_gives_a_rare_rich_buyer_less_than_a_short_lot(rule):
    market = {"budgets": [1e4, 1], "counts": [1, 999], "utilities": [[1], [1]]}
    sale = {"market": market, "replay": True, "capacity": 0.5, "shelf_life": 1, **rule}
    too_dear = shortfalls(sale | {"price_period": 1000}, lambda *_: np.full((1, 1), 1e30), 1)
    assert too_dear == pytest.approx([1e4 * np.log(100)], rel=0.2)


def test_unseen_overuse_allows_for_a_whole_period_at_a_cheap_lot():
    sale = one_good({}, {"price_period": 10, "deliveries": [[50, [100]]]})
    # Ten buyers bring 1 each, and the second lot has 10 units for each of them.
    assert gym.make(ID, **sale).unwrapped.problem.one_overuse() == pytest.approx(100)
