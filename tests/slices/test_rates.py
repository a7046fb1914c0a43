"""The documented false alarm and detection rates of the lead search, pooled over scenarios.

`benchmarks.simulations` measures each scenario with enough runs for a rate of its own.
"""

from functools import partial

import pytest

from benchmarks.simulations import leads
from benchmarks.simulations.leads import MAX_FALSE_ALARM_RATE, MAX_FALSE_NEGATIVE_RATE
from benchmarks.simulations.rates import run_trial
from benchmarks.simulations.slice_tables import CAUSES, NOISE_SAMPLERS


def invert_trial(trial):
    return lambda rng: not trial(rng)


# For each family: the maximum failure rate, the runs per scenario, and trials that detect failure.
FAMILIES = {
    "noise": (
        MAX_FALSE_ALARM_RATE,
        6,
        {
            f"{row_count} x {column_count}, {distribution}": leads.make_noise_trial(
                row_count, column_count, distribution
            )
            for row_count, column_count in ((200, 5), (500, 30))
            for distribution in NOISE_SAMPLERS
        },
    ),
    "misleading table": (MAX_FALSE_ALARM_RATE, 4, leads.FALSE_ALARM_TRIALS),
    "planted cause": (
        MAX_FALSE_NEGATIVE_RATE,
        1,
        {
            name: invert_trial(partial(leads.is_cause_ranked_first, cause_name=name))
            for name in CAUSES
        },
    ),
    "exact result": (
        MAX_FALSE_NEGATIVE_RATE,
        2,
        {name: invert_trial(trial) for name, trial in leads.EXACT_RESULT_TRIALS.items()},
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_pooled_failure_rate_meets_target(family):
    max_rate, run_count, trials = FAMILIES[family]
    failure_counts = {
        name: sum(run_trial(trial, run_index, seed) for run_index in range(run_count))
        for seed, (name, trial) in enumerate(trials.items())
    }
    assert sum(failure_counts.values()) <= max_rate * run_count * len(trials), failure_counts
    assert max(failure_counts.values()) < run_count, failure_counts


def test_search_detects_rare_cause_in_million_rows():
    assert run_trial(leads.detect_rare_cause, 0)
