import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fisher_agents import PretrainedAgent, curve, load, save, train
from fisher_agents.es.small import SmallForm
from fisher_agents.mlp import MlpAgent
from fisher_agents.record import Record
from fisher_gym import Market, compare
from fisher_gym.core.registration import PROBLEMS
from fisher_gym.core.registry import make_problem

STORED = Path(__file__).parent / "stored"
PANTRY = {  # the market of the stored agents
    "name": "pantry",
    "goods": ["tea", "rice"],
    "buyers": ["Ann Abel", "Bo Berg", "Cy Cole"],
    "budgets": [1, 2, 1.5],
    "utilities": [[2.125, 1], [1, 3.375], [1, 1]],
}
OWN = {"market": PANTRY, "n_buyers": 10}
TINY = {"n_envs": 8, "n_steps": 8, "batch_size": 32, "net_arch": [2], "network": "mlp"}


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr(curve, "write_picture", lambda *_: None)


def holding(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text in path.read_bytes()]


def test_only_the_checkpoint_holds_the_table_and_nothing_holds_a_name(tmp_path):
    run, shared = tmp_path / "run", tmp_path / "shared"
    options = {"options": TINY, "validation_episodes": 4, "baselines": []}
    train(out=run, steps=64, forecast=PANTRY, **OWN, **options)
    agent = train(out=run, steps=128, resume=True, baselines=[])
    assert holding(run, b"3.375") == ["checkpoint.safetensors"]
    assert holding(run, b"Berg") == []
    save(load(run), shared)
    assert holding(shared, b"3.375") == holding(shared, b"rice") == []
    np.testing.assert_equal(load(shared).predict([3, 5, 6]), agent.predict([3, 5, 6]))


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize(
    ("env", "keywords"),
    [(env, {}) for env in PROBLEMS]
    + [("FisherMarket-v0", {"market": PANTRY | {"utility": "leontief"}})],
)
def test_an_agent_acts_the_same_without_its_market(tmp_path, env, keywords, scaled):
    problem, rng = make_problem(env, **keywords), np.random.default_rng(0)
    config = {"activation": "tanh", "scale_action": scaled, "scale_observation": scaled}
    priors = SmallForm.priors(problem, config, rng)
    weights = {name: rng.normal(0, 0.2, prior.start.shape) for name, prior in priors.items()}
    agent = MlpAgent(problem, weights, config)
    agent.record = Record.of(problem, problem.market, algorithm="es")
    save(agent, tmp_path)
    seen = rng.uniform(1, 2, (20, *problem.observation_space.shape))
    seen[:, -1] = 3
    np.testing.assert_equal(load(tmp_path).predict(seen), agent.predict(seen))


@pytest.mark.parametrize("name", ["version-1-table", "version-2"])
def test_stored_agents_price_as_they_did_and_are_saved_without_the_table(tmp_path, name):
    save(load(STORED / name), tmp_path)
    assert holding(tmp_path, b"3.375") == holding(tmp_path, b"Berg") == []
    expected = [[0.89613782, 0.88411899], [1.52532501, 0.86537154]]
    for folder in (STORED / name, tmp_path):
        for agent in (load(folder), load(folder, gym.make("FisherMarket-v0", **OWN))):
            prices, _ = agent.predict([[10, 10, 0], [3, 5, 6]])
            np.testing.assert_allclose(prices, expected, rtol=1e-5)


def test_a_version_1_run_resumes_as_its_misread_options_made_it(tmp_path):
    """It was given `net_arch={"actor": [4]}`, `normalize_advantage="no"` and `tensorboard_log`."""
    folder = Path(shutil.copytree(STORED / "version-1-run", tmp_path / "run"))
    agent = train(out=folder, resume=True, steps=128, baselines=[], **OWN)
    assert pd.read_csv(folder / "curve.csv")["steps"].tolist() == [0, 64, 128]
    assert agent.architecture == "mlp"
    assert agent.record.options["normalize_advantage"] is True
    assert set(agent.weights) == {"0.weight", "0.bias"}
    assert holding(folder, b"Berg") == []
    assert len(list(folder.glob("weights-*"))) == 1


def test_a_version_1_agent_opens_though_its_replay_is_now_refused(tmp_path):
    path = Path(shutil.copytree(STORED / "version-1-table", tmp_path / "agent"), "agent.json")
    fields = json.loads(path.read_text())
    fields["keywords"] |= {"replay": True, "n_buyers": 5}
    fields["keywords"]["market"] |= {"budgets": [90, 1, 1], "counts": [5, 500, 500]}
    path.write_text(json.dumps(fields))
    with pytest.raises(ValueError, match="Overselling would pay"):
        make_problem(**fields["keywords"])
    assert load(path).setting.n == 5


@pytest.mark.parametrize("name", ["version-1-table", "version-2"])
def test_an_edited_activation_is_noticed(tmp_path, name):
    path = Path(shutil.copytree(STORED / name, tmp_path / "agent"), "agent.json")
    fields = json.loads(path.read_text())
    path.write_text(json.dumps(fields, sort_keys=True, indent=4).replace("2.0,", "2,"))
    assert load(path).config["activation"] == "relu"
    path.write_text(path.read_text().replace("relu", "tanh"))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@given(st.integers(0, 4999), st.integers(0, 2))
def test_a_fingerprint_misses_no_cell(row, column):
    table = np.random.default_rng(0).uniform(1, 2, (5000, 3))
    before = Market(budgets=table[:, 0], utilities=table[:, 1:]).fingerprint()
    table[row, column] *= 1 + 1e-8
    assert Market(budgets=table[:, 0], utilities=table[:, 1:]).fingerprint() != before


def test_a_fingerprint_is_of_the_numbers_alone():
    def mark(**changes):
        return Market.load(PANTRY | changes).fingerprint()

    assert mark() == mark(name="other", goods=["a", "b"], buyers=["x", "y", "z"])
    assert mark() == mark(budgets=np.nextafter([1, 2, 1.5], 0))
    others = [{"supply": 2}, {"utility": "leontief"}, {"counts": [1, 1, 2]}]
    assert len({mark(), *(mark(**other) for other in others)}) == 4


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"n_buyers": 20, "penalty": 9}, None),
        ({"capacity": [10, 10]}, None),
        ({"capacity": [5, 50]}, "another capacity"),
        ({"market": PANTRY | {"utilities": [[1, 2.125], [3.375, 1], [1, 1]]}}, "another market"),
    ],
)
def test_a_folder_and_an_object_are_scored_by_one_rule(change, refusal):
    folder, keywords = STORED / "version-2", OWN | change | {"episodes": 2}
    if refusal is None:
        assert compare([folder, load(folder)], **keywords).table["return"].nunique() == 1
        return
    for policy in (folder, load(folder)):
        with pytest.raises(ValueError, match=f"{refusal}.*transfer=True"):
            compare([policy], **keywords)
    asked = compare([load(folder, transfer=True)], **keywords)
    assert "measures transfer" in " ".join(asked.caveats())


def test_agents_that_hold_facts_of_the_distribution_say_so():
    policies = ["pretrained", PretrainedAgent(make_problem(market="two-goods")), "universal"]
    table = compare(policies, market="two-goods", n_buyers=5, episodes=2).table
    assert sorted(table["knows"]) == ["distribution", "distribution", "purchases"]
    assert PretrainedAgent(make_problem()).agent.knows == "distribution"
