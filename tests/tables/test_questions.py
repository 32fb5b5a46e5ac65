"""A table is read without a word, or gets one question whose advice gives the right market."""

import json
import logging
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fisher_gym import Market
from fisher_gym.cli.reading import reading_options
from fisher_gym.core.tables.cells import SAMPLE
from fisher_gym.fisher.market import load_markets
from fisher_gym.problems.bid_price.tables import order_fields

TWO = [[5, 1], [2, 4]]
THREE = [[5, 1], [2, 4], [3, 3]]
SURVEY = (
    "StartDate,Status,IPAddress,Progress,Duration (in seconds),Finished,ResponseId,"
    "RecipientLastName,ExternalReference,LocationLatitude,UserLanguage,Q1,Q2\n"
    'Start,Type,IP,Progress,Duration,Finished,ID,Name,Reference,Latitude,Language,"Tea, hot",Jam\n'
    + ",".join(['"{""ImportId"":""QID1""}"'] * 13)
    + "\n2026-03-01 09:00,0,10.0.0.1,100,240,1,R_1,,,-33.5,EN,5,1"
    "\n2026-03-01 09:05,0,10.0.0.2,100,95,1,R_2,,,48.25,EN,2,4"
    "\n2026-03-02 11:00,0,10.0.0.3,80,410,0,R_3,,,51.5,EN,3,3\n"
)


