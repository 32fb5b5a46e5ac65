"""Nobody can change a market once it is made, and no record of it names its rows."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from fisher_gym import Market
from fisher_gym.core.registry import make_problem

FISHER, LP, COUPON = "FisherMarket-v0", "OnlineLP-v0", "CouponBudget-v0"
POWER, BANDIT = "ElectricityMarket-v0", "BanditKnapsack-v0"
TABLE, PAIR = [[0.5, 0.25], [0.75, 1.0]], [0.25, 0.75]
MARKETS = [
    (FISHER, {"utilities": TABLE, "budgets": PAIR, "supply": PAIR, "probabilities": PAIR}),
    (FISHER, {"utilities": TABLE, "counts": PAIR}),
    (LP, {"bids": PAIR, "bundles": TABLE, "supply": PAIR, "probabilities": PAIR}),
    (COUPON, {"values": TABLE, "costs": PAIR, "capacity": [1.0], "counts": [1.0, 2.0]}),
    (POWER, {"quadratic": TABLE, "linear": PAIR, "demand": PAIR, "context": PAIR}),
    (BANDIT, {"rewards": TABLE, "consumption": TABLE, "supply": PAIR, "weights": PAIR}),
]


def arrays(thing):
    if isinstance(thing, np.ndarray):
        return [thing]
    if isinstance(thing, tuple):
        return [array for part in thing for array in arrays(part)]
    if type(thing).__module__.startswith("fisher_gym"):
        return [array for part in vars(thing).values() for array in arrays(part)]
    return []


@pytest.mark.parametrize(("env", "fields"), MARKETS)
@pytest.mark.parametrize(
    "clone", [lambda p: p, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_a_markets_arrays_are_read_only_and_its_own(env, fields, clone):
    own = {key: np.array(value) for key, value in fields.items()}
    problem = make_problem(env, market=own)
    problem.simulator(1, "train").reset(np.arange(1))  # which builds the tables to draw from
    problem = clone(problem)
    told = getattr(problem.setting("distribution"), "distribution", None)
    held = arrays(problem.market) + arrays(getattr(problem, "arrivals", None)) + arrays(told)
    assert len(held) > 3
    assert not any(array.flags.writeable for array in held)
    assert not any(np.shares_memory(array, given) for array in held for given in own.values())
    assert all(given.flags.writeable for given in own.values())


def test_a_policy_that_replaces_an_array_changes_only_its_own_view():
    problem = make_problem(LP)
    problem.setting("distribution").distribution.values = np.zeros((1, 1))
    assert problem.market.values.shape == (4096, 1)


def sampler(rng, size):
    return np.ones(size), 1 + rng.random((size, 2))


@pytest.mark.parametrize("market", ["default", "uniform", None])
def test_an_edit_of_the_types_has_no_effect(market):
    market = Market.load(market or Market.from_sampler(sampler, mean_budget=1, max_budget=1))
    for array in market.arrivals.types(1 << 17):
        array[...] = 0
    assert all(array.all() for array in market.arrivals.types(1 << 17))


@pytest.mark.parametrize(
    ("env", "columns", "keywords"),
    [
        (FISHER, ["tea", "jam"], {}),
        (LP, ["bid", "wood"], {"capacity": 1}),
        (COUPON, ["small", "large"], {"capacity": 1, "costs": PAIR}),
        (POWER, ["linear", "quadratic"], {"demand": 1}),
        (BANDIT, ["reward", "wood"], {"capacity": 1}),
    ],
)
def test_the_keywords_hold_no_names_of_rows(env, columns, keywords):
    frame = pd.DataFrame(TABLE, columns=columns).assign(name=["Annika", "Boris"])
    keywords = keywords | {"forecast": frame} if env == FISHER else keywords
    recorded = make_problem(env, market=frame, **keywords).keywords()
    assert "Annika" not in json.dumps(recorded)
    assert make_problem(env, **recorded).keywords() == recorded


def test_a_saved_market_keeps_its_buyers_names(tmp_path):
    Market(utilities=TABLE, buyers=["Annika", "Boris"]).save(tmp_path / "market.json")
    assert Market.load(tmp_path / "market.json").buyers == ("Annika", "Boris")
