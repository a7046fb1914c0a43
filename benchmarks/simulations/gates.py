"""Error rates of the default gate, and of the ties in a leaderboard."""

from typing import NamedTuple

import numpy as np

import offby
from benchmarks.simulations.rates import is_within_binomial_bound
from benchmarks.simulations.result_table import ResultTable
from benchmarks.simulations.sampling import ERROR_DISTRIBUTIONS, create_rng

ROW_COUNT, GROUP_COUNT = 2000, 30
MAX_MISSED_RATE, MAX_FALSE_FAILURE_RATE, MAX_FALSE_EXCLUSION_RATE = 0.05, 0.10, 0.05


class Scenario(NamedTuple):
    """The errors of the model are `error_ratio` times as large, or `group_ratio` in one group."""

    error_ratio: float = 1.0
    group_ratio: float = 1.0
    distribution: str = "normal"
    correlation: float = 0.0  # between the errors of the two models
    has_groups: bool = False
    is_sorted: bool = False  # by the excess error, which is the worst case for a test on blocks

    @property
    def should_pass(self):
        return self.error_ratio == self.group_ratio == 1


SCENARIOS = {
    "10% worse": Scenario(1.1),
    "10% worse, sorted by the loss": Scenario(1.1, is_sorted=True),
    "10% worse, Laplace errors": Scenario(1.1, distribution="Laplace"),
    "twice the error in 1 of 30 groups": Scenario(group_ratio=2, has_groups=True),
    "equal": Scenario(),
    "equal, 30 groups": Scenario(has_groups=True),
    "equal, Laplace errors": Scenario(distribution="Laplace"),
    "equal, Laplace errors correlated 0.8, 30 groups": Scenario(
        distribution="Laplace", correlation=0.8, has_groups=True
    ),
}


def _run_gate(scenario, rng):
    sample_errors = ERROR_DISTRIBUTIONS[scenario.distribution].sample_errors
    shared = np.sqrt(scenario.correlation) * sample_errors(rng, ROW_COUNT)
    errors, baseline_errors = (
        shared + np.sqrt(1 - scenario.correlation) * sample_errors(rng, ROW_COUNT) for _ in range(2)
    )
    groups = np.arange(ROW_COUNT) % GROUP_COUNT
    errors *= scenario.error_ratio * np.where(groups == 0, scenario.group_ratio, 1)
    if scenario.is_sorted:
        order = np.argsort(abs(errors) - abs(baseline_errors))
        errors, baseline_errors = errors[order], baseline_errors[order]
    actual, by = rng.normal(50, 10, ROW_COUNT), groups if scenario.has_groups else None
    baseline = actual - baseline_errors
    return offby.check(
        offby.evaluate(actual, actual - errors, against=baseline, by=by, leads=False)
    )


def measure_gate_error_rate(name, run_count):
    """Return the fraction of runs in which the gate has the wrong outcome."""
    scenario, rng = SCENARIOS[name], create_rng("gates", name)
    outcomes = [_run_gate(scenario, rng).passed for _ in range(run_count)]
    return outcomes.count(not scenario.should_pass) / run_count


def measure_false_exclusion_rate(model_count, run_count):
    """Return the fraction of leaderboards of equal models in which any is declared worse."""
    rng, exclusion_count = create_rng("leaderboard", model_count), 0
    for _ in range(run_count):
        actual = rng.normal(50, 10, 200)
        board = offby.compare_models(actual, list(actual + rng.normal(size=(model_count, 200))))
        exclusion_count += not all(model.tied_with_best for model in board.ranking)
    return exclusion_count / run_count


def run_simulations():
    gate_table = ResultTable("Gates on 2,000 rows", "model", "runs", "wrong outcome")
    for name, scenario in SCENARIOS.items():
        run_count = 1000 if scenario.error_ratio > 1 else 500
        rate = measure_gate_error_rate(name, run_count)
        max_rate = MAX_FALSE_FAILURE_RATE if scenario.should_pass else MAX_MISSED_RATE
        meets_target = is_within_binomial_bound(rate, max_rate, run_count)
        gate_table.print_row(name, f"{run_count:,}", rate, meets_target=meets_target)
    tie_table = ResultTable("Equal models, 1,000 runs each", "models", "any not tied with the best")
    for model_count in (3, 8):
        rate = measure_false_exclusion_rate(model_count, 1000)
        tie_table.print_row(model_count, rate, meets_target=rate <= MAX_FALSE_EXCLUSION_RATE)
    return [gate_table, tie_table]