@pytest.fixture
def file(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def market_of(source, **how):
    market = Market.load(source, **how)
    return ",".join(market.goods), market.utilities.tolist()


def question(source):
    with pytest.raises(ValueError, match="Say how to read") as error:
        Market.load(source)
    return str(error.value)


def pasted(flags, keywords):
    """Return the same advice as a shell passes it on, and as Python reads it."""
    return reading_options(shlex.split(flags)[1::2]), eval(f"dict({keywords})")


PLAIN = {
    "ratings": ("userId,filmId,rating,timestamp\n4,7,5,1700000100\n4,9,1,1700000200\n"
                "6,7,2,1700000300\n6,9,4,1700000400\n", "7,9", TWO),
    "good first": ("book_id,user,stars\n7,4,5\n9,4,1\n7,6,2\n9,6,4\n", "7,9", TWO),
    "row ids": ("id,member_id,dish_id,score\n1,4,7,5\n2,4,9,1\n3,6,7,2\n4,6,9,4\n", "7,9", TWO),
    "any headings": ("wer,was,wieviel\nA,tea,5\nA,jam,1\nB,tea,2\nB,jam,4\n", "tea,jam", TWO),
    "numbered buyers": ("kid,snack,liking\n1,tea,5\n1,jam,1\n2,tea,2\n2,jam,4\n", "tea,jam", TWO),
    "numbered goods": ("user,joke,rating\n4,7,5\n4,9,1\n6,7,2\n6,9,4\n", "7,9", TWO),
    "dated bids": ("day,bidder,lot,bid\n2026-01-02,A,x,5\n2026-01-02,A,y,1\n2026-01-03,B,x,2\n"
                   "2026-01-03,B,y,4\n", "x,y", TWO),
    "plays": ("userID,artistID,weight\n4,7,5\n4,9,1\n6,7,2\n6,9,4\n", "7,9", TWO),
    "grid of ratings": ("Name,Class,Rating [a],Rating [b]\nA,red,5,1\nB,red,2,4\nC,blue,3,3\n",
                        "Rating [a],Rating [b]", THREE),
    "arrivals": ("shop,tea,jam\nA,5,1\nB,2,4\nA,3,3\n", "tea,jam", THREE),
    "remarks": ("name,tea,note,jam\nA,5,rang twice,1\nB,2,,4\n", "tea,jam", TWO),
    "form": ("Timestamp,Your name,Tea,Jam,Anything else?\n1/2/2026 9:00,A,5,1,\n"
             "1/2/2026 9:10,B,2,4,Thanks\n", "Tea,Jam", TWO),
    "units": ("name,tea,jam\n,kg,-\nA,5,1\nB,2,4\n", "tea,jam", TWO),
    "numbered students": ("student,tea,jam\n1,5,1\n2,2,4\n3,3,3\n", "tea,jam", THREE),
    "R": ('"green tea" "jam"\n"1" 5 1\n"2" 2 4\n', "green tea,jam", TWO),
    "R with tabs": ("tea\tjam\nA\t5\t1\nB\t2\t4\n", "tea,jam", TWO),
    "two header rows": ("Respondent ID,Town,Rate these,\n,Response,tea,jam 2\n11,Ulm,5,1\n"
                        "12,Rom,2,4\n", "tea,jam 2", TWO),
    "people rate people": ("name,A,B,C\nA,1,2,3\nB,3,1,1\nC,2,2,1\n", "A,B,C",
                           [[1, 2, 3], [3, 1, 1], [2, 2, 1]]),
    "a good called points": ("name,tea,points\nA,5,1\nB,2,4\n", "tea,points", [[5, 1], [2, 4]]),
    "titles of goods": ("user,film,title,rating\nA,x,X,5\nA,y,Y,1\nB,x,X,2\nB,y,Y,4\n", "x,y", TWO),
    "kinds of goods": ("user,kind,film,rating\nA,k,x,5\nA,k,y,1\nB,k,x,2\nB,k,y,4\n", "x,y", TWO),
    "fruit": ("phone,date\n5,1\n2,4\n", "phone,date", TWO),
    "a sum by chance": ("a,b\n3,1\n1,4\n4,5\n", "a,b", [[3, 1], [1, 4], [4, 5]]),
    "pairs by chance": ("a,b,c\n1,2,5\n1,3,1\n2,2,4\n", "a,b,c", [[1, 2, 5], [1, 3, 1], [2, 2, 4]]),
}  # fmt: skip


@pytest.mark.parametrize("kind", PLAIN)
def test_tables_that_need_no_word(file, kind):
    text, goods, utilities = PLAIN[kind]
    assert market_of(file(text)) == (goods, utilities)


ASKED = {
    "survey export": (SURVEY, "Q1,Q2", THREE),
    "foreign survey": ("Stand,Dauer,AntwortId,a,b\n100,240,r1,50,10\n100,95,r2,20,40\n"
                       "100,410,r3,30,30\n", "a,b", [[50, 10], [20, 40], [30, 30]]),
    "off the scale": ("name,Alter,a,b\nA,34,5,1\nB,19,2,4\nC,61,3,3\n", "a,b", THREE),
    "fares": ("member,guest\n5,1\n2,4\n3,3\n", "member,guest", THREE),
    "visits": ("day,shop,family_size,a,b\n2026-05-04,N,3,5,1\n2026-05-04,S,6,2,4\n"
               "2026-05-11,N,3,3,3\n", "a,b", THREE),
    "plays": ("user,song,count\n1,7,5\n1,9,1\n2,7,2\n2,9,4\n", "7,9", TWO),
    "one rating each": ("user,film,rating\n1,310,5\n2,77,4\n", "310,77", [[5, 0], [0, 4]]),
    "auctions": ("lotid,bid,hour,bidder,opening\n71,5,2.5,A,1\n71,2,2.6,B,1\n93,1,0.1,A,2\n"
                 "93,4,0.3,B,2\n", "71,93", TWO),
    "margins": ("user,a,b,All\nA,5,1,3\nB,2,4,3\nAll,3.5,2.5,3\n", "a,b", TWO),
    "foreign margins": ("Name;Summe;a;b\nA;6;5;1\nB;6;2;4\nSumme;12;7;5\n", "a,b", TWO),
    "R's index": ('"","X","a","b"\n"1",2,5,1\n"2",5,2,4\n"3",6,3,3\n', "a,b", THREE),
    "R without quotes": ("a b\nA 5 1\nB 2 4\n", "a,b", TWO),
    "times": ("a,b,wann\n5,1,1700000100\n2,4,1700000200\n3,3,1700000300\n", "a,b", THREE),
    "code for no answer": ("user,a,b\nu,8.5,99\nv,99,0.4\n", "a,b", [[8.5, 0], [0, 0.4]]),
    "all at once": ("name,age,a,b,Total\nA,30,5,N/A,5\nB,40,skip,4,4\nC,50,skip,,0\nTotal,,5,4,9\n",
                    "a,b", [[5, 0], [0, 4]]),
    "numbers only": ("u,m,r\n4,7,5\n4,9,1\n6,7,2\n6,9,4\n", "7,9", TWO),
    "two values": ("user,item,rating,price\nA,x,5,9\nA,y,1,8\nB,x,2,9\nB,y,4,8\n", "x,y", TWO),
    "no header": ("5,1\n2,4\n", "column1,column2", TWO),
    "colons": ("4::7::5::1700000100\n4::9::1::1700000200\n6::7::2::1700000300\n", "7,9",
               [[5, 1], [2, 0]]),
    "spaces": ("tea  jam\n  5  1\n  2  4\n", "tea,jam", TWO),
    "decimal commas": ("tea\n1,5\n2\n", "tea", [[1.5], [2]]),
    "money": ("name,Income,a,b\nA,300,5,1\nB,200,2,4\n", "a,b", TWO),
}  # fmt: skip


@pytest.mark.parametrize("kind", ASKED)
def test_following_the_advice_gives_the_right_market(file, kind):
    text, goods, utilities = ASKED[kind]
    advice = re.search(r"add: (.*)\nIn Python.*?dict\(\): (.*)", question(file(text)))
    for how in pasted(*advice.groups()):
        assert market_of(file(text), **how) == (goods, utilities)


@pytest.mark.parametrize(
    ("kind", "goods"),
    [
        ("fares", "guest"),
        ("off the scale", "Alter,a,b"),
        ("numbers only", "u,m,r"),
        ("no header", "5,1"),
        ("code for no answer", "a,b"),
    ],
)
def test_the_other_answer_is_taken_too(file, kind, goods):
    path = file(ASKED[kind][0])
    advice = re.search(r"add (--read .*?) \(in Python, (.*)\) instead", question(path))
    for how in pasted(*advice.groups()):
        assert market_of(path, **how)[0] == goods


@given(st.text("a ,;'\"$\\=é\t\n\x1b", max_size=8))
def test_advice_survives_any_heading(text):
    frame = pd.DataFrame({f"x{text}x": [34, 19, 61], "a": [5, 2, 3], "b": [1, 4, 3]})
    advice = re.search(r"add: (.*)\nIn Python.*?dict\(\): (.*)", question(frame))
    assert advice[1].isprintable()
    for how in pasted(*advice.groups()):
        assert market_of(frame, **how) == ("a,b", THREE)


@pytest.mark.parametrize("rows", [SAMPLE - 100, SAMPLE + 500])
@pytest.mark.parametrize("order", ["by buyer", "by good", "shuffled"])
def test_a_long_table_is_known_by_shape_in_any_order(rows, order):
    rng = np.random.default_rng(0)
    pairs = np.unique([rng.integers(0, 400, 3 * rows), rng.zipf(1.3, 3 * rows) % 60], axis=1)
    frame = pd.DataFrame(pairs.T, columns=["x", "y"]).sample(rows, random_state=0)
    frame["z"] = rng.integers(1, 6, rows)
    if order != "shuffled":
        frame = frame.sort_values("x" if order == "by buyer" else "y")
    assert "--read buyer=x --read good=y --read value=z" in question(frame)
    market = Market.load(frame, good="y", buyer="x")
    expected = frame.pivot(index="x", columns="y", values="z").fillna(0)
    ordered = expected.loc[map(int, market.buyers), map(int, market.goods)]
    assert np.array_equal(market.utilities, ordered)


@pytest.mark.parametrize("rows", [3, 8, 40, SAMPLE + 500])
def test_a_wide_table_of_small_numbers_is_not_taken_for_a_long_one(rows):
    for seed in range(10):
        values = np.random.default_rng(seed).integers(1, 6, (rows, 3 + seed % 3))
        assert market_of(pd.DataFrame(values).add_prefix("g"))[1] == values.tolist()


@pytest.mark.parametrize("rows", [20, 2 * SAMPLE])
def test_a_code_for_no_answer_is_judged_on_all_rows(rows):
    frame = pd.DataFrame({"a": [99, 99] + [3] * rows, "b": 2.5})
    assert "missing=99" in question(frame[::-1])
    frame.iloc[-1, 0] = 60
    assert Market.load(frame).utilities.max() == 99


def test_options_choose_columns_rows_and_codes(file):
    long = file("u,g,v,cash\n99,x,5,99\n99,y,99,\n7,x,2,8\n7,z,4,8\n8,y,99,1\n")
    how = {"buyer": "u", "good": "G", "value": "v", "budget": "cash", "missing": 99}
    market = Market.load(long, **how, goods=["x", "y"], drop_empty=True)
    assert (market.buyers, market.budgets.tolist()) == (("99", "7"), [99, 8])
    assert (market.goods, market.utilities.tolist()) == (("x", "y"), [[5, 0], [2, 0]])
    assert market_of(file("x,y\n5,1\n2,4\n"), names=["a", "b"]) == ("a,b", TWO)
    russian = file("имя;чай\nЯ;1\n".encode("cp1251"))
    assert Market.load(russian, encoding="cp1251").goods == ("чай",)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"ignor": "a"}, "Did you mean 'ignore'"),
        ({"ignore": "c"}, "has no 'c'. Its headings are 'name', 'a', 'b'"),
        ({"goods": ["a", "c"]}, "has no (column )?'c'"),
        ({"budget": "a", "value": "a"}, "one column two roles"),
        ({"encoding": "klingon"}, "cannot be read as 'klingon'"),
        ({"names": ["w", "x", "y", "z"]}, "fewer columns"),
        ({"drop_empty": "no"}, "True or False"),
    ],
)
def test_options_that_do_not_fit_are_refused(file, how, message):
    with pytest.raises(ValueError, match=message):
        Market.load(file("name,a,b\nA,5,1\nB,2,4\n"), **how)


