from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats

import fisher_agents
from fisher_agents import curve
from fisher_agents.es.family_learner import FamilyLearner
from fisher_agents.es.form import Prior
from fisher_agents.es.learner import EsLearner
from fisher_agents.es.lookahead.form import LookaheadForm
from fisher_agents.es.population import population_returns
from fisher_agents.es.purchases.form import PurchasesForm
from fisher_agents.es.search import Search
from fisher_agents.es.small import SmallForm
from fisher_agents.es.stock import StockForm
from fisher_agents.mlp import MlpAgent
from fisher_agents.storage import SHIPPED
from fisher_gym import Market, compare
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.evaluation.rollout import Episodes, rollout
from fisher_gym.family.problem import FamilyProblem

SMALL = {"activation": "tanh", "scale_action": True, "scale_observation": True}
SIBLINGS = [env for env in PROBLEMS if env != FISHER]
SAMPLED = Market.from_sampler(
    lambda rng, size: (np.ones(size), rng.random((size, 3)) + 0.1), mean_budget=1, max_budget=1
)


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr(curve, "write_picture", lambda *_: None)


def train(**keywords):
    return fisher_agents.train(algo="es", baselines=[], **{"validation_episodes": 64} | keywords)


def short(env):
    return {type(make_problem(env)).horizon_keyword: 20}


def check_population(problem, cls, config, alone, rtol):
    rng, episodes = np.random.default_rng(0), Episodes(5, "train", 3, 8)
    priors = cls.priors(problem, config, rng)
    population = {k: p + s * rng.normal(size=(32, *p.shape)) for k, (p, s) in priors.items()}
    members = [{name: array[i] for name, array in population.items()} for i in range(32)]
    form = cls(problem, members[0], config).play_as(population)
    together, steps = population_returns(problem, form, 32, episodes)
    outcomes = [rollout(problem, alone(problem, weights, config), episodes) for weights in members]
    np.testing.assert_allclose(together.T, [o.totals["reward"] for o in outcomes], rtol=rtol)
    assert steps == sum(outcome.observation[:, -1].sum() for outcome in outcomes)
    assert together.std(axis=1).max() > 0


@pytest.mark.parametrize("market", ["default", "uniform", SAMPLED], ids=str)
@pytest.mark.parametrize("cls", [StockForm, PurchasesForm, LookaheadForm])
def test_each_member_earns_exactly_what_it_would_alone(cls, market):
    check_population(make_problem(market=market, n_buyers=25), cls, {}, cls, rtol=0)


@pytest.mark.parametrize("env", SIBLINGS)
def test_each_small_network_earns_what_the_saved_perceptron_would(env):
    check_population(make_problem(env, **short(env)), SmallForm, SMALL, MlpAgent, rtol=1e-4)


def bowl(population):
    return ((population["x"] - np.arange(6).reshape(2, 3)) ** 2).sum(axis=(1, 2))


def search(rng):
    priors = {"fixed": Prior(np.ones(2), 0), "x": Prior(np.zeros((2, 3)), 0.5)}
    return Search(priors, 32, 1.0, 1.0, rng)


def test_the_search_finds_the_bottom_of_a_noisy_bowl_and_leaves_fixed_weights():
    rng = np.random.default_rng(0)
    found = search(rng)
    for generation in range(200):
        found.step(lambda population: bowl(population) + rng.normal(size=32), generation / 200)
    np.testing.assert_allclose(found.weights()["x"].ravel(), np.arange(6), atol=0.15)
    assert found.weights()["fixed"].tolist() == [1, 1]


def test_cma_obeys_the_internal_rates_that_we_set(monkeypatch):
    def moves(rate):
        found = Search({"x": Prior(np.zeros((2, 3)), 0.5)}, 32, 1.0, rate, np.random.default_rng(0))
        found.step(bowl, 0.0)
        return found.state()["mean"], np.log(found.state()["scales"])

    mean, scales = moves(1.0)
    np.testing.assert_allclose(moves(0.25)[0], mean / 4)
    monkeypatch.setattr("fisher_agents.es.search._Rates", Mock())
    assert 0 < np.linalg.norm(scales) < np.linalg.norm(moves(1.0)[1]) / 6


def test_a_restored_search_goes_on_as_the_original_does():
    ours, theirs = np.random.default_rng(0), np.random.default_rng(1)
    original, restored = search(ours), search(theirs)
    for _ in range(15):
        original.step(bowl, 0.2)
    restored.restore(original.state())
    theirs.bit_generator.state = ours.bit_generator.state
    for _ in range(15):
        np.testing.assert_allclose(restored.step(bowl, 0.6), original.step(bowl, 0.6), rtol=1e-6)
    np.testing.assert_allclose(restored.weights()["x"], original.weights()["x"], rtol=1e-6)


