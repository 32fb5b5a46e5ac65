"""Purchases and rewards, recomputed from revealed buyers with none of the product's code."""

import math

import cvxpy as cp
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fisher_gym

ID = "FisherMarket-v0"
EQUILIBRIUM = np.array([0.1307393, 0.14007782, 0.11673152, 0.14941634, 0.09338521])
UTILITIES = [
    ("linear", None),
    ("cobb-douglas", None),
    ("leontief", None),
    ("ces", 0.6),
    ("ces", -2),
]


def utility_of(name, rho, u, x):
    u, x = u[u > 0], x[u > 0]
    with np.errstate(divide="ignore"):
        if name == "ces":
            return (u @ x**rho) ** (1 / rho)
    return {"linear": u @ x, "cobb-douglas": np.prod(x ** (u / u.sum())), "leontief": min(x / u)}[
        name
    ]


def first_step(u, p, w=1.0, utility="linear", rho=None, **keywords):
    market = {"utilities": [u], "budgets": [w], "utility": utility, "rho": rho}
    env = gym.make(ID, market=market, **keywords)
    env.reset(seed=0)
    return env.step(np.array(p, float))


@pytest.mark.parametrize("noise", [0, 0.5, 5])
def test_purchases_and_rewards_follow_the_model(noise):
    n, d = 60, np.array([10.0, 6, 8, 4, 12])
    mean_budget = 0.4 * 2 + 0.4 * 5 + 0.2 * 10
    r, lam = mean_budget / (5 * d), 2 * mean_budget / d
    env, rng = gym.make(ID, n_buyers=n, reveal_buyer=True), np.random.default_rng(1)
    observation, info = env.reset(seed=7)
    assert observation.tolist() == [*(n * d), 0]
    assert not any(np.any(value) for value in info.values())
    left, ties = n * d, 0
    for t in range(n):
        action = EQUILIBRIUM * rng.lognormal(0, noise, 5)
        observation, reward, ended, _, info = env.step(action)
        p, w, u = np.clip(action, r / 100, 100 * r), info["budget"], info["utilities"]
        tied = [j for j in range(5) if u[j] / p[j] >= max(u / p) * (1 - 1e-6)]
        j = max(tied, key=lambda j: (left[j] / (n * d[j]), -j))
        x = np.eye(5)[j] * w / p[j]
        increase = np.maximum(x - left, 0) - np.maximum(-left, 0)
        left, ties = left - x, ties + (len(tied) > 1)
        assert observation == pytest.approx([*left, t + 1])
        assert reward == pytest.approx(w * math.log(u @ x) - lam @ increase)
        assert ended == (t == n - 1)
        expected = {
            "purchase": x,
            "prices": p,
            "welfare": w * math.log(u @ x),
            "penalty": lam @ increase,
            "overuse": np.maximum(-left, 0),
            "cost": sum(increase / d),
        }
        for key, value in expected.items():
            assert info[key] == pytest.approx(value), key
    assert left.min() < 0
    assert noise or ties > 5


def test_buyers_are_private_by_default():
    keys = {"purchase", "prices", "welfare", "penalty", "overuse", "cost"}
    assert gym.make(ID).reset()[1].keys() == keys


@pytest.mark.parametrize(
    ("ties", "tolerance", "shares"),
    [("remaining", 1e-6, 1 / 3), ("first", 1e-6, 1), ("random", 1e-6, 1 / 3), ("first", 0, 0)],
)
def test_tie_rules(ties, tolerance, shares):
    market = {"utilities": [[1, 1, 1 + 1e-8, 0]]}
    env = gym.make(ID, market=market, n_buyers=3000, ties=ties, tie_tolerance=tolerance)
    env.reset(seed=0)
    sold = sum(env.step(np.ones(4))[4]["purchase"] for _ in range(3000))
    assert sold[0] / 3000 == pytest.approx(shares, abs=0.03 if ties == "random" else 0)
    assert sold[3] == 0


amounts = st.floats(0.3, 3)


@given(
    st.sampled_from(UTILITIES),
    st.lists(st.tuples(amounts | st.just(0.0), amounts, amounts), min_size=1, max_size=4),
    st.floats(1, 4),
    st.booleans(),
)
def test_demand_is_affordable_and_no_affordable_bundle_is_better(family, goods, w, hard):
    (name, rho), (u, p, c) = family, np.array([(1.0, 1.0, 1.0), *goods]).T
    keywords = {"n_buyers": 1, "capacity": c, "stock": "hard" if hard else "soft"}
    info = first_step(u, p, w, name, rho, **keywords)[4]
    x, p = info["purchase"], info["prices"]
    assert x.min() >= 0
    assert p @ x <= w * (1 + 1e-12)
    assert not x[u == 0].any()
    assert not hard or (x <= c).all()
    assert info["welfare"] == pytest.approx(w * math.log(utility_of(name, rho, u, x)), abs=1e-9)

    y, v = cp.Variable(int((u > 0).sum()), nonneg=True), u[u > 0]
    if name == "ces":
        goal = np.sign(rho) * (v @ y**rho)
    else:
        goal = {"linear": v @ y, "cobb-douglas": v @ cp.log(y), "leontief": cp.min(y / v)}[name]
    cp.Problem(cp.Maximize(goal), [p[u > 0] @ y <= w] + [y <= c[u > 0]] * hard).solve("CLARABEL")
    best = utility_of(name, rho, v, y.value)
    assert utility_of(name, rho, u, x) == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(
    ("w", "p", "keywords", "bundle"),
    [
        (10, [3, 1, 0.5], {}, [3, 1, 0]),
        (0.3, [0.1, 1, 1], {}, [3, 0, 0]),
        (2.5, [3, 1, 0.5], {}, [0, 2, 0]),
        (10, [3, 1, 0.5], {"stock": "hard", "capacity": [2.5, 3, 9], "n_buyers": 1}, [2, 3, 0]),
    ],
)
def test_whole_units_are_bought_greedily(w, p, keywords, bundle):
    info = first_step([9, 2, 0], p, w, whole_units=True, **keywords)[4]
    assert info["purchase"].tolist() == bundle


def test_a_buyer_who_leaves_with_nothing_gets_the_floor():
    _, reward, *_, info = first_step([9, 2], [50, 50], 2.0, whole_units=True)
    assert not info["purchase"].any()
    assert reward == pytest.approx(2 * math.log(0.01 * (9 + 2)))


@pytest.mark.parametrize(("name", "rho"), [*UTILITIES, ("ces", 0.999), ("ces", -500)])
def test_hard_stock_is_never_oversold(name, rho):
    market = fisher_gym.Market.load("default").replace(utility=name, rho=rho)
    envs = gym.make_vec(ID, 16, market=market, n_buyers=30, stock="hard")
    envs.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(30):
        observation, reward, *_, info = envs.step(EQUILIBRIUM * rng.lognormal(-1, 1, (16, 5)))
        assert observation.min() >= 0
        assert np.isfinite(reward).all()
        assert not info["overuse"].any()
    assert (observation[:, :-1] < 1e-9).any()
