from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fisher_gym
from fisher_gym import AsFamily, FamilyPolicy, Market
from fisher_gym.family.features import FEATURES

SUGGESTED = FEATURES.index("suggested")


def squashed(x):
    return x / (1 + np.abs(x) / 4)


def documented(s, stock, prices, purchases):
    """Return the features of docs/reference/family-env.md, from a whole history in float64."""
    m, t = s.m, len(prices)
    log_p, sales = np.log(prices / s.r), prices * purchases / s.spending
    z, left, cap = np.maximum(stock * s.r / s.spending, 1e-9), max(s.n - t, 1), s.cap[0] / s.r[0]

    def typical(sales):
        return ((sales**2).sum() + 0.2) / (sales.sum() + 0.2)

    def weight(t, sales):
        return 1.5 / (t + 1.5 + 0.6 * m * min(typical(sales), 1))

    share, log_usual, covariance, variance = np.full(m, 1 / m), np.zeros(m), 0, 0
    for i in range(t):
        off = (log_p[i] - log_usual).clip(-1, 1)
        off -= np.average(off, weights=share)
        covariance += sales[i] @ off
        variance += sales[i].sum() * np.average(off**2, weights=share)
        share += weight(i + 1, sales[:i]) * (sales[i] - share)
        log_usual += weight(i + 1, sales[:i]) * (log_p[i] - log_usual)

    spent, total, sale, usual = sales.sum(axis=0), sales.sum(), typical(sales), np.exp(log_usual)
    largest = max(sales.max(initial=0), 2.5 / np.sqrt(t + 1))
    uneven = m * ((spent - total / m) ** 2).sum() / (sale * (m - 0.9) * (total + 0.01))
    scatter = sales.sum(axis=1).var() * t if t else 0
    missing, evidence = (t - total) / (t + 1), (t - total) / np.sqrt(scatter + 0.5)
    if s.utility == "quasi-linear":
        missing = evidence = 0
    money, need = left + sale / 2, usual * z / (usual @ z)
    doubt, slack = sale * weight(t, sales), sale / 2 / money
    excess = np.log((share / share.sum() + doubt) / (need + doubt))
    scarcity = np.log((usual / usual.sum() + slack) / (need + slack))
    to_even, even = np.log((1 / m + slack) / (need + slack)), 1 / max(uneven / 2, 1) ** 2
    balanced = usual * np.exp((1 - even) * (0.6 * excess + 0.25 * scarcity) + even * 0.8 * to_even)
    thin = 1 / np.sqrt(1 + need * money / sale)
    balanced *= money / (balanced @ z) * (1 + thin * m / (m + 8))
    shrunk = spent + (total / m + sale) / max(uneven - 1, 0.3)
    captive = (shrunk / shrunk.sum() * (left - 1) + sale) / z
    estimate = np.minimum(np.sqrt(balanced * captive), cap)
    risk = (not s.rules.hard) * cap * missing * np.clip((evidence - 1.5) / 2, 0, 1)
    price = np.maximum(estimate + 5 * risk / (17 + z), np.minimum(1.0001 * largest / z, cap))

    def action(ratio):
        return (np.log(ratio) / np.log(5)).clip(-1, 1)

    columns = {
        "present": 1,
        "suggested": action(price / np.minimum((left + m) / (m * z), cap)),
        "guard": action(price / estimate),
        "usual": action(usual * money / (usual @ z) / estimate),
        "captive": action(np.minimum(captive, cap) / estimate),
        "excess": squashed(excess),
        "scarcity": squashed(scarcity),
        "imbalance": squashed(scarcity / thin),
        "price": squashed(np.log(price)),
        "thin": 2 * thin,
        "unsold": 2 / np.sqrt(1 + spent / sale),
        "goods": squashed(np.log(m / 8)),
        "buyers_left": squashed(np.log(left / (8 * m))),
        "last": 2 / np.sqrt(left),
        "early": 2 * np.sqrt(m / (m + t)),
        "missing": squashed(4 * missing),
        "evidence": squashed(evidence),
        "uneven": squashed(np.sqrt(uneven)) - 1,
        "elasticity": squashed(covariance / (variance + sale)),
        "sale": squashed(np.log(sale)),
        "largest": squashed(np.log(largest / sale)),
        "substitution": 2 / (2 - s.rules.rho) - 2,
        "hard": s.rules.hard,
        "penalty": squashed(np.log(s.lam[0] / s.r[0] / (2 * m))),
    } | dict.fromkeys(("period", "unsure", "delivery", "on_hand"), 0)
    assert tuple(columns) == FEATURES
    return np.column_stack([np.broadcast_to(column, m) for column in columns.values()])


