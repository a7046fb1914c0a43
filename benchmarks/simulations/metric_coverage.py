"""Coverage of the 95% interval of every metric that has one."""

from functools import cache, partial

import numpy as np
from scipy.special import huber
from sklearn import metrics

import offby
from benchmarks.simulations.coverage import MAX_COVERAGE, MIN_COVERAGE
from benchmarks.simulations.result_table import ResultTable
from benchmarks.simulations.sampling import create_rng

# The population value of each metric is its peer's value on this many rows.
POPULATION_ROW_COUNT = 1_000_000
PEERS = {
    "mae": metrics.mean_absolute_error,
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
    "bias": lambda y, p: np.mean(y - p),
    "mape": metrics.mean_absolute_percentage_error,
    "smape": lambda y, p: np.mean(2 * abs(y - p) / (y + p)),
    "wape": lambda y, p: abs(y - p).sum() / y.sum(),
    "rmsle": metrics.root_mean_squared_log_error,
    "explained_variance": metrics.explained_variance_score,
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
    "tweedie:1.5": partial(metrics.mean_tweedie_deviance, power=1.5),
    "pinball:0.9": partial(metrics.mean_pinball_loss, alpha=0.9),
    "huber:5": lambda y, p: huber(5, y - p).mean(),
    "within:5": lambda y, p: np.mean(abs(y - p) <= 5),
    "within:10%": lambda y, p: np.mean(abs(y - p) <= 0.1 * y),
    "cost": lambda y, p: _compute_costs(y, p).mean(),
}


def _compute_costs(actual, predicted):
    return np.maximum(3 * (actual - predicted), predicted - actual)


def _sample_rows(rng, row_count):
    predicted = rng.uniform(20, 80, row_count)
    return predicted * rng.gamma(100, 0.01, row_count), predicted


@cache
def _compute_population_values():
    actual, predicted = _sample_rows(create_rng("population"), POPULATION_ROW_COUNT)
    return {name: float(peer(actual, predicted)) for name, peer in PEERS.items()}


def measure_metric_coverage(row_count, run_count):
    """Return the coverage by metric. Each run is one group of a single table."""
    actual, predicted = _sample_rows(create_rng("metrics", row_count), row_count * run_count)
    specs = [offby.make_metric(name, _compute_costs) if name == "cost" else name for name in PEERS]
    runs = np.arange(len(actual)) % run_count
    table = offby.evaluate(actual, predicted, metrics=specs, by=runs, leads=False).groups_table()
    return {
        name: ((table[f"{name}_low"] <= value) & (value <= table[f"{name}_high"])).mean()
        for name, value in _compute_population_values().items()
    }


def run_simulations():
    row_counts = (60, 200, 1000)
    table = ResultTable("Coverage, 3,000 runs each", "metric", *(f"{n:,} rows" for n in row_counts))
    coverages = [measure_metric_coverage(row_count, 3000) for row_count in row_counts]
    for name in PEERS:
        rates = [coverage[name] for coverage in coverages]
        meets_target = MIN_COVERAGE <= min(rates) <= max(rates) <= MAX_COVERAGE
        table.print_row(f"`{name}`", *rates, meets_target=meets_target)
    return [table]
