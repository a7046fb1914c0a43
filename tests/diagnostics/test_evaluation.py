"""Evaluations of tables that exceed the sample, and of rows that are split across workers."""

import pickle

import numpy as np
import polars as pl
import pytest

import offby
from offby.aggregation import sample

ROW_COUNT = 140_000
RNG = np.random.default_rng(0)
ACTUAL = RNG.normal(50, 10, ROW_COUNT)
PREDICTED = ACTUAL + RNG.normal(size=ROW_COUNT)


class PartitionedExecutor:
    """Updates a pickled accumulator with each partition, and merges them in reverse order."""

    def run_pass(self, table, accumulator, columns, numeric_columns):
        pickled_empty = pickle.dumps(accumulator.create_empty())
        assert b"FirstPassStatistics" not in pickled_empty  # which holds the sample
        rows = pl.concat(table.iter_indexed_frames(columns, numeric_columns))
        for partition in reversed([*rows.iter_slices(700), rows.clear()]):
            worker = pickle.loads(pickled_empty)
            worker.update(partition)
            accumulator.merge(pickle.loads(pickle.dumps(worker)))


def approximate_floats(value):
    if isinstance(value, dict):
        return {key: approximate_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(approximate_floats, value))
    return pytest.approx(value, rel=1e-10) if isinstance(value, float) else value


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"time": "t", "metrics": ["wape", "median_ae"]},
        {"group": "g", "by": "y", "metrics": ["within:1", "explained_variance", "median_ae"]},
    ],
    ids=str,
)
def test_partitioned_evaluation_equals_serial(monkeypatch, options):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 2000)
    index = np.arange(3000)
    table = {"y": ACTUAL[index], "p": PREDICTED[index], "b": ACTUAL[index] + 1}
    table |= {"w": index % 3, "g": index % 20, "t": index}
    options = options | {"data": table, "sample_weight": "w", "against": "b", "leads": False}
    expected = offby.evaluate("y", "p", **options).to_dict()
    monkeypatch.setattr("offby.execution.opening.create_executor", lambda *_: PartitionedExecutor())
    assert offby.evaluate("y", "p", **options).to_dict() == approximate_floats(expected)


def test_large_table_has_exact_scores_and_estimated_quantiles():
    report, errors = offby.evaluate(ACTUAL, PREDICTED), abs(ACTUAL - PREDICTED)
    assert report.scores.mae == pytest.approx(errors.mean(), rel=1e-12)
    assert report.baseline.mae == pytest.approx(abs(ACTUAL - ACTUAL.mean()).mean(), rel=1e-12)
    assert report.misses.mape == pytest.approx((errors / abs(ACTUAL)).mean(), rel=1e-12)
    expected_ids = [f"index {index}" for index in np.argsort(-errors)[:10]]
    assert [row.id for row in report.worst] == expected_ids
    assert report.scores_without_worst.mae == pytest.approx(np.sort(errors)[:-10].mean(), rel=1e-12)
    assert report.misses.estimated
    assert report.misses.p90 == pytest.approx(np.quantile(errors, 0.9), rel=0.01)
    assert len(report.evaluation.plot_data.ids) == 3000


def test_small_table_has_exact_quantiles():
    errors = offby.evaluate([1, 2, 3, 10], [0, 0, 0, 0]).misses
    assert (errors.median, errors.p90, errors.estimated) == (2.5, pytest.approx(7.9), False)
    assert offby.evaluate([1, 2, 3, 10], [0] * 4, sample_weight=[1, 1, 5, 1]).misses.median == 3


@pytest.mark.parametrize("actual", [ACTUAL, np.zeros(ROW_COUNT)], ids=["varied", "constant"])
def test_large_table_of_exact_predictions(actual):
    report = offby.evaluate(actual, actual, against=actual)
    assert (report.scores.n, report.scores.rmse, report.worst) == (ROW_COUNT, 0, ())
    assert report.intervals["mae"] == (0, 0)
    assert report.findings[0].code == "suspiciously_perfect"


def test_all_weight_outside_sample(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 10)
    weight = np.isin(np.arange(5000), [17, 4000])
    report = offby.evaluate(ACTUAL[:5000], PREDICTED[:5000], sample_weight=weight)
    errors = abs(ACTUAL - PREDICTED)[[17, 4000]]
    assert report.scores.mae == pytest.approx(errors.mean()) == report.misses.median
    assert {row.id for row in report.worst} == {"index 17", "index 4000"}


def test_worst_rows_include_other_columns():
    table = pl.DataFrame({"y": [1, 9], "p": [1, 2], "name": ["a", None], "note": ["x", "cracked"]})
    [row] = offby.evaluate("y", "p", data=table, id="name").worst
    assert (row.id, row.columns) == ("index 1", {"note": "cracked"})
