import json
import logging
import shlex
import sys

import pandas as pd
import pytest

from fisher_gym import Sale
from fisher_gym.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(line):
        monkeypatch.setattr(logging.getLogger("fisher_gym"), "handlers", [])  # main adds one
        monkeypatch.setattr(sys, "argv", ["fisher-gym", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code or capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.csv").write_text('name,tea,"[b]=1,2"\nAnn,3,1\nBo,1,2\n')
    started = run("sale start s.db --market m.csv --policy pacing --buyers 20 --capacity 40,20")
    assert "[b]=1,2" in started
    return run


@pytest.mark.parametrize("words", ["2,1", "2 1", "2, 1", "'[b]=1,2=1' tea=2"])
def test_a_record_is_by_name_or_in_order(run, words):
    told = json.loads(run(f"sale record s.db {words} --buyers 2 --id a --json"))
    assert (told["new"], told["served"], told["goods"]["tea"]["lasts"]) == (True, 2, 38)
    assert "nothing has changed" in run("sale record s.db 2,1 --buyers 2 --id a")
    assert json.loads(run("sale prices s.db --json")) == Sale.open("s.db").prices().to_dict()


def test_revisions_are_undone_in_turn(run):
    before = run("sale status s.db --json")
    run("sale restock s.db tea=5")
    told = json.loads(run("sale expect s.db 30-40 --json"))
    assert (told["expected"], told["goods"]["tea"]["stock"]) == ([30, 40], 45)
    assert "Undid the expectation of 30 to 40 buyers" in run("sale undo s.db")
    assert "Undid the restock of tea=5" in run("sale undo s.db")
    assert run("sale status s.db --json") == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("record s.db tea=1,5", "pairs such as"),
        ("record s.db tea=1,tea=2", "twice"),
        ("record s.db tea=1 3", "pairs such as"),
        ("record s.db tea=lots", "takes numbers"),
        ("expect s.db many", "expect takes a whole number"),
        ("expect s.db 2,400", "Write 2400 or 2-400"),
        ("start new.db", "needs --market"),
        ("start new.db --market m.csv --capacity tea=3", "do not match"),
        ("status m.csv", "not a sale"),
        ("log s.db --out m.csv", "is no sale's log"),
        ("log s.db --out s.db --overwrite", "ends in .csv"),
    ],
)
def test_a_mistake_is_one_line(run, line, cause):
    assert cause in run(f"sale {line}")


def test_the_log_is_safe_in_a_spreadsheet_and_fit_reads_it(run, tmp_path):
    assert run("sale log s.db").startswith("id,time,buyers,price tea,")
    sale = Sale.open("s.db")
    for t in range(12):
        prices = sale.prices()
        sale.record({prices.index[t % 2]: 1 / prices.iloc[t % 2]}, id=f"=SUM({t})")
    for _ in range(2):  # its own log may be replaced
        assert "12 records" in run("sale log s.db --out log.csv")
    assert run("sale log s.db").encode() == (tmp_path / "log.csv").read_bytes()
    assert pd.read_csv("log.csv")["id"][0] == "'=SUM(0)"
    run("fit log.csv --out fitted.json")
    assert json.loads((tmp_path / "fitted.json").read_text())["goods"] == list(sale.goods)


def test_a_log_replaces_its_own_earlier_copy_but_not_another_sales(run, tmp_path):
    for records, id in enumerate(["a", "é", "b"]):  # the second brings a byte-order mark
        assert f"Wrote {records} record" in run("sale log s.db --out log.csv")
        run(f"sale record s.db 2,1 --id {id}")
    assert "Wrote 3 records" in run("sale log s.db --out log.csv")
    kept = (tmp_path / "log.csv").read_bytes()
    run("sale start next.db --market m.csv --policy pacing --buyers 20 --capacity 40,20")
    assert "--overwrite" in run("sale log next.db --out log.csv")
    run("sale record next.db 2,1 --id a")
    assert "--overwrite" in run("sale log next.db --out log.csv")
    assert (tmp_path / "log.csv").read_bytes() == kept
    assert "Wrote 1 record" in run("sale log next.db --out log.csv --overwrite")


def test_the_opening_stock_may_be_given_by_name(run, tmp_path):
    (tmp_path / "n.csv").write_text('name,tea,"rice, 1kg"\nAnn,3,1\nBo,1,2\n')
    line = "sale start n.db --market n.csv --policy pacing --capacity 'rice, 1kg=7,tea=9'"
    run(line)
    assert Sale.open("n.db").status()["stock"].to_dict() == {"tea": 9, "rice, 1kg": 7}
