"""Saving never costs a user's file, or its permissions."""

import os
import stat
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fisher_gym import Market
from fisher_gym.cli.main import app


@pytest.fixture
def solve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("may.csv").write_text("name,thé,spent\nAnn,2,1\nBo,1,1\n", "utf-8")
    return lambda line: CliRunner().invoke(app, ["solve", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    "mine", [b"name,tea\nCy,5\n", b"buyer,tea,budget,spent,utility,note\n", b"\xff\0", b"\nx"]
)
def test_solve_replaces_another_file_only_when_told_to(solve, mine):
    Path("june.csv").write_bytes(mine)
    with pytest.raises(ValueError, match="--overwrite"):
        solve("may.csv --out june.csv")
    assert Path("june.csv").read_bytes() == mine
    solve("may.csv --out june.csv --overwrite")
    assert b"Ann" in Path("june.csv").read_bytes()


def test_a_division_is_replaced_and_is_no_market(solve):
    solve("may.csv --out shares.csv")
    first = Path("shares.csv").read_bytes()
    solve("may.csv --capacity 9 --out shares.csv")
    assert Path("shares.csv").read_bytes() != first
    with pytest.raises(ValueError, match="is a division"):
        Market.load("shares.csv")


def test_a_market_replaces_only_a_market(tmp_path):
    path, market = tmp_path / "settings.toml", Market(utilities=[[1, 2]])
    path.write_text("colour = 'red'")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        market.save(path)
    assert path.read_text() == "colour = 'red'"
    market.save(path, overwrite=True)
    market.replace(supply=3).save(path)
    assert Market.load(path).supply.tolist() == [3, 3]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_new_file_gets_the_umasks_permissions_and_an_old_one_keeps_its_own(tmp_path):
    path, market = tmp_path / "market.json", Market(utilities=[[1, 2]])
    before = os.umask(0o027)
    try:
        market.save(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o600)
        market.save(path)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
    finally:
        os.umask(before)
