"""Sparse arrays' files and large long tables, through `divide` and `fisher-gym solve`."""

import gzip
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from typer.testing import CliRunner

from fisher_gym import Market, divide, solve_equilibrium
from fisher_gym.cli.main import app

U = sparse.csr_array([[3.0, 1, 0], [0, 2, 0], [0, 0, 5]])


@pytest.fixture
def solve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, ["solve", *line.split()], catch_exceptions=False)


def pairs(goods):
    """Return a long table in which buyer `k` has the budget `k + 1` and wants only good `k`."""
    k = np.arange(goods)
    names = {"buyer": [f"b{i}" for i in k], "good": [f"g{i}" for i in k]}
    return pd.DataFrame(names | {"value": 2.0, "budget": k + 1.0})


@pytest.mark.parametrize("name", ["u.npz", "u.mtx"])
def test_a_matrix_file_gets_a_long_division(solve, name):
    sparse.save_npz("u.npz", U)
    io.mmwrite("u.mtx", U)
    np.testing.assert_allclose(solve_equilibrium(name, [1, 2, 4]).prices, [1, 2, 4])
    for _ in range(2):  # an earlier division is replaced
        assert "FAILED" not in solve(f"{name} --capacity 2 --out x.csv").output
    out = pd.read_csv("x.csv")
    assert list(out) == ["buyer", "good", "amount", "budget", "spent", "utility"]
    assert out["good"].tolist() == ["good 0", "good 1", "good 2"]
    np.testing.assert_allclose(out.iloc[:, 2:], [[2, 1, 1, 6], [2, 1, 1, 4], [2, 1, 1, 10]])
    record = json.loads(solve(f"{name} --utility cobb-douglas --capacity 1 --json").stdout)
    assert record["bundles"][0] == pytest.approx({"good 0": 1, "good 1": 0.2})
    with pytest.raises(ValueError, match="is a division"):
        solve("x.csv")


@pytest.mark.parametrize(("goods", "is_sparse"), [(2000, False), (2001, True)])
def test_a_long_table_is_sparse_only_past_the_dense_limits(goods, is_sparse):
    table = pd.concat([pairs(goods).assign(buyer="Ann", budget=3.0), pairs(1).assign(value=0.0)])
    with pytest.raises(ValueError, match="'b0' wants nothing"):
        divide(table)
    division = divide(table, 1, drop_empty=True)
    assert sparse.issparse(division.allocation) == is_sparse
    assert len(division.to_frame()) == (goods if is_sparse else 1)
    np.testing.assert_allclose(division.prices, 3 / goods)


def test_a_large_long_table_keeps_its_names_and_budgets(solve):
    table = pairs(2500)
    table.to_csv("big.csv", index=False)
    solve("big.csv --capacity 1 --out x.csv")
    out = pd.read_csv("x.csv")
    assert out[["buyer", "good"]].equals(table[["buyer", "good"]])
    np.testing.assert_allclose(out["spent"], table["budget"])
    np.testing.assert_allclose(solve_equilibrium(table).prices, table["budget"])


def test_the_envs_keep_their_limits_and_say_how_to_choose_goods(solve):
    pairs(2500).to_csv("big.csv", index=False)
    sparse.save_npz("big.npz", sparse.eye_array(2500).tocsr())
    for name, goods in (("big.csv", ["g7", "g9"]), ("big.npz", [7, 9])):
        with pytest.raises(ValueError, match=r"limit of 2,000.*--read goods="):
            gym.make("FisherMarket-v0", market=name)
        chosen = Market.load(name, goods=goods, drop_empty=True)
        assert (chosen.utilities > 0).tolist() == [[True, False], [False, True]]
    assert (chosen.goods, chosen.buyers) == (("good 7", "good 9"), ("buyer 8", "buyer 10"))


@pytest.mark.parametrize("weights", [{"counts": [2, 0, 3]}, {"probabilities": [0.5, 0.5, 0]}])
def test_rows_stand_for_several_buyers_as_in_a_dense_market(weights):
    ours, dense = (divide({"utilities": u} | weights) for u in (U, U.toarray()))
    np.testing.assert_allclose(ours.allocation.toarray(), dense.allocation)
    assert ours.welfare == pytest.approx(dense.welfare)
    assert ours.checks.passed
    assert "count" in ours.to_frame()


def test_bad_matrix_files_are_refused(solve):
    np.savez("plain.npz", u=np.ones((2, 2)))
    Path("cut.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n")
    Path("vast.mtx").write_text("%%MatrixMarket matrix coordinate real general\n9 9 100000001\n")
    sparse.save_npz("gap.npz", sparse.csr_array([[1, 0], [0, 0]]))
    for line, message in {
        "plain.npz": "holds no sparse array",
        "cut.mtx": "damaged",
        "vast.mtx": "above the limit of 100,000,000",
        "gap.npz": "1 empty buyer.*drop_empty",
        "gap.npz --read goods=2": "from 0 to 1",
        "gap.npz --read sheet=2": "sheet cannot apply",
    }.items():
        with pytest.raises(ValueError, match=message):
            solve(line)