@pytest.mark.parametrize("word", ["source=1", "market.ignore=a", "ignore"])
def test_a_bad_read_flag_is_refused(word):
    with pytest.raises(ValueError, match=r"Unknown|key=value"):
        reading_options([word])


def test_no_value_column_is_advised_where_nothing_favours_one(file):
    advice = question(file("s,d,x,y\n" + "".join(f"{k // 6},{k % 6},1,2\n" for k in range(36))))
    assert "value=HEADING" in advice


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("user,kind,film,rating\nA,k,x,5\nA,l,y,1\nB,k,z,2\nB,l,y,4\n", "add: .*good=HEADING"),
        ("wer,was,p,q\nA,x,9,5\nA,y,8,1\nB,x,9,2\nB,y,8,4\n", "add: .*good=was.*value=HEADING"),
        ("was,wer,wie\n1,1,5\n2,1,1\n1,2,2\n2,2,4\n", "other way round"),
        ("was,wie,wer\nx,5,A\ny,1,A\nx,2,B\ny,4,B\n", "other way round"),
        ("judge,paper,bid\nA,1,yes\nA,2,no\nB,1,no\nB,3,yes\n", "'bid' is text.*'yes', 'no'"),
        ("wer,Nr1,Gebot\nA,1,ja\nA,2,nein\nB,1,nein\nB,3,ja\n", "seems to be long"),
    ],
)
def test_no_column_of_labels_is_dropped_or_priced_on_a_guess(file, text, advice):
    with pytest.raises(ValueError, match=advice):
        Market.load(file(text))