def test_es_improves_on_its_start_resumes_and_beats_pacing(tmp_path):
    options = {"form": "stock"}
    first = train(
        n_buyers=30, steps=400_000, out=tmp_path, validation_episodes=500, options=options
    )
    agent = fisher_agents.train(out=tmp_path, resume=True, steps=8_000_000, baselines=[])
    assert agent.record.validation["value"] < first.record.validation["value"] - 0.3
    scores = compare({"es": tmp_path, "pacing": "pacing"}, n_buyers=30, episodes=300).table
    assert scores["shortfall"]["es"] < 0.6 * scores["shortfall"]["pacing"]


def test_a_seed_fixes_the_agent_and_leaves_the_global_generator_alone():
    def weights(seed):
        options = {"episodes": 64, "form": "stock"}
        return train(n_buyers=10, steps=200_000, options=options, seed=seed).weights["units"]

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    np.testing.assert_array_equal(weights(1), weights(1))
    assert not np.array_equal(weights(1), weights(2))
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize("env", ["OnlineLP-v0", "CouponBudget-v0", "ElectricityMarket-v0"])
def test_es_trains_a_perceptron_on_other_problems(env, tmp_path):
    agent = train(env=env, steps=300_000, options={"episodes": 32}, out=tmp_path, **short(env))
    start = np.loadtxt(tmp_path / "curve.csv", delimiter=",", skiprows=1)[0, -1]
    assert agent.record.validation["value"] < start
    assert type(fisher_agents.load(tmp_path)) is MlpAgent


@pytest.mark.parametrize(
    "keywords",
    [
        {"market": {"utilities": [[1.0]]}, "n_buyers": 1},
        {"market": {"utilities": [[1, 0, 2], [2, 0, 1]], "utility": "leontief"}, "n_buyers": 9},
        {"market": Market.from_distributions(utilities=[stats.expon()] * 2), "n_buyers": 9},
        {"stock": "hard", "whole_units": True, "n_buyers": 9},
        {"market": {"utilities": [[1, 2]], "utility": "quasi-linear"}, "n_buyers": 9},
        {"scale_action": False, "n_buyers": 9},
    ],
)
def test_es_runs_on_odd_markets(keywords):
    agent = train(steps=1, options={"episodes": 4, "population": 16}, **keywords)
    assert agent.record.effort["steps"] == 64 * keywords["n_buyers"]
    assert np.isfinite(agent.record.validation["value"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 20}, "multiple of 16"),
        ({"sigma": 0}, "sigma"),
        ({"popsize": 32}, "popsize"),
        ({"form": "purchases"}, "form for this problem"),
        ({"start": str(SHIPPED / "universal")}, "start must be an agent of the form 'lookahead'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        train(options=options)


def test_weights_of_another_size_never_reach_a_kernel():
    priors = StockForm.priors(make_problem(), {}, np.random.default_rng(0))
    with pytest.raises(ValueError, match=r"shape \(5,\), not \(2,\)"):
        StockForm(make_problem(market="two-goods"), {k: p.start for k, p in priors.items()}, {})


def test_a_run_of_the_first_release_resumes_in_the_stock_form():
    def learner(**options):
        return EsLearner(make_problem(n_buyers=9), {}, np.random.SeedSequence(0), options)

    old, resumed = learner(form="stock", episodes=2), learner(episodes=2)
    old.advance(0.0)
    resumed.restore(old.state()[0], {})
    assert type(resumed.agent()) is StockForm
    np.testing.assert_equal(resumed.agent().weights, old.agent().weights)


def test_an_agent_of_a_table_holds_none_of_it_and_asks_for_its_env(tmp_path):
    market = {"utilities": [[1, 2.125], [3.375, 1]], "budgets": [1, 2]}
    agent = train(market=market, n_buyers=9, steps=1, options={"episodes": 1}, out=tmp_path)
    assert {array.shape for array in agent.weights.values()} <= {
        array.shape for array in fisher_agents.LookaheadAgent(make_problem()).weights.values()
    }
    fisher_agents.save(agent, shared := tmp_path / "shared")
    with pytest.raises(ValueError, match=r"as in load\(folder, env\)"):
        fisher_agents.load(shared).predict([9, 9, 0])
    problem = make_problem(market=market, n_buyers=9)
    for loaded in (fisher_agents.load(tmp_path), fisher_agents.load(shared, problem)):
        np.testing.assert_array_equal(loaded.predict([9, 9, 0])[0], agent.predict([9, 9, 0])[0])


@pytest.mark.parametrize("form", ["purchases", "lookahead"])
def test_a_family_trains_only_the_regimes_that_it_has(form):
    family = [({"utilities": np.eye(2) + 1}, {"n_buyers": 5, "stock": "hard"})]
    options = {"form": form, "population": 16, "episodes": 1}
    learner = FamilyLearner(FamilyProblem(family), {}, np.random.SeedSequence(0), options)
    before = learner.agent().weights
    learner.advance(0.0)
    agent = learner.agent()
    np.testing.assert_equal(agent.weights_for("linear"), before)
    np.testing.assert_equal(agent.weights_for("bundles"), before)
    assert not np.array_equal(agent.weights_for("hard")["heads"], before["heads"])
