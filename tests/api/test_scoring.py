import math
import subprocess
import sys
import tracemalloc
from datetime import date
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics

import offby

SCORE_FUNCTIONS = [
    offby.score,
    lambda *arguments, **options: offby.evaluate(*arguments, **options).scores,
]
parametrize_score = pytest.mark.parametrize("score", SCORE_FUNCTIONS, ids=["score", "evaluate"])

ARRAY_TYPES = {
    "tuple": tuple,
    "iterator": iter,
    "text": lambda values: [f" {value} " for value in values],
    "decimals": lambda values: list(map(Decimal, values)),
    "fractions": lambda values: list(map(Fraction, values)),
    "objects": lambda values: np.array(values, object),
    "float16": np.float16,
    "long double": np.longdouble,
    "uint64": np.uint64,
    "big-endian": lambda values: np.array(values, ">f8"),
    "strided": lambda values: np.repeat(values, 2)[::2],
    "unmasked": np.ma.array,
    "pandas": pd.Series,
    "pandas nullable": lambda values: pd.Series(values, dtype="Int64"),
    "pandas category": lambda values: pd.Series(values, dtype="category"),
    "pandas frame": pd.DataFrame,
    "polars": pl.Series,
    "polars decimal": lambda values: pl.Series(values).cast(pl.Decimal(10, 2)),
    "polars frame": pl.DataFrame,
    "arrow": pa.array,
}


@parametrize_score
@pytest.mark.parametrize("kind", ARRAY_TYPES)
def test_score_accepts_array_type(score, kind):
    result = score(ARRAY_TYPES[kind]([1, 2, 6]), ARRAY_TYPES[kind]([2, 3, 4]))
    assert (result.n, result.mse, result.r2) == (3, 2, pytest.approx(4 / 7))


@parametrize_score
def test_score_converts_booleans(score):
    assert score(np.array([True, False]), np.array([False, False])).bias == 0.5


INCOMPLETE_ARRAYS = {
    "nan": [1, math.nan, 4],
    "none": [1, None, 4],
    "infinite": [1, -math.inf, 4],
    "text": [1, "approx 3", 4],
    "masked": np.ma.array([1, 2, 4], mask=[0, 1, 0]),
    "pandas": pd.Series([1, pd.NA, 4], dtype="Int64"),
    "polars": pl.Series([1, None, 4]),
    "arrow": pa.array([1, None, 4]),
}


@parametrize_score
@pytest.mark.parametrize("kind", INCOMPLETE_ARRAYS)
def test_missing_value_raises_or_is_counted(score, kind):
    with pytest.raises(offby.InputError, match=r'(?s)index 1: column "predicted".*missing="drop"'):
        score([1, 2, 3], INCOMPLETE_ARRAYS[kind])
    result = score([1, 2, 3], INCOMPLETE_ARRAYS[kind], missing="drop")
    assert (result.n, result.dropped, result.mae) == (2, 1, 0.5)


INVALID_ARRAYS = {
    "lengths": ([1, 2, 3], [1, 2], "actual has 3 and predicted has 2"),
    "empty": ([], [], "no rows"),
    "nothing": (None, None, "data="),
    "no predictions": ([1, 2], None, "data="),
    "names": ("price", "guess", '"price" looks like a column name'),
    "path": (Path("sales.csv"), [1], "data="),
    "scalar": (1.0, 2.0, "one value for each row"),
    "matrix": ([[1, 2], [3, 4]], [1, 2], "shape"),
    "ragged": ([[1, 2], [3]], [1, 2], "actual"),
    "set": ({1, 2}, [1, 2], "no row order"),
    "dict": ({0: 1, 1: 2}, [1, 2], "no row order"),
    "text": ([1, 2], ["1", "approx 2"], '"approx 2", which is not a number'),
    "complex": ([1 + 2j, 2], [1, 2], "actual"),
    "complex among objects": (np.array([np.complex64(1j), 2], object), [1, 2], "actual"),
    "dates": ([date(2024, 1, 1)] * 2, [1, 2], "actual"),
    "datetimes": (np.array(["2024-01-01"] * 2, "M8[ns]"), [1, 2], "actual"),
    "durations": (np.array([1, 2], "m8[s]"), [1, 2], "actual"),
    "long integer": (np.array([2**53 + 1, 0]), [0, 0], "too many digits"),
    "long integer among floats": ([2**53 + 1, 0.5], [0, 0], "too many digits"),
    "long decimal": ([Decimal(2**53 + 1), Decimal(0)], [0, 0], "too many digits"),
    "difference overflows": ([1.7e308, 0], [-1.7e308, 0], "too large"),
}


@parametrize_score
@pytest.mark.parametrize("case", INVALID_ARRAYS)
def test_invalid_arrays_raise(score, case):
    actual, predicted, message = INVALID_ARRAYS[case]
    with pytest.raises(offby.InputError, match=message):
        score(actual, predicted)


