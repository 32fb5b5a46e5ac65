import numpy as np
import pytest
from scipy.integrate import quad

from fisher_agents import LookaheadAgent, load, train
from fisher_agents.es.lookahead.buyers import MOST_WANTS, Buyers
from fisher_agents.es.lookahead.form import LookaheadForm
from fisher_gym import Market, compare
from fisher_gym.core.registry import make_problem


def over_guarded(episodes=200, **keywords):
    policies = {"lookahead": LookaheadAgent, "guarded": "guarded"}
    scores = compare(policies, episodes=episodes, split="validation", **keywords).table["shortfall"]
    return scores["lookahead"] / scores["guarded"]


def test_it_beats_guarded_on_a_market_that_it_never_saw():
    assert over_guarded(market="default", n_buyers=40) < 0.92


def test_it_plans_for_a_drift():
    market = {"utilities": [[1, 0], [0, 1]], "probabilities": [[0.9, 0.1], [0.1, 0.9]]}
    assert over_guarded(market=market, n_buyers=300, episodes=32) < 0.3


def test_it_is_near_the_best_online_policy():
    result = compare([LookaheadAgent, "optimal"], market="two-goods", n_buyers=40, episodes=1000)
    assert result.table["shortfall"].max() < 1.05 * result.table["shortfall"].min()


@pytest.mark.parametrize(("start", "stop"), [(0, 1), (0.2, 1), (0.7, 1), (0.1, 0.4)])
def test_the_money_to_come_is_the_mean_over_the_rest_of_the_drift(start, stop):
    money = np.array([[1.0], [5.0], [2.0]])
    buyers = Buyers(np.zeros((1, 1)), np.ones(1), money)
    area, _ = quad(lambda t: np.interp(t, [0, 0.5, 1], money.ravel()), start, stop, points=[0.5])
    assert buyers.money_between(start, stop) == pytest.approx(area / (stop - start))
    assert buyers.money_between(0.75, 0.75) == pytest.approx(3.5)


def test_untrained_it_gives_the_last_buyer_the_best_price_of_a_grid():
    w, q = np.array([1.0, 2.0, 30.0]), np.array([0.6, 0.399, 0.001])
    market = Market(utilities=np.ones((3, 1)), budgets=w, probabilities=q)
    problem = make_problem(market=market, n_buyers=100)
    priors = LookaheadForm.priors(problem, {}, np.random.default_rng(0))
    agent = LookaheadForm(problem, {name: prior.start for name, prior in priors.items()}, {})

    def reward(p):
        overuse = np.maximum(w / p[:, None] - 3, 0)
        return (w * np.log(w / p[:, None]) - problem.constants.lam * overuse) @ q

    agent.start(1)
    posted = agent.price(np.array([[3.0, 99.0]]), {}).ravel()
    assert reward(posted) == pytest.approx(reward(np.geomspace(0.05, 3, 20_000)).max(), abs=0.02)


@pytest.mark.parametrize("order", ["sorted", "periodic"])
@pytest.mark.parametrize("rows", [MOST_WANTS // 8, 4 * MOST_WANTS // 8])
def test_a_long_tailed_table_is_priced_as_well_on_both_sides_of_the_summary(rows, order):
    rng = np.random.default_rng(0)
    favourite = np.arange(rows) % 8 if order == "periodic" else np.arange(rows) * 8 // rows
    u = rng.random((rows, 8)) + np.eye(8)[favourite] * (favourite[:, None] + 1) / 4
    w = np.sort(1 + rng.pareto(3, rows))
    assert over_guarded(market=Market(utilities=u, budgets=w), n_buyers=25, episodes=32) < 1.1


@pytest.mark.parametrize(("trained", "other"), [("soft", "hard"), ("hard", "soft")])
def test_training_under_one_kind_of_stock_keeps_the_start_under_the_other(trained, other, tmp_path):
    brief = {"steps": 1, "validation_episodes": 16, "baselines": []}
    train("default", "es", out=tmp_path, n_buyers=20, stock=trained, **brief)
    problem = make_problem(n_buyers=20, stock=other)
    policies = {"mine": load(tmp_path, problem), "start": LookaheadAgent}
    scores = compare(policies, n_buyers=20, stock=other, episodes=16).table["shortfall"]
    assert scores["mine"] == scores["start"]
