"""A sale that is fed an env's episode, and reopened at every step, posts the env's prices."""

import shutil
import sqlite3
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

import fisher_agents
from fisher_agents.storage import SHIPPED
from fisher_gym import Market, Sale
from fisher_gym.core.registry import FISHER, make_problem
from fisher_gym.evaluation.policies import make_policy
from fisher_gym.evaluation.policy_names import named_policies
from fisher_gym.evaluation.rollout import Episodes, play
from fisher_gym.sale import memory, pricer

ELIGIBLE = [
    name for name, point in named_policies(FISHER).items() if point.load().knows != "past buyers"
]
CONDITIONS = {
    "plain": {},
    "period": {"price_period": [2, 4, 3]},
    "range": {"n_buyers": (7, 12)},
    "deliveries": {"deliveries": 3},
    "shelf life": {"deliveries": 2, "shelf_life": 4},
    "all": {"n_buyers": (14, 22), "price_period": 2, "deliveries": 3, "shelf_life": 8},
    "hard": {"stock": "hard", "whole_units": True, "deliveries": 2},
}


@pytest.fixture(autouse=True)
def keep_often(monkeypatch):
    monkeypatch.setattr(pricer, "KEPT_EVERY", 3)


def episode(policy, keywords):
    """Yield each step's prices, purchase and buyers, and the stock that it leaves."""
    problem, served = make_problem(**keywords), 0
    for simulator, _ in play(problem, make_policy(policy, problem), Episodes(1, "test", 0, 1)):
        info, (*stock, clock) = problem.info(simulator.frame), simulator.observation[0]
        yield info["prices"][0], info["purchase"][0], int(clock - served), stock
        served = clock


def follow(path, steps):
    """Feed the steps to a sale. A total's sum is rounded otherwise than its buyers' purchases."""
    exact = all(buyers == 1 for _, _, buyers, _ in steps)
    for prices, purchase, buyers, _ in steps:
        sale = Sale.open(path)
        np.testing.assert_allclose(sale.prices(), prices, rtol=0 if exact else 1e-5)
        sale.record(purchase, buyers)


def check(path, policy, conditions):
    market = "two-goods" if policy == "optimal" else "default"
    keywords = {"market": market, "n_buyers": 10} | CONDITIONS[conditions]
    try:
        steps = list(episode(policy, keywords))
    except ValueError as refusal:
        with pytest.raises(ValueError, match=str(refusal)[:20]):
            Sale.create(path, policy=policy, **keywords)
        return
    Sale.create(path, policy=policy, **keywords)
    follow(path, steps)
    with closing(sqlite3.connect(path)) as file:  # or a long sale would be slow
        assert file.execute("SELECT count(*) FROM memories").fetchone() > (0,)


@pytest.mark.parametrize("conditions", ["plain", "all"])
@pytest.mark.parametrize("policy", ELIGIBLE)
def test_every_policy(tmp_path, policy, conditions):
    check(tmp_path / "s.db", policy, conditions)


@pytest.mark.parametrize("conditions", ["period", "range", "deliveries", "shelf life", "hard"])
def test_each_condition(tmp_path, conditions):
    check(tmp_path / "s.db", "inferred:caution=2", conditions)


@pytest.mark.parametrize(
    "keywords",
    [
        {"price_period": 4, "deliveries": 3, "shelf_life": 6},
        {"price_period": [2, 4, 3]},
        {"price_period": 2, "market": Market.load("default").replace(utility="leontief")},
    ],
)
def test_single_buyers_share_a_held_price_to_the_last_bit(tmp_path, keywords):
    keywords = {"market": "default", "n_buyers": 15} | keywords
    problem = make_problem(**keywords)
    policy, simulator = make_policy("inferred", problem), problem.simulator(1, "test")
    sale = Sale.create(tmp_path / "s.db", policy="inferred", **keywords)

    def record(simulator, sales):
        sold, reopened = problem.info(sales.frame), Sale.open(sale.path)
        assert reopened.prices().tolist() == sold["prices"][0].tolist()
        reopened.record(sold["purchase"][0])

    simulator.watchers["sale"], info = record, {}
    simulator.seed(np.arange(1), [1])
    simulator.reset(np.arange(1))
    policy.start(1)
    while not simulator.done[0]:
        assert sale.status()["stock"].tolist() == simulator.observation[0, :-1].tolist()
        simulator.step(np.array(policy.price(simulator.observation.copy(), info)))
        info = problem.info(simulator.frame)
    assert len(sale.log()) == 15