@parametrize_score
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1]}, "sample_weight has 1"),
        ({"sample_weight": [0, 0]}, "Every weight is zero"),
        ({"sample_weight": [1, math.nan]}, 'index 1: column "sample_weight"'),
        ({"sample_weight": [1e308, 1e308]}, "too large"),
        ({"missing": "ignore"}, '"raise" or "drop"'),
    ],
)
def test_invalid_options_raise(score, options, message):
    with pytest.raises(offby.InputError, match=message):
        score([1, 2], [1, 3], **options)


def test_unknown_column_suggests_closest_name():
    with pytest.raises(offby.InputError, match=r"(?s)prise.*price"):
        offby.score("prise", "p", data={"price": [1], "p": [1]})


@pytest.mark.parametrize("weight", [None, np.arange(200_000) % 2])
def test_missing_value_in_late_block_raises(weight):
    actual = np.ones(200_000)
    predicted = np.where(np.arange(200_000) == 150_000, np.nan, actual)
    with pytest.raises(offby.InputError, match="index 150000"):
        offby.score(actual, predicted, sample_weight=weight)


def test_default_pandas_index_aligns_by_position():
    assert offby.mae(pd.Series([1, 2], index=[7, 1]), pd.Series([1, 4])) == 1


def test_score_accepts_read_only_arrays():
    arrays = np.array([[1.0, 2, 3], [3, 1, 2], [1, 0, 2]])
    arrays.flags.writeable = False
    assert offby.score(arrays[0], arrays[1], sample_weight=arrays[2]).mae == pytest.approx(4 / 3)


@pytest.mark.parametrize("kind", ["plain", "float32", "int64", "weighted", "missing", "huge"])
def test_score_allocates_under_10_mb(kind):
    actual = np.arange(3_000_000).astype(kind if kind in ("float32", "int64") else float)
    actual *= 2.0**600 if kind == "huge" else actual.dtype.type(1)
    predicted = actual[::-1].copy()
    if kind == "missing":
        predicted[::1000] = np.nan
    weight = actual if kind == "weighted" else None
    offby.score([1], [1])  # so that imports are not counted
    tracemalloc.start()
    offby.score(actual, predicted, sample_weight=weight, missing="drop")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_score_arrays_imports_neither_polars_nor_scipy():
    code = (
        "import sys, offby; offby.score([1, 2], [1, None], missing='drop');"
        "offby.r2([1, 2], [2, 2]); offby.Tally().update([1], [2]).scores(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"polars", "scipy", "pandas", "sklearn"} & set(loaded)


def test_score_by_matches_sklearn_across_batches():
    rng, rows = np.random.default_rng(0), 140_000
    table = pl.DataFrame({key: rng.random(rows) for key in "ypw"})
    table = table.with_columns(late=pl.int_range(rows) // 45_000, shop=rng.choice(["a", "b"], rows))
    groups = offby.score_by("y", "p", by=["late", "shop"], data=table, sample_weight="w")
    assert groups.select("late", "shop").rows() == [(a, b) for a in range(4) for b in "ab"]
    for group in groups.iter_rows(named=True):
        group_rows = table.filter(late=group["late"], shop=group["shop"])
        assert group["n"] == len(group_rows)
        expected = metrics.r2_score(group_rows["y"], group_rows["p"], sample_weight=group_rows["w"])
        assert group["r2"] == pytest.approx(expected, rel=1e-11)


def test_score_by_sorts_numeric_keys_and_keeps_null_key():
    groups = offby.score_by([1, 2, 3, 4], [0, 0, 0, 0], by=["10", None, "9", " 9"])
    assert groups.select("by", "n", "mae").rows() == [("9", 2, 3.5), ("10", 1, 1), (None, 1, 2)]


def test_score_by_counts_dropped_rows():
    options = {"by": [1, 1, 2], "sample_weight": [1, 1, 0], "missing": "drop"}
    groups = offby.score_by([1, None, 3], [0, 0, 0], **options)
    assert groups["dropped_in_all"].to_list() == [1, 1]
    assert groups["mae"].to_list() == pytest.approx([1, math.nan], nan_ok=True)


def test_score_by_renames_key_that_collides_with_score():
    groups = offby.score_by("y", "p", by="n", data={"y": [1, 2], "p": [0, 0], "n": [5, 6]})
    assert groups.select("n (group)", "n").rows() == [(5, 1), (6, 1)]


def test_score_by_requires_key():
    with pytest.raises(offby.InputError, match="names no column"):
        offby.score_by([1], [1], by=None)


def test_threaded_parts_match_sklearn_and_name_first_invalid_row():
    rng = np.random.default_rng(0)
    actual, predicted = rng.uniform(1, 2, (2, 2_200_001))
    scores = offby.score(actual, predicted, metrics="gamma")
    assert (scores.n, scores.r2) == (
        len(actual),
        pytest.approx(metrics.r2_score(actual, predicted)),
    )
    assert scores.metrics["gamma"] == pytest.approx(metrics.mean_gamma_deviance(actual, predicted))
    predicted[[1_500_000, 2_200_000]] = np.nan
    assert offby.score(actual, predicted, missing="drop").dropped == 2
    with pytest.raises(offby.InputError, match="index 1500000"):
        offby.score(actual, predicted)
