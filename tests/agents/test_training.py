import os
import signal
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

import fisher_agents
import fisher_gym
from fisher_agents import load, save, validation
from fisher_agents.checkpoint import Checkpoint
from fisher_agents.folder import BOARD, CHECKPOINT
from fisher_agents.sb3_learner import PpoLearner
from fisher_gym.cli.main import app

TINY = {"n_envs": 8, "n_steps": 8, "batch_size": 32, "net_arch": [8], "network": "mlp"}


@pytest.fixture
def no_picture(monkeypatch):
    monkeypatch.setattr("fisher_agents.curve.write_picture", lambda *_: None)


def train(out=None, **changes):
    keywords = {"n_buyers": 10, "steps": 256, "options": TINY, "validation_episodes": 8}
    return fisher_agents.train(out=out, **{"baselines": []} | keywords | changes)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_ppo_beats_pacing_and_the_folder_tells_the_story(tmp_path):
    keywords = {"n_buyers": 50, "validation_episodes": 200, "options": {"network": "mlp"}}
    agent = fisher_agents.train(steps=400_000, out=tmp_path, baselines=["pacing"], **keywords)
    scores = fisher_gym.compare(
        {"ppo": tmp_path, "pacing": "pacing"}, n_buyers=50, episodes=200, split="validation"
    ).table["shortfall"]
    assert scores["ppo"] < 0.85 * scores["pacing"]

    curve = pd.read_csv(tmp_path / "curve.csv", index_col="steps")["shortfall"]
    assert curve[0] == pytest.approx(scores["pacing"], rel=0.05)
    assert agent.record.steps == curve.idxmin()
    assert agent.record.validation["value"] == pytest.approx(scores["ppo"])
    board = EventAccumulator(str(tmp_path / BOARD)).Reload()
    logged = [event.value for event in board.Scalars("validation/shortfall")]
    np.testing.assert_allclose(logged, curve, rtol=1e-6)
    assert board.Scalars("baselines/pacing")[-1].value == pytest.approx(scores["pacing"])
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_overwriting_keeps_each_files_permissions(tmp_path):
    def published():
        return [path for path in tmp_path.iterdir() if path.is_file()]

    train(tmp_path, steps=64)
    for path in published():
        path.chmod(0o600)
    train(tmp_path, steps=64, seed=1, overwrite=True)
    assert [path.stat().st_mode & 0o777 for path in published()] == [0o600] * 4