def test_a_sale_needs_neither_its_table_nor_its_agent_nor_its_place(tmp_path):
    agent = shutil.copytree(SHIPPED / "default", tmp_path / "agent")
    Market.load("default").save(table := tmp_path / "market.json")
    keywords = {"market": table, "n_buyers": 6}
    steps = list(episode(agent, keywords))
    Sale.create(tmp_path / "s.db", policy=agent, **keywords)
    shutil.rmtree(agent)
    table.unlink()
    follow((tmp_path / "s.db").rename(tmp_path / "moved?#%é.db"), steps)


def test_tuning_happens_once(tmp_path, monkeypatch):
    keywords = {"market": "two-goods", "n_buyers": 6}
    steps = list(episode("pacing:tuned,effort=0.01", keywords))
    sale = Sale.create(tmp_path / "s.db", policy="pacing:tuned,effort=0.01", **keywords)
    assert sale.status().attrs["policy"].startswith("pacing:k=")
    monkeypatch.delattr("fisher_gym.sale.definition.search")
    follow(sale.path, steps)


@pytest.mark.parametrize("loss", ["none", "deleted", "damaged", "other code"])
def test_the_events_alone_give_the_same_prices(tmp_path, monkeypatch, loss):
    """One sale stays open. The other goes astray, is undone, and loses its policy's memory."""
    monkeypatch.setattr(pricer, "RECALLED", 2)
    keywords = {"market": "default", "policy": "inferred", "n_buyers": 12}
    steady, other = (Sale.create(tmp_path / name, **keywords) for name in "ab")
    for t, purchase in enumerate(np.random.default_rng(0).exponential(8, (14, 5))):
        if t in (4, 10):
            for _ in range(4):
                other.record(purchase[::-1])
            other.restock(purchase)
            for _ in range(5):
                other.undo()
        if t == 7:
            for sale in (steady, other):
                sale.restock([50, 0, 0, 0, 9])
        if t in (5, 9, 13) and loss != "none":
            with closing(sqlite3.connect(other.path)) as file, file:
                if loss == "deleted":
                    file.execute("DELETE FROM memories")
                elif loss == "damaged":
                    file.execute("UPDATE memories SET data = substr(data, 2)")
                else:
                    monkeypatch.setattr(memory, "_source_digest", lambda cls, t=t: bytes(t))
            other = Sale.open(other.path)
        for sale in (steady, other):
            sale.record(purchase)
        assert other.prices().tolist() == steady.prices().tolist()


def test_a_loaded_agent_runs_a_sale_unlike_the_one_that_it_was_trained_for(tmp_path):
    keywords = {"market": "default", "n_buyers": 20, "capacity": [5, 10, 20, 30, 40]}
    env = gym.make("FisherMarket-v0", **keywords)
    agent = fisher_agents.load(SHIPPED / "default", env, transfer=True)
    sale = Sale.create(tmp_path / "s.db", policy=agent, **keywords)
    assert sale.prices().to_numpy() == pytest.approx(agent.predict(env.reset(seed=0)[0])[0])

    agent.__class__ = type("Mine", (type(agent),), {})
    with pytest.raises(ValueError, match="cannot hold Python code"):
        Sale.create(tmp_path / "mine.db", policy=agent, **keywords)
