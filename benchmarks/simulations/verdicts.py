"""False positive rate and power of the paired comparison with a baseline model."""

import math

import numpy as np
from scipy.stats import ttest_rel

import offby
from benchmarks.simulations.rates import is_within_binomial_bound
from benchmarks.simulations.result_table import ResultTable
from benchmarks.simulations.sampling import (
    DEPENDENT_STRUCTURES,
    create_rng,
    make_independent_structure,
    sample_centered_values,
)
from offby.statistics.paired import combine_verdicts

MAX_FALSE_VERDICT_RATE = 0.05
MAX_AUTOCORRELATED_FALSE_VERDICT_RATE = 0.08
MAX_POWER_DEFICIT = 0.03  # relative to the paired t-test
STRUCTURES = {
    f"{row_count:,} independent rows": make_independent_structure(row_count)
    for row_count in (30, 1000)
} | DEPENDENT_STRUCTURES


def _compute_verdicts(actual, errors_by_model, **options):
    predicted, *baselines = (actual - errors for errors in errors_by_model)
    if len(baselines) == 1:  # a leaderboard runs the same test, without the cost of a report
        first, second = offby.compare_models(
            actual, [predicted, *baselines], **options
        ).result.ranking.models
        return {combine_verdicts(second.changes or [each.swap_models() for each in first.changes])}
    report = offby.evaluate(actual, predicted, against=baselines, leads=False, **options)
    return {comparison.verdict for comparison in report.comparisons}


def measure_false_verdict_rate(structure_name, run_count, baseline_count=1):
    """Return the fraction of reports with any verdict but "unclear" on equally good models."""
    rng = create_rng("verdicts", structure_name, baseline_count)
    row_count, sample_errors, options = STRUCTURES[structure_name]
    false_verdict_count = 0
    for _ in range(run_count):
        errors_by_model = [sample_errors(rng) for _ in range(1 + baseline_count)]
        actual = sample_centered_values(rng, row_count)
        false_verdict_count += _compute_verdicts(actual, errors_by_model, **options) != {"unclear"}
    return false_verdict_count / run_count


def measure_power(row_count, run_count):
    """Return the power of offby and of a paired t-test, on the same tables."""
    rng, offby_count, t_test_count = create_rng("power", row_count), 0, 0
    # This scale gives the t-test a power near 50%, where the two tests differ most.
    baseline_scale = math.exp(2.2 / math.sqrt(row_count))
    for _ in range(run_count):
        errors_by_model = rng.normal(size=(2, row_count)) * [[1], [baseline_scale]]
        actual = sample_centered_values(rng, row_count)
        offby_count += _compute_verdicts(actual, errors_by_model) == {"better"}
        t_test = ttest_rel(*np.abs(errors_by_model))
        t_test_count += t_test.pvalue < 0.05 and t_test.statistic < 0
    return offby_count / run_count, t_test_count / run_count


def run_simulations():
    size_table = ResultTable("Equal models called different", "rows", "runs", "called different")
    cases = [(name, 1) for name in STRUCTURES] + [("1,000 independent rows", 4)]
    for name, baseline_count in cases:
        run_count, max_rate = 2000, MAX_FALSE_VERDICT_RATE
        if baseline_count > 1:
            run_count = 500
        elif "autocorrelation" in name:
            run_count, max_rate = 1000, MAX_AUTOCORRELATED_FALSE_VERDICT_RATE
        rate = measure_false_verdict_rate(name, run_count, baseline_count)
        label = f"{name}, {baseline_count} baseline models" if baseline_count > 1 else name
        size_table.print_row(
            label,
            f"{run_count:,}",
            rate,
            meets_target=is_within_binomial_bound(rate, max_rate, run_count),
        )

    power_table = ResultTable("Power, 1,000 runs each", "rows", "offby", "paired t-test")
    for row_count in (30, 100, 1000):
        power, t_test_power = measure_power(row_count, 1000)
        meets_target = power >= t_test_power - MAX_POWER_DEFICIT
        power_table.print_row(f"{row_count:,}", power, t_test_power, meets_target=meets_target)
    return [size_table, power_table]
