"""False verdicts, coverage, false leads and power on backtests with overlapping horizons."""

import math
from functools import partial

import numpy as np
import polars as pl

import offby
from benchmarks.simulations.rates import estimate_rate
from benchmarks.simulations.result_table import ResultTable

SERIES_COUNT, CUTOFF_COUNT, HORIZON, HISTORY_LENGTH = 20, 24, 6, 48
MAX_FALSE_VERDICT_RATE, MAX_FALSE_LEAD_RATE, MIN_COVERAGE = 0.07, 0.05, 0.9
COVERED_METRICS = ("bias", "mae", "mase")
SIZES = np.geomspace(1, 1000, SERIES_COUNT)
_CUTOFFS = HISTORY_LENGTH - 1 + np.arange(CUTOFF_COUNT)[:, None]
_TIMES = _CUTOFFS + np.arange(1, HORIZON + 1)
_STEP_COUNT = _TIMES.max() + 1


def sample_shocks(rng, length=_STEP_COUNT, shared_fraction=0.5):
    """Return standard normal shocks by series and step, which share part of their variance."""
    shared, own = rng.normal(size=(1, length)), rng.normal(size=(SERIES_COUNT, length))
    return math.sqrt(shared_fraction) * shared + math.sqrt(1 - shared_fraction) * own


def build_tables(values, sizes=SIZES, **forecasts):
    """Return a backtest and its history. Forecasts are indexed by series, cutoff and horizon."""
    series = np.arange(SERIES_COUNT)[:, None, None]
    scaled = {"y": values[:, _TIMES], **forecasts}
    columns = {"unique_id": series, "ds": _TIMES, "cutoff": _CUTOFFS}
    columns |= {name: sizes[series] * (100 + column) for name, column in scaled.items()}
    history = {
        "unique_id": series[:, 0],
        "ds": np.arange(HISTORY_LENGTH),
        "y": sizes[:, None] * (100 + values[:, :HISTORY_LENGTH]),
    }
    return [
        pl.DataFrame(
            dict(zip(table, map(np.ravel, np.broadcast_arrays(*table.values())), strict=True))
        )
        for table in (columns, history)
    ]


def sample_persistent_errors(rng):
    """Random walks. Each model is the last value plus an error that lasts for all horizons."""
    values = sample_shocks(rng).cumsum(axis=1)
    first, second = (
        values[:, _CUTOFFS] + sample_shocks(rng, CUTOFF_COUNT)[..., None] for _ in range(2)
    )
    return build_tables(values, a=first, b=second)


def sample_complementary_models(rng, *, is_stationary, second_scale=1.0):
    """Sums of two processes. Each model knows the future of one, and the other at the cutoff."""
    parts = sample_shocks(rng), second_scale * sample_shocks(rng)
    if not is_stationary:
        parts = [part.cumsum(axis=1) for part in parts]
    first, second = (
        known[:, _TIMES] + (0 if is_stationary else unknown[:, _CUTOFFS])
        for known, unknown in (parts, parts[::-1])
    )
    return build_tables(sum(parts), a=first, b=second)


def sample_naive_forecasts(rng, shared_fraction, sizes):
    values = sample_shocks(rng, shared_fraction=shared_fraction).cumsum(axis=1)
    return build_tables(values, sizes, a=values[:, _CUTOFFS])


EQUAL_MODELS = {
    "errors persist over a cutoff's horizons": sample_persistent_errors,
    "each misses one random walk": partial(sample_complementary_models, is_stationary=False),
    "each misses one shock per time": partial(sample_complementary_models, is_stationary=True),
}


def has_verdict(sample_tables, rng):
    table, history = sample_tables(rng)
    report = offby.evaluate("y", "a", data=table, against="b", history=history, leads=False)
    return report.comparisons[0].verdict != "unclear"


def evaluate_naive_forecast(rng):
    """Return whether each interval covers its true value, and whether a series is blamed."""
    table, history = sample_naive_forecasts(rng, 0.5, SIZES)
    # The error at horizon h is normal with variance h.
    unit_mae = np.sqrt(2 / np.pi * np.arange(1, HORIZON + 1)).mean()
    scales = np.abs(np.diff(history["y"].to_numpy().reshape(SERIES_COUNT, -1))).mean(axis=1)
    expected = (0, unit_mae * SIZES.mean(), unit_mae * (SIZES / scales).mean())
    report = offby.evaluate(data=table, history=history, leads=False)
    intervals = (report.intervals[name] for name in COVERED_METRICS)
    covered = [low <= value <= high for value, (low, high) in zip(expected, intervals, strict=True)]
    return *covered, bool(report.findings)


def has_confirmed_lead(shared_fraction, sizes, rng):
    table, _ = sample_naive_forecasts(rng, shared_fraction, sizes)
    return any(lead.confirmed for lead in offby.evaluate(data=table).leads)


def names_doubled_series(rng):
    table, history = sample_naive_forecasts(rng, 0.5, SIZES)
    table = table.with_columns(a=pl.col("a") * (1 + (pl.col("unique_id") == 0)))
    findings = offby.evaluate(data=table, history=history, leads=False).findings
    return ["0"] in (finding.values.get("labels") for finding in findings)


def run_simulations(run_count=500):
    table = ResultTable("Backtests", "outcome", "runs", "rate")

    def print_rate(label, trial, count=run_count, low=0.0, high=1.0):
        rate = estimate_rate(trial, count)
        table.print_row(label, count, rate, meets_target=low <= rate <= high)

    for name, sample_tables in EQUAL_MODELS.items():
        trial = partial(has_verdict, sample_tables)
        print_rate(f"equal models called different: {name}", trial, high=MAX_FALSE_VERDICT_RATE)
    unequal = partial(sample_complementary_models, is_stationary=False, second_scale=2)
    print_rate("twice the error called different", partial(has_verdict, unequal), run_count // 5)
    outcomes = [evaluate_naive_forecast(np.random.default_rng(seed)) for seed in range(run_count)]
    *coverages, finding_rate = np.mean(outcomes, axis=0)
    for name, rate in zip(COVERED_METRICS, coverages, strict=True):
        table.print_row(
            f"{name} interval covers", run_count, rate, meets_target=rate >= MIN_COVERAGE
        )
    table.print_row("a finding on a sound forecast", run_count, finding_rate)
    print_rate("doubled smallest series named", names_doubled_series, run_count // 5, low=0.95)
    for name, arguments in {
        "independent walks of one size": (0, np.ones(SERIES_COUNT)),
        "shared shocks, different sizes": (0.5, SIZES),
    }.items():
        trial = partial(has_confirmed_lead, *arguments)
        print_rate(
            f"confirmed lead on noise: {name}", trial, run_count // 5, high=MAX_FALSE_LEAD_RATE
        )
    return [table]
