"""False alarm and detection rates of the lead search."""

from functools import partial

import numpy as np
import polars as pl

import offby
from benchmarks.simulations import slice_tables as tables
from benchmarks.simulations.rates import estimate_rate, is_within_binomial_bound
from benchmarks.simulations.result_table import ResultTable
from benchmarks.simulations.slice_tables import (
    CAUSES,
    NOISE_SAMPLERS,
    add_predictions,
    make_unrelated_columns,
    sample_labels,
)

MAX_FALSE_ALARM_RATE = 0.05
MAX_FALSE_NEGATIVE_RATE = 0.1
# Row count, column count, and run count for each noise distribution.
NOISE_TABLE_SIZES = [
    (200, 5, 200), (200, 200, 40), (2000, 20, 100), (2000, 200, 20), (10_000, 10, 40),
    (100_000, 10, 10), (1_000_000, 5, 5),
]  # fmt: skip
# Run count by effect size, in standard deviations. The target applies to the last.
EFFECT_SIZE_RUN_COUNTS = {0.3: 20, 0.5: 20, 0.75: 20, 1.0: 20, 1.5: 40}


def evaluate_table(table, **options):
    return offby.evaluate("actual", "predicted", data=table, **options)


def _find_lead_columns(table, **options):
    return [lead.columns for lead in evaluate_table(table, **options).leads]


def _find_worse_segments(rng, table):
    """Compare the predictions with a baseline model that has standard normal errors."""
    table = table.with_columns(baseline=table["actual"] + rng.normal(size=len(table)))
    return evaluate_table(table, against="baseline").comparisons[0].worse_segments


# Trials that return True on a false alarm.


def make_any_lead_trial(make_table, **options):
    return lambda rng: any(
        lead.confirmed for lead in evaluate_table(make_table(rng), **options).leads
    )


def make_noise_trial(row_count, column_count, distribution):
    return make_any_lead_trial(
        lambda rng: tables.make_noise_table(rng, row_count, column_count, distribution)
    )


def has_false_shift(rng, distribution, row_count=4000):
    table = tables.make_unequal_variance_table(rng, distribution, row_count)
    return any(lead.kind != "scatter" for lead in evaluate_table(table).leads)


def has_false_worse_segment(rng, row_count=2000):
    return bool(_find_worse_segments(rng, tables.make_noise_table(rng, row_count, 8, "normal")))


FALSE_ALARM_TRIALS = {
    "skewed errors, one shop with 3 times the scatter: called a shift": partial(
        has_false_shift, distribution="skewed"
    ),
    "the same in 1,000 rows": partial(has_false_shift, distribution="skewed", row_count=1000),
    "the same with normal errors": partial(has_false_shift, distribution="normal"),
    "scatter follows the prediction": make_any_lead_trial(tables.make_heteroscedastic_table),
    "the same with lognormal predictions": make_any_lead_trial(
        partial(tables.make_heteroscedastic_table, is_skewed=True)
    ),
    "five copies of each record, with different ids": make_any_lead_trial(
        tables.make_duplicated_table
    ),
    "ratings from 1 to 5": make_any_lead_trial(tables.make_ratings_table),
    "nine in ten actual values are 0": make_any_lead_trial(tables.make_zero_inflated_table),
    "lognormal weights": make_any_lead_trial(tables.make_weighted_table, sample_weight="weight"),
    "40 groups of 30, with --group": make_any_lead_trial(
        tables.make_clustered_table, group="group"
    ),
    "autocorrelation 0.9, with --time": make_any_lead_trial(
        tables.make_autocorrelated_table, time="when"
    ),
    "autocorrelation 0.9, no option": make_any_lead_trial(tables.make_autocorrelated_table),
    "autocorrelation 0.5, no option": make_any_lead_trial(
        partial(tables.make_autocorrelated_table, correlation=0.5)
    ),
    "autocorrelation 0.97 in 30% of the variance, no option": make_any_lead_trial(
        partial(tables.make_autocorrelated_table, correlation=0.97, variance_fraction=0.3)
    ),
    "an equally good baseline model: a segment called worse": has_false_worse_segment,
}


