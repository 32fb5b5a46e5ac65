import importlib.metadata
import json
import logging
import sys

import pytest

from fisher_gym import compare
from fisher_gym.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(logging.getLogger("fisher_gym"), "handlers", [])  # main adds one
        monkeypatch.setattr(sys, "argv", ["fisher-gym", *line.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, capsys.readouterr()

    return run


def test_json_is_alone_on_standard_output_and_equals_the_python_result(run):
    code, output = run("compare --buyers 10 --episodes 5 --seed 2 --penalty 1 --json")
    rows, table = json.loads(output.out), compare(n_buyers=10, episodes=5, seed=2, penalty=1).table
    assert code == 0
    assert "overselling can pay" in output.err
    names = " ".join(row["policy"] for row in rows)
    assert names == "static adaptive resolve dual-gradient pacing guarded universal"
    for row in rows:
        assert (row["n_buyers"], row["episodes"]) == (10, 5)
        for score in ("return", "regret", "violation", "shortfall"):
            expected = table.loc[row["policy"], [score, f"{score}_low", f"{score}_high"]]
            assert [row[score], *row[f"{score}_ci"]] == expected.tolist()


@pytest.mark.parametrize(
    "command",
    [
        "solve",
        "compare --policy static --buyers 5 --episodes 2 --utility linear --market",
        "scale --policy static --buyers 4,8,16 --episodes 2 --market",
    ],
)
def test_a_command_says_once_how_it_read_the_table(run, tmp_path, command):
    (tmp_path / "t.csv").write_text("name,age,tea,jam\nAnn,30,3,NA\nBo,41,1,4\n")
    code, output = run(f"{command} {tmp_path}/t.csv --read ignore=age --read missing=NA --json")
    assert code == 0
    assert json.loads(output.out)
    assert output.err.count("2 buyers, 2 goods ('tea', 'jam'). Left out 'age'.\n") == 1


def test_the_version_is_the_installed_one(run):
    assert run("--version")[1].out.strip() == importlib.metadata.version("fisher-gym")


def test_every_variation_has_an_option(run, tmp_path):
    path = tmp_path / "arrivals.csv"
    path.write_text("tea,milk\n1,2\n3,1\n2,2\n")
    options = "--replay --stock hard --capacity 2,3 --utility ces --rho 0.5 --set tie_tolerance=0.1"
    _, output = run(f"compare --market {path} {options} --policy pacing --json")
    market = {"utilities": [[1, 2], [3, 1], [2, 2]], "utility": "ces", "rho": 0.5}
    same = compare(["pacing"], market=market, replay=True, stock="hard", capacity=[2, 3])
    (row,) = json.loads(output.out)
    assert (row["return"], row["return_ci"]) == (same.table["return"].item(), [None, None])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare --policy nope", "Unknown policy 'nope'"),
        ("compare --market missing.csv", "missing.csv"),
        ("compare --capacity 1,x", "--capacity takes numbers"),
        ("compare --buyers 0", "n_buyers must be"),
        ("compare --buyers 1,500", "Write 1500 or 1-500"),
        ("compare --env Nope-v0", "Unknown env"),
        ("compare --policy pacing:env=1", "Unknown parameter of pacing 'env'"),
        ("compare --set policies=3", "use --policy"),
        ("scale --set horizons=3", "use --buyers"),
        ("suite --set markets=3", "use --market"),
        ("train --out t --set algo=es", "use --algo"),
        ("compare --buyers 5 --set n_buyers=9", "given twice"),
        ("solve default --env OnlineLP-v0 --set market=clothes", "given twice"),
        (f"compare --policy pacing:k={'9' * 400}", "k must be a number"),
        ("compare --set colour=red", "Unknown keyword 'colour'"),
    ],
)
def test_errors_exit_with_a_message(run, line, cause):
    message, output = run(line)
    assert cause in message
    assert not output.out


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--buyers 5-15 --price-period 4", {"n_buyers": (5, 15), "price_period": 4}),
        ("--buyers 100,120", {"n_buyers": (100, 120)}),
        ("--n-buyers 5,15 --deliveries 2", {"n_buyers": (5, 15), "deliveries": 2}),
        (
            "--buyers 9 --capacity 0 --deliveries 2:1,2,3,4,5 --deliveries 6:7 --shelf-life 5",
            {"n_buyers": 9, "capacity": 0, "deliveries": {2: range(1, 6), 6: 7}, "shelf_life": 5},
        ),
        ("--buyers 9 --deliveries [[4,3]]", {"n_buyers": 9, "deliveries": [[4, 3]]}),
    ],
)
def test_the_flags_of_selling_conditions_are_their_keywords(run, flags, keywords):
    code, output = run(f"compare --policy pacing --episodes 3 --json {flags}")
    expected = compare(["pacing"], episodes=3, **keywords).table.loc["pacing", "shortfall"]
    assert (code, json.loads(output.out)[0]["shortfall"]) == (0, expected)
