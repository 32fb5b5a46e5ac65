import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fisher_agents
from fisher_gym import Family, compare
from fisher_gym.cli.main import app

SMALL = {"es": {"population": 16, "episodes": 1}, "ppo": {"n_envs": 4, "batch_size": 64}}
TABLE = {"utilities": [[1, 2.125], [3.375, 1]], "budgets": [1, 2], "name": "pantry"}
LISTED = [(TABLE, {"n_buyers": 6}), ("default", {"n_buyers": 9})]


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    levels = {}
    monkeypatch.setattr("fisher_agents.curve.write_picture", lambda *args: levels.update(args[2]))
    return levels


def train(algo="es", **changes):
    usual = {"steps": 1, "options": SMALL[algo], "validation_episodes": 64, "baselines": []}
    return fisher_agents.train(algo=algo, **usual | changes)


def in_budgets(policy, family, numbers):
    scores = []
    for number in numbers:
        market, keywords = Family.load(family).problem(number, "validation")
        keywords |= {"episodes": 32, "seed": number, "split": "validation"}
        shortfall = compare([policy], market=market, **keywords).table["shortfall"].item()
        scores.append(shortfall / market.arrivals.mean_budget + 0.1)
    return np.exp(np.log(scores).mean())


@pytest.mark.parametrize("algo", SMALL)
def test_a_family_run_is_validated_resumed_and_loaded_on_any_market(tmp_path, algo, drawn):
    first = train(algo, family=LISTED, out=tmp_path, baselines=["pacing"]).record.effort["steps"]
    assert drawn["pacing"] == pytest.approx(in_budgets("pacing", LISTED, [0, 1]))
    agent = fisher_agents.train(out=tmp_path, resume=True, steps=first + 1, baselines=[])
    steps = pd.read_csv(tmp_path / "curve.csv")["steps"].tolist()
    assert steps == [0, first, agent.record.effort["steps"]]
    for policy in (tmp_path, agent, fisher_agents.load(tmp_path)):
        assert agent.record.validation["value"] == pytest.approx(in_budgets(policy, LISTED, [0, 1]))

    env = gym.make("FisherMarket-v0", market={"utilities": np.eye(7) + 1})
    assert fisher_agents.load(tmp_path, env).predict(env.reset()[0])[0].shape == (7,)
    assert "3.375" not in (tmp_path / "agent.json").read_text()
    for change in ({"family": LISTED[:1]}, {"n_buyers": 5}, {"shape_reward": False}):
        with pytest.raises(ValueError, match=f"had another {next(iter(change))}"):
            train(algo, out=tmp_path, resume=True, **change)


def test_a_family_of_code_resumes_when_given_again(tmp_path):
    def family(rng):
        return {"utilities": rng.uniform(1, 2, (3, 2))}, {"n_buyers": 5}

    agent = train(family=Family.load(family, most_goods=2), out=tmp_path)
    assert agent.record.validation["value"] == pytest.approx(in_budgets(agent, family, [0, 1]))
    with pytest.raises(ValueError, match="pass it again"):
        train(out=tmp_path, resume=True)
    assert train(family=family, out=tmp_path, resume=True).record == agent.record


@pytest.mark.parametrize(("algo", "form"), [("es", {"form": "field"}), ("es", {}), ("ppo", {})])
def test_a_run_under_conditions_resumes(tmp_path, algo, form):
    given = {"family": "field-v1", "n_buyers": (8, 12), "options": SMALL[algo] | form}
    agent = train(algo, out=tmp_path, **given)
    assert agent.record.effort["steps"] > 0
    assert train(algo, out=tmp_path, resume=True, **given).record == agent.record
    with pytest.raises(ValueError, match="had another price_period"):
        train(algo, out=tmp_path, resume=True, price_period=2, **given)


def test_the_command_trains_on_a_named_family(tmp_path):
    command = f"train --family five-v1 --algo es --buyers 5 --steps 1 --out {tmp_path}"
    result = CliRunner().invoke(app, [*command.split(), "--option", "episodes=1"])
    assert "shortfall_in_budgets" in result.output
    keywords = json.loads((tmp_path / "agent.json").read_text())["keywords"]
    assert keywords == {"family": "five-v1", "n_buyers": 5}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"family": "shifted-v1"}, "kept for testing"),
        ({"market": "default"}, "its own markets"),
        ({"env": "OnlineLP-v0"}, "its own markets"),
        ({"shape_reward": False}, "always scaled"),
        ({"algo": "sac"}, "sac trains on one market. On a family, use ppo or es"),
        ({"baselines": ["pace"]}, "Did you mean 'pacing'"),
    ],
)
def test_what_a_family_cannot_take_is_refused(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        fisher_agents.train(**{"family": LISTED, "algo": "es", "out": tmp_path / "out"} | changes)
    assert not (tmp_path / "out").exists()