def test_value_alone_does_not_make_a_wide_table_long(file):
    with pytest.raises(ValueError, match="goods=HEADING"):
        Market.load(file("name,tea,jam\nA,5,1\nB,2,4\n"), value="tea")


def test_a_parquet_folder_keeps_its_buyers_first(tmp_path):
    frame = pd.DataFrame({"u": list("AABB"), "i": list("xyxy"), "r": [5, 1, 2, 4]})
    for key in "ui":
        frame.to_parquet(tmp_path / key, partition_cols=[key])
        assert market_of(tmp_path / key) == ("x,y", TWO)


def test_a_dict_of_dicts_is_read_as_a_table(file):
    rows = {"A": {"budget": 7, "a": 5, "b": 1}, "B": {"budget": 8, "a": 2, "b": 4}}
    for how in ({}, {"budget": "budget"}):
        market = Market.load(file(json.dumps(rows), "m.json"), **how)
        assert (market.budgets.tolist(), market.utilities.tolist()) == ([7, 8], TWO)
    with pytest.raises(ValueError, match="under 'budgets'"):
        Market.load({"utilities": rows})
    with pytest.raises(ValueError, match="Did you mean 'utilities'"):
        Market.load({"utilites": rows})
    path = file(pd.DataFrame(THREE, list("ABC"), ["a", "b"]).to_json(), "m.json")
    assert "buyer=inner" in question(path)
    assert market_of(path, buyer="inner") == ("a,b", THREE)
    assert market_of(path, buyer="outer") == ("A,B,C", np.transpose(THREE).tolist())


