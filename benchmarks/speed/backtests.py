"""MAE, RMSE, MASE and RMSSE by series, in process on Polars frames, beside utilsforecast.

Each series has 120 months of history, and forecasts of 6 months from each of 24 cutoffs. Given the
cutoffs, utilsforecast scores each one separately. offby also checks for duplicate rows, and
`compare_models` adds intervals, verdicts, horizons and two naive forecasts.
"""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

import offby
from benchmarks.speed.harness import (
    CACHE_DIRECTORY,
    SOURCE_DIRECTORY,
    assert_scores_equal,
    create_peer_environment,
    time_call,
    time_process,
)
from benchmarks.speed.result_table import format_speedup

HISTORY_LENGTH, CUTOFF_COUNT, HORIZON, SEASON = 120, 24, 6, 12
MODELS = ("a", "b", "c")


def build_backtest(series_count, cutoff_count=CUTOFF_COUNT):
    """Return the backtest of random walks, and their history."""
    rng, length = np.random.default_rng(0), HISTORY_LENGTH + cutoff_count + HORIZON
    values = 1000 + rng.normal(size=(series_count, length)).cumsum(axis=1)
    labels = pl.Series([f"series {index}" for index in range(series_count)])
    months = pl.date_range(date(2000, 1, 1), date(2400, 1, 1), "1mo", eager=True)

    def build_table(steps, **columns):
        series = np.arange(series_count).repeat(len(steps))
        times = {name: months.gather(np.tile(each, series_count)) for name, each in columns.items()}
        return pl.DataFrame(
            {"unique_id": labels.gather(series), **times, "y": values[:, steps].ravel()}
        )

    cutoffs = np.arange(HISTORY_LENGTH - 1, HISTORY_LENGTH - 1 + cutoff_count).repeat(HORIZON)
    steps = cutoffs + np.tile(np.arange(1, HORIZON + 1), cutoff_count)
    last_values = values[:, cutoffs].ravel()
    forecasts = {name: rng.normal(last_values, index + 1) for index, name in enumerate(MODELS)}
    history_steps = np.arange(HISTORY_LENGTH)
    return (
        build_table(steps, ds=steps, cutoff=cutoffs).with_columns(**forecasts),
        build_table(history_steps, ds=history_steps),
    )


def time_utilsforecast(backtest, history, *arguments):
    python = create_peer_environment(
        "utilsforecast", "utilsforecast==0.2.17", f"polars=={pl.__version__}"
    )
    paths = [CACHE_DIRECTORY / f"{name}.parquet" for name in ("backtest", "history")]
    for table, path in zip((backtest, history), paths, strict=True):
        table.write_parquet(path)
    script = SOURCE_DIRECTORY / "peers" / "utilsforecast_scores.py"
    run = time_process(python, script, *paths, SEASON, *arguments, budget_seconds=0)
    return replace(run, seconds=run.json["seconds"])


def run_benchmark(scale_rows):
    for series_count in (100, scale_rows(30_000)):
        backtest, history = build_backtest(series_count)
        options = {"history": history, "season": SEASON}
        one_model = backtest.drop(MODELS[1:])
        score_run = time_call(
            offby.score_by, data=one_model, by="unique_id", metrics=["mase", "rmsse"], **options
        )
        compare_run = time_call(offby.compare_models, data=backtest, **options)
        means = score_run.result.select("mae", "rmse", "mase", "rmsse").mean().row(0, named=True)
        for label, run, table in (
            ("`score_by`, one model", score_run, one_model),
            ("`compare_models`, three models", compare_run, backtest),
        ):
            label = f"{label}, {series_count:,} series"
            yield format_speedup(label, run, "utilsforecast", time_utilsforecast(table, history))
            pooled_run = time_utilsforecast(table, history, "pooled")
            assert_scores_equal(means, pooled_run.json, list(means))
            yield format_speedup(label, run, "utilsforecast without cutoffs", pooled_run)
