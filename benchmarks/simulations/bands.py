"""Correct 80% prediction intervals: false findings, false leads, and the interval of coverage."""

import numpy as np
import polars as pl
from scipy.stats import norm

import offby
from benchmarks.simulations import backtests
from benchmarks.simulations.result_table import ResultTable

LEVEL = 0.8
HALF_WIDTH = norm.ppf(0.5 + LEVEL / 2)
MAX_FALSE_RATE, MIN_COVERAGE = 0.07, 0.9


def evaluate_errors(errors, rng, **columns):
    """Evaluate standard normal `errors` beside five columns of noise."""
    row_count = len(errors)
    mean, noise = rng.uniform(10, 50, row_count), rng.normal(size=(4, row_count))
    table = pl.DataFrame(noise, orient="col").with_columns(
        y=mean + errors, kind=rng.choice(list("abcdef"), row_count), **columns
    )
    bounds = mean - HALF_WIDTH, mean + HALF_WIDTH
    group = next(iter(columns), None)
    return offby.evaluate("y", data=table, prediction_intervals={LEVEL: bounds}, group=group)


def evaluate_independent_rows(rng):
    return evaluate_errors(rng.normal(size=1000), rng)


def evaluate_groups(rng):
    shops = rng.integers(40, size=1000)
    errors = (rng.normal(size=40)[shops] + rng.normal(size=1000)) / np.sqrt(2)
    return evaluate_errors(errors, rng, shop=shops)


def evaluate_backtest(rng):
    """Evaluate the naive forecast of random walks, whose error at horizon h has variance h."""
    table, _ = backtests.sample_naive_forecasts(rng, 0.5, np.ones(backtests.SERIES_COUNT))
    margin = HALF_WIDTH * (pl.col("ds") - pl.col("cutoff")).sqrt()
    table = table.with_columns(low=pl.col("a") - margin, high=pl.col("a") + margin).drop("a")
    return offby.evaluate(data=table, prediction_intervals={LEVEL: ("low", "high")})


SCENARIOS = {
    "1,000 independent rows": evaluate_independent_rows,
    "40 correlated groups": evaluate_groups,
    "backtest with 24 cutoffs and shared shocks": evaluate_backtest,
}


def list_outcomes(report):
    [scores], coverage = report.prediction_intervals, report.coverage
    return (
        scores.interval.low <= LEVEL <= scores.interval.high,
        any(row.bands[0].is_miscalibrated for row in (coverage.overall, *coverage.horizons)),
        bool(coverage.leads),
    )


def run_simulations(run_count=500):
    title = f"Correct prediction intervals, {run_count:,} runs each"
    table = ResultTable(title, "rows", "interval covers", "miscalibrated", "lead")
    for name, evaluate in SCENARIOS.items():
        reports = (evaluate(np.random.default_rng(seed)) for seed in range(run_count))
        covered, *false_rates = np.mean(list(map(list_outcomes, reports)), axis=0).tolist()
        meets_target = covered >= MIN_COVERAGE and max(false_rates) <= MAX_FALSE_RATE
        table.print_row(name, covered, *false_rates, meets_target=meets_target)
    return [table]
