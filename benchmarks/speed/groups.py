"""`offby.score_by` on a Polars frame with text keys, beside a lazy `group_by`."""

import numpy as np
import polars as pl

import offby
from benchmarks.speed.harness import time_call
from benchmarks.speed.result_table import format_speedup
from benchmarks.speed.tables import SyntheticTable

_ERROR = pl.col("actual") - pl.col("predicted")
_MSE = (_ERROR * _ERROR).mean()


def score_groups_with_polars(frame):
    groups = frame.lazy().group_by("shop")
    scores = groups.agg(
        n=pl.len(),
        mae=_ERROR.abs().mean(),
        mse=_MSE,
        rmse=_MSE.sqrt(),
        r2=1 - _MSE / pl.col("actual").var(ddof=0),
        bias=_ERROR.mean(),
        max_error=_ERROR.abs().max(),
    )
    return scores.sort("shop").collect()


def run_benchmark(scale_rows):
    table = SyntheticTable(scale_rows(10_000_000), category_count=0, has_id=False).build_frame()
    for group_count in (8, 30_000):
        codes = np.random.default_rng(0).integers(group_count, size=len(table))
        frame = table.with_columns(shop=pl.Series(f"shop {i}" for i in range(group_count))[codes])
        offby_run = time_call(offby.score_by, data=frame, by="shop", budget_seconds=3)
        peer_run = time_call(score_groups_with_polars, frame, budget_seconds=3)
        np.testing.assert_allclose(offby_run.result["mse"], peer_run.result["mse"])
        label = f"{len(frame):,} rows in {group_count:,} groups"
        yield format_speedup(label, offby_run, "Polars' `group_by`", peer_run)
