"""`offby.score` with one metric, which also gives the default scores, beside scikit-learn's."""

import math
from functools import partial

from sklearn import metrics

import offby
from benchmarks.speed.harness import time_call
from benchmarks.speed.result_table import format_speedup
from benchmarks.speed.tables import SyntheticTable

_PEERS = {
    "mae": metrics.mean_absolute_error,
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
    "max_error": metrics.max_error,
    "median_ae": metrics.median_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "explained_variance": metrics.explained_variance_score,
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
    "tweedie:1.5": partial(metrics.mean_tweedie_deviance, power=1.5),
    "pinball:0.9": partial(metrics.mean_pinball_loss, alpha=0.9),
}


def run_benchmark(scale_rows):
    for row_count in (1_000, scale_rows(10_000_000)):
        frame = SyntheticTable(row_count, category_count=0, has_id=False).build_frame()
        arrays = frame["actual"].to_numpy(), frame["predicted"].to_numpy()
        for name, peer in _PEERS.items():
            offby_run = time_call(offby.score, *arrays, metrics=[name], budget_seconds=0.4)
            peer_run = time_call(peer, *arrays, budget_seconds=0.6)
            assert math.isclose(offby_run.result.metrics[name], peer_run.result, rel_tol=1e-9)
            yield format_speedup(
                f"`{name}`, {row_count:,} rows", offby_run, "scikit-learn", peer_run
            )
