import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fisher_gym
from fisher_agents import load, save
from fisher_gym import Market

STORED = Path(__file__).parent / "stored" / "version-1"
ENV = "FisherMarket-v0"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(STORED, tmp_path / "agent"))


def edit(folder, **changes):
    path = folder / "agent.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_version_1_agent_prices_as_it_did():
    """If this fails, the features or actions have changed, and with them every saved agent."""
    observations = [[2000, 1200, 1600, 800, 2400, 0], [100, 3, -5, 70, 260, 188]]
    expected = [
        [0.1072352, 0.1730385, 0.114294, 0.2349851, 0.09908868],
        [0.2008302, 1.396727, 0.7872788, 0.2721323, 0.09299315],
    ]
    np.testing.assert_allclose(load(STORED).predict(observations)[0], expected, rtol=1e-5)


def test_loading_and_acting_import_no_torch():
    code = (
        "import sys, fisher_agents; agent = fisher_agents.load(sys.argv[1]);"
        "agent.predict([9.0] * 6); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, STORED], check=True)


def test_compare_takes_a_folder_its_manifest_or_the_agent():
    policies = {"a": str(STORED), "b": STORED / "agent.json", "c": load(STORED)}
    assert fisher_gym.compare(policies, episodes=3).table["return"].nunique() == 1


@pytest.mark.parametrize(
    "keywords",
    [
        {"n_buyers": 50, "penalty": 5, "stock": "hard"},
        {"market": Market.load("default").replace(name="mine", goods=list("abcde"))},
        {"market": "uniform", "forecast": "default"},
    ],
)
def test_it_fits_its_own_market_under_other_keywords(keywords):
    env = gym.make(ENV, **keywords)
    assert load(STORED, env).predict(env.reset()[0])[0] in env.action_space


@pytest.mark.parametrize(
    "market",
    ["two-goods", "uniform", Market.load("default").replace(supply=3)],
    ids=["other goods", "other buyers", "other supply"],
)
def test_another_market_is_refused(market):
    with pytest.raises(ValueError, match=r"trained on another market \('default'\)"):
        fisher_gym.compare([STORED], market=market)


def test_transfer_needs_the_same_number_of_goods():
    assert load(STORED, gym.make(ENV, market="uniform"), transfer=True).setting.m == 5
    with pytest.raises(ValueError, match="does not fit this market"):
        load(STORED, gym.make(ENV, market="two-goods"), transfer=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "Upgrade fisher-gym"),
        ({"architecture": "os:system"}, "Unknown architecture"),
        ({"weights": "../weights-0123456789abcdef.safetensors"}, "damaged at weights"),
        ({"weights": "weights-0123456789abcdef.safetensors"}, "are missing"),
        ({"steps": "many"}, "damaged at steps"),
        ({"config": {}}, "lacks 'activation'"),
        ({"config": {"activation": []}}, "is damaged"),
        ({"env": "Other-v0"}, "Unknown env"),
        ({"keywords": {"n_buyers": -1}}, "cannot be made again"),
    ],
)
def test_a_bad_manifest_is_named(folder, changes, message):
    edit(folder, **changes)
    with pytest.raises(ValueError, match=message):
        load(folder)


@pytest.mark.parametrize("text", [b"", b"[]", b'{"format": 1', b"\xff\x00\x80", b"[" * 100_000])
def test_an_unreadable_manifest_is_named(folder, text):
    (folder / "agent.json").write_bytes(text)
    with pytest.raises(ValueError, match=r"agent\.json is damaged"):
        load(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_by_an_editor_loads(folder, encoding):
    path = folder / "agent.json"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert load(folder).record == load(STORED).record


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_any_change_to_the_weights_is_noticed(tmp_path_factory, place, cut):
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("agent"), dirs_exist_ok=True)
    (path,) = Path(folder).glob("*.safetensors")
    data = bytearray(path.read_bytes())
    at = int(place * len(data))
    data[at] ^= 1
    path.write_bytes(data[:at] if cut else data)
    with pytest.raises(ValueError, match="does not match its checksum"):
        load(folder)


def test_an_sb3_archive_is_not_opened(tmp_path):
    (tmp_path / "model.zip").touch()
    with pytest.raises(ValueError, match="not a saved agent"):
        fisher_gym.compare([tmp_path / "model.zip"])


def test_saving_replaces_an_agent_only_when_told(folder):
    agent = load(folder)
    agent.weights["0.weight"] = np.asfortranarray(agent.weights["0.weight"] + 1)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save(agent, folder)
    save(agent, folder, overwrite=True)
    np.testing.assert_equal(load(folder).weights, agent.weights)
    assert len(list(folder.iterdir())) == 2


def test_saving_spares_files_that_it_did_not_write(folder):
    agent = load(folder)
    (folder / "weights-0123456789abcdef.safetensors").write_text("mine")
    save(agent, folder, overwrite=True)
    assert (folder / "weights-0123456789abcdef.safetensors").read_text() == "mine"
    (folder / "agent.json").write_text("{}")
    with pytest.raises(FileExistsError, match="not a saved agent"):
        save(agent, folder, overwrite=True)


def test_predict_refuses_an_env_that_the_agent_was_not_loaded_for():
    for keywords in ({"n_buyers": 50}, {"market": "uniform"}):
        with pytest.raises(ValueError, match="does not start with the capacity"):
            load(STORED).predict(gym.make(ENV, **keywords).reset()[0])


def test_a_comparison_says_when_a_network_meets_another_horizon():
    for n, noted in ((200, False), (30, True)):
        result = fisher_gym.compare([STORED], n_buyers=n, episodes=2)
        assert ("trained at a horizon of 200" in " ".join(result.notes())) == noted


def test_a_config_that_contradicts_the_transforms_is_damage(folder):
    config = json.loads((folder / "agent.json").read_text())["config"]
    edit(folder, config=config | {"scale_action": False})
    with pytest.raises(ValueError, match="contradicts"):
        load(folder)
