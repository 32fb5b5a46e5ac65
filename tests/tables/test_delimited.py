"""Text files as people save them give the clean file's table, or an error that names the place."""

import re

import numpy as np
import pytest

from fisher_gym.core import limits
from fisher_gym.core.tables import read_table

CLEAN = "who,thé,rice\nZoë,1.5,1200\nBo,,4\nCy,0.25,7\n"
VALUES = [[1.5, 1200], [0, 4], [0.25, 7]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def saved(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name)

    return saved


SAME = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "combining accents": CLEAN.replace("é", "e\u0301").replace("ë", "e\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
    "thousands comma": CLEAN.replace("1200", '"1,200"'),
    "thousands point": EUROPEAN.replace("1200", "1.200"),
    "thousands space": EUROPEAN.replace("1200", "1\u202f200,0"),
    "sep line": "sep=;\n" + EUROPEAN,
    "empty rows": "\n" + CLEAN.replace("Bo", "\n  \n,,\nBo") + ",,\n\n",
    "title": "Bids, spring\n\n" + EUROPEAN,
    "notes": "Survey,,\nRows,3\n\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on data only": CLEAN.replace("\n", ",\n").replace("rice,", "rice"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " ,\u00a0"),
    "quotes": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "exponents": CLEAN.replace("1200", "+1.2E+03"),
    "units": CLEAN.replace("rice\n", "rice\nname,cups,kg\n"),
    "quotes without spaces": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "pandas index": ",name,thé,rice\n0,Zoë,1.5,1200\n1,Bo,,4\n2,Cy,0.25,7\n",
    "names last": "thé,rice,Student\n1.5,1200,Zoë\n,4,Bo\n0.25,7,Cy\n",
}


@pytest.mark.parametrize("variant", SAME)
def test_saved_forms_give_the_clean_table(read, variant):
    table = read(SAME[variant])
    assert (table.columns, table.rows) == (["thé", "rice"], ["Zoë", "Bo", "Cy"])
    assert table.values.tolist() == VALUES
    assert table.values.flags.c_contiguous


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        (b"PK\x03\x04\x14\x00\x00", "binary"),
        ("a,b\n1,NA\n", "line 2, column 'b': 'NA' marks a missing value"),
        ("a,b\n1,2\nnan,2\n", "line 3, column 'a': 'nan' marks a missing value"),
        ("a,b\nNA,1\nNA,2\n", "line 2, column 'a'"),
        ("a,b\n$1,1\n$2,2\n", r"line 2, column 'a': '\$1' is text"),
        ("a,b\n1,2\n3,-inf\n", "line 3, column 'b': '-inf' is infinite"),
        ("a,b\n1,2\n3,1e999\n", "line 3, column 'b': '1e999' is infinite"),
        ('Title\n\nid,b\n"x\ny",2\n\nz,two\n', "line 7, column 'b': 'two' is text"),
        ("a,b\nx,1\n2,1\n", "line 2, column 'a': 'x' is text"),
        ("a,b,c\n1,2\n1,2,3\n", "line 2: the row is short"),
        ("a,b,c\n1,2,3\n1,2", "line 3.*truncated"),
        ('a,b\n1,2\n3,"4', "line 3.*truncated"),
        ('id,b\n"x,1\n"y",2\n', "line 2: a quoted cell"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3, column 3: '5' lies beyond the header .line 1."),
        ("id,a\nx,1\ny,2,late\nz,3\n", "line 3, column 3: 'late' lies beyond"),
        ("a\n1,5\n2,5\n", "one column, with decimal commas"),
        ("a,,c\n1,2,3\n", "column 2 has no name"),
        ("a,b,A\n1,2,3\n", "'A' heads two columns"),
        ("id,a\nx,1\n,2\n", "line 3, column 'id': the name is empty"),
        ("1,2\n3,4\n", "no header, since line 1"),
        ("Ann,1,2\nBo,3,4\n", "no header, since line 1"),
        (",2,3\n4,5,6\n", "no header, since line 1"),
        ("1,NA,3\n4,5,6\n", "no header, since line 1"),
        ('a,b\n"1,200",3\n', "line 2, column 'a': '1,200' is ambiguous"),
        ("a;b\n1.200;3\n", "'1.200' is ambiguous"),
        ("a\tb\n1.200\t3\n950\t1\n", "'1.200' is ambiguous"),
        ("a;b\n1.5;2,5\n", "column 'b': '2,5' has another decimal mark"),
        ("id,a\nx,1\nTotal,9\n", "line 3.*totals"),
        ("a,b\n1,2\n3,4\n1,1\n5,7\n", "line 5.*totals"),
        ("a\nx\n", "no column of numbers"),
        ("a," * 3000 + "b\n", "columns is 3,001, above the limit of 2,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_errors_name_the_place_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"(?s)t\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    "heading", ["id", "ID", "", "Unnamed: 0", "user_id", "CustomerID", "student", "#", "Name"]
)
def test_numeric_ids_are_names(read, heading):
    table = read(f"{heading},a\n007,1\n12,3\n")
    assert (table.columns, table.rows, table.values.tolist()) == (["a"], ["007", "12"], [[1], [3]])


@pytest.mark.parametrize("good", ["squid", "ID card", "domain name", "RFID"])
def test_goods_that_resemble_ids_are_kept(read, good):
    assert read(f"{good},b\n1,2\n").columns == [good, "b"]


@pytest.mark.parametrize(
    ("content", "columns", "values"),
    [
        ("id,101,102\n1,5,6\n", ["101", "102"], [[5, 6]]),
        ("Title\n,0,1\n0,5,6\n", ["0", "1"], [[5, 6]]),
        ("sep=;\nload\n5,5\n6\n", ["load"], [[5.5], [6]]),
        ("a,b\n1.200,3\n", ["a", "b"], [[1.2, 3]]),
        ("a\tb\n1.200\t3.500\n", ["a", "b"], [[1.2, 3.5]]),
        ("a;b\n1,200;0,5\n", ["a", "b"], [[1.2, 0.5]]),
        ("a, big;b\n1,5;2,5\n", ["a, big", "b"], [[1.5, 2.5]]),
        ("a;x,b\n1,2\n", ["a;x", "b"], [[1, 2]]),
        ("a,b\n1,0\n0,1\n1,1\n", ["a", "b"], [[1, 0], [0, 1], [1, 1]]),
    ],
)
def test_tables_that_only_look_doubtful(read, content, columns, values):
    table = read(content)
    assert (table.columns, table.values.tolist()) == (columns, values)


def test_require_names_the_files_own_line(read):
    table = read("Title\n\nid,a,B\nx,1,2\n\ny,3,-4\n")
    assert table.find("b") == 1
    with pytest.raises(ValueError, match=r"line 6, column 'B': the value is negative \(-4\). No."):
        table.require(table.values >= 0, "No.")
    with pytest.raises(ValueError, match="line 4, column 'a'"):
        table.require(np.array([False, True]), "No.", 0)


def test_too_many_rows_are_refused_before_parsing(read, monkeypatch):
    monkeypatch.setattr("fisher_gym.core.tables.cells.MAX_VALUES", 1000)
    monkeypatch.delattr("pandas.read_csv")
    with pytest.raises(ValueError, match=r"number of rows.*limit of 1,000"):
        read("a\n" + "1\n" * 5000)


def test_a_wide_table_has_a_lower_limit_of_rows(read, monkeypatch):
    monkeypatch.setattr("fisher_gym.core.tables.reading.MAX_ROWS", 10)
    with pytest.raises(ValueError, match=r"number of rows is 11.*limit of 10"):
        read("a\n" + "1\n" * 11)


def test_the_widest_table_is_read(read):
    m = limits.MAX_GOODS
    table = read(",".join(["id", *(f"g{j}" for j in range(m))]) + "\nx" + ",1" * m)
    assert table.values.shape == (1, m)
