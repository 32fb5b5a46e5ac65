"""Workbooks, Parquet files and DataFrames, and the CSV files that we write."""

import csv
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fisher_gym.core.tables import read_table, write_csv

ROWS = [["id", "a", "b"], [7, 1.5, None], [9, "2", 4]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_sheet_with_numbers_is_read(tmp_path):
    data = [["Bids"], [], *([None, *row] for row in ROWS)]
    path = workbook(tmp_path / "t.XLSX", notes=[["About", "2026"]], data=data, hidden=ROWS)
    table = read_table(path)
    assert (table.columns, table.rows) == (["a", "b"], ["7", "9"])
    assert table.values.tolist() == [[1.5, 0], [2, 4]]
    assert table.place(1, 1).endswith("sheet 'data', row 5, column 'b'")


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"x": ROWS, "y": ROWS}, "(?s)several sheets, 'x', 'y'.*--read sheet=x"),
        ({"x": [*ROWS, [3, 1, "=1+1"]]}, "cell C4: the formula has no saved value"),
        ({"x": [*ROWS, [3, 1, "#DIV/0!"]]}, "row 4, column 'b'.*missing value"),
        ({"x": [["a", "b"], [1.234, "2,5"]]}, "row 2, column 'a'.*ambiguous"),
        ({"x": [["a", "b"], [1.5, "2,500"]]}, "row 2, column 'b'.*ambiguous"),
        ({"x": []}, "is empty"),
    ],
)
def test_workbook_errors(tmp_path, sheets, message):
    with pytest.raises(ValueError, match=message):
        read_table(workbook(tmp_path / "t.xlsx", **sheets))


def test_saved_results_of_formulas_are_read(tmp_path):
    draft = workbook(tmp_path / "draft.xlsx", x=[["a", "b", "c"], ["=1+1", '=""', 3]])
    with zipfile.ZipFile(draft) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            xml = old.read(name).replace(b"<f>1+1</f>", b"<f>1+1</f><v>2</v>")
            new.writestr(name, xml.replace(b'<c r="B2"', b'<c r="B2" t="str"'))
    assert read_table(tmp_path / "t.xlsx").values.tolist() == [[2, 0, 3]]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_truncated_binary_files(tmp_path, suffix):
    path = tmp_path / f"t.{suffix}"
    frame = pd.DataFrame({"a": [1, 2]})
    (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="truncated"):
        read_table(path)


def test_frames_give_names_from_a_meaningful_index():
    frame = pd.DataFrame({"id": [7, 9], "a": [1, 2], "b": pd.array([3, 4], "Int8")})
    for source in (
        frame,
        frame.set_index("id"),
        frame.set_index("id", drop=False),
        frame.set_index("id").rename(index=str),
    ):
        table = read_table(source)
        assert (table.rows, table.values.tolist()) == (["7", "9"], [[1, 3], [2, 4]])
    assert read_table(frame[["a"]].iloc[::-1]).rows is None
    assert read_table(pd.DataFrame(np.eye(2))).columns == ["0", "1"]


@pytest.mark.parametrize("dtype", [float, "Int64", object, "string"])
def test_missing_values_in_frames_are_errors(dtype):
    frame = pd.DataFrame({"a": [1, 2], "b": pd.Series([1, None], dtype=dtype)})
    with pytest.raises(ValueError, match=r"(?s)row 1, column 'b'.*missing=NaN"):
        read_table(frame)
    assert read_table(frame, missing=np.nan).values.tolist() == [[1, 1], [2, 0]]


def test_sheets_merged_cells_and_far_styles(tmp_path):
    path = workbook(tmp_path / "t.xlsx", x=ROWS, y=[["Bids"], ["a", "b"], [4, 1], [None, 2]])
    book = openpyxl.load_workbook(path)
    book["y"].merge_cells("A1:B1")
    book["y"].merge_cells("A3:A4")
    book["y"]["XFD1"].number_format = "0.00"
    book.save(path)
    for sheet in ("y", 1):
        assert read_table(path, sheet=sheet).values.tolist() == [[4, 1], [4, 2]]


def test_a_zero_that_a_library_saved_for_a_formula_is_refused(tmp_path):
    draft = workbook(tmp_path / "draft.xlsx", x=[["a", "b"], ["=1+1", 3]])
    with zipfile.ZipFile(draft) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<f>1+1</f>", b"<f>1+1</f><v>0</v>"))
    with pytest.raises(ValueError, match="cell A2: the formula has no saved value"):
        read_table(tmp_path / "t.xlsx")


def test_arrays_archives_folders_and_sparse_frames(tmp_path):
    values = [[1.5, 0], [0, 4]]
    frame = pd.DataFrame(values, columns=["a", "b"])
    np.save(tmp_path / "t.npy", values)
    frame.to_csv(tmp_path / "t.csv.gz", index=False)
    frame.assign(name=["x", "y"]).to_parquet(tmp_path / "parts", partition_cols=["name"])
    sparse = frame.replace(0, np.nan).astype(pd.SparseDtype(float))
    for source in (*tmp_path.iterdir(), sparse, frame.astype(pd.SparseDtype(float, 0))):
        assert read_table(source).values.tolist() == values


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[1, {}]], object))
    with pytest.raises(ValueError, match="another format"):
        read_table(tmp_path / "t.npy")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", "\t@x", "a\r=b", "Zoë"], "n": [-1, 2, 3, 4]})
    write_csv(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open(tmp_path / "t.csv", encoding="utf-8-sig", newline="") as file:
        names, numbers = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'\t@x", "a\r=b", "Zoë")
    assert numbers == ("n", "-1", "2", "3", "4")
    assert frame.iloc[0, 0] == "=1+1"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(UnicodeError):
        write_csv(
            pd.DataFrame({"a": np.array(["fine", "\ud800"])}, dtype=object), tmp_path / "t.csv"
        )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


NAMES = st.text('aZé帝 ,;"|\t\n', max_size=6).map(lambda text: f"x{text}x")


@given(st.data(), st.sampled_from(["write_csv", "european", "tsv", "parquet", "frame"]))
def test_tables_round_trip_exactly(tmp_path_factory, data, form):
    columns = data.draw(st.lists(NAMES, min_size=1, max_size=4, unique=True))
    rows = data.draw(st.lists(NAMES, min_size=1, max_size=2, unique=True))
    numbers = st.floats(-1e300, 1e300)
    values = data.draw(arrays(float, (len(rows), len(columns)), elements=numbers))
    values[0, 0] = 0.5  # settles the decimal mark
    source = frame = pd.DataFrame(values, pd.Index(rows, name="id"), columns).reset_index()
    if form != "frame":
        source = tmp_path_factory.getbasetemp() / f"round.{form}"
        {
            "write_csv": lambda: write_csv(frame, source),
            "european": lambda: frame.to_csv(source, sep=";", decimal=",", index=False),
            "tsv": lambda: frame.to_csv(source, sep="\t", index=False, encoding="utf-16"),
            "parquet": lambda: frame.to_parquet(source),
        }[form]()
    table = read_table(source)
    assert (table.columns, table.rows) == (columns, rows)
    assert np.array_equal(table.values, values)
