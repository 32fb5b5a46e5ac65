import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fisher_gym.cli.main import app
from fisher_gym.report.folder import FORMAT, check_destination, publishing


def publish(folder, text, names=("report.html", "figures/paths.png")):
    with publishing(folder) as scratch:
        (scratch / "figures").mkdir()
        for name in names:
            (scratch / name).write_text(text)
        (scratch / "run.json").write_text(json.dumps({"format": FORMAT, "files": names}))


def contents(folder):
    paths = folder.rglob("*")
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_text() for p in paths}


def test_an_earlier_report_moves_aside_and_other_files_stay(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, "first")
    (tmp_path / "figures/mine.png").write_text("mine")
    publish(tmp_path, "second", ("report.html", "figures/paths-2.png"))
    publish(tmp_path, "third", ("report.html",))
    assert {k: v for k, v in contents(tmp_path).items() if v and "run.json" not in k} == {
        "notes.txt": "mine",
        "figures/mine.png": "mine",
        "report.html": "third",
        "previous-1/report.html": "first",
        "previous-1/figures/paths.png": "first",
        "previous-2/report.html": "second",
        "previous-2/figures/paths-2.png": "second",
    }
    publish(tmp_path, "fourth")
    assert (tmp_path / "figures/mine.png").read_text() == "mine"


@pytest.mark.parametrize("name", ["report.html", "run.json", "table.tex"])
@pytest.mark.parametrize("text", ["mine", "[]", '{"format": "other", "files": ["table.tex"]}'])
def test_a_file_that_no_report_wrote_is_never_replaced(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"holds {name}"):
        publish(tmp_path, "new")
    assert contents(tmp_path) == {name: text}


def test_a_users_figure_with_a_reports_name_is_never_replaced(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/ranking.pdf").write_text("mine")
    with pytest.raises(ValueError, match=r"holds figures/ranking\.pdf"):
        check_destination(tmp_path)


def test_a_record_cannot_move_files_outside_the_report(tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("outside.txt", "out/inside.txt"):
        (tmp_path / name).write_text("mine")
    record = {"format": FORMAT, "files": ["../outside.txt", "inside.txt"]}
    (tmp_path / "out/run.json").write_text(json.dumps(record))
    publish(tmp_path / "out", "new")
    assert contents(tmp_path)["outside.txt"] == contents(tmp_path)["out/inside.txt"] == "mine"


def test_a_failure_while_writing_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        publish(tmp_path / "new/deep", None)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("failing", range(7))
def test_an_interruption_while_moving_restores_the_earlier_report(tmp_path, monkeypatch, failing):
    publish(tmp_path, "first")
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(100))

    def interrupted(self, target):
        if next(calls) == failing:
            raise KeyboardInterrupt
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, "second")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", ["compare", "scale", "suite"])
def test_commands_check_the_destination_before_they_play(tmp_path, command):
    (tmp_path / "file").write_text("mine")
    run = CliRunner().invoke(app, [command, "--policy", "none", "--out", f"{tmp_path}/file/out"])
    assert "needs a folder" in str(run.exception)


def test_the_next_run_recovers_from_a_kill_at_any_move(tmp_path, monkeypatch):
    out, rename, killed = tmp_path / "out", Path.rename, []
    publish(out, "first")
    (out / "notes.txt").write_text("mine")
    before = contents(out)

    def copying(self, target):
        rename(self, target)
        killed.append(shutil.copytree(out, tmp_path / f"killed-{len(killed)}"))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copying)
        publish(out, "second", ("report.html", "table.tex", "figures/paths.png"))
    assert len(killed) == 8
    for folder in killed:
        check_destination(folder)
        assert contents(folder) == contents(out)
        assert contents(folder / "previous-1") | {"notes.txt": "mine"} == before


def test_saving_again_keeps_each_files_permissions(tmp_path):
    publish(tmp_path, "first")
    (tmp_path / "run.json").chmod(0o600)
    usual = (tmp_path / "report.html").stat().st_mode
    publish(tmp_path, "second")
    for folder in (tmp_path, tmp_path / "previous-1"):
        assert (folder / "run.json").stat().st_mode & 0o777 == 0o600
        assert (folder / "report.html").stat().st_mode == usual