def history(market, seed=0, noise=0.2, **keywords):
    """Yield the features at each step of a noisy episode, and what they may be computed from."""
    plain = gym.make("FisherMarket-v0", market=market, **keywords)
    env, rng, setting = (
        AsFamily(plain),
        np.random.default_rng(seed),
        plain.unwrapped.problem.constants,
    )
    seen, _ = env.reset(seed=seed)
    prices, purchases = np.empty((2, 0, setting.m))
    for _ in range(setting.n // keywords.get("price_period", 1)):
        yield seen, (setting, setting.c - purchases.sum(axis=0), prices, purchases)
        seen, *_, info = env.step(seen[:, SUGGESTED] + rng.normal(0, noise, setting.m))
        prices = np.vstack([prices, info["prices"]])
        purchases = np.vstack([purchases, info["purchase"]])
    yield seen, (setting, setting.c - purchases.sum(axis=0), prices, purchases)


@pytest.mark.parametrize(
    ("goods", "changes", "keywords"),
    [
        (1, {}, {}),
        (3, {"budgets": [1, 1, 1, 300], "probabilities": [0.33, 0.33, 0.33, 0.01]}, {"penalty": 5}),
        (16, {}, {"stock": "hard"}),
        (17, {"utility": "ces", "rho": 0.5}, {}),
        (4, {"utility": "quasi-linear"}, {}),
        (40, {"budgets": [1, 2, 3, 4]}, {}),
    ],
)
def test_each_column_is_what_the_docs_say(goods, changes, keywords):
    rng = np.random.default_rng(goods)
    market = Market(utilities=rng.random((4, goods)), supply=rng.lognormal(size=goods), **changes)
    for seen, known in history(market, n_buyers=25, **keywords):
        np.testing.assert_allclose(seen, documented(*known), atol=2e-4)


def test_under_conditions_a_period_counts_as_one_buyer():
    """The first columns are then those of a plain sale, to fewer buyers with larger budgets."""
    market = Market(utilities=np.random.default_rng(0).random((4, 3)), supply=[1, 2, 3])
    *steps, _ = history(market, n_buyers=60, price_period=4)
    for seen, (s, stock, prices, purchases) in steps:
        larger = replace(s, n=15, mean_budget=4 * s.mean_budget)
        expected = documented(larger, stock, prices, purchases)
        expected[:, FEATURES.index("period")] = squashed(np.log(4))
        # Pacing keeps stock for 3·√4 more buyers, where that sale's would keep it for 3 periods.
        left, cap = 15 - len(prices), s.cap / s.r
        z = np.maximum(stock * s.r / (4 * s.spending), 1e-9)
        ours, theirs = (np.minimum((left + extra) / (3 * z), cap) for extra in (1.5, 3))
        expected[:, SUGGESTED] += np.log(theirs / ours) / np.log(5)
        np.testing.assert_allclose(seen, expected, atol=2e-4)


def test_the_last_columns_show_the_conditions():
    lots = {"capacity": [4, 20], "deliveries": [[8, [2, 0]]], "n_buyers": (10, 20)}
    seen, _ = AsFamily(gym.make("FisherMarket-v0", market="two-goods", **lots)).reset(seed=0)
    columns = dict(zip(FEATURES, seen.T, strict=True))
    assert columns["unsure"] == pytest.approx([1, 1])
    assert columns["delivery"] == pytest.approx([2 / 3, 0])
    sale = 2 * 6 / 15  # the first good's window runs to the end, and so holds all 6 units
    assert columns["on_hand"] == pytest.approx([squashed(np.log((4 + sale) / (6 + sale))), 0])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([0.1, 5]), st.integers(0, 99))
def test_features_are_bounded_and_free_of_units(money, amounts, noise, seed):
    rng = np.random.default_rng(seed)
    u, w, d = rng.random((5, 3)), rng.lognormal(0, 3, 5), rng.lognormal(size=3)
    units = 10.0**amounts * rng.lognormal(size=3)
    markets = (
        Market(utilities=u, budgets=w, supply=d),
        Market(utilities=u / units, budgets=w * 10.0**money, supply=d * units),
    )
    one, other = ([seen for seen, _ in history(m, seed, noise, n_buyers=12)] for m in markets)
    assert np.abs(one).max() <= 4
    np.testing.assert_allclose(one, other, atol=1e-3)


def test_the_suggested_action_beats_pacing_where_goods_differ():
    suggested = FamilyPolicy(lambda features: features[:, SUGGESTED])
    market = Market(utilities=np.eye(3), probabilities=[0.7, 0.2, 0.1])
    result = fisher_gym.compare({"it": suggested, "pacing": "pacing"}, market=market, episodes=8)
    shortfall = result.episodes.groupby("policy")["shortfall"].mean()
    assert shortfall["it"] < shortfall["pacing"] / 2


def test_money_that_buyers_keep_is_not_missing():
    market = {"utilities": np.eye(2), "supply": 0.05, "utility": "quasi-linear"}
    envs = gym.make_vec("FisherMarketFamily-v0", 1, family=[market], n_buyers=10)
    envs.reset(seed=0)
    for _ in range(8):
        seen, *_, info = envs.step(np.ones((1, 2)))
        assert not info["purchase"].any()
        assert not seen[..., FEATURES.index("missing")].any()
