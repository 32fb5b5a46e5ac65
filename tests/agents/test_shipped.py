import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fisher_agents import LookaheadAgent, PretrainedAgent, UniversalAgent, UniversalPpoAgent, load
from fisher_agents.es.stock import StockForm
from fisher_agents.shipped.values import fit_endgame
from fisher_agents.storage import SHIPPED
from fisher_gym import Market, compare
from fisher_gym.core.registry import make_problem
from fisher_gym.evaluation.rollout import Episodes, mean_return, play, rollout

DEFAULT = Market.load("default")
SKEWED = {"utilities": np.eye(4) + 0.01, "probabilities": [0.7, 0.2, 0.07, 0.03]}


def shortfalls(policies, **keywords):
    return compare(policies, **keywords).table["shortfall"]


@pytest.mark.parametrize(("market", "target"), [("default", 27), ("uniform", 26)])
def test_pretrained_halves_the_shortfall_of_tuned_pacing(market, target):
    assert shortfalls(["pretrained"], market=market).item() <= target


def test_pretrained_is_within_two_percent_of_the_best_online_policy():
    result = compare(["pretrained", "optimal"], market="two-goods", episodes=3000)
    assert result.difference("pretrained", "optimal")[2] < 0.02 * 2.613


@pytest.mark.parametrize(
    "keywords",
    [
        {"market": SKEWED},
        {"market": DEFAULT.replace(utility="cobb-douglas")},
        {"market": Market.load("uniform").replace(supply=3)},
        {"capacity": [100, 200, 300, 400, 500]},
        {"forecast": DEFAULT.to_dict() | {"probabilities": [0.1] * 10}},
    ],
)
def test_pretrained_refuses_a_market_that_it_was_not_trained_on(keywords):
    with pytest.raises(ValueError, match=r"was trained on .* Use universal"):
        PretrainedAgent(make_problem(**keywords))


def test_pretrained_knows_its_market_by_the_numbers_or_the_forecast():
    renamed = make_problem(market=DEFAULT.replace(name="mine"), n_buyers=7)
    mistaken = make_problem(market=DEFAULT.to_dict() | {"budgets": 3}, forecast="default")
    for problem in (renamed, mistaken):
        assert PretrainedAgent(problem).agent.record.keywords["market"] == "default"


