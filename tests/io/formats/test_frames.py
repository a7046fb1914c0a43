"""Every type of in-memory table."""

import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offby
from offby import InputError
from offby.io.opening import open_table
from tests.io.tables import read_columns

CONVERTERS = {
    "lists": lambda frame: frame.to_dict(as_series=False),
    "NumPy": lambda frame: {c.name: np.array(c.to_list()) for c in frame},
    "pandas": lambda frame: pd.DataFrame(frame.to_dict(as_series=False), dtype=object),
    "pandas on Arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "Polars": lambda frame: frame,
    "Polars, lazy": lambda frame: frame.lazy(),
    "Arrow": lambda frame: frame.to_arrow(),
    "one-shot stream": lambda frame: frame.to_arrow().to_reader(max_chunksize=2),
    "DuckDB": lambda frame: duckdb.connect().from_arrow(frame.to_arrow()),
}
Y, P = [1, 2, 6], [2, 3, 4]  # MAE 4/3, R² 4/7


@pytest.fixture(params=CONVERTERS)
def make_table(request):
    return lambda **columns: CONVERTERS[request.param](pl.DataFrame({"y": Y, "p": P} | columns))


@pytest.mark.parametrize(
    "dtype", [pl.UInt8, pl.Float32, pl.Float64, pl.Decimal(10, 3), pl.String, pl.Categorical]
)
def test_score_accepts_numeric_dtype(make_table, dtype):
    values = pl.Series(Y).cast(pl.String if dtype == pl.Categorical else dtype).cast(dtype)
    scores = offby.score("y", "p", data=make_table(y=values))
    assert (scores.mae, scores.r2) == pytest.approx((4 / 3, 4 / 7))


def test_missing_value_raises_or_is_counted(make_table):
    with pytest.raises(InputError, match='index 1: column "p" has no value'):
        offby.score("y", "p", data=make_table(p=[2, None, 4]))
    scores = offby.score("y", "p", data=make_table(p=[2, None, 4]), missing="drop")
    assert (scores.n, scores.dropped, scores.mae) == (2, 1, 1.5)


@pytest.mark.parametrize("other", [1, None])
def test_score_rejects_inexact_integer(make_table, other):
    with pytest.raises(InputError, match=r"index 2: .*9007199254740993.* too many digits"):
        offby.score("y", "p", data=make_table(y=[1, other, 2**53 + 1]), missing="drop")


def test_score_rejects_dates(make_table):
    with pytest.raises(InputError, match="not numbers"):
        offby.score("y", "p", data=make_table(y=[date(2024, 1, 2)] * 3))


def test_score_by_normalizes_labels(make_table):
    keys = pl.Series(["é", " e\u0301 ", "b"], dtype=pl.Categorical)
    groups = offby.score_by("y", "p", by="g", data=make_table(g=keys))
    assert groups.select("g", "mae").rows() == [("b", 2), ("é", 1)]


def test_evaluate_ignores_unusual_columns(make_table):
    unusual_columns = {
        "id": [2**62 + 1, 2**62 + 2, 2**62 + 3],
        "pair": [[1, 2], [3, 4], [5, 6]],
        "record": [{"a": 1}, {"a": 2}, {"a": 3}],
        "bytes": [b"\xff", b"a", None],
        "when": [datetime(2024, 1, 2, 3), None, datetime(9999, 12, 31)],
        "nothing": [None] * 3,
        "__offby_row_index": [3, 2, 1],
        "a.b `c`": [Decimal("1.5")] * 3,
    }
    report = offby.evaluate("y", "p", data=make_table(**unusual_columns), id="id")
    assert (report.worst[0].id, report.scores.mae) == (str(2**62 + 3), 4 / 3)


def test_evaluate_accepts_arrays_with_table(make_table):
    report = offby.evaluate(
        "y", np.array(P), data=make_table(), against={"p": [0, 0, 0], "old": "p"}
    )
    assert report.scores.r2 == pytest.approx(4 / 7)
    changes = {item["against"]: item["mae_change"] for item in report.to_dict()["comparisons"]}
    assert changes == pytest.approx({"p (given)": 4 / 3 - 3, "p": 0})
    with pytest.raises(InputError, match="data has 3 and predicted has 2"):
        offby.score("y", [1, 2], data=make_table())


@pytest.mark.parametrize("name", ["*", "^y.*$", " padded ", "", 7])
def test_evaluate_accepts_special_column_name(name):
    requested_name = str(name) or "column 2"
    data = pd.DataFrame({"y": Y, name: P, "yy": [0, 0, 0]})
    assert offby.evaluate("y", requested_name, data=data).scores.mae == 4 / 3


def test_evaluate_accepts_fractions_and_decimals():
    assert offby.evaluate([Fraction(1, 2), 2], [Decimal("1.250"), 2.25]).scores.mae == 0.5


