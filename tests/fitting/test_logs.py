"""Logs as a sale exports them and as sellers keep them, and the command that fits them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

from fisher_gym import Market, Sale
from fisher_gym.cli.main import app
from fisher_gym.core.tables import write_csv
from fisher_gym.fisher.fitting.reading import read_log
from fisher_gym.fisher.purchase_log import log_frame

NAN = np.nan
PRICES = [[2, 5], [2.5, NAN], [3, 4]]
SPENT = [[6, 5], [10, 0], [0, 8]]
ROWS = "2027-01-01,2,3,5,1\n2027-01-02,2.5,4,,\n2027-01-03,3,0,4,2\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return tmp_path / "log.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "time,price tea,purchase tea,price jam,purchase jam\n" + ROWS,
        "date,tea_price,tea_sold,jam_price,jam_sold\n" + ROWS,
        "purchase date,price_tea,qty_tea,price_jam,qty_jam\n" + ROWS,
        "day,tea Price (€),Tea Units Sold,jam Price (€),Jam Units Sold\n" + ROWS,
        "day,teaPrice,teaQty,Price (jam),jam\n" + ROWS,
        "tea price;tea sold;jam price;jam sold;total sold\n2;3;5;1;4\n2,5;4;;;4\n3;0;4;2;2\n",
        "tea price,tea sold,jam price,jam sold\n$2,3,$5,1\n$2.50,4,0,0\n$3,,$4,2\n",
        "receipt,item,unit price,qty\n7,tea,2,3\n7,jam,5,1\n8,tea,2.5,4\n9,tea,3,0\n9,Jam,4,2\n",
        "date,customer,good,price,quantity\n2027-01-03,al,tea,3,0\n2027-01-02,al,tea,2.5,4\n"
        "2027-01-01,al,tea,2,1\n2027-01-01,al,tea,2,2\n2027-01-03,al,jam,4,2\n"
        "2027-01-01,al,jam,5,1\n",
    ],
)
def test_every_layout_gives_the_same_log(saved, text):
    log = read_log(saved(text), None, {})
    assert log.goods == ("tea", "jam")
    assert_array_equal(log.prices, PRICES)
    assert_array_equal(log.spent, SPENT)
    assert_array_equal(log.buyers, [1, 1, 1])


@pytest.mark.parametrize(
    "goods",
    [("=1+1", "@jam"), ("beef stock", "price"), ("total", "007"), ("(a)", "of b"), ("thé", "x,y")],
)
def test_an_export_reads_back_with_its_names(tmp_path, goods):
    x, stock = np.nan_to_num(np.divide(SPENT, PRICES)), np.array([[9, 1], [6, 0], [NAN, 7]])
    frame = log_frame(goods, np.array(PRICES), x, [1, 4, 2], stock, {"id": ["a", "b", None]})
    write_csv(frame, tmp_path / "log.csv")
    for source in (frame, tmp_path / "log.csv"):
        log = read_log(source, None, {})
        assert log.goods == goods
        assert_array_equal(log.prices, PRICES)
        assert_array_equal(log.spent, SPENT)
        assert_array_equal(log.buyers, [1, 4, 2])
        assert_array_equal(np.argwhere(log.ran_out), [[0, 1]])


def test_a_sales_log_gives_back_what_its_buyers_spent(tmp_path):
    market = Market(utilities=[[1, 2], [2, 1]], goods=["=tea", "beef stock"])
    sale = Sale.create(tmp_path / "sale.db", market=market, policy="pacing", n_buyers=50)
    paid = 0
    for purchase, buyers in ([1, 0], 1), ([3, 4], 6), ([0, 0], 1), ([0, 2], 1):
        paid += sale.prices() @ purchase
        sale.record(purchase, buyers=buyers)
    fitted = Market.fit(sale.log())
    assert fitted.goods == market.goods
    assert fitted.probabilities @ fitted.budgets == pytest.approx(paid / 9, rel=1e-5)


TILL = (
    "date,good,price,quantity\n2,tea,3,1\n2,jam,6,1\n1,tea,2,1\n1,tea,2,2\n1,jam,5,1\n3,tea,4,1\n"
)


def test_a_tills_lines_are_buyers_who_met_the_days_prices(saved):
    log = read_log(saved(TILL), None, {})
    assert_array_equal(log.prices, [[2, 5]] * 3 + [[3, 6]] * 2 + [[4, 6]])
    assert_array_equal(log.spent, [[2, 0], [4, 0], [0, 5], [3, 0], [0, 6], [4, 0]])


def test_lines_add_up_to_a_days_total(saved):
    assert_array_equal(read_log(saved(TILL), 10, {}).spent, [[6, 5], [3, 6], [4, 0]])
    text = "day,good,price,sold,n\n1,tea,2,3,10\n1,jam,5,1,\n2,tea,3,1,20\n2,jam,5,1,20\n"
    assert_array_equal(read_log(saved(text), "n", {}).buyers, [10, 20])
    assert read_log(saved(text), "n", {"goods": ["jam", "tea"]}).goods == ("jam", "tea")


WIDE = "tea_price,tea_sold,jam_price,jam_sold"


@pytest.mark.parametrize(
    ("text", "buyers", "cause"),
    [
        ("buyer,tea,jam\nal,1,2\n", None, "is no log"),
        ("tea_price,tea_sold,jam_price\n1,2,3\n", None, "no 'purchase jam'"),
        (f"{WIDE},jam_qty\n1,2,3,4,4\n", None, "Both 'jam_sold' and 'jam_qty'"),
        (f"{WIDE}\n1,2,3,4\n1,2,,4\n", None, "line 3: 'jam' has a purchase of 4 but no price"),
        (f"{WIDE}\n1,2,3,4\n1,2,n/a,0\n", None, "--read missing=n/a"),
        (f"day,{WIDE}\nMon,1,2,3,4\nTotal,1,2,3,4\n", None, "row of totals"),
        (f"buyers,{WIDE}\n5,1,2,3,4\n", 5, "given twice"),
        (f"buyers,{WIDE}\n5,1,2,3,4\n,1,2,3,4\n", None, "line 3: the number of buyers is blank"),
        ("day,good,price,sold\n1,tea,2,30\n1,jam,5,9\n", None, "--buyers"),
        ("day,good,price,sold\n1,tea,2,3\n1,tea,2,-3\n", None, "line 3: the purchase of 'tea'"),
        ("day,good,price,sales\n1,tea,2,3\n", None, "--read value=HEADING"),
        ("buyer,good,price,sold\nal,tea,2,3\nal,tea,3,1\n", None, "Add a date"),
        ("day,good,price,sold,buyers\n1,tea,2,3,4\n1,jam,3,1,5\n", None, "differs between"),
    ],
)
def test_a_doubtful_log_is_refused_with_its_cause(saved, text, buyers, cause):
    with pytest.raises(ValueError, match=cause):
        read_log(saved(text), buyers, {})


def test_the_command_saves_the_market_and_destroys_no_file(saved, tmp_path):
    log, out = saved(f"customer,{WIDE}\nAlice,2,3,5,0\nBob,3,0,4,2\n"), tmp_path / "fitted.json"
    words = ["fit", str(log), "--out", str(out), "--supply", "2,1", "--buyers", "3"]
    result = CliRunner().invoke(app, words)
    assert "2 records of 6 buyers" in result.output
    assert "fewer than 30 buyers" in result.output
    assert Market.load(out).to_dict() == Market.fit(log, supply=[2, 1], buyers=3).to_dict()
    before = out.read_text()
    assert "Alice" not in before

    result = CliRunner().invoke(app, [*words, "--seed", "1"])
    assert "--overwrite" in str(result.exception)
    assert out.read_text() == before
    CliRunner().invoke(app, [*words, "--seed", "1", "--overwrite"])
    assert out.read_text() != before


@pytest.mark.parametrize(
    ("heading", "days"),
    [
        ("Date", ["2027-01-01", "2027-01-02"]),
        ("Datum", ["01.01.2027 17:00", "02.01.2027 17:30"]),
        ("Week", ["1", "2"]),
    ],
)
def test_a_row_for_each_day_is_not_taken_for_one_buyer(saved, heading, days):
    path = saved(f"{heading},{WIDE}\n{days[0]},2,30,5,10\n{days[1]},3,20,4,20\n")
    with pytest.raises(ValueError, match="seem to be totals"):
        read_log(path, None, {})
    assert_array_equal(read_log(path, 1, {}).buyers, [1, 1])


def test_baskets_within_a_day_are_single_buyers(saved):
    text = f"date,{WIDE}\n2027-01-01 09:00,2,3,5,1\n2027-01-01 09:05,3,2,4,2\n"
    assert_array_equal(read_log(saved(text), None, {}).buyers, [1, 1])


@pytest.mark.parametrize("heading", ["Households", "Families served", "Total clients"])
def test_a_food_banks_count_of_buyers_is_found(saved, heading):
    text = f"day,{heading},{WIDE}\n1,12,2,30,5,10\n2,9,3,20,4,20\n"
    assert_array_equal(read_log(saved(text), None, {}).buyers, [12, 9])


@pytest.mark.parametrize("place", [0, 12])
def test_a_row_of_sums_is_refused_though_it_has_no_name(saved, place):
    rows = ["2,1.5,5,", "3,,4,2"] * 6
    rows.insert(place, "2.5,9,4.5,12")
    with pytest.raises(ValueError, match=f"line {place + 2}: the purchases are the sums"):
        read_log(saved("\n".join([WIDE, *rows])), None, {})
    assert len(read_log(saved(f"{WIDE}\n2,1,5,0\n2,1,5,0\n2,2,5,0"), None, {}).buyers) == 3


@pytest.mark.parametrize(
    "days", [("02/02/2027", "31/01/2027", "30/01/2027"), ("2 Feb 27", "31 Jan 27", "30 Jan 27")]
)
def test_a_price_is_carried_forward_in_a_log_that_runs_backward(saved, days):
    lines = "{},3,jam,9,1\n{},2,tea,2,1\n{},1,jam,5,1\n".format(*days)
    log = read_log(saved("date,receipt,item,price,qty\n" + lines), None, {})
    assert_array_equal(log.prices[log.spent[:, 1] > 0], [[5, 2]])


RECEIPTS = (
    "1,tea,2,1,{0},2027-05-01\n1,jam,5,1,{0},2027-06-01\n1,tea,3,1,{1},2027-07-01\n"
    "1,jam,4,1,{1},2027-08-01\n"
).format("2027-01-01", "2027-01-02")


@pytest.mark.parametrize(
    ("dates", "answer"),
    [("Date,Expiry date", None), ("Datum,Best before", "Datum"), ("Date,Pack date", "Date")],
)
def test_only_the_day_of_the_sale_tells_receipts_apart(saved, dates, answer):
    path = saved(f"receipt,item,price,qty,{dates}\n{RECEIPTS}")
    assert_array_equal(read_log(path, None, {"date": answer}).spent, [[2, 5], [3, 4]])
    if answer:
        with pytest.raises(ValueError, match=f"--read date={answer}"):
            read_log(path, None, {})


@pytest.mark.parametrize("headings", [WIDE, "price tea,purchase tea,price jam,purchase jam"])
def test_a_log_is_not_taken_for_a_market(saved, headings):
    path = saved(f"{headings}\n2,3,5,1\n3,1,4,2\n")
    with pytest.raises(ValueError, match="fisher-gym fit"):
        Market.load(path)
    assert len(Market.load(path, goods=headings.split(",")).goods) == 4
    assert len(Market.load(saved("half price tea,jam\n1,2\n3,1\n")).goods) == 2


def test_a_sales_own_file_is_no_log(tmp_path):
    Sale.create(tmp_path / "sale.db", market="two-goods", policy="pacing")
    with pytest.raises(ValueError, match="sale log"):
        Market.fit(tmp_path / "sale.db")


def test_the_command_takes_the_supply_by_name(saved, tmp_path):
    log, out = saved(f"{WIDE}\n2,3,5,0\n3,0,4,2\n"), tmp_path / "fitted.json"
    CliRunner().invoke(app, ["fit", str(log), "--out", str(out), "--supply", "jam=7,tea=2"])
    assert Market.load(out).supply.tolist() == [2, 7]
