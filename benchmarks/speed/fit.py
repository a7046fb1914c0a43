"""`offby.fit` with `leads=False` on a Polars frame. The peers get NumPy arrays.

The two sides draw different folds, so pooled scores must agree to 1%, and exactly for
leave-one-out. Least absolute error is fitted on the training rows of a split column.
"""

import numpy as np
import polars as pl
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from statsmodels.regression.quantile_regression import QuantReg

import offby
from benchmarks.speed.harness import assert_scores_equal, time_call
from benchmarks.speed.peers.sklearn_scores import score_with_sklearn
from benchmarks.speed.result_table import format_ratio, format_row, format_speedup
from benchmarks.speed.tables import SyntheticTable


def run_benchmark(scale_rows):
    yield benchmark_cross_validation(
        scale_rows(1_000_000), 10, KFold(10, shuffle=True, random_state=0)
    )
    yield benchmark_cross_validation(scale_rows(2_000), "loo", LeaveOneOut())
    yield benchmark_levels(scale_rows(200_000))
    yield from benchmark_least_absolute(scale_rows(200_000), 5)
    yield from benchmark_least_absolute(scale_rows(200_000), 20)


def build_numeric_frame(row_count, feature_count):
    frame = (
        SyntheticTable(row_count, numeric_count=feature_count, category_count=0, has_id=False)
        .build_frame()
        .drop("predicted")
    )
    return frame, frame.columns[1:]


def benchmark_cross_validation(row_count, folds, splitter):
    frame, features = build_numeric_frame(row_count, 20)
    x, y = frame[features].to_numpy(order="c"), frame["actual"].to_numpy()
    offby_run = time_call(
        offby.fit, "actual", features, data=frame, folds=folds, leads=False, budget_seconds=3
    )
    peer_run = time_call(cross_val_predict, LinearRegression(), x, y, cv=splitter)
    tolerance = 1e-9 if folds == "loo" else max(0.01, 50 / row_count)
    assert_scores_equal(
        offby_run.result.report.scores, score_with_sklearn(y, peer_run.result), tolerance=tolerance
    )
    label = f"`folds={folds!r}`, {row_count:,} rows, 20 features"
    return format_speedup(label, offby_run, "`cross_val_predict`", peer_run)


def benchmark_levels(row_count):
    frame, features = build_numeric_frame(row_count, 3)
    few_seconds, many_seconds = (
        time_call(
            offby.fit,
            "actual",
            [*features, "shop:category"],
            data=frame.with_columns(shop=pl.int_range(pl.len()) % level_count),
            leads=False,
        ).seconds
        for level_count in (50, 490)
    )
    label = f"a category of 490 levels, {row_count:,} rows"
    return format_ratio(label, many_seconds, "50 levels", few_seconds)


def benchmark_least_absolute(row_count, feature_count):
    frame, features = build_numeric_frame(row_count + 100, feature_count)
    is_training = pl.int_range(pl.len()) < row_count
    frame = frame.with_columns(
        part=pl.when(is_training).then(pl.lit("train")).otherwise(pl.lit("test"))
    )
    x = np.column_stack([np.ones(row_count), frame[features].head(row_count).to_numpy()])
    y = frame["actual"].head(row_count).to_numpy()
    offby_run = time_call(
        offby.fit, "actual", features, data=frame, loss="absolute", split="part", leads=False
    )
    peer_run = time_call(lambda: QuantReg(y, x).fit(q=0.5).params)
    label = f"least absolute error, {row_count:,} rows, {feature_count} features"
    yield format_speedup(label, offby_run, "statsmodels' `QuantReg`", peer_run)

    coefficients = [
        offby_run.result.intercept,
        *(offby_run.result.coefficients[name] for name in features),
    ]
    offby_loss, peer_loss = (
        np.abs(y - x @ values).sum() for values in (coefficients, peer_run.result)
    )
    yield format_row("sum of absolute errors", f"{offby_loss:,.4f}", f"{peer_loss:,.4f}")
