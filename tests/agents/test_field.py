"""The evolved agents under selling conditions."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from fisher_agents import (
    FieldAgent,
    LookaheadAgent,
    PretrainedAgent,
    UniversalAgent,
    UniversalPpoAgent,
    load,
    train,
)
from fisher_agents.es.lookahead import columns as at
from fisher_agents.es.lookahead.form import FieldForm
from fisher_agents.es.lookahead.windows import set_terms
from fisher_agents.es.search import paired
from fisher_agents.storage import SHIPPED
from fisher_gym import Market, compare
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.rollout import Episodes, mean_return

EVERYTHING = {"n_buyers": (30, 50), "price_period": 3, "deliveries": 3, "shelf_life": 18}
CONDITIONS = [{"price_period": 10}, {"n_buyers": (100, 300)}, {"deliveries": 3}, EVERYTHING]


def shortfalls(policies, episodes=64, **keywords):
    return compare(policies, episodes=episodes, split="validation", **keywords).table["shortfall"]


def untrained(problem):
    priors = FieldForm.priors(problem, {}, np.random.default_rng(0))
    return FieldForm(problem, {name: prior.start for name, prior in priors.items()}, {})


@pytest.mark.parametrize("conditions", CONDITIONS)
def test_no_agent_is_far_behind_pacing_and_two_lead_it(conditions):
    agents = {"field": FieldAgent, "lookahead": LookaheadAgent, "universal": UniversalAgent}
    scores = shortfalls(agents | {"ppo": UniversalPpoAgent, "pacing": "pacing"}, **conditions)
    assert max(scores["field"], scores["lookahead"]) < scores["pacing"]
    assert scores.max() < 1.3 * scores["pacing"]


def test_exact_ties_let_held_prices_sell_every_good():
    """One type likes all the goods alike, so any other prices send a whole period to one good."""
    keywords = {"market": {"utilities": np.ones((1, 4))}, "n_buyers": 40, "price_period": 20}
    tied, first = (
        shortfalls([FieldAgent], 2, ties=ties, **keywords) for ties in ("remaining", "first")
    )
    assert tied.item() < 0.5 * first.item()


def test_the_last_period_gets_nearly_the_best_price_of_a_grid():
    """With one good and two budgets, the number of rich buyers in the period is binomial."""
    market = Market(utilities=np.ones((2, 1)), budgets=[1, 3], probabilities=[0.7, 0.3])
    problem, rich = make_problem(market=market, n_buyers=24, price_period=12), np.arange(13)
    money, chances = 12 + 2 * rich, binom.pmf(rich, 12, 0.3)

    def reward(p):
        overuse = np.maximum(money / p[:, None] - 10, 0)
        return (-money * np.log(p[:, None]) - problem.constants.lam * overuse) @ chances

    agent = untrained(problem)
    agent.start(1)
    posted = agent.price(np.array([[10.0, 12.0]]), {}).ravel()
    assert reward(posted) == pytest.approx(reward(np.geomspace(1, 5, 5000)).max(), abs=0.05)


@pytest.mark.parametrize("t", [0, 4, 6, 9, 13])
def test_a_periods_buyers_are_those_of_every_possible_episode(t):
    schedule = make_problem(n_buyers=(6, 14), deliveries=[[8, 1]]).constants.schedule
    terms = np.zeros((5, len(at.TERMS)))
    set_terms(schedule, float(t), 5.0, terms)
    ends = np.arange(max(6, t + 1), 15)
    whole = np.minimum(ends, t + 5) - t
    held = np.minimum(whole, 8 - t) if t < 8 else whole
    others = np.average(held - 1, weights=held)
    variance = np.average((held - 1 - others) ** 2, weights=held)
    expected = [held.mean(), others, variance, 1 - held.sum() / whole.sum()]
    found = terms[0, [at.HELD, at.OTHERS, at.VARIANCE, at.STRADDLE]]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    cls=st.sampled_from([FieldAgent, LookaheadAgent, UniversalAgent, UniversalPpoAgent]),
    m=st.sampled_from([1, 2, 17]),
    n_buyers=st.sampled_from([12, (1, 12), (11, 30)]),
    price_period=st.sampled_from([1, 4, 50, [1, 7, 2]]),
    shelf_life=st.sampled_from([None, 1, 5]),
    stock=st.sampled_from(["soft", "hard"]),
    seed=st.integers(0, 99),
)
def test_uneven_lots_are_priced_too(cls, m, seed, **keywords):
    rng = np.random.default_rng(seed)
    u = rng.random((4, m)) * (rng.random((4, m)) < 0.5) + (np.arange(m) == 0)
    opening, second = rng.lognormal(0, 3, (2, m)) * (rng.random((2, m)) < 0.6)
    lots = {"capacity": opening, "deliveries": [[3, second], [10, rng.lognormal(0, 3, m)]]}
    market = Market(utilities=u, budgets=rng.lognormal(0, 3, 4))
    problem = make_problem(market=market, **lots, **keywords)
    assert np.isfinite(mean_return(problem, cls(problem), Episodes(0, "test", 0, 3)))


@pytest.mark.parametrize("cls", [FieldAgent, UniversalAgent])
def test_predict_in_a_plain_loop_earns_what_compare_reports(cls):
    env = gym.make("FisherMarket-v0", split="test", **EVERYTHING)
    agent, total, ended = cls(env), 0.0, False
    observation, info = env.reset(seed=0, options={"episode": 2})
    while not ended:
        observation, reward, ended, _, info = env.step(agent.predict(observation, info=info)[0])
        total += reward
    reported = compare([cls], episodes=19, **EVERYTHING).episodes["return"][2]
    assert total == pytest.approx(reported, rel=1e-5)


def test_what_was_solved_for_a_plain_sale_refuses_and_names_field():
    problem = make_problem(price_period=5)
    for make in (PretrainedAgent, lambda env: load(SHIPPED / "default", env)):
        with pytest.raises(ValueError, match=r"without selling conditions\. Use field"):
            make(problem)
    with pytest.raises(ValueError, match=r"^field is for buyers who spend all their money"):
        FieldAgent(make_problem(market=Market.load("default").replace(utility="quasi-linear")))


def test_the_stock_form_keeps_pace_with_deliveries():
    keywords = {"market": "uniform", "deliveries": 3, "price_period": 2}
    agent = load(SHIPPED / "uniform", make_problem(**keywords))
    scores = shortfalls({"stock": agent, "pacing": "pacing"}, 16, **keywords)
    assert scores["stock"] < 1.1 * scores["pacing"]


def test_training_under_conditions_goes_on_from_field(tmp_path):
    brief = {"steps": 1, "validation_episodes": 16, "baselines": []}
    agent = train("default", "es", out=tmp_path, options={"episodes": 1}, **brief, **EVERYTHING)
    shipped = FieldAgent(make_problem()).weights
    assert agent.architecture == "field"
    for regime, name in itertools.product(["", "hard."], ["units", "heads"]):
        np.testing.assert_array_equal(agent.weights[regime + name], shipped[regime + name])


def test_paired_losses_count_a_disaster_for_its_opposite():
    assert paired(np.array([1, 2, 0, 100])).tolist() == [1, -98, -1, 98]


@pytest.mark.parametrize("order", ["sorted", "periodic"])
@pytest.mark.parametrize("rows", [40, 400])
def test_a_long_tailed_table_is_priced_as_well_on_both_sides_of_the_tied_types(rows, order):
    rng = np.random.default_rng(0)
    favourite = np.arange(rows) % 4 if order == "periodic" else np.arange(rows) * 4 // rows
    u = rng.integers(1, 4, (rows, 4)) + np.eye(4)[favourite] * favourite[:, None]
    market = Market(utilities=u, budgets=np.sort(1 + rng.pareto(3, rows)))
    keywords = {"market": market, "n_buyers": 40, "price_period": 5}
    scores = shortfalls({"field": FieldAgent, "guarded": "guarded"}, **keywords)
    assert scores["field"] < 1.1 * scores["guarded"]


@pytest.mark.parametrize("goods", [30, 100])
def test_held_prices_guard_many_thin_goods(goods):
    market = Market(utilities=np.random.default_rng(0).random((150, goods)))
    keywords = {"market": market, "n_buyers": 2 * goods, "price_period": 20}
    scores = shortfalls({"field": FieldAgent, "pacing": "pacing"}, 16, **keywords)
    assert scores["field"] < scores["pacing"]