def test_the_weights_are_small_and_act_without_the_training_packages():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*/*.safetensors")) < 2_000_000
    code = (
        "import sys, fisher_gym\n"
        "from fisher_agents import LookaheadAgent\n"
        "names = ['pretrained', 'universal', 'universal-ppo']\n"
        "fisher_gym.compare([*names, LookaheadAgent], episodes=2)\n"
        "sys.exit(bool({'torch', 'cma', 'stable_baselines3'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("cls", "market"),
    [(UniversalAgent, SKEWED), (PretrainedAgent, "uniform"), (LookaheadAgent, "default")],
)
def test_predict_in_a_plain_loop_earns_what_compare_reports(cls, market):
    env = gym.make("FisherMarket-v0", market=market, n_buyers=40, split="test")
    agent, total = cls(env), 0.0
    observation, _ = env.reset(seed=0, options={"episode": 2})
    for _ in range(40):
        observation, reward, *_ = env.step(agent.predict(observation)[0])
        total += reward
    reported = compare([cls], market=market, n_buyers=40, episodes=19).episodes["return"][2]
    assert total == pytest.approx(reported, rel=1e-5)


def last_buyer(problem, stock, prices):
    """The expected reward from the last buyer, but for `E[w·log w]`, by rows of prices."""
    w, u, q = DEFAULT.budgets, DEFAULT.utilities, DEFAULT.probabilities
    appeal = u / prices[:, None]
    j = appeal.argmax(axis=2)
    overuse = np.maximum(w / np.take_along_axis(prices, j, axis=1) - stock[j], 0)
    return (w * np.log(appeal.max(axis=2)) - problem.constants.lam[j] * overuse) @ q


def test_the_search_values_the_last_buyer_rightly_and_rivals_brute_force():
    problem, rng = make_problem(), np.random.default_rng(0)
    agent, stocks = PretrainedAgent(problem).agent, rng.uniform(0, 40, (12, 5))
    agent.start(12)
    start = StockForm.price(agent, np.column_stack([stocks, np.full(12, 199)]), {})
    prices, values = agent.improve(stocks, 1, start)
    earned = [last_buyer(problem, s, p[None])[0] for s, p in zip(stocks, prices, strict=True)]
    np.testing.assert_allclose(values, earned, atol=1e-3)
    tries = np.exp(rng.uniform(np.log(0.05), np.log(3), (30_000, 5)))
    assert np.mean(earned) > np.mean([last_buyer(problem, s, tries).max() for s in stocks]) - 0.02


def test_fitted_values_reach_the_known_optimum_of_a_short_market():
    problem = make_problem(market="two-goods", n_buyers=20)
    priors = StockForm.priors(problem, {}, np.random.default_rng(0))
    start = StockForm(problem, {name: prior.start for name, prior in priors.items()}, {})
    fitted = fit_endgame(problem, start, 0, buyers=12, states=1024, updates=150)
    policies = {"start": start, "fitted": fitted, "optimal": "optimal"}
    scores = shortfalls(policies, market="two-goods", n_buyers=20, episodes=4000)
    assert scores["fitted"] - scores["optimal"] < 0.5 * (scores["start"] - scores["optimal"])
    with pytest.raises(ValueError, match="finitely many linear types"):
        fit_endgame(make_problem(market="uniform"), start, 0)


@pytest.mark.parametrize("n_buyers", [300, 10_000])
def test_universal_learns_a_skewed_market_that_pacing_cannot(n_buyers):
    policies = ["universal", "universal-ppo", "pacing"]
    scores = shortfalls(policies, market=SKEWED, n_buyers=n_buyers, episodes=16)
    assert scores["universal"] < 0.25 * scores["pacing"]
    assert scores["universal-ppo"] < 0.3 * scores["pacing"]


def test_universal_is_blind_to_units_and_to_the_order_of_goods():
    order, units = [3, 0, 4, 2, 1], np.array([1e-6, 1, 7, 1e5, 0.2])
    u, supply = (DEFAULT.utilities / units)[:, order], (DEFAULT.supply * units)[order]
    other = DEFAULT.to_dict() | {"utilities": u, "supply": supply, "budgets": 9 * DEFAULT.budgets}
    paths = []
    for market in (DEFAULT, other):
        problem = make_problem(market=market, n_buyers=15, ties="first", tie_tolerance=0)
        steps = play(problem, UniversalAgent(problem), Episodes(0, "test", 0, 8))
        paths.append(np.array([problem.info(sim.frame)["prices"] for sim, _ in steps]))
    np.testing.assert_allclose(paths[1], 9 * (paths[0] / units)[..., order], rtol=1e-2)


@given(
    m=st.sampled_from([1, 2, 17, 300]),
    n=st.sampled_from([1, 2, 30]),
    utility=st.sampled_from(["linear", "cobb-douglas", "leontief"]),
    stock=st.sampled_from(["soft", "hard"]),
    penalty=st.sampled_from([0, 2, 1e9]),
    seed=st.integers(0, 99),
    cls=st.sampled_from([UniversalAgent, UniversalPpoAgent, LookaheadAgent]),
)
def test_the_agents_for_any_market_price_any_market(cls, m, n, utility, stock, penalty, seed):
    rng = np.random.default_rng(seed)
    u = rng.random((4, m)) * (rng.random((4, m)) < 0.5) + (np.arange(m) == 0)
    w, supply = rng.lognormal(0, 4, 4), rng.lognormal(0, 4, m)
    market = Market(utilities=u, budgets=w, supply=supply, utility=utility)
    problem = make_problem(market=market, n_buyers=n, stock=stock, penalty=penalty)
    assert np.isfinite(mean_return(problem, cls(problem), Episodes(0, "test", 0, 3)))


def test_the_first_release_of_universal_posts_the_prices_that_it_did():
    problem = make_problem(n_buyers=12)
    agent = load(Path(__file__).parents[2] / "experiments" / "universal-start", problem)
    steps = play(problem, agent, Episodes(0, "test", 0, 1))
    prices = [problem.info(sim.frame)["prices"][0] for sim, _ in steps]
    released = [
        [0.2241519, 0.2586273, 0.1939704, 0.3879409, 0.1293136],
        [0.626824, 0.3173428, 0.1272001, 0.2544002, 0.1694172],
        [0.626824, 0.2999942, 1.2277964, 0.2083354, 0.708969],
    ]
    np.testing.assert_allclose(prices[1::5], released, rtol=2e-5)


def test_universal_refuses_a_batch_that_it_did_not_start():
    problem = make_problem()
    agent = UniversalAgent(problem)
    observation = rollout(problem, agent, Episodes(0, "test", 0, 40)).observation
    agent.start(3)
    with pytest.raises(ValueError, match="began 3 episodes"):
        agent.price(observation, {})
    with pytest.raises(ValueError, match="rows of 6 numbers"):
        agent.price(observation[:3, :4], {})
