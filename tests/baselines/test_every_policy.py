"""What must hold of every policy that is registered, in all five problems."""

from importlib.metadata import entry_points

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fisher_gym import Market
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.evaluation.rollout import Episodes, rollout

LP, COUPON, POWER, BANDIT = (
    f"{name}-v0" for name in ("OnlineLP", "CouponBudget", "ElectricityMarket", "BanditKnapsack")
)
POLICIES = {entry.name: entry.load() for entry in entry_points(group="fisher_gym.policies")}
# These never look at the stock: they are the papers' rules that the others are measured against.
BLIND = {"static", "dynamic-saa", "primal"}
SEEDS = st.integers(0, 1 << 32)
N = 12


def env_of(name):
    return f"{name.split('.')[0]}-v0" if "." in name else FISHER


def named(*env_ids):
    return [name for name in POLICIES if env_of(name) in env_ids]


def returns(problem, policy, episodes):
    return rollout(problem, policy, episodes).totals["reward"]


def table(name, rng):
    """Return a market's columns with an entry per row, their counts, and its other fields."""
    counts = rng.integers(1, 4, 6)
    if env_of(name) == FISHER:
        u = rng.integers(1, 9, (6, 3)) * (rng.random((6, 3)) < 0.7) + np.eye(3)[[0, 1, 2] * 2]
        u = np.eye(3)[[0, 1, 2] * 2] if name == "optimal" else u
        return {"utilities": u, "budgets": rng.integers(1, 5, 6)}, counts, {}
    values = rng.integers(1, 20, (6, 2))
    if env_of(name) == LP:
        return {"bids": values[:, 0], "bundles": rng.integers(1, 4, (6, 2))}, counts, {"supply": 1}
    return {"values": values.cumsum(axis=1)}, counts, {"costs": [1, 3], "supply": 1.01}


def rows_of(columns, rows):
    return {key: column[rows] for key, column in columns.items()}


@pytest.mark.parametrize(
    "name", [name for name in named(FISHER, LP, COUPON) if name != "pretrained"]
)
@settings(max_examples=4)
@given(seed=SEEDS)
def test_neither_row_order_nor_repeated_rows_change_a_return(name, seed):
    # The same arrivals meet a policy that was made for each way of writing their table.
    rng = np.random.default_rng(seed)
    columns, counts, fields = table(name, rng)
    shuffled = rng.permutation(len(counts))
    repeated = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    horizon = {"n_buyers" if env_of(name) == FISHER else "horizon": N}
    problems = [
        make_problem(env_of(name), market=market | fields, **horizon)
        for market in (
            columns | {"counts": counts},
            rows_of(columns, shuffled) | {"counts": counts[shuffled]},
            rows_of(columns, repeated),
        )
    ]
    first, *others = (
        returns(problems[0], POLICIES[name](problem), Episodes(seed, "test", 0, 4))
        for problem in problems
    )
    for other in others:
        assert other == pytest.approx(first, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("rows", [[0, 1], [1, 0], [1, 0, 0, 1]])
def test_pretrained_plays_a_rewritten_preset_alike_or_refuses_it(rows):
    preset = make_problem(market="two-goods", n_buyers=N)
    episodes, pretrained = Episodes(0, "test", 0, 4), POLICIES["pretrained"]
    expected, refusal = returns(preset, pretrained(preset), episodes), ""
    try:
        policy = pretrained(make_problem(market={"utilities": np.eye(2)[rows]}, n_buyers=N))
    except ValueError as error:
        refusal = str(error)
    assert "was trained on" in refusal or (returns(preset, policy, episodes) == expected).all()


@pytest.mark.parametrize("name", named(POWER))
@settings(max_examples=4)
@given(seed=SEEDS)
def test_the_order_of_suppliers_changes_no_return(name, seed):
    rng = np.random.default_rng(seed)
    costs = rng.uniform(0.5, 2, (2, 4))
    problems = [
        make_problem(POWER, market={"quadratic": q, "linear": c, "demand": 3.0}, horizon=N)
        for q, c in (costs, costs[:, rng.permutation(4)])
    ]
    first, other = (
        returns(problems[0], POLICIES[name](problem), Episodes(seed, "test", 0, 4))
        for problem in problems
    )
    assert other == pytest.approx(first)


@pytest.mark.parametrize("name", POLICIES)
@settings(max_examples=3)
@given(seed=SEEDS, start=st.integers(0, 66), size=st.sampled_from([1, 2, 17]))
def test_a_return_does_not_depend_on_the_batch(name, seed, start, size):
    keywords = {"n_buyers" if env_of(name) == FISHER else "horizon": 2 * N}
    if name == "optimal":
        keywords["market"] = "two-goods"
    problem = make_problem(env_of(name), **keywords)
    policy = POLICIES[name](problem)
    everyone = returns(problem, policy, Episodes(seed, "test", 0, 83))
    few = returns(problem, policy, Episodes(seed, "test", start, start + size))
    assert few.tolist() == everyone[start : start + size].tolist()


@pytest.mark.parametrize("name", [*sorted(set(named(FISHER)) - BLIND), "primal:remaining"])
@settings(max_examples=8)
@given(
    seed=SEEDS,
    liking=st.sampled_from([0, 1e-9, 1e-3]),
    utility=st.sampled_from(["linear", "leontief", "cobb-douglas"]),
)
def test_an_oversold_good_does_not_stay_at_its_lowest_price(name, seed, liking, utility):
    # The forecast's buyers hardly want the last good, and half of the true ones want nothing else.
    if name == "optimal" and utility == "leontief":
        liking = 0  # it refuses complements
    forecast = Market(utilities=[[1, liking]], utility=utility)
    forecast = "two-goods" if name == "pretrained" else forecast
    market = Market(utilities=np.eye(2), utility="linear" if name == "pretrained" else utility)
    problem = make_problem(market=market, forecast=forecast, n_buyers=N)
    keywords = {"remaining": True} if ":" in name else {}
    policy, s = POLICIES[name.split(":")[0]](problem, **keywords), problem.constants
    other = np.random.default_rng(seed).uniform(-1, 1) * s.c[0]
    policy.start(1)
    prices = policy.price(np.array([[*s.c, 0]]), {})
    purchase = np.array([[s.c[0] - other, 3 * s.c[1]]])
    info = {"prices": prices, "purchase": purchase, "budget": [1.0], "utilities": [[1, liking]]}
    later = policy.price(np.c_[s.c - purchase, 1], info)
    assert later[0, 1] > s.r[1]


@pytest.mark.parametrize("name", named(LP, COUPON, BANDIT))
def test_the_other_problems_cannot_be_oversold(name):
    problem = make_problem(env_of(name), horizon=2 * N)
    last = rollout(problem, POLICIES[name](problem), Episodes(0, "test", 0, 8)).observation
    assert (last[:, : len(problem.constants.c)] >= 0).all()
