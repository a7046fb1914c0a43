"""The documented rates of intervals, findings, verdicts and gates, within binomial bounds."""

import pytest

from benchmarks.simulations import coverage, findings, gates, metric_coverage, verdicts
from benchmarks.simulations.rates import is_within_binomial_bound


def test_interval_coverage_is_nominal_for_every_metric():
    rates = metric_coverage.measure_metric_coverage(60, 1500)
    assert rates == pytest.approx(dict.fromkeys(rates, 0.95), abs=0.02)


def test_weighted_interval_coverage_is_nominal():
    rates = coverage.measure_normal_coverage(60, "exponential", 1500)
    assert rates == pytest.approx(0.95, abs=0.02)


def test_interval_coverage_matches_bootstrap_on_heavy_tails():
    rates, bootstrap_rates = coverage.measure_heavy_tail_coverage(30, "Laplace", 300)
    assert all(rates >= bootstrap_rates)


@pytest.mark.parametrize("row_count", [10, 100])
def test_false_finding_rate_meets_target(row_count):
    rate, code_counts = findings.measure_independent_findings(row_count, "normal", "none", 100)
    assert rate <= findings.MAX_FALSE_FINDING_RATE, code_counts


@pytest.mark.parametrize(
    "structure_name",
    [
        "30 independent rows",
        "40 groups of 30, `group`",
        "1,000 rows, autocorrelation 0.8, `time`",
        "1,000 rows, autocorrelation 0.8, not named",
    ],
)
def test_false_verdict_rate_meets_target(structure_name):
    rate = verdicts.measure_false_verdict_rate(structure_name, 200)
    assert is_within_binomial_bound(rate, verdicts.MAX_FALSE_VERDICT_RATE, 200), rate


def test_comparison_power_matches_paired_t_test():
    power, t_test_power = verdicts.measure_power(200, 200)
    # Near 0 or 1, any two tests would agree.
    assert 0.3 < t_test_power < 0.7
    assert power >= t_test_power - verdicts.MAX_POWER_DEFICIT


@pytest.mark.parametrize(
    ("name", "max_rate"),
    [
        ("10% worse, sorted by the loss", gates.MAX_MISSED_RATE),
        ("equal, 30 groups", gates.MAX_FALSE_FAILURE_RATE),
    ],
)
def test_gate_error_rate_meets_target(name, max_rate):
    assert gates.measure_gate_error_rate(name, 60) <= max_rate