def test_a_forecast_may_lack_an_ignored_column(file):
    market, forecast = file("age,a,b\n30,5,1\n"), file("a,b\n2,4\n", "f.csv")
    assert load_markets(market, forecast, {"ignore": "age"})[1].utilities.tolist() == [[2, 4]]
    with pytest.raises(ValueError, match=r"(?s)forecast\.ignore=age.*forecast=dict\(ignore="):
        load_markets(forecast, market, None)


def test_orders_with_a_row_per_resource_are_refused(file):
    with pytest.raises(ValueError, match="a row per order and resource"):
        order_fields(file("order,part,units,bid\nA,x,1,9\nA,y,2,9\nB,x,2,4\n"))


def test_the_line_tells_of_special_rows_and_of_other_formats(file, caplog):
    with caplog.at_level(logging.INFO, "fisher_gym"):
        order_fields(file("order,bid,x\nA,9,1\nB,4,2\ncapacity,,2\n"))
        Market.load(file("utilities = [[5, 1]]", "m.toml"))
    assert re.search("2 orders, .*capacity from the row 'capacity'", caplog.messages[0])
    assert "m.toml: 1 buyer, 2 goods" in caplog.messages[1]


def test_values_with_a_word_are_not_dropped_in_silence(file):
    assert "'tea'" in question(file("name,tea,jam\nA,3 stars,1\nB,5 stars,4\n"))


def test_one_line_says_how_the_table_was_read(file, caplog):
    path = file("shop,budget,a\x1b,b,note\nN,2,5,1,late\nS,3,2,4,\nN,2,3,3,\nW,1,0,0,\n")
    with caplog.at_level(logging.INFO, "fisher_gym"):
        Market.load(path, drop_empty=True)
    assert caplog.messages == [
        f"Read {path}: 3 arrivals of 2 buyers, 2 goods ('a\\x1b', 'b'), budget from 'budget'. "
        "Left out 'note'; 1 empty buyer."
    ]


def test_a_budget_may_stand_on_one_of_a_buyers_rows(file):
    text = "buyer,good,value,budget\nA,x,5,\nA,y,1,50\nB,x,2,80\nB,y,4,\n"
    for source in (file(text), pd.read_csv(file(text))):
        assert Market.load(source).budgets.tolist() == [50, 80]


@pytest.mark.parametrize("wrapped", [True, False])
def test_a_dict_of_dicts_is_a_market(file, wrapped):
    values = {"A": {"tea": 5, "jam": 1}, "B": {"jam": 4}}
    stored = {"utilities": values, "budgets": {"B": 3, "A": 1}} if wrapped else values
    market = Market.load(file(json.dumps(stored), "m.json"))
    assert (market.buyers, market.goods) == (("A", "B"), ("tea", "jam"))
    assert market.utilities.tolist() == [[5, 1], [0, 4]]
    assert market.budgets.tolist() == [1, 3 if wrapped else 1]


@pytest.mark.parametrize(
    "text",
    [
        "# ballots\n2: {1,2},{3}\n1: {3}\n",
        "# ballots\n2: 1,2,3\n1: 3,2,1\n",
        "A, B\n\n2 3\n1 4 6\n",
    ],
)
def test_other_formats_are_named_as_such(file, text):
    with pytest.raises(ValueError, match=r"not in a format that fisher-gym reads.*Parquet"):
        Market.load(file(text, "t.txt"))
