"""Fair division, its checks, and the `solve` command."""

import json

import numpy as np
import pandas as pd
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from fisher_gym.cli.solve import solve
from fisher_gym.fisher.division import check, divide
from fisher_gym.fisher.market import Market
from fisher_gym.fisher.utility import as_utility

# Ann wants only tea. Bo is indifferent, so both goods cost (1 + 3) / (2 + 2).
TEA = "name,budget,tea,rice\nAnn,1,2,0\nBo,3,1,1\n"
UTILITIES = {
    1.0: lambda u, x: x @ u,
    0.5: lambda u, x: (np.sqrt(x) @ u) ** 2,
    0.0: lambda u, x: np.prod(x ** (u / u.sum()), axis=-1),
    -2.0: lambda u, x: (x**-2.0 @ u) ** -0.5,
    -np.inf: lambda u, x: (x[..., u > 0] / u[u > 0]).min(axis=-1),
}


def test_a_market_solved_by_hand():
    division = divide({"utilities": [[2, 0], [1, 1]], "budgets": [1, 3]})
    assert division.capacity.tolist() == [2, 2]
    assert division.prices == pytest.approx([1, 1])
    assert division.allocation == pytest.approx(np.array([[1, 0], [1, 2]]))
    assert division.utilities == pytest.approx([2, 3])
    assert division.welfare == pytest.approx(np.log(2) + 3 * np.log(3))
    assert division.checks.passed


@pytest.mark.parametrize(
    "kind",
    [{}, {"utility": "leontief"}, {"utility": "cobb-douglas"}, {"utility": "ces", "rho": -1}],
)
def test_a_count_stands_for_repeated_rows(kind):
    u, w, k = np.array([[3, 1, 0], [1, 2, 2], [9, 9, 1], [1, 0, 4]]), [1, 2, 5, 3], [3, 1, 0, 2]
    grouped = divide(Market(utilities=u, budgets=w, counts=k, **kind))
    spelt = divide(Market(utilities=np.repeat(u, k, 0), budgets=np.repeat(w, k), **kind))
    assert grouped.capacity.tolist() == [6, 6, 6]
    assert grouped.prices == pytest.approx(spelt.prices)
    assert grouped.welfare == pytest.approx(spelt.welfare)
    assert np.repeat(grouped.utilities, k) == pytest.approx(spelt.utilities)
    assert not grouped.allocation[2].any()
    assert grouped.checks.passed


def test_probabilities_give_the_expected_equilibrium():
    prices = [0.1307393, 0.14007782, 0.11673152, 0.14941634, 0.09338521]
    assert divide("default").prices == pytest.approx(prices)
    u = np.eye(49) + 1
    assert divide(Market(utilities=u)).counts.tolist() == [1] * 49


@given(st.integers(0, 2**32), st.sampled_from(list(UTILITIES)))
def test_the_envy_figure_bounds_every_pair(seed, rho):
    rng = np.random.default_rng(seed)
    u, x, w, p = (rng.uniform(0.1, 2, shape) for shape in [(5, 3), (5, 3), 5, 3])
    u[0, 0] = 0
    x *= (w * rng.uniform(0.9, 1.1, 5) / (x @ p))[:, None]
    worth = UTILITIES[rho]
    envy = max(worth(u[i], x * w[i] / w[:, None]).max() / worth(u[i], x[i]) - 1 for i in range(5))
    assert check(u, w, np.ones(5), x.sum(0), p, x, as_utility(rho)).no_envy >= envy - 1e-12


@pytest.mark.parametrize(
    ("p", "x", "errors"),
    [
        ([1, 1], [[1, 0], [0, 1]], [0, 0, 0]),
        ([1, 1], [[0, 1], [1, 0]], [0, 0, 1]),  # each would double their utility by swapping
        ([1, 1], [[0.5, 0], [0, 1]], [0.5, 0.5, 1]),
        ([0.5, 0.5], [[2, 0], [0, 2]], [0, 1, 0]),
        ([2, 2], [[1, 0], [0, 1]], [1, 0, 0]),
    ],
)
def test_each_check_can_fail(p, x, errors):
    ones = np.ones(2)
    checks = check(
        np.eye(2) + 1, ones, ones, ones, np.array(p, float), np.array(x, float), as_utility(1)
    )
    assert list(vars(checks).values()) == pytest.approx(errors)
    assert checks.passed == (not any(errors))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(solve)

    def command(*arguments, table=TEA):
        (tmp_path / "m.csv").write_text(table, encoding="utf-8")
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return command


def test_json_and_csv_output(run):
    result = json.loads(run("m.csv", "--capacity", "4, 4", "--json", "--out", "who.csv"))
    assert (result["goods"], result["buyers"]) == (["tea", "rice"], ["Ann", "Bo"])
    assert result["prices"] == pytest.approx([0.5, 0.5])
    assert result["welfare"] == pytest.approx(np.log(4) + 3 * np.log(6))
    assert result["bundles"][0] == pytest.approx({"tea": 2})
    assert 0 <= result["gap"] < 1e-8
    who = pd.read_csv("who.csv", index_col="buyer")
    assert list(who) == ["tea", "rice", "budget", "spent", "utility"]
    assert who.loc["Bo"].tolist() == pytest.approx([2, 4, 3, 3, 6])


def test_the_utility_can_be_changed(run):
    result = json.loads(run("m.csv", "--utility", "cobb-douglas", "--capacity", "1", "--json"))
    assert result["prices"] == pytest.approx([1 + 1.5, 1.5])


def test_names_stay_text_and_long_tables_are_cut(run):
    rows = "".join(f"b{i},1,2\n" for i in range(99))
    text = run("m.csv", "--out", "o.csv", table=f"id,[/red]:smile:,utility\n=\x1b[2J,2,1\n{rows}")
    assert "[/red]:smile:" in text
    assert "\x1b" not in text
    assert "and 70 more" in text
    assert text.count("passed") == 3
    who = pd.read_csv("o.csv")
    assert (len(who), who["buyer"][0][:2], who.columns[-1]) == (100, "'=", "utility_")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("m.csv --capacity 1,2,3", "3 numbers, but there are 2 goods"),
        ("m.csv --capacity 1;2", "takes numbers"),
        ("m.csv --capacity 1,0", "good 'rice' is 0"),
        ("m.csv --rho 0.5", "only to utility='ces'"),
        ("m.csv --out ./m.csv", "would overwrite"),
        ("m.csv --out who.xlsx", "writes CSV"),
        ("uniform", "continuous buyers"),
    ],
)
def test_bad_arguments(run, arguments, message):
    with pytest.raises(ValueError, match=message):
        run(*arguments.split())