# Trials that return True on the expected result.


def is_cause_ranked_first(rng, cause_name, effect_size=1.5, distribution="normal"):
    table, cause_columns = tables.make_planted_table(
        rng, cause_name, effect_size, distribution=distribution
    )
    leads = evaluate_table(table).leads
    if not leads or (leads[0].kind == "scatter") != CAUSES[cause_name].affects_scale:
        return False
    return set(leads[0].columns) == cause_columns


def detect_causes_without_proxies(rng, row_count=10_000):
    """Each of three causes has a proxy column that is True in 70% of its rows and 1% of others."""
    table, error = make_unrelated_columns(rng, row_count), rng.normal(size=row_count)
    for index, cause_name in enumerate(("category", "top of a number", "word")):
        columns, unit_effect = CAUSES[cause_name].make_columns(rng, row_count)
        mask = np.asarray(unit_effect)
        proxy = rng.random(row_count) < np.where(mask, 0.7, 0.01)
        table = table.hstack(pl.DataFrame({**columns, f"proxy{index}": proxy}))
        error += 1.5 * mask
    lead_columns = _find_lead_columns(add_predictions(rng, table, error))
    return sorted(lead_columns) == [("load",), ("maker",), ("notes",)]


def _make_shop_table(rng, shop, error):
    table = make_unrelated_columns(rng, len(shop), 5).with_columns(shop=shop)
    return add_predictions(rng, table, error)


def detect_one_sorted_shop(rng, shop_count=12, row_count=2400):
    """One biased shop explains why adjacent rows have correlated errors."""
    shop = sample_labels(rng, row_count, shop_count).sort()
    error = rng.normal(size=row_count) + 2 * (shop == "v3").to_numpy()
    return _find_lead_columns(_make_shop_table(rng, shop, error)) == [("shop",)]


def detect_many_sorted_shops(rng, shop_count=60, row_count=2400):
    """Every shop has a random effect."""
    shop_indices = np.sort(rng.integers(0, shop_count, row_count))
    error = rng.normal(size=row_count) + rng.normal(size=shop_count)[shop_indices]
    shop = "s" + pl.Series(shop_indices).cast(pl.String)
    return _find_lead_columns(_make_shop_table(rng, shop, error)) == [("shop",)]


def detect_cause_in_dependent_rows(rng, make_table, **options):
    """A cause affects 10% of the rows of a table with correlated errors."""
    table = make_table(rng)
    cracked = rng.random(len(table)) < 0.1
    table = table.with_columns(pl.col("actual") - 1.5 * cracked, cracked=cracked)
    leads = evaluate_table(table, **options).leads
    return [lead.columns for lead in leads if lead.confirmed] == [("cracked",)]


def detect_worse_segment(rng, row_count=4000):
    """The model beats the baseline model, except in one shop of 20."""
    shop = sample_labels(rng, row_count, 20)
    error = rng.normal(size=row_count) * np.where(shop == "v0", 2.5, 0.9)
    segments = _find_worse_segments(rng, _make_shop_table(rng, shop, error))
    return [lead.where for lead in segments] == ['shop is "v0"']


def detect_rare_cause(rng, row_count=1_000_000, affected_count=40):
    """`affected_count` rows, too few for the sample to hold, are off by 30 standard deviations."""
    mask = rng.permutation(row_count) < affected_count
    maker = sample_labels(rng, row_count, 20).set(pl.Series(mask), "rare")
    table = make_unrelated_columns(rng, row_count, 2).with_columns(maker=maker)
    table = add_predictions(rng, table, rng.normal(size=row_count) - 30 * mask)
    leads = evaluate_table(table).leads
    return [(lead.where, lead.rows) for lead in leads] == [('maker is "rare"', affected_count)]