def test_read_pandas_extension_dtypes():
    data = pd.DataFrame(
        {
            "y": pd.array([1, None, 6], dtype="Int64"),
            "p": pd.Categorical([2.5, 3.0, 4.0]),
            "mixed": [1, "a", np.nan],
            "numbers": np.array([1, 2.5, pd.NA], dtype=object),
            "band": pd.cut([1, 2, 3], [0, 2, 4]),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
        }
    )
    columns = read_columns(data)
    assert (columns["y"], columns["p"]) == ([1, None, 6], [2.5, 3, 4])
    assert (columns["mixed"], columns["numbers"]) == (["1", "a", None], [1, 2.5, None])
    assert columns["band"] == ["(0, 2]", "(0, 2]", "(2, 4]"]
    assert columns["month"] == ["2024-01", "2024-02", "2024-03"]


def test_pandas_index_labels_rows_and_must_align():
    y, p = pd.Series(Y, index=list("abc")), pd.Series(P, index=list("abc"))
    assert offby.evaluate("y", "p", data=pd.DataFrame({"y": y, "p": p})).worst[0].id == "c"
    for predicted, data in [("p", {"y": y, "p": p[::-1]}), (p[::-1], y.to_frame("y"))]:
        with pytest.raises(InputError, match="by label and by position disagree"):
            offby.score("y", predicted, data=data)


def test_evaluate_pandas_without_pyarrow():
    script = """
import sys
class PyarrowBlocker:
    def find_spec(self, name, path=None, target=None):
        if name == "pyarrow":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, PyarrowBlocker())
import pandas as pd, offby
data = pd.DataFrame({
    "y": pd.array([1, 2, 6, None], dtype="Int64"), "p": [2.0, 3, 4, 5], "id": list("abcd"),
    "g": pd.Categorical(list("xxyy")), "t": pd.date_range("2024", periods=4, tz="Europe/Paris"),
})
report = offby.evaluate("y", "p", data=data, id="id", by="g", time="t", missing="drop")
print(report.scores.n, report.scores.max_error, report.worst[0].id)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.stdout == "3 2.0 c\n", process.stderr


def test_shuffled_query_is_stable_between_passes():
    query = pl.LazyFrame({"y": range(50)}).select(pl.col("y").shuffle())
    table = open_table(query, [], None, {}, drop_missing=False)
    first, second = (pl.concat(table.iter_frames(["y"])) for _ in range(2))
    assert first.equals(second)


def test_nondeterministic_query_runs_once_in_a_fit():
    calls = []

    def draw_split(cells):
        calls.append(len(cells))
        return pl.Series(np.random.default_rng(len(calls)).choice(["train", "test"], len(cells)))

    query = pl.LazyFrame({"x": range(60)}).with_columns(
        y=pl.col("x") ** 2, part=pl.col("x").map_batches(draw_split, pl.String)
    )
    offby.fit("y", "x", data=query, split="part", leads=False)
    assert calls == [60]


def test_score_does_not_spool_query(monkeypatch):
    monkeypatch.delattr(pl.LazyFrame, "sink_ipc")
    assert offby.score("y", "p", data=pl.LazyFrame({"y": Y, "p": P})).mae == 4 / 3


def test_named_pandas_index_is_a_column():
    data = pd.DataFrame({"shop": list("aab"), "day": [1, 2, 1], "y": Y, "p": P})
    groups = offby.score_by("y", "p", by="shop", data=data.set_index(["shop", "day"]))
    assert groups.select("shop", "mae").rows() == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("function", [offby.score, offby.evaluate, offby.mae])
def test_disjoint_pandas_indexes_are_rejected(function):
    y, p = (pd.Series(Y, index=pd.date_range(year, periods=3)) for year in ("2024", "2025"))
    with pytest.raises(InputError, match="by label and by position disagree"):
        function(y, p)


def test_default_index_does_not_hide_misaligned_columns():
    y, p = pd.Series(Y, index=list("abc")), pd.Series(P, index=list("cba"))
    with pytest.raises(InputError, match="y and p have different indexes"):
        offby.score("y", "p", data={"n": pd.Series(Y), "y": y, "p": p})
    assert offby.score(y, pd.Series(P)).mae == 4 / 3


def test_score_rejects_non_table():
    with pytest.raises(InputError, match="data is a ndarray"):
        offby.score("y", "p", data=np.zeros((3, 2)))
    with pytest.raises(InputError, match="data is a Series"):
        offby.score("y", "p", data=pl.Series(Y))
    with pytest.raises(InputError, match="lengths differ"):
        offby.score("y", "p", data={"y": [1], "p": [1, 2]})


def test_lazy_frame_may_hold_objects():
    data = pl.DataFrame({"y": Y, "p": P, "id": pl.Series([{1}, {2}, {3}], dtype=pl.Object)})
    assert offby.evaluate("y", "p", data=data.lazy(), id="id").worst[0].id == "{3}"


@given(st.permutations(range(4)), st.sampled_from([0, 2, 10]))
def test_labelled_series_are_paired_by_label_or_rejected(order, shift):
    y = pd.Series([1.0, 2.0, 4.0, 8.0], index=range(1, 5))
    p = (y + 1).set_axis(y.index + shift).iloc[order]
    if order == sorted(order) and not shift:
        assert offby.mae(y, p) == 1
    else:
        with pytest.raises(InputError, match="by label and by position disagree"):
            offby.mae(y, p)