@pytest.mark.usefixtures("no_picture")
class TestRuns:
    def test_the_best_checkpoint_is_kept_when_training_ruins_the_policy(self, tmp_path, caplog):
        agent = train(tmp_path, options=TINY | {"learning_rate": 1.0})
        curve = pd.read_csv(tmp_path / "curve.csv")["shortfall"]
        assert curve.iloc[-1] > curve.min()
        again = fisher_gym.compare([tmp_path], n_buyers=10, episodes=8, split="validation")
        assert again.table["shortfall"].item() == pytest.approx(curve.min())
        assert agent.record.effort["steps"] == 256
        assert agent.record.steps == 0
        assert "untrained agent" in caplog.text

    def test_a_seed_fixes_the_run(self):
        first, again, other = (train(seed=seed).weights["0.weight"] for seed in (1, 1, 2))
        assert (first == again).all()
        assert (first != other).all()

    def test_a_replay_is_not_trained_on_the_episode_that_scores_it(self):
        market = {"utilities": np.random.default_rng(0).uniform(1, 2, (10, 3))}
        replayed, drawn = (train(market=market, replay=replay) for replay in (True, False))
        np.testing.assert_equal(replayed.weights, drawn.weights)
        assert replayed.record.validation == drawn.record.validation
        assert replayed.record.keywords["replay"]

    def test_with_a_forecast_only_its_buyers_are_trained_on(self):
        belief, truth = ({"utilities": [[1, 2], [u, 1]]} for u in (2, 5))
        agent = train(market=truth, forecast=belief)
        np.testing.assert_equal(agent.weights, train(market=belief).weights)
        with pytest.raises(ValueError, match="another market"):
            fisher_gym.compare([agent], market=truth, n_buyers=10)

    def test_minutes_end_a_run(self):
        assert 0.06 <= train(steps=None, minutes=0.001).record.effort["seconds"] < 30

    def test_ctrl_c_then_resume(self, tmp_path, monkeypatch):
        advance = PpoLearner.advance

        def interrupted(self, progress):
            if progress >= 0.5:
                raise KeyboardInterrupt
            return advance(self, progress)

        command = ["train", "--out", str(tmp_path), "--market", "two-goods", "--buyers", "5"]
        command += ["--steps", "256", "--seed", "7", "--option", "n_envs=8", "--option"]
        command += ["network=mlp", "--option"]
        command += ["n_steps=8", "--option", "batch_size=32", "--set", "shape_reward=false"]
        with monkeypatch.context() as patch:
            patch.setattr(PpoLearner, "advance", interrupted)
            stopped = CliRunner().invoke(app, command)
        assert stopped.exit_code == 130
        assert "--resume" in stopped.output
        assert load(tmp_path).record.effort["steps"] == 128

        resumed = CliRunner().invoke(app, ["train", "--out", str(tmp_path), "--resume"])
        assert "ppo for 256 steps" in resumed.output
        assert pd.read_csv(tmp_path / "curve.csv")["steps"].tolist() == [0, 64, 128, 192, 256]
        record = load(tmp_path).record
        assert (record.keywords["market"], record.seeds["training"]) == ("two-goods", 7)
        assert not record.transforms["shape_reward"]
        assert Checkpoint.read(tmp_path / CHECKPOINT).arrays["policy/0/step"] == 8

    def test_a_market_of_code_resumes_when_given_again(self, tmp_path):
        market = fisher_gym.Market.load("uniform").replace(supply=3)
        train(tmp_path, market=market, steps=64)
        with pytest.raises(ValueError, match="pass it again"):
            train(tmp_path, resume=True)
        assert train(tmp_path, market=market, resume=True).record.effort["steps"] == 256
        assert load(tmp_path, gym.make("FisherMarket-v0", market=market)).setting.d[0] == 3

    def test_nothing_is_overwritten_unasked(self, tmp_path):
        train(tmp_path, steps=64)
        (tmp_path / "notes.txt").write_text("mine")
        before = files(tmp_path)
        with pytest.raises(FileExistsError, match="--resume to go on, --overwrite"):
            train(tmp_path)
        with pytest.raises(ValueError, match="Did you mean 'ppo'"):
            train(tmp_path, overwrite=True, algo="pppo")
        for change in (
            {"seed": 1}, {"algo": "a2c"}, {"market": "uniform"}, {"n_buyers": 11},
            {"shape_reward": False}, {"options": {"n_envs": 4}},
        ):  # fmt: skip
            with pytest.raises(ValueError, match=f"had another {next(iter(change))}"):
                train(tmp_path, resume=True, **change)
        with FileLock(tmp_path / "training/lock"), pytest.raises(OSError, match="Another process"):
            train(tmp_path, overwrite=True)
        assert files(tmp_path).items() >= {k: v for k, v in before.items() if v}.items()

        train(tmp_path, steps=64, seed=1, overwrite=True)
        assert load(tmp_path).record.seeds["training"] == 1
        assert (tmp_path / "notes.txt").read_text() == "mine"
        assert len(list((tmp_path / BOARD).iterdir())) == 1

    def test_resuming_spares_an_agent_that_was_saved_over_the_runs(self, tmp_path):
        train(tmp_path, steps=64)
        save(train(steps=64, seed=1), tmp_path, overwrite=True)
        before = files(tmp_path)
        with pytest.raises(FileExistsError, match="not the one that its run saved"):
            train(tmp_path, resume=True)
        assert files(tmp_path).items() >= {k: v for k, v in before.items() if v}.items()
        (tmp_path / "agent.json").unlink()
        assert train(tmp_path, resume=True).record.seeds["training"] == 0

    def test_a_run_that_died_between_its_checkpoint_and_its_agent_resumes(
        self, tmp_path, monkeypatch
    ):
        train(tmp_path, steps=64)
        with monkeypatch.context() as patch:
            patch.setattr("fisher_agents.storage.write_agent", lambda *_: None)
            train(tmp_path, steps=64, seed=1, overwrite=True)
        train(tmp_path, resume=True)
        assert load(tmp_path).record.seeds["training"] == 1

    def test_a_users_logs_survive_a_run_and_its_replacement(self, tmp_path):
        logs = [tmp_path / BOARD / name for name in ("old/events", "events.out.tfevents.1")]
        logs[0].parent.mkdir(parents=True)
        for log in logs:
            log.write_text("mine")
        train(tmp_path, steps=64)
        train(tmp_path, steps=64, overwrite=True)
        assert [log.read_text() for log in logs] == ["mine", "mine"]

    @pytest.mark.parametrize(
        "name", ["agent.json", "curve.csv", "curve.png", "training/lock", CHECKPOINT]
    )
    def test_a_users_file_is_never_replaced(self, tmp_path, name):
        (tmp_path / "training").mkdir()
        (tmp_path / name).write_text("mine")
        for asked in ({}, {"overwrite": True}, {"resume": True}):
            with pytest.raises(FileExistsError, match="was not written by train"):
                train(tmp_path, **asked)
        assert files(tmp_path) == {tmp_path / name: b"mine"}

    def test_default_baselines_leave_out_those_too_slow_for_the_market(self, monkeypatch):
        drawn = []
        monkeypatch.setattr(
            "fisher_agents.curve.write_picture", lambda _, __, levels, path: drawn.append(levels)
        )
        train(steps=64, baselines=None)
        monkeypatch.setattr(validation, "_BASELINE_WORK", 0)
        train(steps=64, baselines=None)
        assert {"guarded", "adaptive", "pacing"} <= set(drawn[0])
        assert {"guarded", "adaptive", "pacing"} & set(drawn[1]) == {"pacing"}

    def test_a_damaged_checkpoint_is_refused_and_the_agent_survives(self, tmp_path):
        train(tmp_path, steps=64)
        path = tmp_path / CHECKPOINT
        whole = path.read_bytes()
        for damaged in (whole[:100], whole[:-2000] + b"\1" + whole[-1999:]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"checkpoint .* is damaged"):
                train(tmp_path, resume=True)
        assert load(tmp_path).record.effort["steps"] == 64

    def test_a_killed_run_resumes(self, tmp_path):
        code = "import sys, fisher_agents; fisher_agents.train(out=sys.argv[1], n_buyers=10, "
        code += f"steps=1280, options={TINY}, validation_episodes=8, baselines=[])"
        table = tmp_path / "curve.csv"
        with subprocess.Popen([sys.executable, "-c", code, tmp_path]) as child:
            while child.poll() is None and not (table.exists() and "\n128," in table.read_text()):
                time.sleep(0.003)
            os.kill(child.pid, signal.SIGKILL)
        assert load(tmp_path).record.effort["steps"] >= 128
        train(tmp_path, steps=None, resume=True)
        assert pd.read_csv(table)["steps"].tolist() == list(range(0, 1281, 64))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 0}, "steps must be a whole number"),
        ({"minutes": -1}, "minutes must be a number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"buyers": 3}, "Did you mean 'n_buyers'"),
        ({"n_buyers": 10**7}, "above the limit"),
        ({"options": {"learningrate": 1}}, "Did you mean 'learning_rate'"),
        ({"options": {"learning_rate": len}}, "must be a dict in JSON"),
        ({"options": {"learning_rate": "fast"}}, "learning_rate must be a number"),
        ({"options": {"batch_size": 1}}, "batch_size"),
        ({"baselines": ["pace"]}, "Did you mean 'pacing'"),
        ({"resume": True, "overwrite": True}, "not both"),
    ],
)
def test_bad_arguments_leave_nothing_behind(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        train(tmp_path / "out", **changes)
    assert not (tmp_path / "out").exists()


def test_without_the_extra_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "fisher_agents.sb3_learner")
    monkeypatch.delitem(sys.modules, "fisher_agents.residual_learner", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "fisher-gym\[train\]"'):
        train(tmp_path / "out")
