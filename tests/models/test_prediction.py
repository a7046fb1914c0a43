import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import offby


@pytest.fixture(scope="module")
def model():
    """The model y = 1 + 2x."""
    return offby.fit("y", "x", data={"x": [0, 1, 2], "y": [1, 3, 5]}).model


def test_predict_to_csv_keeps_cells_and_escapes_formulas(model, tmp_path):
    (tmp_path / "in.csv").write_text("id,X,=note,predicted\n007,1,=1+1,a\n-5,2.50,@SUM(A1),b\n")
    model.predict_to(tmp_path / "out.csv", tmp_path / "in.csv")
    with (tmp_path / "out.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "X", "'=note", "predicted", "predicted_new"]
    assert [row[:4] for row in rows] == [
        ["007", "1", "'=1+1", "a"],
        ["-5", "2.50", "'@SUM(A1)", "b"],
    ]
    assert [float(row[4]) for row in rows] == pytest.approx([3, 6])


def test_predict_to_parquet_writes_all_batches(model, tmp_path):
    table = pl.DataFrame({"x": np.arange(300_000), "note": "=kept"})
    model.predict_to(tmp_path / "out.parquet", table)
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.drop("predicted").equals(table)
    np.testing.assert_allclose(written["predicted"], 1 + 2 * table["x"])


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_invalid_row_in_late_batch_keeps_previous_output(name, model, tmp_path):
    (tmp_path / name).write_text("previous")
    with pytest.raises(offby.InputError, match='index 200000: column "x" holds "many"'):
        model.predict_to(tmp_path / name, pl.DataFrame({"x": ["1"] * 200_000 + ["many"]}))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_predict_to_rejects_input_as_output(model, tmp_path):
    (path := tmp_path / "in.csv").write_text("x\n1\n")
    with pytest.raises(offby.InputError, match="one of the inputs"):
        model.predict_to(path, path)
    assert path.read_text() == "x\n1\n"


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
@pytest.mark.parametrize(
    "labels", [["02139", "10001", "00501"], ["1.50", "2.0", "other"], ["TRUE", "False", "maybe"]]
)
def test_predict_matches_labels_that_pandas_has_typed(labels, estimator, tmp_path):
    path = tmp_path / "table.csv"
    pl.DataFrame({"c": labels * 3, "y": [10, 20, 60] * 3}).write_csv(path)
    model = offby.fit("y", "c:category", data=path, estimator=estimator).model
    typed = pd.read_csv(path, nrows=2)
    assert typed["c"].dtype.kind in "ifb"
    assert model.predict(typed) == pytest.approx([10, 20])


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_predict_warns_about_unseen_and_ambiguous_levels(estimator):
    data = {"c": ["07", "007", "Core"] * 3, "y": [10, 20, 60] * 3}
    model = offby.fit("y", "c", data=data, estimator=estimator).model
    with pytest.warns(offby.InputWarning, match=r'2 rows \("7" and "CORE"\)'):
        assert model.predict({"c": ["7", "CORE", "07"]}) == pytest.approx([30, 30, 10])


def test_predict_warns_about_missing_value_absent_from_training(model):
    with pytest.warns(offby.InputWarning, match="x is missing in 1 row"):
        assert model.predict({"x": [None, 0]}) == pytest.approx([3, 1])


@pytest.mark.parametrize("row_count", [1, 3])
def test_predict_to_csv_keeps_cells_of_wide_table(row_count, model, tmp_path):
    columns = {f"c{index}": [f"{index}:{row}" for row in range(row_count)] for index in range(2000)}
    table = pl.DataFrame({"x": ["1"] * row_count, **columns})
    model.predict_to(tmp_path / "out.csv", table)
    assert pl.read_csv(tmp_path / "out.csv", infer_schema=False).drop("predicted").equals(table)


CELLS = st.sampled_from(
    ["", " ", "NA", "007", "1,5", 'a"b', "l1\r\nl2", "é中", " p ", "1e5", "*", "a"]
)


@pytest.mark.filterwarnings("ignore::offby.InputWarning")
@settings(max_examples=30)
@given(
    names=st.lists(st.sampled_from(["", "a", "a ", "*", "n,b"]), min_size=2, max_size=2),
    rows=st.lists(st.tuples(st.sampled_from(["", "1", "2.50"]), CELLS, CELLS), min_size=1),
)
def test_predict_to_csv_returns_every_row_and_cell(names, rows, model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("predict")
    expected = [[*names, "x"], ["a", "b", "3"], *(list(reversed(row)) for row in rows)]
    with (directory / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(expected)
    model.predict_to(directory / "out.csv", directory / "in.csv")
    with (directory / "out.csv").open(newline="", encoding="utf-8") as file:
        assert [row[:-1] for row in csv.reader(file)] == expected


def test_predict_to_parquet_keeps_index_names_and_types(model, tmp_path):
    table = pd.DataFrame({"x": [1], " data ": [b"\xff"]}, index=pd.Index(["a"], name="key"))
    model.predict_to(tmp_path / "out.parquet", table)
    [row] = pl.read_parquet(tmp_path / "out.parquet").to_dicts()
    assert row == {"key": "a", "x": 1, " data ": b"\xff", "predicted": pytest.approx(3)}
