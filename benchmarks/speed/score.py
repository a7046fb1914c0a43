"""`offby.score` on two float64 arrays. Extra memory is the peak that tracemalloc sees."""

import tracemalloc

import polars as pl

import offby
from benchmarks.speed.harness import assert_scores_equal, time_call
from benchmarks.speed.peers.sklearn_scores import score_with_sklearn
from benchmarks.speed.result_table import format_bytes, format_row, format_speedup
from benchmarks.speed.tables import SyntheticTable

_ERROR = pl.col("actual") - pl.col("predicted")
_MSE = (_ERROR * _ERROR).mean()
_QUERY = {
    "mae": _ERROR.abs().mean(),
    "mse": _MSE,
    "rmse": _MSE.sqrt(),
    "r2": 1 - _MSE / pl.col("actual").var(ddof=0),
}


def score_with_polars(frame):
    return frame.lazy().select(**_QUERY).collect().row(0, named=True)


def run_benchmark(scale_rows):
    full_frame = SyntheticTable(scale_rows(8_000_000), category_count=0, has_id=False).build_frame()
    for row_count in map(scale_rows, (100, 3_000, 70_000, 1_000_000, 8_000_000)):
        frame = full_frame.head(row_count)
        arrays = frame["actual"].to_numpy(), frame["predicted"].to_numpy()
        offby_run = time_call(offby.score, *arrays, budget_seconds=0.5)
        for name, peer_run in {
            "scikit-learn's four calls": time_call(score_with_sklearn, *arrays, budget_seconds=0.7),
            "a Polars query": time_call(score_with_polars, frame, budget_seconds=0.5),
        }.items():
            assert_scores_equal(offby_run.result, peer_run.result)
            yield format_speedup(f"{row_count:,} rows", offby_run, name, peer_run)

    tracemalloc.start()
    offby.score(*arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield format_row(f"extra memory, {row_count:,} rows", format_bytes(peak))