@pytest.mark.parametrize("name", ["g.npz", "g.mtx"])
@pytest.mark.parametrize("goods", ["2,0", "0,2", "2,00,2"])
def test_chosen_goods_stay_in_the_order_of_the_file(solve, name, goods):
    u = sparse.csr_array([[1, 1, 1], [2, 1, 3]])
    sparse.save_npz("g.npz", u)
    io.mmwrite("g.mtx", u)
    record = json.loads(solve(f"{name} --read goods={goods} --capacity 1,5 --json").stdout)
    assert record["goods"] == ["good 0", "good 2"]
    assert record["prices"] == pytest.approx([1 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("field", "value"),
    [("real", value) for value in ("1,5", "1 500", "1.2.3", "1D3", "1e", "1-2", "3/4")]
    + [("integer", "1.5"), ("integer", "1e3"), ("pattern", "5")],
)
def test_a_malformed_entry_is_refused_and_not_cut_short(tmp_path, field, value):
    path = tmp_path / "u.mtx"
    path.write_text(f"%%MatrixMarket matrix coordinate {field} general\n% a\n1 1 1\n1 1 {value}")
    with pytest.raises(ValueError, match=f"line 4: cannot read '1 1 {value}'.*'{field}'"):
        Market.load(path)


@pytest.mark.parametrize("block", [4, 1000])
def test_entries_are_checked_in_every_block(tmp_path, monkeypatch, block):
    monkeypatch.setattr("fisher_gym.core.matrix_market._BLOCK", block)
    path = tmp_path / "u.mtx.gz"
    text = b"%%MatrixMarket matrix array real general\r\n1 4\r\n1.5E1\r\n\t.5 \r\n2.\r\n7"
    path.write_bytes(gzip.compress(text + b"\r\n\r\n"))
    assert Market.load(path).utilities.tolist() == [[15, 0.5, 2, 7]]
    path.write_bytes(gzip.compress(text + b",5\r\n"))
    with pytest.raises(ValueError, match="line 6: cannot read '7,5'"):
        Market.load(path)


def test_a_repeated_true_counts_once_as_in_scipy():
    entries = sparse.coo_array(([True] * 3, ([0, 0, 0], [0, 0, 1])))
    rows = sparse.csr_array(([True] * 3, [0, 0, 1], [0, 3]))
    for u in (entries, rows, entries.tocsr()):
        np.testing.assert_allclose(solve_equilibrium(u).prices, [0.5, 0.5])
    assert entries.nnz == rows.nnz == 3


@pytest.mark.parametrize("kind", [float, int, str, "category"])
def test_choosing_goods_of_a_long_table_drops_no_buyer_unasked(caplog, kind):
    table = pairs(6).astype({"value": kind})
    with pytest.raises(ValueError, match=r"'b0' wants nothing.*4 empty buyers"):
        Market.load(table, goods=["g4", "g1"])
    with caplog.at_level("INFO", "fisher_gym"):
        market = Market.load(table, goods=["g4", "g1"], drop_empty=True)
    assert (market.buyers, market.budgets.tolist()) == (("b1", "b4"), [2, 5])
    assert market.utilities.tolist() == [[2, 0], [0, 2]]
    assert caplog.messages[-1].endswith("Left out 4 other goods; 4 empty buyers.")


def test_the_rows_of_other_goods_give_budgets_but_no_values(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("buyer,good,value,budget\nA,x,N/A,3\nA,x,-1,\nB,y,2,4\nA,y,1,\n")
    market = Market.load(path, buyer="buyer", good="good", value="value", goods=["y"])
    assert (market.buyers, market.budgets.tolist()) == (("A", "B"), [3, 4])
    assert market.utilities.tolist() == [[1], [2]]


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix, sparse.dok_array])
def test_an_array_in_memory_takes_the_options_of_its_file(kind):
    u = kind(np.array([[0, 7, 0], [1, 0, 3]]))
    for source in (u, {"utilities": u, "budgets": 1}):
        division = divide(source, 1, goods=[2, 0], drop_empty=True)
        assert (division.buyers, division.goods) == (("buyer 2",), ("good 0", "good 2"))
        np.testing.assert_allclose(division.prices, [0.25, 0.75])
    with pytest.raises(ValueError, match=r"also has budgets\. Slice"):
        divide({"utilities": u, "budgets": [1, 2]}, goods=[0, 1])


def test_the_advice_names_a_call_that_works(solve):
    wide = {"utilities": sparse.csr_array(np.arange(9000)[None])}
    with pytest.raises(ValueError, match="goods="):
        Market.load(wide)
    assert Market.load(wide, goods=[5, 8000]).utilities.tolist() == [[5, 8000]]
    sparse.save_npz("e.npz", sparse.csr_array([[1, 0], [0, 0]]))
    Path("e.csv").write_text("tea,jam\n1,0\n0,0\n")
    for source in ("e.npz", "e.csv", pd.read_csv("e.csv")):
        with pytest.raises(ValueError, match=r"(?s)drop_empty=True.*fisher_gym\.divide"):
            solve_equilibrium(source)
        np.testing.assert_allclose(divide(source, 1, drop_empty=True).prices, [1, 0])


@pytest.mark.parametrize("name", ["c.toml", "c.JSON"])
def test_the_solver_points_to_divide_for_a_market_file(tmp_path, name):
    Market.load({"utilities": [[1, 3]]}).save(tmp_path / name)
    with pytest.raises(ValueError, match=r"not a table\. Use fisher_gym\.divide"):
        solve_equilibrium(tmp_path / name)
    np.testing.assert_allclose(divide(tmp_path / name, 1).prices, [0.25, 0.75])
