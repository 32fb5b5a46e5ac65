"""Markets from wide and long tables, plain dicts, and JSON and TOML files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from fisher_gym import Market
from fisher_gym.fisher.market_table import table_fields

STORED = Path(__file__).parent / "stored"
BAKERY = {
    "name": "bakery",
    "utility": "ces",
    "rho": 0.5,
    "goods": ["bread", "café"],
    "supply": [2, 0.1],
    "buyers": ["Ann", "Bo"],
    "budgets": [1, 3],
    "probabilities": [0.25, 0.75],
    "utilities": [[3, 1], [0, 2.5]],
}
TWO = {
    "goods": ["tea", "rice"],
    "buyers": ["7", "Bo"],
    "utilities": [[3, 1], [0, 2]],
    "budgets": [1.5, 4],
    "counts": [2, 0],
}


def plain(fields):
    return {key: np.asarray(value).tolist() for key, value in fields.items()}


@pytest.fixture
def read(tmp_path):
    def saved(text, name="m.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        path = tmp_path / name
        return plain(table_fields(path)) if name == "m.csv" else Market.load(path)

    return saved


@pytest.mark.parametrize(
    "text",
    [
        "id,budget,tea,count,rice\n7,1.5,3,2,1\nBo,4,,0,2\n",
        "Buyer;tea;rice;COUNTS;Budget (€)\n7;3;1;2;1,5\nBo;0;2;;4\n",
        "buyer,good,value,budget,count\n7,tea,3,1.5,2\nBo,rice,2,4,0\n7,rice,1,1.5,2\n",
        ",Count,Value,Good,Budget,Buyer\n0,2,3,tea,1.5,7\n1,2,1,rice,1.5,7\n2,0,2,rice,4,Bo\n",
    ],
)
def test_wide_and_long_tables_agree(read, text):
    assert read(text) == TWO


def test_a_long_frame_may_be_indexed_by_buyer_and_good():
    frame = pd.DataFrame({"buyer": [1, 2], "good": [20, 10], "value": [3, 4]})
    expected = {"buyers": ["1", "2"], "goods": ["20", "10"], "utilities": [[3, 0], [0, 4]]}
    for source in (frame, frame.set_index("buyer"), frame.set_index(["buyer", "good"])):
        assert plain(table_fields(source)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("T\n\na,b\n1,2\n3,-1\n", r"line 5, column 'b': the value is negative \(-1\)"),
        ("id,a,b\nx,1,2\n\ny,0,\n", "line 4: buyer 'y' wants nothing"),
        ("a,budget\n1,2\n1,\n", "line 3, column 'budget': the value is 0 or empty"),
        ("budget,a\nlow,1\nhigh,2\n", "line 2, column 'budget': 'low' is text"),
        ("a,probability\n1,0.5\n2,0.4\n", "sums to 0.9, not 1"),
        ("a,probability,count\n1,1,1\n", "both probabilities and counts"),
        ("a,count\n1,0\n", "every count is 0"),
        ("Item,Ann,Bo\ntea,1,2\n", "column 'Item' suggests a row per good"),
        ("id,budget\nx,1\n", "no goods"),
        ("a,b,Total\n1,2,3\n", "not to be goods: 'Total'"),
        ("id,a\nx,1\nCapacity,5\n", "line 3: 'Capacity' would be read as one more buyer"),
        ("n,a\n" + "".join(f"{i},1\n" for i in range(30)), "not to be goods: 'n'"),
        ("buyer,good,value\nx,a,1\ny,a,1\nx,a,2\n", "line 4.*duplicate of line 2"),
        ("buyer,good,value\nx,a,1\ny,a,0\n", "line 3: buyer 'y' wants nothing"),
        ("buyer,good,value\nx,Tea,1\ny,tea,1\n", "line 3, column 'good'.*another spelling"),
        ("buyer,good,value,budget\nx,a,1,1\nx,b,1,2\n", "line 3, column 'budget'.*differs"),
        ("buyer,a,budget,spent,utility\nx,1,1,1,2\n", "is a division"),
    ],
    ids=lambda value: value[:30],
)
def test_table_errors_name_the_files_own_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("suffix", ["json", "toml"])
def test_version_1_files_stay_readable(suffix):
    assert Market.load(STORED / f"version-1.{suffix}").to_dict() == BAKERY


def test_json_is_written_in_the_stored_format(tmp_path):
    Market(**BAKERY).save(tmp_path / "m.JSON")
    written = (tmp_path / "m.JSON").read_text("utf-8")
    assert written == (STORED / "version-1.json").read_text("utf-8")


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(1e-60, 1e60)),
    st.text("a\"\\'\n\r\0é帝[#"),
    st.sampled_from(["json", "toml"]),
)
def test_files_round_trip_exactly(tmp_path_factory, utilities, name, suffix):
    path = tmp_path_factory.getbasetemp() / f"round.{suffix}"
    Market(utilities=utilities, name=name, budgets=np.float64(2)).save(path)
    market = Market.load(path)
    assert (market.utilities.tolist(), market.name) == (utilities.tolist(), name)
    assert set(market.budgets) == {2}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.json", "\n", "is empty"),
        ("m.json", "[[1]]", "needs keys"),
        ("m.json", '{"utilities": [[1, 2', "not valid JSON.*truncated"),
        ("m.json", "[" * 100_000, "not valid JSON"),
        ("m.json", '{"utilities": [[1]], "utilities": [[2]]}', "'utilities' is a duplicate"),
        ("m.json", '{"version": 2, "new": 1}', "version 2.*Upgrade"),
        ("m.json", '{"version": true}', "version must be a whole number"),
        ("m.json", '{"utilites": [[1]]}', "key 'utilites'. Did you mean 'utilities'"),
        ("m.json", '{"budgets": 1}', "lacks 'utilities'"),
        ("m.json", '{"utilities": [[1], [2, "3"]]}', r"utilities\[1\]\[1\] is '3'.*a number"),
        ("m.json", '{"utilities": [[1, true]]}', r"utilities\[0\]\[1\] is True"),
        ("m.json", '{"utilities": [[1, [2]]]}', r"utilities\[0\]\[1\] is \[2\]"),
        ("m.json", '{"utilities": [[1], [2, 3]]}', r"utilities\[1\] has 2 numbers"),
        ("m.toml", 'utilities = [[1]]\ngoods = "tea"', "good names are 'tea'. Give a list"),
        ("m.toml", "utilities = [[1]]\nsupply = {tea = 1}", "labels of supply.*'tea'"),
        ("m.toml", "utilities =\u00a0[[1]]", r"not valid TOML.*line 1.*\\xa0"),
    ],
    ids=lambda value: value[:30],
)
def test_file_errors(read, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(text, name)


def test_any_sequence_is_accepted():
    u = np.ones((3, 2))
    given = {"utilities": list(u), "supply": (np.int64(1), 2), "goods": np.array([10, 20])}
    expected = {"utilities": u.tolist(), "supply": [1, 2], "goods": ["10", "20"]}
    assert Market.load(given).to_dict().items() >= expected.items()


def test_a_frame_of_utilities_brings_its_names_and_labels_are_matched():
    frame = pd.DataFrame({"tea": [3, 0], "rice": [1, 2], "count": [2, 0]}, index=["7", "Bo"])
    market = Market.load({"utilities": frame, "budgets": pd.Series({"Bo": 4, "7": 1.5})})
    assert market.to_dict().items() >= TWO.items()
    with pytest.raises(ValueError, match="counts is given twice"):
        Market.load({"utilities": frame, "counts": [1, 1]})


def test_other_suffixes_are_not_written(tmp_path):
    with pytest.raises(ValueError, match=r"\.json or \.toml"):
        Market(**BAKERY).save(tmp_path / "m.csv")
    assert not list(tmp_path.iterdir())
