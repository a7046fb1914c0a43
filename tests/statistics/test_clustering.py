"""Clusters from `group`, from `time`, and from serial correlation in row order."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import offby
from benchmarks.simulations.sampling import sample_autocorrelated

ROW_COUNT = 1200
RNG = np.random.default_rng(0)
PREDICTED = RNG.normal(size=ROW_COUNT)
AUTOCORRELATED = pl.DataFrame(
    {
        "y": PREDICTED + sample_autocorrelated(RNG, ROW_COUNT, 0.9),
        "p": PREDICTED,
        "day": [date(2021, 1, 1) + timedelta(days) for days in range(ROW_COUNT)],
    }
)
SHUFFLED = AUTOCORRELATED.sample(fraction=1, shuffle=True, seed=0)


def evaluate_table(table, **options):
    return offby.evaluate("y", "p", data=table, leads=False, **options)


def list_clusterings(report):
    return [(each.kind, each.column) for each in report.evaluation.clusterings]


def uses_row_order(report):
    return list_clusterings(report) == [("row_order", None)]


def get_interval_width(report):
    return np.ptp(report.intervals["bias"])


def test_serial_errors_are_clustered_by_row_order():
    ordered, shuffled = evaluate_table(AUTOCORRELATED), evaluate_table(SHUFFLED)
    assert (uses_row_order(ordered), uses_row_order(shuffled)) == (True, False)
    assert get_interval_width(ordered) > 3 * get_interval_width(shuffled)  # √19 in theory


def test_time_blocks_do_not_depend_on_row_order():
    report = evaluate_table(SHUFFLED, time="day")
    assert list_clusterings(report) == [("time", "day")]
    assert report.intervals["mae"] == pytest.approx(evaluate_table(AUTOCORRELATED).intervals["mae"])


def test_serial_errors_of_baseline_are_detected():
    noise = np.random.default_rng(1).normal(size=ROW_COUNT)
    table = AUTOCORRELATED.with_columns(baseline="p", p=pl.col("y") + noise)
    assert not uses_row_order(evaluate_table(table))
    assert uses_row_order(evaluate_table(table, against="baseline"))


def test_serial_errors_are_detected_in_sample_of_large_table():
    error = sample_autocorrelated(np.random.default_rng(1), 300_000, 0.5)
    predicted = np.random.default_rng(2).normal(size=300_000)
    assert uses_row_order(offby.evaluate(predicted + error, predicted, leads=False))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("column", ["y", "p"])
def test_sorting_by_scored_column_is_not_serial_correlation(column, has_ties, descending):
    table = SHUFFLED.with_columns(p=3 * pl.col("p"))  # errors now correlate with both columns
    table = table.with_columns(pl.col(column).round(0)) if has_ties else table
    report = evaluate_table(table.sort(column, descending=descending))
    assert not uses_row_order(report)
    assert get_interval_width(report) == pytest.approx(get_interval_width(evaluate_table(table)))


def test_runs_sorted_by_actual_value_are_not_serial_correlation():
    table = SHUFFLED.with_columns(run=np.arange(ROW_COUNT) % 5)
    assert not uses_row_order(evaluate_table(table.sort("run", "y")))


def test_growing_series_keep_their_serial_correlation():
    actual = 10.0 * (np.arange(ROW_COUNT) % 60)
    errors = sample_autocorrelated(np.random.default_rng(1), ROW_COUNT, 0.9)
    assert uses_row_order(offby.evaluate(actual, actual + errors, leads=False))


def test_rounding_error_is_not_serial_correlation():
    actual = 1e3 + 900 * np.sin(np.arange(ROW_COUNT) / 50)
    assert not uses_row_order(offby.evaluate(actual, actual + 0.1, leads=False))


def test_declared_group_overrides_row_order():
    report = evaluate_table(AUTOCORRELATED, group=np.arange(ROW_COUNT) // 100)
    assert list_clusterings(report) == [("group", "group")]


def test_group_with_time_uses_wider_interval():
    options = {"group": np.arange(ROW_COUNT) % 40, "time": "day"}
    widths = [
        get_interval_width(evaluate_table(AUTOCORRELATED, **{key: value}))
        for key, value in options.items()
    ]
    assert (
        get_interval_width(evaluate_table(AUTOCORRELATED, **options)) == max(widths) > min(widths)
    )


def test_row_order_clusters_do_not_hide_lead_on_sort_column():
    shop = np.repeat([f"shop {index}" for index in range(12)], 100)
    error = np.random.default_rng(1).normal(size=ROW_COUNT) + 3 * (shop == "shop 4")
    report = offby.evaluate("y", "p", data={"y": PREDICTED + error, "p": PREDICTED, "shop": shop})
    assert uses_row_order(report)
    assert (report.leads[0].columns, report.leads[0].rows) == (("shop",), 100)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2024-01-01", "2024-01-02", "soon", "2024-01-04"], 'index 2: column "time" holds "soon"'),
        (["2024-01-01", None, "2024-01-03", "2024-01-04"], "index 1"),
        (list("abcd"), "neither dates nor numbers"),
    ],
)
def test_invalid_time_is_rejected(times, message):
    with pytest.raises(offby.InputError, match=message):
        offby.evaluate([1, 2, 3, 4], [1, 2, 3, 5], time=times)
