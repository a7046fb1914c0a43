import json

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_percentage_error

import offby
from offby.aggregation import sample
from offby.examples import priced_sales

ACTUAL, PREDICTED = [1, 10, 100, 1000, 5], [2, 13, 120, 900, 5]


def test_named_metric_is_reported_with_interval_and_mean_baseline():
    report = offby.evaluate(ACTUAL, PREDICTED, metrics=["mape", "max_error"])
    output = report.to_dict()
    assert output["metrics"] == pytest.approx({"mape": 1.6 / 5, "max_error": 100})
    assert (output["primary_metric"], output["intervals"]["max_error"]) == ("mape", [None, None])
    assert report.intervals["mape"].low < 0.32 < report.intervals["mape"].high
    expected = mean_absolute_percentage_error(ACTUAL, [np.mean(ACTUAL)] * 5)
    assert report.baseline.metrics["mape"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [((), [1000, 100, 10, 1]), ("mape", [1, 10, 100, 1000]), ("pinball:0.1", [100, 1000, 10, 1])],
)
def test_worst_rows_are_ranked_by_primary_loss(metrics, expected):
    report = offby.evaluate(ACTUAL, PREDICTED, metrics=metrics, by=[0] * 5)
    assert [row.actual for row in report.worst] == expected
    assert report.worst[0].scores_without.mae == pytest.approx(
        (124 - abs(report.worst[0].error)) / 4
    )
    assert offby.check(report, max_mae=0).checks[1].worst[0].actual == expected[0]


@pytest.mark.parametrize(("zero_count", "primary"), [(100, "mae"), (500, "mae"), (501, "rmse")])
def test_majority_value_is_counted_on_all_rows(monkeypatch, zero_count, primary):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 100)
    actual = np.maximum(np.arange(1, 1001) - zero_count, 0)
    for rows in (actual, np.random.default_rng(0).permutation(actual)):
        assert offby.evaluate(rows, rows + 1, leads=False).primary_metric == primary


def test_row_outside_domain_is_named():
    with pytest.raises(
        offby.InputError, match=r'index 1: rmsle is undefined .* -3 in column "rival"'
    ):
        offby.evaluate([1, 2], [1, 2], against=[1, -3], metrics="rmsle")


def test_fit_reports_named_metric(run_cli, tmp_path):
    priced_sales().write_csv(tmp_path / "sales.csv")
    arguments = ["--target", "price", "--features", "age", "--metric", "wape", "--no-leads"]
    report = json.loads(run_cli("fit", "sales.csv", *arguments, "--json").stdout)["report"]
    assert report["metrics"] == pytest.approx({"wape": report["scores"]["mae"] / report["mean"]})