def is_effect_covered(rng, row_count=2000):
    """10% of the rows are shifted by 1, so their effect relative to the overall mean is 0.9."""
    mask = rng.permutation(row_count) < row_count // 10
    table = make_unrelated_columns(rng, row_count, 3).with_columns(cracked=mask)
    leads = evaluate_table(add_predictions(rng, table, rng.normal(size=row_count) + mask)).leads
    return bool(leads) and leads[0].interval.low < 0.9 < leads[0].interval.high


EXACT_RESULT_TRIALS = {
    "three causes with a proxy each: exactly three leads": detect_causes_without_proxies,
    "sorted by shop, one of 12 shops is off": detect_one_sorted_shop,
    "sorted by shop, all 60 shops differ": detect_many_sorted_shops,
    "a cause within groups, with --group": partial(
        detect_cause_in_dependent_rows, make_table=tables.make_clustered_table, group="group"
    ),
    "a cause under autocorrelation, with --time": partial(
        detect_cause_in_dependent_rows, make_table=tables.make_autocorrelated_table, time="when"
    ),
    "a cause under autocorrelation, no option": partial(
        detect_cause_in_dependent_rows, make_table=tables.make_autocorrelated_table
    ),
    "worse than a baseline model in one shop of 20": detect_worse_segment,
    "a category at 1.5, heavy-tailed errors": partial(
        is_cause_ranked_first, cause_name="category", distribution="heavy-tailed"
    ),
    "a category at 1.5, skewed errors": partial(
        is_cause_ranked_first, cause_name="category", distribution="skewed"
    ),
}


def simulate_noise_tables():
    title = "Reports with a confirmed lead, on pure noise"
    table = ResultTable(title, "rows", "columns", "runs each", *NOISE_SAMPLERS)
    for row_count, column_count, run_count in NOISE_TABLE_SIZES:
        rates = [
            estimate_rate(make_noise_trial(row_count, column_count, distribution), run_count, seed)
            for seed, distribution in enumerate(NOISE_SAMPLERS, start=row_count)
        ]
        meets_target = is_within_binomial_bound(max(rates), MAX_FALSE_ALARM_RATE, run_count)
        cells = f"{row_count:,}", column_count, run_count, *rates
        table.print_row(*cells, meets_target=meets_target)
    return table


def simulate_misleading_tables(run_count=100):
    title = f"False alarms on misleading tables, {run_count} runs each"
    table = ResultTable(title, "table", "reports")
    for name, trial in FALSE_ALARM_TRIALS.items():
        rate = estimate_rate(trial, run_count)
        meets_target = is_within_binomial_bound(rate, MAX_FALSE_ALARM_RATE, run_count)
        table.print_row(name, rate, meets_target=meets_target)
    return table


def simulate_planted_causes():
    header = (f"{size} ({run_count} runs)" for size, run_count in EFFECT_SIZE_RUN_COUNTS.items())
    table = ResultTable("The cause comes first, by effect size", "cause", *header)
    for seed, name in enumerate(CAUSES):
        trial = partial(is_cause_ranked_first, cause_name=name)
        rates = [
            estimate_rate(partial(trial, effect_size=size), run_count, seed)
            for size, run_count in EFFECT_SIZE_RUN_COUNTS.items()
        ]
        table.print_row(name, *rates, meets_target=rates[-1] >= 1 - MAX_FALSE_NEGATIVE_RATE)
    return table


def simulate_exact_results():
    table = ResultTable("Exactly the right answer", "table", "runs", "reports")
    cases = [(name, trial, 40) for name, trial in EXACT_RESULT_TRIALS.items()]
    cases.append(("40 rows in a million, off by 30", detect_rare_cause, 10))
    cases.append(("the interval covers the true effect", is_effect_covered, 300))
    for name, trial, run_count in cases:
        rate = estimate_rate(trial, run_count)
        meets_target = is_within_binomial_bound(1 - rate, MAX_FALSE_NEGATIVE_RATE, run_count)
        table.print_row(name, run_count, rate, meets_target=meets_target)
    return table


def run_simulations():
    return [
        simulate_noise_tables(),
        simulate_misleading_tables(),
        simulate_planted_causes(),
        simulate_exact_results(),
    ]
