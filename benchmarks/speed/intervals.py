"""`offby.evaluate` on two arrays, beside percentile intervals for the same five scores."""

import numpy as np
from scipy import stats

import offby
from benchmarks.speed.harness import SCORE_NAMES, time_call
from benchmarks.speed.result_table import format_speedup
from benchmarks.speed.tables import SyntheticTable


def compute_five_scores(actual, predicted, axis):
    error = actual - predicted
    mse = (error * error).mean(axis)
    r2 = 1 - mse / actual.var(axis)
    return np.stack([np.abs(error).mean(axis), mse, np.sqrt(mse), r2, error.mean(axis)])


def compute_bootstrap_intervals(*arrays):
    # SciPy's default, BCa, adds a resample for every row. Small batches stay in the cache.
    return stats.bootstrap(
        arrays,
        compute_five_scores,
        n_resamples=1000,
        paired=True,
        method="percentile",
        batch=4,
        rng=0,
    ).confidence_interval


def run_benchmark(scale_rows):
    frame = SyntheticTable(scale_rows(100_000)).build_frame()
    arrays = frame["actual"].to_numpy(), frame["predicted"].to_numpy()
    offby_run, peer_run = (
        time_call(offby.evaluate, *arrays),
        time_call(compute_bootstrap_intervals, *arrays),
    )
    for name, low, high in zip((*SCORE_NAMES, "bias"), *peer_run.result, strict=True):
        np.testing.assert_allclose(
            offby_run.result.intervals[name], (low, high), atol=(high - low) / 4
        )
    yield format_speedup(
        f"{len(frame):,} rows", offby_run, "SciPy's bootstrap, 1,000 resamples", peer_run
    )
