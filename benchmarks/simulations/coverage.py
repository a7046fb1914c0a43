"""Coverage of the 95% intervals for MAE, RMSE and R²."""

import numpy as np

import offby
from benchmarks.simulations.result_table import ResultTable
from benchmarks.simulations.sampling import (
    DEPENDENT_STRUCTURES,
    ERROR_DISTRIBUTIONS,
    PREDICTION_STANDARD_DEVIATION,
    WEIGHT_SAMPLERS,
    create_rng,
    sample_centered_values,
)

METRIC_LABELS = {"mae": "MAE", "rmse": "RMSE", "r2": "R²"}
RESAMPLE_COUNT = 1000
MIN_COVERAGE, MAX_COVERAGE = 0.93, 0.97


def _compute_offby_intervals(actual, predicted, **options):
    intervals = offby.evaluate(actual, predicted, leads=False, **options).intervals
    return np.array([intervals[name] for name in METRIC_LABELS]).T


def _compute_batched_intervals(actual, predicted, weights=None):
    """Return the intervals for each row of `actual`, which are groups of a single evaluation."""
    runs = np.arange(actual.size) // actual.shape[1]
    table = offby.evaluate(
        actual.ravel(), predicted.ravel(), metrics="r2", by=runs, sample_weight=weights, leads=False
    ).groups_table()
    bounds = [[table[f"{name}_{side}"] for name in METRIC_LABELS] for side in ("low", "high")]
    return np.moveaxis(np.array(bounds), -1, 0)


def _compute_bootstrap_intervals(actual, predicted, rng):
    indices = rng.integers(len(actual), size=(RESAMPLE_COUNT, len(actual)))
    absolute_errors = np.abs(actual - predicted)[indices]
    mse = (absolute_errors**2).mean(axis=1)
    scores = [absolute_errors.mean(axis=1), np.sqrt(mse), 1 - mse / actual[indices].var(axis=1)]
    return np.quantile(scores, [0.025, 0.975], axis=1)


def _compute_coverage(intervals, distribution):
    _, mae, mse = ERROR_DISTRIBUTIONS[distribution]
    true_scores = np.array([mae, mse**0.5, 1 - mse / (mse + PREDICTION_STANDARD_DEVIATION**2)])
    low, high = np.swapaxes(intervals, 0, 1)
    return ((low <= true_scores) & (true_scores <= high)).mean(axis=0)


def measure_normal_coverage(row_count, weighting, run_count):
    rng, shape = create_rng("coverage", row_count, weighting), (run_count, row_count)
    predicted = sample_centered_values(rng, shape)
    actual = predicted + rng.normal(size=shape)
    weights = WEIGHT_SAMPLERS[weighting](rng, actual.size)
    return _compute_coverage(_compute_batched_intervals(actual, predicted, weights), "normal")


def measure_heavy_tail_coverage(row_count, distribution, run_count):
    """Return the coverage of offby and of the percentile bootstrap, on the same tables."""
    rng = create_rng("coverage", row_count, distribution)
    predicted = sample_centered_values(rng, (run_count, row_count))
    errors = ERROR_DISTRIBUTIONS[distribution].sample_errors(rng, predicted.size)
    actual = predicted + errors.reshape(predicted.shape)
    offby_intervals = _compute_batched_intervals(actual, predicted)
    bootstrap_intervals = [
        _compute_bootstrap_intervals(*rows, rng) for rows in zip(actual, predicted, strict=True)
    ]
    return (
        _compute_coverage(offby_intervals, distribution),
        _compute_coverage(bootstrap_intervals, distribution),
    )


def measure_dependent_coverage(structure_name, run_count):
    rng, intervals = create_rng("coverage", structure_name), []
    row_count, sample_errors, options = DEPENDENT_STRUCTURES[structure_name]
    for _ in range(run_count):
        predicted = sample_centered_values(rng, row_count)
        actual = predicted + sample_errors(rng)
        intervals.append(_compute_offby_intervals(actual, predicted, **options))
    return _compute_coverage(intervals, "normal")


def run_simulations():
    labels = METRIC_LABELS.values()
    normal_table = ResultTable("Normal errors, 3,000 runs each", "rows", "weights", *labels)
    for row_count in (60, 200, 1000):
        for weighting in WEIGHT_SAMPLERS:
            rates = measure_normal_coverage(row_count, weighting, 3000)
            meets_target = MIN_COVERAGE <= min(rates) <= max(rates) <= MAX_COVERAGE
            normal_table.print_row(row_count, weighting, *rates, meets_target=meets_target)

    title = "Heavy tails: offby / percentile bootstrap, 1,000 runs each"
    heavy_tail_table = ResultTable(title, "errors", "rows", *labels)
    for distribution in ("Laplace", "t(5)", "lognormal", "2% wild"):
        for row_count in (30, 200):
            rates, bootstrap_rates = measure_heavy_tail_coverage(row_count, distribution, 1000)
            cells = map("{:.1%} / {:.1%}".format, rates, bootstrap_rates)
            meets_target = all(rates >= bootstrap_rates)
            heavy_tail_table.print_row(distribution, row_count, *cells, meets_target=meets_target)

    dependent_table = ResultTable("Dependent rows, 600 runs each", "rows", *labels)
    for name in DEPENDENT_STRUCTURES:
        dependent_table.print_row(name, *measure_dependent_coverage(name, 600))
    return [normal_table, heavy_tail_table, dependent_table]
