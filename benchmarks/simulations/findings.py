"""The rate of false findings on well-specified models."""

from collections import Counter

import offby
from benchmarks.simulations.result_table import ResultTable
from benchmarks.simulations.sampling import (
    DEPENDENT_STRUCTURES,
    ERROR_DISTRIBUTIONS,
    PREDICTION_STANDARD_DEVIATION,
    WEIGHT_SAMPLERS,
    create_rng,
)

MAX_FALSE_FINDING_RATE = 0.05
# These findings are true of the simulated tables.
_TRUE_CODES = {"too_few_rows"}
_TRUE_DEPENDENT_CODES = _TRUE_CODES | {"errors_in_runs"}


def _sample_predictions(rng, row_count):
    return rng.normal(10, PREDICTION_STANDARD_DEVIATION, row_count)


def _count_false_findings(tables, true_codes):
    """Return the fraction of reports with a code outside `true_codes`, and each code's count."""
    code_sets = []
    for predicted, errors, options in tables:
        report = offby.evaluate(predicted + errors, predicted, leads=False, **options)
        code_sets.append({finding.code for finding in report.findings} - true_codes)
    code_counts = Counter(code for codes in code_sets for code in codes)
    return sum(map(bool, code_sets)) / len(code_sets), code_counts


def measure_independent_findings(row_count, distribution, weighting, run_count):
    rng = create_rng("findings", row_count, distribution, weighting)

    def sample_table():
        options = {"sample_weight": WEIGHT_SAMPLERS[weighting](rng, row_count)}
        predicted = _sample_predictions(rng, row_count)
        return predicted, ERROR_DISTRIBUTIONS[distribution].sample_errors(rng, row_count), options

    return _count_false_findings((sample_table() for _ in range(run_count)), _TRUE_CODES)


def measure_dependent_findings(structure_name, run_count):
    rng = create_rng("findings", structure_name)
    row_count, sample_errors, options = DEPENDENT_STRUCTURES[structure_name]
    tables = (
        (_sample_predictions(rng, row_count), sample_errors(rng), options) for _ in range(run_count)
    )
    return _count_false_findings(tables, _TRUE_DEPENDENT_CODES)


def run_simulations():
    table = ResultTable("False warnings, 1,000 runs each", "table", "reports", "commonest")

    def print_case(label, rate, code_counts):
        top_code = f"`{code_counts.most_common(1)[0][0]}`" if code_counts else ""
        # Laplace errors have no target: `few_rows_carry_error` is sometimes true of them.
        meets_target = rate <= MAX_FALSE_FINDING_RATE or "Laplace" in label
        table.print_row(label, rate, top_code, meets_target=meets_target)

    cases = [(row_count, "normal", "none") for row_count in (10, 30, 100, 2000)]
    cases += [(100, "normal", "exponential"), (100, "uniform", "none")]
    cases += [(row_count, "Laplace", "none") for row_count in (30, 300)]
    for row_count, distribution, weighting in cases:
        label = f"{row_count:,} rows, {distribution} errors"
        if weighting != "none":
            label += f", {weighting} weights"
        print_case(label, *measure_independent_findings(row_count, distribution, weighting, 1000))
    for name in ("40 groups of 30, `group`", "1,000 rows, autocorrelation 0.8, `time`"):
        print_case(name, *measure_dependent_findings(name, 1000))
    return [table]
